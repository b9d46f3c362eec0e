//! `signals`, alone and beside a host's own handling.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{mem, process, ptr, thread};

use libc::{SIGABRT, SIGINT, SIGTERM, c_int};

use crate::child::{forked, is_under_tsan};
use crate::host::{Host, Outcome, STATUS, say_ready, tables};
use crate::{block, stall, work};

/// The guard, in a process that takes Ctrl-C even if the tests run in the background.
pub fn guard() -> heapzones::ReportGuard {
    set_handler(SIGINT, libc::SIG_DFL);
    heapzones::report_on_exit()
}

fn set_handler(signal: c_int, handler: libc::sighandler_t) {
    // SAFETY: the handlers of these tests only store to an atomic.
    unsafe { libc::signal(signal, handler) };
}

pub fn raise(signal: c_int) {
    // SAFETY: `raise` has no preconditions.
    unsafe { libc::raise(signal) };
}

fn waits_in_a_run(_: &str) {
    let _report = guard();
    work();
    let _run = heapzones::phase("serve").label("port 80");
    say_ready();
    loop {
        thread::park();
    }
}

/// Starts the host, and sends it `signals` once it is ready.
fn send(host: &Host, items: &str, signals: &[c_int]) -> Outcome {
    let running = host.start(items, |_| {});
    host.wait_until_ready();
    for &signal in signals {
        // SAFETY: the child has not been waited for, so the id is still its own.
        unsafe { libc::kill(running.child.id() as libc::pid_t, signal) };
    }
    running.end()
}

#[track_caller]
fn assert_reported(outcome: Outcome, signal: c_int) -> String {
    let stderr = outcome.with_signal(signal).stderr;
    assert!(tables(&stderr) == 1 && stderr.contains(&format!("signal {signal}")), "{stderr}");
    stderr
}

#[test]
fn each_signal_leaves_one_report_and_then_ends_the_process() {
    let host = Host::of(waits_in_a_run);
    // ThreadSanitizer can crash if SIGABRT interrupts its own code: google/sanitizers, issue 1541.
    let is_safe = |&signal: &c_int| signal != SIGABRT || !is_under_tsan();
    for signal in [SIGINT, SIGTERM, SIGABRT].into_iter().filter(is_safe) {
        // `timeout` sends its signal twice.
        let stderr = assert_reported(send(&host.case(""), "signals", &[signal, signal]), signal);
        assert!(stderr.contains("port 80"), "{stderr}");
    }
    assert_eq!(tables(&send(&host, "table", &[SIGTERM]).with_signal(SIGTERM).stderr), 0);
}

#[cfg(feature = "reports")]
#[test]
fn the_files_name_the_signal() {
    let host = Host::of(waits_in_a_run);
    send(&host, "signals,every=5ms,json=a.json,html=a.html", &[SIGTERM]).with_signal(SIGTERM);
    let report = host.report("a.json");
    assert_eq!(report.ended, Some(heapzones::Ending::Signal(SIGTERM)));
    assert_eq!(report.snapshot.running[0].label.as_deref(), Some("port 80"));
    assert_eq!(host.files(), ["a.html", "a.json", "ready"]);
}

#[test]
fn an_abort_is_reported_and_so_is_a_signal_just_before_the_end() {
    let host = Host::of(|case| {
        let _report = guard();
        work();
        match case {
            "abort" => process::abort(),
            _ => raise(SIGTERM),
        }
    });
    assert_reported(host.case("abort").run("signals"), SIGABRT);
    assert_reported(host.run("signals"), SIGTERM);
}

#[test]
fn a_thread_that_is_stopped_inside_the_library_is_let_go() {
    let host = Host::of(|_| {
        let _report = guard();
        work();
        // SAFETY: `pthread_self` has no preconditions.
        let busy = unsafe { libc::pthread_self() } as usize;
        thread::spawn(move || {
            while heapzones::Zone::named("busy").stats().total_blocks < 10 {}
            // SAFETY: that thread never ends.
            unsafe { libc::pthread_kill(busy as libc::pthread_t, SIGTERM) };
        });
        loop {
            heapzones::phase("busy").run(|| drop((block(100_000), heapzones::end_generation())));
        }
    });
    for _ in 0..4 {
        assert_reported(host.run("signals,census"), SIGTERM);
    }
}

