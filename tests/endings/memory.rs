//! Memory that runs out.

use std::sync::atomic::Ordering::Relaxed;

use crate::host::{Host, rows, warnings};
use crate::{LARGEST_BLOCK, work};

#[test]
fn a_plain_table_needs_no_memory_at_all() {
    let host = Host::of(|_| {
        let report = heapzones::report_on_exit();
        work();
        heapzones::Zone::named("work").child("a/b\n");
        heapzones::Zone::named(&"é".repeat(500));
        LARGEST_BLOCK.store(0, Relaxed);
        drop(report);
        LARGEST_BLOCK.store(usize::MAX, Relaxed);
    });
    let stderr = host.stderr("");
    assert!(matches!(warnings(&stderr)[..], [line] if line.contains("too little memory")));
    let rows = rows(&stderr);
    assert_eq!(rows[3..5], ["0 B 3.0 MiB 3.0 MiB /work", r"0 B 0 B 0 B /work/a\/b\n"]);
    assert!(rows[5].ends_with("éé…"), "{stderr}");
}

#[test]
fn a_small_stack_and_no_memory_together_still_give_the_plain_table() {
    let host = Host::of(|_| {
        let report = heapzones::report_on_exit();
        let end = move || {
            LARGEST_BLOCK.store(0, Relaxed);
            drop(report);
            LARGEST_BLOCK.store(usize::MAX, Relaxed);
        };
        std::thread::Builder::new().stack_size(256 << 10).spawn(end).unwrap().join().unwrap();
    });
    assert!(host.stderr("").contains("too little memory"));
}

#[cfg(all(feature = "reports", feature = "stacks"))]
#[test]
fn the_stacks_are_raw_if_there_is_no_room_to_name_them() {
    let host = Host::of(|_| {
        let _report = heapzones::report_on_exit();
        work();
        LARGEST_BLOCK.store(16 << 20, Relaxed);
    });
    assert!(host.stderr("stacks,table,json=a.json").contains("This report is raw"));
    let rows = host.report("a.json").stacks.unwrap().rows;
    assert!(rows[0].frames[0].address.is_some() && rows[0].site().is_none());
}

#[cfg(feature = "reports")]
#[test]
fn the_librarys_threads_outlast_a_shortage() {
    let host = Host::of(|_| {
        let _report = heapzones::report_on_exit();
        for _ in 0..10 {
            for largest in [usize::MAX, 0] {
                LARGEST_BLOCK.store(largest, Relaxed);
                std::thread::sleep(std::time::Duration::from_millis(25));
            }
        }
        LARGEST_BLOCK.store(usize::MAX, Relaxed);
    });
    assert_eq!(host.stderr("every=1ms,html=a.html,json=a.json"), "");
    assert_eq!(host.report("a.json").snapshot.failed, 0);
}

/// `None` lifts the limit.
#[cfg(target_os = "linux")]
fn limit_address_space(bytes: Option<libc::rlim_t>) {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the limit is readable and writable.
    unsafe {
        assert_eq!(libc::getrlimit(libc::RLIMIT_AS, &mut limit), 0);
        limit.rlim_cur = bytes.unwrap_or(limit.rlim_max);
        assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &limit), 0);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_program_that_has_filled_its_address_space_keeps_its_status_and_its_report() {
    use std::{fs, mem, process};

    fn fill_address_space() {
        let statm = fs::read_to_string("/proc/self/statm").unwrap();
        let pages: libc::rlim_t = statm.split(' ').next().unwrap().parse().unwrap();
        // SAFETY: it has no preconditions.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as libc::rlim_t;
        limit_address_space(Some(pages * page + (32 << 20)));
        for size in [1 << 20, 1 << 14, 1000, 100, 8] {
            let mut block = Vec::<u8>::new();
            while block.try_reserve_exact(size).is_ok() {
                mem::forget(std::hint::black_box(mem::take(&mut block)));
            }
        }
    }

    let host = Host::of(|case| {
        let _report = heapzones::report_on_exit();
        work();
        fill_address_space();
        // Long enough for the library's own threads to meet the shortage.
        std::thread::sleep(std::time::Duration::from_millis(100));
        match case {
            "exit" => process::exit(3),
            "abort" => drop(crate::block(1 << 30)),
            _ => {}
        }
    });
    if !crate::child::is_native() {
        return eprintln!("not run: emulators and checkers need address space of their own");
    }
    for stderr in [
        host.stderr(""),
        host.case("exit").run("").with_status(3).stderr,
        host.case("abort").run("signals").with_signal(libc::SIGABRT).stderr,
    ] {
        assert_eq!(crate::host::tables(&stderr), 1, "{stderr}");
    }
    #[cfg(feature = "reports")]
    for items in ["json=a.json", "json=a.json,html=a.html,every=10ms,census"] {
        host.stderr(items);
        assert_eq!(host.report("a.json").ended, Some(heapzones::Ending::Return));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_shortage_straight_after_the_guard_is_made_does_not_abort_its_threads() {
    let host = Host::of(|_| {
        work();
        let _report = heapzones::report_on_exit();
        limit_address_space(Some(0));
        std::thread::sleep(std::time::Duration::from_millis(20));
        limit_address_space(None);
    });
    if !crate::child::is_native() {
        return eprintln!("not run: emulators and checkers need address space of their own");
    }
    for _ in 0..5 {
        assert_eq!(crate::host::tables(&host.stderr("signals")), 1);
    }
}
