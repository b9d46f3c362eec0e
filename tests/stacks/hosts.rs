//! Sampling beside all that a host does. A hang or a crash fails the child.

use crate::busy::fork_beside;
use crate::child::{is_native, is_under_tsan};
use crate::{block, rows_of, sampled, site_line, sum};
use heapzones::{Sampling, Zone, set_sampling, stacks};
use std::backtrace::Backtrace;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{panic, thread};

/// Runs `body` while each of `others` runs again and again on a thread of its own.
fn beside(others: &[fn()], body: impl FnOnce()) {
    let is_done = &AtomicBool::new(false);
    thread::scope(|scope| {
        for other in others {
            scope.spawn(move || {
                while !is_done.load(Relaxed) {
                    other();
                }
            });
        }
        let outcome = panic::catch_unwind(panic::AssertUnwindSafe(body));
        is_done.store(true, Relaxed);
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
    });
}

fn unwind() {
    panic::catch_unwind(|| panic::resume_unwind(Box::new(1))).unwrap_err();
}

fn trace() {
    black_box(Backtrace::force_capture().to_string());
}

/// The library is part of glibc, and nothing here links to it. Elsewhere the attempt must do.
fn load_and_unload() {
    // SAFETY: the name ends in a nul, and nothing of the library is used.
    unsafe {
        let library = libc::dlopen(c"libresolv.so.2".as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null() || cfg!(not(target_env = "gnu")));
        assert!(library.is_null() || libc::dlclose(library) == 0);
    }
}

fn assert_all_have_their_line(zone: &str, blocks: u64, line: u32) {
    let stacks = stacks();
    let rows = rows_of(&stacks, zone);
    assert_eq!(sum(&rows, |row| row.total).0, blocks);
    assert!(rows.iter().all(|row| site_line(row) == Some(line)), "{stacks}");
}

#[test]
fn panics_backtraces_and_libraries_on_other_threads_cost_no_frame() {
    sampled(Sampling::All, || {
        // Switching sampling on reads the list of libraries anew.
        let others: [fn(); 4] = [unwind, trace, load_and_unload, || set_sampling(Sampling::All)];
        let zone = Zone::named("work");
        let (allocate, line) = (|_| drop(zone.run(|| block!(10))), line!());
        beside(&others, || (0..50_000).for_each(allocate));
        set_sampling(Sampling::Off);
        assert_all_have_their_line("/work", 50_000, line);
    });
}

#[test]
fn a_child_samples_and_reads_whatever_other_threads_were_doing_at_the_fork() {
    sampled(Sampling::All, || {
        let mut others: Vec<fn()> =
            vec![unwind, || set_sampling(Sampling::All), || drop(block!(10))];
        // ThreadSanitizer keeps a mapping for each `dlopen`, until the kernel refuses to fork.
        if !is_under_tsan() {
            others.push(load_and_unload);
        }
        let in_copy = || {
            set_sampling(Sampling::All);
            let (_block, line) = (Zone::named("child").run(|| block!(10)), line!());
            heapzones::end_generation();
            assert_all_have_their_line("/child", 1, line);
        };
        // The first child inherits no names. Each reads debug information, which is slow under a
        // checker.
        fork_beside(&others, 1, in_copy);
        stacks();
        fork_beside(&others, if is_native() { 19 } else { 3 }, in_copy);
    });
}

#[test]
fn a_threads_last_destructors_are_sampled() {
    const LINE: u32 = line!() + 2;
    extern "C" fn allocate(_: *mut libc::c_void) {
        Zone::named("late").run(|| drop(block!(10)));
    }
    struct Late;
    impl Drop for Late {
        fn drop(&mut self) {
            allocate(std::ptr::null_mut());
        }
    }
    thread_local!(static LATE: Late = const { Late });

    sampled(Sampling::All, || {
        let mut key = 0;
        // SAFETY: `key` is writable. It is newer than the library's, so its destructor runs later.
        assert_eq!(unsafe { libc::pthread_key_create(&mut key, Some(allocate)) }, 0);
        for _ in 0..50 {
            let arm = move || {
                LATE.with(|_| {});
                // SAFETY: the key exists, and its destructor ignores the value.
                unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
            };
            thread::spawn(arm).join().unwrap();
        }
        assert_all_have_their_line("/late", 100, LINE);
    });
}

#[test]
fn a_stack_of_any_size_is_enough() {
    /// Each instance has a return address that no thread has seen.
    #[inline(never)]
    fn allocate<const SIZE: usize>(zone: Zone) {
        drop(zone.run(|| block!(SIZE)));
    }
    macro_rules! instances {
        ($($kib:literal)*) => { [$(($kib, allocate::<$kib> as fn(Zone))),*] };
    }

    sampled(Sampling::All, || {
        let zone = Zone::named("work");
        let threads = instances![128 64 60 56 52 48 44 40 36 32 28 24 20 16];
        for (kib, allocate) in threads {
            let builder = thread::Builder::new().stack_size(kib << 10);
            builder.spawn(move || allocate(zone)).unwrap().join().unwrap();
        }
        let stacks = stacks();
        let rows = rows_of(&stacks, "/work");
        let sizes = threads.iter().map(|&(kib, _)| kib as u64);
        assert_eq!(sum(&rows, |row| row.total), (threads.len() as u64, sizes.sum()));
        assert!(rows.iter().any(|row| row.site().is_some()));
    });
}

#[test]
fn many_threads_that_free_each_others_blocks_lose_nothing() {
    sampled(Sampling::All, || {
        let (zone, ring) = (Zone::named("work"), [(); 64].map(|()| std::sync::Mutex::new(vec![])));
        let (allocate, line) = (|| zone.run(|| block!(10)), line!());
        let churn = || (0..10_000).for_each(|index| *ring[index % 64].lock().unwrap() = allocate());
        thread::scope(|scope| (0..16).for_each(|_| drop(scope.spawn(churn))));
        assert_all_have_their_line("/work", 160_000, line);
        assert_eq!(sum(&rows_of(&stacks(), "/work"), |row| row.live), (64, 640));
    });
}
