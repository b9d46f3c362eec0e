//! One plain frame.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use serde_json::json;

use crate::child::program;
use crate::saved::{Saved, running};
use crate::support::{Outcome, words};

pub fn top(source: impl AsRef<OsStr>) -> Outcome {
    program(env!("CARGO_BIN_EXE_heapzones")).arg("top").arg(source).output().unwrap().into()
}

#[track_caller]
fn assert_refused(outcome: Outcome, cause: &str) {
    assert!(outcome.status == 2 && outcome.stderr.contains(cause), "{outcome:?}");
    assert_eq!(outcome.stdout, "");
}

#[test]
fn output_that_is_no_terminal_gets_every_view_once() {
    let saved = Saved::missing();
    saved.write(&running(), 3 * 3600);
    let outcome = top(&saved.path);
    assert_eq!((outcome.status, &*outcome.stderr), (0, ""));
    let lines = words(&outcome.stdout);
    assert!(lines[0].ends_with("run.json: no news, figures 3 h old"), "{lines:#?}");
    for line in [
        "current 120.1 KiB · peak 683.6 KiB · peak resident 4.0 MiB",
        "2 allocations failed; the last was 1.0 TiB in /compile/parse for src/größe.rs.",
        "zone current max at peak total",
        "│ ├─ parse 19.5 KiB 502.9 KiB 502.9 KiB 878.9 KiB",
        "│ └─ (own) 9.8 KiB - 43.9 KiB 97.7 KiB",
        // Two scopes: 30,000 and 10,000 bytes, of which the first is 45% of its 64 KiB.
        "/acme/query 39.1 KiB 43.9 KiB 64.0 KiB 45% 2 107.4 KiB",
        "main #1 1.0 MiB 993.2 KiB",
        "/compile src/main.rs 2.5 s 29.3 KiB 546.9 KiB 976.6 KiB",
        "src/parse.rs:57 app::parse /compile/parse ~3.9 KiB ~97.7 KiB ~293.0 KiB ~146.5 KiB",
        "(estimates from 310 samples)",
        "syntax 1000 B 16.0 KiB 146.5 KiB 195.3 KiB",
    ] {
        assert!(lines.iter().any(|found| found == line), "no {line:?} in {lines:#?}");
    }
}

