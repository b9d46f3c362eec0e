//! However `top` ends, it gives the terminal back.

use std::net::TcpListener;
use std::os::unix::process::ExitStatusExt;

use crate::pty::Top;
use crate::saved::{Saved, running};

fn started(saved: &Saved) -> Top {
    let mut top = Top::start(&saved.path);
    top.shows(&["(process)", "q quit"]);
    assert!(!top.is_restored());
    top
}

#[test]
fn a_key_quits() {
    let saved = Saved::new(&running());
    for keys in ["q", "\x03", "/q\x03", "?q"] {
        let mut top = started(&saved);
        assert!(top.press(keys).ends().success() && top.is_restored(), "{keys:?}");
    }
}

#[test]
fn a_signal_ends_it_as_it_would_have() {
    let saved = Saved::new(&running());
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        let mut top = started(&saved);
        top.signal(signal);
        assert_eq!((top.ends().signal(), top.is_restored()), (Some(signal), true));
    }
}

#[test]
fn it_ends_with_its_window() {
    let saved = Saved::new(&running());
    let mut top = started(&saved);
    top.close_window();
    let status = top.ends();
    // A write may fail before the signal comes.
    assert!(status.signal() == Some(libc::SIGHUP) || status.code() == Some(2), "{status}");
}

#[test]
fn a_server_that_never_answers_holds_no_key_up() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut top = Top::start(format!("http://{}/", listener.local_addr().unwrap()));
    listener.set_nonblocking(true).unwrap();
    let mut unanswered = None;
    top.wait_until("a connection", |_| {
        unanswered = listener.accept().ok();
        unanswered.is_some()
    });
    top.shows(&["waiting for a report"]).press("?").shows(&["choose a view"]);
    assert!(!top.screen().contains("Still trying"));
    assert!(top.press("q").ends().success() && top.is_restored());
}

#[test]
fn once_leaves_the_terminal_alone() {
    let saved = Saved::new(&running());
    let mut top = Top::with_arguments(&[saved.path.as_os_str(), "--once".as_ref()]);
    assert!(top.ends().success() && top.is_restored());
    top.shows(&["syntax 1000 B"]);
}