#[test]
fn a_report_that_is_stuck_is_given_up() {
    let host = Host::of(|case| {
        let _report = guard();
        stall::after(0);
        raise(case.parse().unwrap());
        loop {
            thread::park();
        }
    });
    let hosts = [SIGTERM, SIGABRT].map(|signal| (signal, host.case(&signal.to_string())));
    let running = hosts.each_ref().map(|(_, host)| host.start("signals", |_| {}));
    for (running, (signal, _)) in running.into_iter().zip(&hosts) {
        let ended = running.end().with_signal(*signal);
        // qemu adds a line of its own when a program aborts.
        assert!(ended.stderr.lines().all(|line| line.starts_with("qemu: ")), "{}", ended.stderr);
    }
}

#[cfg(all(feature = "reports", feature = "stacks", target_os = "linux"))]
#[test]
fn zones_are_saved_first_and_then_raw_stacks_and_names_as_time_allows() {
    let host = Host::of(|stages| {
        let _report = guard();
        work();
        if stages == "3" {
            // Names that have been found are kept, so even a busy machine is in time.
            heapzones::report();
        }
        // Each stage has a thread of its own.
        stall::after(stages.parse().unwrap());
        raise(SIGTERM);
        loop {
            thread::park();
        }
    });
    if !crate::child::is_native() {
        return eprintln!("not run: emulators and checkers are too slow for the deadline");
    }
    let hosts = ["1", "2", "3"].map(|stages| host.case(stages));
    let running = hosts.each_ref().map(|host| host.start("table,stacks=all,json=a.json", |_| {}));
    for ((running, host), has_names) in
        running.into_iter().zip(&hosts).zip([None, Some(false), Some(true)])
    {
        assert_reported(running.end(), SIGTERM);
        let report = host.report("a.json");
        assert_eq!(report.ended, Some(heapzones::Ending::Signal(SIGTERM)));
        assert_eq!(report.snapshot.get("/work").unwrap().stats.max, crate::WORK as u64);
        let found = report.stacks.map(|stacks| {
            let row = stacks.rows.iter().find(|row| row.zone == "/work").unwrap();
            assert!(!row.frames.is_empty());
            row.frames.iter().any(|frame| frame.function.is_some())
        });
        assert_eq!(found, has_names);
    }
}

#[test]
fn a_signal_that_the_host_handles_or_ignores_stays_its_own() {
    static HAS_COME: AtomicBool = AtomicBool::new(false);
    extern "C" fn note(_: c_int) {
        HAS_COME.store(true, Relaxed);
    }

    let host = Host::of(|case| {
        let handler = if case == "ignored" { libc::SIG_IGN } else { note as *const () as _ };
        if case != "after" {
            set_handler(SIGTERM, handler);
        }
        let report = guard();
        if case == "after" {
            set_handler(SIGTERM, handler);
        }
        raise(SIGTERM);
        assert_eq!(HAS_COME.load(Relaxed), case != "ignored");
        work();
        drop(report);
        raise(SIGTERM);
    });
    for case in ["before", "after", "ignored"] {
        let stderr = host.case(case).stderr("signals");
        assert!(tables(&stderr) == 1 && !stderr.contains("The program"), "{stderr}");
    }
}

#[test]
fn tokio_shuts_down_gracefully_and_the_other_signals_are_still_reported() {
    use tokio::signal::unix::{SignalKind, signal};

    let host = Host::of(|case| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let _inside = runtime.enter();
        let listen = || signal(SignalKind::terminate()).unwrap();
        let early = (case == "before").then(listen);
        let _report = guard();
        let mut terminate = early.unwrap_or_else(listen);
        work();
        say_ready();
        runtime.block_on(async {
            terminate.recv().await;
            // Long enough for the library to end the process, if it wrongly meant to.
            tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        });
    });
    for case in ["before", "after"] {
        let stderr = send(&host.case(case), "signals", &[SIGTERM]).with_status(STATUS).stderr;
        assert!(tables(&stderr) == 1 && !stderr.contains("The program"), "{stderr}");
        assert_reported(send(&host.case(case), "signals", &[SIGINT]), SIGINT);
    }
}