#[test]
fn the_programs_own_lines_lead_and_raw_stacks_stay_apart() {
    let outcome = top(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/report-v1-raw.json"));
    let lines = words(&outcome.stdout);
    let sites = lines.iter().skip_while(|line| !line.starts_with("line function")).skip(1);
    let starts = [
        "src/upload.rs:12 server::upload /upload 39.1 KiB",
        "└─ bytes-1.9.0/src/bytes_mut.rs:600 bytes::BytesMut::reserve /upload 39.1 KiB",
        "src/upload.rs:20 server::upload /upload 29.3 KiB",
        "└─ bytes-1.9.0/src/bytes_mut.rs:600 bytes::BytesMut::reserve /upload 29.3 KiB",
        "(raw stack ",
        "(raw stack ",
    ];
    let matches = sites.zip(starts).filter(|(line, start)| line.starts_with(start));
    assert_eq!(matches.count(), starts.len(), "{lines:#?}");
    assert!(outcome.stdout.contains("--debug-file"), "{lines:#?}");
}

#[test]
fn the_instances_of_a_generic_function_are_one_site() {
    let mut report = running();
    report["stacks"]["frames"][3] =
        json!({"function": "app::parse<u8>", "file": "src/parse.rs", "line": 42});
    // 12,000 and 4,000 bytes.
    let line = "src/parse.rs:42 app::parse /compile/parse ~15.6 KiB";
    let lines = words(&top(&Saved::new(&report).path).stdout);
    assert!(lines.iter().any(|found| found.starts_with(line)), "{lines:#?}");
}

#[test]
fn rows_that_hold_nothing_now_go_by_what_they_held_before() {
    let mut report = running();
    let arena = |(name, max_used)| {
        json!({
            "name": name, "used": 0, "max_used": max_used, "total_used": 9,
            "reserved": 0, "max_reserved": 9,
        })
    };
    report["arenas"] = [("b", 5), ("c", 9), ("a", 1)].map(arena).to_vec().into();
    let lines = words(&top(&Saved::new(&report).path).stdout);
    let last: Vec<_> = lines[lines.len() - 3..].iter().map(|line| &line[..1]).collect();
    assert_eq!(last, ["c", "b", "a"], "{lines:#?}");
}

#[test]
fn an_early_report_is_read_from_standard_input() {
    let file = File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/report-v1.json"));
    let mut command = program(env!("CARGO_BIN_EXE_heapzones"));
    let outcome = Outcome::from(command.args(["top", "-"]).stdin(file.unwrap()).output().unwrap());
    let last = words(&outcome.stdout).pop().unwrap();
    assert_eq!(last, "└─ (no zone) 2.9 KiB - 39.1 KiB 48.8 KiB");
}

#[test]
fn without_the_allocator_it_shows_no_zeros() {
    let mut report = running();
    report["installed"] = false.into();
    let text = top(&Saved::new(&report).path).stdout;
    assert!(text.contains("not installed") && !text.contains("current"), "{text}");
}

#[test]
fn names_stay_text_and_huge_figures_do_no_harm() {
    let mut report = running();
    for place in [
        "/arenas/0/name",
        "/running/0/label",
        "/running/0/zone",
        "/scopes/0/path",
        "/threads/0/name",
        "/failures/1/zone",
        "/failures/1/label",
        "/stacks/frames/1/function",
        "/stacks/frames/1/file",
        "/stacks/rows/0/zone",
    ] {
        *report.pointer_mut(place).unwrap() = "\x1b[2J\n".into();
    }
    for scope in report["scopes"].as_array_mut().unwrap() {
        (scope["stats"]["current"], scope["budget"]) = (json!(u64::MAX), json!(0));
    }
    let text = top(&Saved::new(&report).path).stdout;
    assert_eq!(text.matches(r"\u{1b}[2J\n").count(), 11, "{text}");
    assert!(text.contains("/acme/query (over budget)") && text.contains("16.0 EiB"), "{text}");
}

/// Answers one request on loopback, and gives the address.
fn answer_once(status: &'static str, body: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        write!(stream, "HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
    });
    address
}

#[test]
fn an_address_is_read_as_people_type_it() {
    for scheme in ["http://", "HTTP://", ""] {
        let address = answer_once("200 OK", running().to_string());
        let outcome = top(format!("{scheme}{address}/report.json"));
        assert!(outcome.stdout.contains("current 120.1 KiB"), "{outcome:?}");
    }
}

#[test]
fn a_source_without_a_report_is_named_with_the_cause() {
    assert_refused(top(Saved::missing().path), "run.json: no such file");
    assert_refused(top(&Saved::new(&json!({"a": 1})).path), "not a heapzones JSON report");
    assert_refused(top(answer_once("404 Not Found", String::new())), "404");
    let metrics = answer_once("200 OK", "# EOF\n".to_owned());
    assert_refused(top(&metrics), "not a heapzones JSON report");
    assert_refused(top(format!("https://{metrics}")), "only files and plain http://");
    assert_refused(top("http://"), "not an address");
}

#[test]
fn a_password_in_the_address_is_never_shown() {
    for (start, status) in [
        ("http://ann:hunter2@", "200 OK"),
        ("ann:hunter2@", "200 OK"),
        ("http://ann:hunter2@", "401 Unauthorized"),
        ("https://ann:hunter2@", "200 OK"),
        ("http://ann:hunter2 @", "200 OK"),
    ] {
        let address = answer_once(status, running().to_string());
        let outcome = top(format!("{start}{address}/report.json"));
        let text = outcome.stdout + &outcome.stderr;
        assert!(text.contains(&address) && !text.contains("hunter2"), "{text}");
    }
}
