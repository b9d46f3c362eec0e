//! `fork` while other threads are inside the library.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{ptr, thread};

use heapzones::{StatsScope, Zone, ZoneAlloc};

use crate::child::{forked, in_child};
use crate::{block, held};

fn count_in_new_accounts() {
    let (zone, scope) = (Zone::named("copy").child("inner"), StatsScope::new());
    let kept = zone.run(|| scope.run(|| block(100)));
    assert_eq!((held(zone), scope.stats().current), ((100, 100), 100));
    drop(kept);
    assert_eq!((held(zone), scope.stats().current), ((0, 100), 0));
    let root = Zone::root().stats();
    assert!(root.current <= root.max);
}

#[test]
fn every_copy_counts_while_other_threads_create_and_read() {
    in_child(|| {
        let (busy, shared) = (Zone::named("busy"), StatsScope::detached());
        let chores: [&(dyn Fn(usize) + Sync); 4] = [
            &|round| busy.child(&(round % 3000).to_string()).run(|| drop(block(40_000))),
            &|_| drop(shared.run(|| heapzones::measure(|| block(64)))),
            &|_| drop((busy.stats(), shared.stats(), heapzones::snapshot())),
            &|_| crate::on_new_thread(|| busy.run(|| drop(block(64)))),
        ];
        let done = &AtomicBool::new(false);
        let failure = thread::scope(|threads| {
            for chore in chores {
                threads.spawn(move || (0..).take_while(|_| !done.load(Relaxed)).for_each(chore));
            }
            let in_copy = || {
                count_in_new_accounts();
                // Also in the accounts that vanished threads were in the middle of changing.
                let before = (busy.stats().total, shared.stats().total);
                busy.run(|| shared.run(|| drop(block(100))));
                assert_eq!(
                    (busy.stats().total, shared.stats().total),
                    (before.0 + 100, before.1 + 100)
                );
            };
            let failure = (0..100).map(|_| forked(in_copy)).find(|&status| status != 0);
            done.store(true, Relaxed);
            failure
        });
        assert_eq!(failure, None);
        assert_eq!(held(Zone::named("copy")), (0, 0));
    });
}

#[test]
fn a_copy_keeps_the_open_guards_and_may_fork_again() {
    in_child(|| {
        let zone = Zone::named("open");
        let _inside = zone.enter();
        let mut older = block(70);
        let status = forked(|| {
            older = block(100);
            assert_eq!(held(zone), (100, 170));
            assert_eq!(forked(count_in_new_accounts), 0);
        });
        assert_eq!((status, held(zone)), (0, (70, 70)));
    });
}

/// Meets the test twice inside each call, and then refuses it.
struct Stalling(Barrier);

// SAFETY: it gives no block.
unsafe impl GlobalAlloc for Stalling {
    unsafe fn alloc(&self, _: Layout) -> *mut u8 {
        self.0.wait();
        self.0.wait();
        ptr::null_mut()
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[test]
fn a_copy_is_not_held_to_what_a_vanished_thread_had_reserved() {
    in_child(|| {
        let (zone, scope) = (Zone::named("limited"), StatsScope::detached());
        zone.set_hard_budget(Some(1_000_000));
        scope.set_hard_budget(Some(1_000_000));
        let is_served = |bytes| Vec::<u8>::new().try_reserve_exact(bytes).is_ok();
        let served = |bytes| [zone.run(|| is_served(bytes)), scope.run(|| is_served(bytes))];

        let stalling = ZoneAlloc::new(Stalling(Barrier::new(2)));
        // SAFETY: the layout is not empty.
        let ask = || unsafe { stalling.alloc(Layout::new::<[u8; 600_000]>()).is_null() };
        let (in_parent, status) = thread::scope(|threads| {
            threads.spawn(|| zone.run(|| scope.run(ask)));
            stalling.inner().0.wait();
            let in_copy = || {
                assert_eq!((zone.stats().current, scope.stats().current), (0, 0));
                assert_eq!((served(600_000), served(1_000_001)), ([true; 2], [false; 2]));
            };
            let outcome = (served(600_000), forked(in_copy));
            stalling.inner().0.wait();
            outcome
        });
        assert_eq!((in_parent, status), ([false; 2], 0));
        assert_eq!(served(600_000), [true; 2]);
    });
}
