use heapzones::Zone;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::{Mutex, PoisonError};
use std::{thread, time::Duration};

/// Runs `test` against a server on loopback. Servers share their zones, so one runs at a time.
fn with_server(budget: u64, test: impl FnOnce(SocketAddr)) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(axum::serve(listener, crate::app::router(budget)).into_future());
    test(address);
}

fn ask(server: SocketAddr, request: &str, body: &str) -> String {
    let mut stream = TcpStream::connect(server).unwrap();
    let head = format!("{request} HTTP/1.1\r\nhost: localhost\r\nconnection: close");
    let message = format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    stream.write_all(message.as_bytes()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

/// The status, the peak and the body.
fn format(server: SocketAddr, source: &str) -> (u16, u64, String) {
    let answer = ask(server, "POST /format", source);
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    let peak = head.lines().find_map(|line| line.strip_prefix("x-peak-bytes: ")).unwrap();
    (head[9..12].parse().unwrap(), peak.parse().unwrap(), body.to_owned())
}

/// A worker ends a little after its answer is sent.
fn wait_until_holding(bytes: u64) {
    let current = || Zone::named("request").stats().current;
    for _ in (0..3000).take_while(|_| current() > bytes) {
        thread::sleep(Duration::from_millis(10));
    }
    assert!(current() <= bytes, "{} bytes are still held", current());
}

#[test]
fn under_load_hungry_requests_fail_alone_and_nothing_is_left() {
    const BUDGET: u64 = 100_000;
    with_server(BUDGET, |server| {
        let idle = Zone::named("request").stats().current;
        // The slow checks, where a thread for each request is dear, cut this short.
        let requests = if std::env::var_os("HEAPZONES_TEST_PERCENT").is_some() { 10 } else { 250 };
        let hungry = "fn a() { b(); }".repeat(300);
        let client = || {
            let (status, peak, body) = format(server, &hungry);
            assert!(status == 413 && peak > BUDGET && body.contains("memory budget"), "{body}");
            for _ in 0..requests {
                let (status, peak, body) = format(server, "fn  a( ){b( )}");
                assert_eq!((status, body.as_str()), (200, "fn a() {\n    b()\n}\n"));
                assert!(0 < peak && peak < BUDGET);
            }
        };
        let round = || {
            thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(client))));
            wait_until_holding(idle);
            heapzones::snapshot().overhead
        };
        // Scopes that were not reused would add at least 64 bytes for each request of every round.
        // A round that reaches a new number of threads grows too, so wait for one that doesn't.
        let mut overhead = round();
        let is_flat = (0..50).any(|_| {
            let before = std::mem::replace(&mut overhead, round());
            overhead < before + 4 * requests * 16
        });
        assert!(is_flat, "{overhead}");
    });
}

#[test]
fn deep_code_is_formatted_or_refused_and_the_server_goes_on() {
    with_server(1 << 30, |server| {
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
            let (status, _, body) = format(server, &code(10_000));
            assert!(status == 400 && body.contains("nested too deeply"), "{open}{close}: {body}");
            for depth in [110, 240, 490, 990] {
                assert!(matches!(format(server, &code(depth)).0, 200 | 400));
            }
        }
        assert_eq!(format(server, "fn 1").0, 400);
        assert_eq!(format(server, "\u{feff}#!/bin/x\r\nfn a(){}").2, "#!/bin/x\nfn a() {}\n");
    });
}

#[test]
#[cfg(feature = "reports")]
fn metrics_show_the_request_zone() {
    with_server(1 << 20, |server| {
        format(server, "fn a() {}");
        let answer = ask(server, "GET /metrics", "");
        assert!(answer.contains("\"/request/parse\"") && answer.ends_with("# EOF\n"), "{answer}");
    });
}
