//! Threads that end, and many threads at once.

use std::cell::RefCell;
use std::sync::{Barrier, mpsc};
use std::thread;

use heapzones::{Guard, StatsScope, Zone};

use crate::child::{in_child, is_under_valgrind};
use crate::growth::{ROUNDS, assert_flat};
use crate::{BOUND, block, held, on_new_thread, overhead};

/// Runs a closure when it is dropped.
struct OnDrop(Option<Box<dyn FnOnce()>>);

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0.take().unwrap()();
    }
}

/// Has `work` run from a thread-local's destructor.
fn at_thread_exit(work: impl FnOnce() + 'static) {
    thread_local!(static PENDING: RefCell<Vec<OnDrop>> = const { RefCell::new(Vec::new()) });
    heapzones::uncounted(|| PENDING.with_borrow_mut(|all| all.push(OnDrop(Some(Box::new(work))))));
}

/// What a destructor does in these tests: it uses a zone and a scope, and frees 100 of 130 bytes
/// itself. The other 30 go to the caller.
fn late_work() -> Vec<u8> {
    let _zone = heapzones::zone("late");
    let (kept, stats) = heapzones::measure(|| {
        let kept = block(30);
        drop(block(100));
        kept
    });
    assert_eq!((stats.current, stats.max, stats.total, stats.net), (30, 130, 130, 30));
    kept
}

/// Runs many threads in turn, each of which calls `late_work` so many times as it ends.
fn assert_exact_and_flat(calls: u64, run_thread: impl Fn()) {
    (0..50).for_each(|_| run_thread());
    assert_flat(250 / ROUNDS, run_thread);
    assert_eq!(held(Zone::named("late")), (0, 300 * calls * 130));
}

#[test]
fn a_thread_locals_destructor_is_counted() {
    in_child(|| {
        let owner = Zone::named("owner");
        assert_exact_and_flat(1, || {
            on_new_thread(|| {
                let older = owner.run(|| block(70));
                at_thread_exit(|| drop((older, late_work())));
            });
        });
        assert_eq!(held(owner), (0, 300 * 70));
    });
}

/// Without native thread-locals, std destroys them before the library hears of the thread's end.
#[test]
fn threads_in_turn_add_up_and_reuse_one_record() {
    in_child(|| {
        let (zone, mut kept) = (Zone::named("turns"), Vec::with_capacity(200));
        let mut run = |threads| {
            kept.extend((0..threads).map(|_| on_new_thread(|| zone.run(|| block(5000)))));
            overhead()
        };
        let (settled, end) = (run(20), run(180));
        assert_eq!((held(zone), zone.stats().max), ((1_000_000, 1_000_000), 1_000_000));
        // The blocks' tags take a few pages, and 180 records would take megabytes.
        assert!(end <= settled + 64 * 1024, "from {settled} to {end} bytes");
    });
}

#[cfg(unix)]
mod pthread_keys {
    use std::ffi::c_void;
    use std::mem::MaybeUninit;
    use std::ptr;
    use std::sync::OnceLock;

    use super::*;

    static KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();

    /// The key's value is the number of rounds of destructors in which it is still to run.
    extern "C" fn destructor(rounds: *mut c_void) {
        drop(late_work());
        arm(ptr::without_provenance_mut(rounds.addr() - 1));
    }

    extern "C" fn arm(rounds: *mut c_void) -> *mut c_void {
        let key = *KEY.get_or_init(|| {
            let mut key = 0;
            // SAFETY: `key` is writable, and the destructor accepts any value but null.
            let status = unsafe { libc::pthread_key_create(&mut key, Some(destructor)) };
            assert_eq!(status, 0);
            key
        });
        // SAFETY: the key is never deleted.
        assert_eq!(unsafe { libc::pthread_setspecific(key, rounds) }, 0);
        ptr::null_mut()
    }

