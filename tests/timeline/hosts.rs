//! Recording across `fork`, and while a thread ends.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use heapzones::phase;
use thread_local::ThreadLocal;

use crate::child::forked;
use crate::{Trace, alone, block, recorder};

#[test]
fn a_forked_child_has_its_own_runs_and_says_that_it_has_no_samples() {
    let _alone = alone();
    let mut recorder = Some(recorder());
    drop(phase("parent"));
    let status = forked(|| {
        phase("daemon").run(|| drop(block(700)));
        let trace = Trace::of(&recorder.take().unwrap().finish());
        assert_eq!(trace.args("daemon", "max"), [700]);
        assert!(trace.named("parent").is_empty() && trace.named("live /").len() == 1);
        assert!(trace.0["otherData"]["notes"][0].as_str().unwrap().contains("forked child"));
    });
    assert_eq!(status, 0);
    let trace = Trace::of(&recorder.unwrap().finish());
    assert_eq!((trace.named("parent").len(), trace.named("daemon").len()), (1, 0));
}

#[test]
fn a_child_that_is_forked_amid_runs_can_record_its_own() {
    let _alone = alone();
    let mut recorder = Some(recorder());
    let stop = AtomicBool::new(false);
    let check = |_| {
        forked(|| {
            drop(phase("child"));
            assert_eq!(Trace::of(&recorder.take().unwrap().finish()).named("child").len(), 1);
        }) == 0
    };
    let passed = thread::scope(|scope| {
        scope.spawn(|| {
            while !stop.load(Relaxed) {
                drop(phase("busy"));
            }
        });
        let passed = (0..30).all(check);
        stop.store(true, Relaxed);
        passed
    });
    assert!(passed);
}

#[test]
fn a_run_in_the_last_of_a_threads_destructors_is_recorded() {
    extern "C" fn teardown(_: *mut libc::c_void) {
        phase("last").run(|| block(10));
    }
    let _alone = alone();
    let recorder = recorder();
    let work = || {
        let mut key = 0;
        // SAFETY: `key` is valid for the write, and the destructor ignores the value.
        unsafe {
            assert_eq!(libc::pthread_key_create(&mut key, Some(teardown)), 0);
            libc::pthread_setspecific(key, std::ptr::dangling());
        }
    };
    thread::spawn(work).join().unwrap();
    assert_eq!(Trace::of(&recorder.finish()).args("last", "total"), [10]);
}

/// That crate panics if a thread asks it for a value after its own destructor has run.
#[test]
fn a_run_is_recorded_after_the_host_has_finished_with_the_thread_local_crate() {
    struct Late;
    impl Drop for Late {
        fn drop(&mut self) {
            phase("late").run(|| block(10));
        }
    }
    thread_local!(static LATE: Cell<Option<Late>> = const { Cell::new(None) });
    let _alone = alone();
    let recorder = recorder();
    let work = || {
        // Destructors run in the reverse of this order.
        LATE.set(Some(Late));
        ThreadLocal::new().get_or(|| 0);
    };
    thread::spawn(work).join().unwrap();
    assert_eq!(Trace::of(&recorder.finish()).args("late", "total"), [10]);
}
