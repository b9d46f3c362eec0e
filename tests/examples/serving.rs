use crate::app::Limits;
use crate::client::{ask, with_server, words};
use heapzones::Zone;
use std::net::SocketAddr;
use std::{thread, time::Duration};

fn format(server: SocketAddr, source: &str) -> (u16, String) {
    ask(server, "acme", "POST /format", source)
}

fn tenant(path: &str) -> heapzones::ScopeStats {
    heapzones::snapshot().scopes.iter().find(|scope| scope.path == path).unwrap().stats
}

/// A worker ends a little after its answer is sent.
fn wait_until_holding(bytes: u64) {
    let current = || Zone::named("POST /format").stats().current;
    for _ in (0..3000).take_while(|_| current() > bytes) {
        thread::sleep(Duration::from_millis(10));
    }
    assert!(current() <= bytes, "{} bytes are still held", current());
}

#[test]
fn under_load_hungry_requests_fail_alone_and_nothing_is_left() {
    const BUDGET: u64 = 100_000;
    with_server(Limits { request: BUDGET, ..Limits::default() }, |server| {
        let idle = Zone::named("POST /format").stats().current;
        // The slow checks, where a thread for each request is dear, cut this short.
        let requests = if std::env::var_os("HEAPZONES_TEST_PERCENT").is_some() { 10 } else { 250 };
        let hungry = "fn a() { b(); }".repeat(300);
        let client = || {
            assert_eq!(format(server, &hungry).0, 413);
            for _ in 0..requests {
                let (status, body) = format(server, "fn  a( ){b( )}");
                assert_eq!((status, body.as_str()), (200, "fn a() {\n    b()\n}\n"));
            }
        };
        let round = || {
            thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(client))));
            wait_until_holding(idle);
            heapzones::snapshot().overhead
        };
        // Scopes that were not reused would add at least 64 bytes for each request of every round.
        // A round that reaches a new number of threads grows too, and so does the table of tags until
        // addresses are reused, which AddressSanitizer puts off for 256 MB. So wait for a flat round.
        let mut overhead = round();
        let is_flat = (0..200).any(|_| {
            let before = std::mem::replace(&mut overhead, round());
            overhead < before + 4 * requests * 16
        });
        assert!(is_flat, "{overhead}");
    });
}

#[test]
fn deep_code_is_formatted_or_refused_and_the_server_goes_on() {
    with_server(Limits { request: 1 << 30, tenant: 1 << 30, cache: 0 }, |server| {
        let shapes = [
            ("(", ")"),
            ("{", "}"),
            ("-", ""),
            ("&", ""),
            ("", "+a"),
            ("", ".a()"),
            ("", "?"),
            ("a=", ""),
            ("|a,b|", ""),
            ("||", ""),
            ("return ", ""),
            ("if a {} else ", ""),
            ("A::<B,", ">"),
            ("vec![", "]"),
        ];
        for (open, close) in shapes {
            let code =
                |depth| format!("fn a() {{ {}{{a}}{}; }}", open.repeat(depth), close.repeat(depth));
            let (status, body) = format(server, &code(10_000));
            assert!(status == 400 && body.contains("nested too deeply"), "{open}{close}: {body}");
            for depth in [110, 240, 490, 990] {
                assert!(matches!(format(server, &code(depth)).0, 200 | 400));
            }
        }
        assert_eq!(format(server, "fn 1").0, 400);
        assert_eq!(format(server, "\u{feff}#!/bin/x\r\nfn a(){}").1, "#!/bin/x\nfn a() {}\n");
    });
}

#[test]
fn an_index_passes_from_its_tenant_to_the_cache_which_evicts_the_oldest() {
    let limits = Limits { request: 1 << 20, tenant: 1 << 20, cache: 3 << 20 };
    with_server(limits, |server| {
        let store = |name| ask(server, "hoarder", &format!("PUT /files/{name}"), &words(4000));
        let (status, body) = store(0);
        let peak = tenant("/hoarder").max;
        let bytes = body.strip_prefix("4000 words in ").unwrap().trim_end_matches(" bytes\n");
        let bytes: u64 = bytes.parse().unwrap();
        // Each word has a `String` and a `Vec` in its node, and room for four line numbers.
        let least = 4000 * (3 + 3 + 4) * size_of::<usize>() as u64;
        assert!(status == 200 && least < bytes && bytes < peak, "{body}");
        assert!((bytes..bytes + 2000).contains(&Zone::named("cache").stats().current));

        // Together these are many times the tenant's budget, and the cache's.
        assert!((1..30).all(|name| store(name).0 == 200));
        assert!(tenant("/hoarder").current < bytes / 2);
        assert!(((3 << 20) - 2 * bytes..=3 << 20).contains(&Zone::named("cache").stats().current));
        assert_eq!(ask(server, "hoarder", "GET /files/29/w7", "").1, "8\n");
        assert_eq!(ask(server, "hoarder", "GET /files/0/w7", "").0, 404);
        assert_eq!(ask(server, "stranger", "GET /files/29/w7", "").0, 404);
    });
}

#[test]
fn work_that_never_checks_is_stopped_soon_after_its_limit() {
    with_server(Limits { request: 1 << 20, ..Limits::default() }, |server| {
        // The whole index would take over 2.4 MB.
        let (status, _) = ask(server, "glutton", "PUT /files/large", &words(30_000));
        let peak = tenant("/glutton").max;
        assert!(status == 413 && (1 << 20..1_200_000).contains(&peak), "{status}, {peak}");
        assert_eq!(ask(server, "glutton", "GET /files/large/w0", "").0, 404);
    });
}

#[test]
fn a_tenant_over_its_budget_is_stopped_soon_and_is_served_again_afterwards() {
    with_server(Limits { tenant: 200_000, ..Limits::default() }, |server| {
        // The whole index would take over 800 kB.
        assert_eq!(ask(server, "Müller & Co", "PUT /files/a", &words(10_000)).0, 429);
        let peak = tenant("/Müller & Co").max;
        assert!((200_000..400_000).contains(&peak), "{peak}");
        assert_eq!(ask(server, "Müller & Co", "PUT /files/a", "a few words").0, 200);
    });
}

#[test]
fn tenants_are_bounded_in_name_and_number() {
    with_server(Limits::default(), |server| {
        let names = (0..150).map(|number| format!("t{number}")).chain(["t".repeat(65)]);
        names.for_each(|name| assert_eq!(ask(server, &name, "GET /files/a/b", "").0, 404));
        let scopes = heapzones::snapshot().scopes;
        assert_eq!(scopes.iter().filter(|scope| scope.path.starts_with("/t")).count(), 100);
        assert!(tenant("/public").total > 0);
    });
}
