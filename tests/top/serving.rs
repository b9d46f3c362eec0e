//! Watching the server example on loopback.

use std::task::{Context, Waker};

use heapzones::{Zone, ZoneFutureExt};

use crate::app::Limits;
use crate::client::{ask, with_server, words};
use crate::pty::{ENTER, ESCAPE, Top};

#[test]
fn it_follows_the_server_through_every_view_and_outlives_it() {
    let mut watching = None;
    let limits = Limits { tenant: 50 << 20, ..Limits::default() };
    with_server(limits, |server| {
        let top = watching.insert(Top::start(format!("http://{server}/report.json")));
        top.shows(&["up to date", "(process)"]).hides("files");

        assert_eq!(ask(server, "Müller & Co", "POST /format", "fn a() {}").0, 200);
        assert_eq!(ask(server, "acme", "PUT /files/a", &words(4000)).0, 200);
        let cached =
            format!("cache {:.1} KiB", Zone::named("cache").stats().current as f64 / 1024.0);
        top.shows(&["allocating", &cached]).shows(&["PUT /files/{name}"]);
        top.press("/parse").shows(&["POST /format", "parse", "1/3"]).hides("cache");
        // The next key must wait for the effect, or the two would be read as one with Alt.
        top.press(ENTER).press(ESCAPE).shows(&["cache"]);

        top.press("2").shows(&["/acme", "50.0 MiB 0%"]).shows(&["/Müller & Co"]);
        top.press("3").shows(&["allocated", "tokio-"]);

        let run = heapzones::phase("warm-up").label("words.txt");
        let _table = std::hint::black_box(vec![1u8; 3 << 20]);
        top.press("4").shows(&["/warm-up words.txt", "3.0 MiB"]);
        drop(run);
        top.shows(&["No run of a phase is open"]);

        let request = async {
            let _rows = std::hint::black_box(vec![1u8; 2 << 20]);
            std::future::pending::<()>().await
        };
        let mut request = Box::pin(request.in_zone(Zone::named("GET /slow")).limited(8 << 20));
        assert!(request.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        top.press("7").shows(&["/GET /slow", "2.0 MiB 2.0 MiB 8.0 MiB 25%"]);
        drop(request);
        top.shows(&["No request is in flight"]);

        #[cfg(feature = "stacks")]
        {
            heapzones::set_sampling(heapzones::Sampling::Every(16 << 10));
            assert_eq!(ask(server, "acme", "PUT /files/b", &words(20_000)).0, 200);
            heapzones::set_sampling(heapzones::Sampling::Off);
            top.press("5").shows(&["files.rs:", "estimates from"]);
        }
        top.press("1").shows(&["cache"]);
    });
    let mut top = watching.unwrap();
    top.shows(&["no news", "cache"]).shows(&["Still trying"]);
    assert!(top.press("q").ends().success() && top.is_restored());
}
