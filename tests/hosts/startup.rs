//! Before `main`, and after it.

#![cfg(target_os = "linux")]

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use heapzones::Zone;

use crate::child::{forked, in_child};
use crate::{block, held};

static EARLY: Mutex<Vec<u8>> = Mutex::new(Vec::new());

static HANDLER_IS_ON: AtomicBool = AtomicBool::new(false);

extern "C" fn fork_handler() {
    if HANDLER_IS_ON.load(Relaxed) {
        let _zone = heapzones::zone("handler");
        heapzones::phase("run").run(|| drop(block(100_000)));
        heapzones::report();
    }
}

extern "C" fn before_main() {
    // SAFETY: the handler takes no arguments and may run on any thread.
    unsafe { libc::pthread_atfork(Some(fork_handler), Some(fork_handler), Some(fork_handler)) };
    drop(block(50));
    let _zone = heapzones::zone("before main");
    drop(block(300));
    *EARLY.lock().unwrap() = block(100);
}

// SAFETY: the section holds pointers to C functions, which the loader calls before `main`.
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: extern "C" fn() = before_main;

#[test]
fn blocks_from_before_main_are_counted() {
    in_child(|| {
        let zone = Zone::named("before main");
        assert_eq!(held(zone), (100, 400));
        *EARLY.lock().unwrap() = Vec::new();
        assert_eq!(held(zone), (0, 400));
    });
}

#[test]
fn exit_handlers_count_while_other_threads_go_on() {
    // A failed assertion aborts here, since a C function can't unwind.
    extern "C" fn after_main() {
        let zone = Zone::named("after main");
        let _kept = zone.run(|| block(100));
        assert_eq!(held(zone), (100, 100));
    }

    in_child(|| {
        // SAFETY: the handler may run on any thread.
        assert_eq!(unsafe { libc::atexit(after_main) }, 0);
        std::thread::spawn(|| {
            loop {
                heapzones::measure(|| Zone::named("daemon").run(|| drop(block(64))));
            }
        });
    });
}

#[test]
fn fork_handlers_from_before_the_first_allocation_may_use_the_library() {
    in_child(|| {
        HANDLER_IS_ON.store(true, Relaxed);
        let ran_twice = || assert_eq!(held(Zone::named("handler")), (0, 200_000));
        assert_eq!(forked(ran_twice), 0);
        ran_twice();
    });
}
