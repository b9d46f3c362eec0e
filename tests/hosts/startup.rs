//! Before `main`, and after it.

#![cfg(target_os = "linux")]

use std::sync::Mutex;

use heapzones::Zone;

use crate::child::in_child;
use crate::{block, held};

static EARLY: Mutex<Vec<u8>> = Mutex::new(Vec::new());

extern "C" fn before_main() {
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
