//! A return, a panic and `process::exit`.

use std::{process, thread};

use crate::host::{Host, STATUS, tables};
use crate::{block, work, works_and_returns};

fn ends(case: &str) {
    let _report = heapzones::report_on_exit();
    work();
    let _run = heapzones::phase("compile").label("main.rs");
    let _kept = block(5000);
    match case {
        "panic" => panic!("the host's own failure"),
        "exit" => process::exit(3),
        "exit on a thread" => thread::spawn(|| process::exit(3)).join().unwrap(),
        "exit in the panic hook" => {
            std::panic::set_hook(Box::new(|_| process::exit(4)));
            panic!("the host's own failure");
        }
        _ => {}
    }
}

#[test]
fn a_return_and_a_panic_each_leave_one_table() {
    let host = Host::of(ends);
    let stderr = host.stderr("");
    assert!(tables(&stderr) == 1 && !stderr.contains("The program"), "{stderr}");
    let stderr = host.case("panic").run("").with_status(101).stderr;
    assert!(tables(&stderr) == 1 && stderr.contains("The program panicked"), "{stderr}");
}

// Windows stops the test harness's other thread first, and then there is no report.
#[cfg(unix)]
#[test]
fn exit_leaves_one_table_with_the_open_run() {
    let host = Host::of(ends);
    for case in ["exit", "exit on a thread"] {
        let stderr = host.case(case).run("").with_status(3).stderr;
        assert!(tables(&stderr) == 1 && stderr.contains("called `exit`"), "{stderr}");
        assert!(stderr.contains("main.rs"), "{stderr}");
    }
}

#[cfg(feature = "reports")]
#[test]
fn a_file_says_how_the_program_ended_and_which_runs_were_open() {
    use heapzones::Ending;

    let host = Host::of(ends);
    let cases = [
        ("return", STATUS, Ending::Return, 0),
        ("panic", 101, Ending::Panic, 0),
        #[cfg(unix)]
        ("exit", 3, Ending::Exit, 1),
        #[cfg(unix)]
        ("exit in the panic hook", 4, Ending::Panic, 1),
    ];
    for (case, status, ending, open_runs) in cases {
        let host = host.case(case);
        host.run("json=a.json,html=a.html").with_status(status);
        let report = host.report("a.json");
        assert_eq!((report.ended, report.snapshot.running.len()), (Some(ending), open_runs));
        for run in &report.snapshot.running {
            assert_eq!((&*run.zone, run.label.as_deref()), ("/compile", Some("main.rs")));
            assert!(run.stats.current >= 5000);
        }
    }
}

#[test]
fn a_second_guard_reports_when_it_drops_and_leaves_the_first_in_charge() {
    let host = Host::of(|_| {
        let _first = heapzones::report_on_exit();
        work();
        drop(heapzones::report_on_exit());
        process::exit(3);
    });
    assert_eq!(tables(&host.run("").with_status(3).stderr), if cfg!(unix) { 2 } else { 1 });
}

#[test]
fn a_closed_stderr_leaves_the_status_alone() {
    let host = Host::of(|case| {
        // As command-line tools do, so that `| head` ends them quietly.
        #[cfg(unix)]
        // SAFETY: the default action runs none of the program's code.
        unsafe {
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        }
        works_and_returns(case);
    });
    let closed = std::io::pipe().unwrap().1;
    host.start("table,census,bad", |command| _ = command.stderr(closed)).end().with_status(STATUS);
}

#[cfg(unix)]
#[test]
fn a_thread_that_keeps_stderr_locked_does_not_hold_the_exit_up() {
    let host = Host::of(|_| {
        let _report = heapzones::report_on_exit();
        work();
        thread::spawn(|| std::mem::forget(std::io::stderr().lock())).join().unwrap();
        process::exit(3);
    });
    assert_eq!(tables(&host.run("").with_status(3).stderr), 1);
}

#[test]
fn a_report_has_the_peak_resident_size() {
    const SIZE: u64 = 64 << 20;
    crate::child::in_child(|| {
        let before = heapzones::report();
        drop(std::hint::black_box(vec![1_u8; SIZE as usize]));
        let (after, stats) = heapzones::measure(heapzones::report);
        assert_eq!((stats.total, after.ended, after.census), (0, None, None));
        match before.peak_resident.zip(after.peak_resident) {
            Some((before, after)) => assert!(after - before > SIZE * 9 / 10),
            // An emulator may not tell.
            None => assert!(!cfg!(target_os = "linux") || !crate::child::runner().is_empty()),
        }
    });
}

#[cfg(unix)]
#[test]
fn a_thread_with_a_small_stack_can_make_the_guard_and_call_exit() {
    let host = Host::of(|_| {
        let program = || {
            let _report = heapzones::report_on_exit();
            work();
            process::exit(3);
        };
        thread::Builder::new().stack_size(64 << 10).spawn(program).unwrap().join().unwrap();
    });
    let has_all = cfg!(all(feature = "reports", feature = "stacks"));
    let items = if has_all { "table,stacks,json=a.json,pprof=a.pb,html=a.html" } else { "" };
    let stderr = host.run(items).with_status(3).stderr;
    assert!(tables(&stderr) == 1 && crate::host::warnings(&stderr).is_empty(), "{stderr}");
}