    #[test]
    fn a_destructor_is_counted_in_round_after_round() {
        // Sanitizers take the fourth and last round for tearing the thread down.
        const ROUNDS: usize = 3;
        in_child(|| {
            assert_exact_and_flat(ROUNDS as u64, || {
                on_new_thread(|| {
                    drop(block(10));
                    arm(ptr::without_provenance_mut(ROUNDS));
                });
            });
        });
    }

    #[test]
    fn a_foreign_thread_may_first_allocate_as_it_ends() {
        in_child(|| {
            assert_exact_and_flat(1, || {
                let mut thread = MaybeUninit::uninit();
                let rounds = ptr::without_provenance_mut(1);
                // SAFETY: `thread` is writable, and is joined once, after it has been created.
                unsafe {
                    assert_eq!(
                        libc::pthread_create(thread.as_mut_ptr(), ptr::null(), arm, rounds),
                        0
                    );
                    assert_eq!(libc::pthread_join(thread.assume_init(), ptr::null_mut()), 0);
                }
            });
        });
    }
}

#[test]
fn guards_held_in_thread_locals_count_until_they_drop() {
    thread_local!(static GUARDS: RefCell<Vec<Guard>> = RefCell::new(Vec::with_capacity(2)));

    in_child(|| {
        let (zone, scope) = (Zone::named("held"), StatsScope::detached());
        let kept: Vec<_> = (0..100)
            .map(|_| {
                on_new_thread(|| {
                    // The thread's own teardown may allocate, so only live bytes are known.
                    GUARDS.with_borrow_mut(|all| all.extend([zone.enter(), scope.enter()]));
                    block(100)
                })
            })
            .collect();
        assert_eq!((zone.stats().current, scope.stats().current), (10_000, 10_000));
        drop(kept);
        assert_eq!((zone.stats().current, scope.stats().current), (0, 0));
    });
}

#[test]
fn a_new_thread_inherits_nothing_from_forgotten_guards() {
    in_child(|| {
        let (zone, scope) = (Zone::named("forgotten"), StatsScope::detached());
        for _ in 0..20 {
            on_new_thread(|| std::mem::forget((zone.enter(), scope.enter())));
            let before = (zone.stats(), scope.stats());
            on_new_thread(|| {
                assert_eq!(Zone::current(), Zone::root());
                drop(block(100));
            });
            assert_eq!((zone.stats(), scope.stats()), before);
        }
    });
}

#[test]
fn figures_are_exact_while_a_destructor_is_still_running() {
    in_child(|| {
        static MEETING: Barrier = Barrier::new(2);
        let (sender, receiver) = mpsc::channel();
        let worker = thread::spawn(|| {
            at_thread_exit(move || {
                sender.send(late_work()).unwrap();
                MEETING.wait();
            });
        });
        let kept = receiver.recv().unwrap();
        assert_eq!(held(Zone::named("late")), (30, 130));
        drop(kept);
        assert_eq!(held(Zone::named("late")), (0, 130));
        MEETING.wait();
        worker.join().unwrap();
    });
}

#[test]
fn two_thousand_threads_are_alive_at_once() {
    in_child(|| {
        // valgrind has room for 500.
        let count = if is_under_valgrind() { 200 } else { 2000 };
        let (zone, scope) = (Zone::named("crowd"), StatsScope::detached());
        let meeting = Barrier::new(count + 1);
        let bytes = 100 * count as u64;
        let work = || {
            let _kept = zone.run(|| scope.run(|| block(100)));
            meeting.wait();
            meeting.wait();
        };
        let while_alive = thread::scope(|threads| {
            for _ in 0..count {
                let builder = thread::Builder::new().stack_size(128 * 1024);
                builder.spawn_scoped(threads, work).unwrap();
            }
            meeting.wait();
            let figures = (held(zone), scope.stats().current, scope.stats().net);
            meeting.wait();
            figures
        });
        assert_eq!(while_alive, ((bytes, bytes), bytes, bytes as i64));
        assert_eq!((held(zone), scope.stats().current), ((0, bytes), 0));
        assert!(zone.stats().max.abs_diff(bytes) <= BOUND * count as u64);
    });
}