#[test]
fn the_librarys_threads_leave_a_blocked_signal_to_the_host() {
    let host = Host::of(|_| {
        // The copy has none of the test harness's threads, which don't block it.
        let status = forked(|| {
            let _report = guard();
            let mut signal = 0;
            // SAFETY: all zeros is an empty set, and the place for the number is writable.
            unsafe {
                let mut set = mem::zeroed();
                libc::sigaddset(&mut set, SIGTERM);
                libc::pthread_sigmask(libc::SIG_BLOCK, &set, ptr::null_mut());
                libc::kill(libc::getpid(), SIGTERM);
                // Long enough for another thread to take it.
                thread::sleep(std::time::Duration::from_millis(300));
                libc::sigwait(&set, &mut signal);
            }
        });
        assert_eq!(status, 0);
    });
    if is_under_tsan() {
        return eprintln!("not run: the copy needs threads");
    }
    host.stderr(if cfg!(feature = "reports") { "signals,html=a.html" } else { "signals" });
}

#[test]
fn after_the_guard_a_signal_is_as_before() {
    let host = Host::of(|_| {
        drop(guard());
        work();
        raise(SIGTERM);
    });
    assert_eq!(tables(&host.run("signals").with_signal(SIGTERM).stderr), 0);
}

#[test]
fn a_forked_child_reports_at_exit_and_when_its_guard_drops_but_not_on_a_signal() {
    let host = Host::of(|_| {
        let mut report = Some(guard());
        work();
        assert_eq!(libc::WTERMSIG(forked(|| raise(SIGTERM))), SIGTERM);
        eprintln!("so far");
        assert_eq!(libc::WEXITSTATUS(forked(|| process::exit(3))), 3);
        assert_eq!(forked(|| drop(report.take())), 0);
    });
    if is_under_tsan() {
        return eprintln!("not run: the copy needs its signal handler");
    }
    let stderr = host.stderr("signals");
    let (silent, rest) = stderr.split_once("so far").unwrap();
    assert_eq!((tables(silent), tables(rest)), (0, 3), "{stderr}");
}

#[test]
fn a_daemon_may_make_a_guard_of_its_own() {
    let host = Host::of(|_| {
        let _inherited = guard();
        let daemon = forked(|| {
            let _own = guard();
            work();
            raise(SIGTERM);
        });
        assert_eq!(libc::WTERMSIG(daemon), SIGTERM);
    });
    if !crate::child::is_native() {
        return eprintln!("not run: qemu and ThreadSanitizer can't start a thread after a fork");
    }
    let stderr = host.stderr("signals");
    assert!(tables(&stderr) == 1 && stderr.contains("signal 15"), "{stderr}");
}

#[cfg(all(feature = "reports", target_os = "linux"))]
#[test]
fn a_signal_just_after_the_peak_finds_who_held_it() {
    const VARIABLE: &str = "HEAPZONES_TEST_BEFORE_MAIN";

    /// Runs before the harness has started a thread, so that the peak is exact.
    extern "C" fn program() {
        if std::env::var_os(VARIABLE).is_some() {
            let _report = guard();
            let _earlier = heapzones::Zone::named("earlier").run(|| block(1 << 20));
            let _inside = heapzones::Zone::named("outer").child("inner").enter();
            let _kept = block(600);
            drop(block(900));
            raise(SIGTERM);
        }
    }
    // SAFETY: the section holds pointers to C functions, which may ignore their arguments.
    #[unsafe(link_section = ".init_array")]
    #[used]
    static BEFORE_MAIN: extern "C" fn() = program;

    let host = Host::of(|_| {});
    host.start("json=a.json", |command| _ = command.env(VARIABLE, "1")).end().with_signal(SIGTERM);
    let zones = host.report("a.json").snapshot.zones;
    let held: Vec<_> = zones.iter().map(|zone| (zone.at_peak, zone.own_at_peak)).collect();
    assert_eq!(held[1..], [(1 << 20, 1 << 20), (1500, 0), (1500, 1500)]);
    assert_eq!(held[0], (zones[0].stats.max, zones[0].own_current));
}
