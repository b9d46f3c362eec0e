//! Two threads at work at once.

use crate::blocks::{self, BATCH, Churn};
use crate::{Bench, Contestant};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Barrier, Mutex};
use std::thread;

/// An iteration is one replacement on each thread.
pub(crate) fn churn<C: Contestant>(bench: &Bench) {
    in_step::<C, _>(bench, |thread| {
        let mut churn = Churn::new(thread as u64 + 1);
        move || churn.batch()
    });
}

/// One thread fills a list with blocks while the other frees the list that was filled before.
pub(crate) fn remote<C: Contestant>(bench: &Bench) {
    #[repr(align(128))]
    struct List(Mutex<Vec<blocks::Small>>);

    let lists = &[(); 2].map(|()| List(Mutex::new(Vec::with_capacity(BATCH))));
    in_step::<C, _>(bench, |thread| {
        let mut turn = thread;
        move || {
            let mut list = lists[turn % 2].0.lock().unwrap();
            match thread {
                0 => blocks::build(&mut list, BATCH),
                _ => blocks::free(&mut list),
            }
            turn += 1;
        }
    });
}

/// Runs a batch on each of two threads in one zone; `prepare` makes it from the thread's number.
///
/// They meet after each batch. Otherwise the best sample of an allocator with a shared counter
/// would be one in which the threads happened to take turns.
fn in_step<C: Contestant, B: FnMut()>(bench: &Bench, prepare: impl Fn(usize) -> B + Sync) {
    let meeting = Meeting {
        arrivals: AtomicUsize::new(0),
        barrier: (!bench.is_timed()).then(|| Barrier::new(2)),
        over: AtomicBool::new(false),
    };
    let follow = || {
        let mut batch = prepare(1);
        loop {
            meeting.wait();
            if meeting.over.load(Ordering::Relaxed) {
                break;
            }
            batch();
            meeting.wait();
        }
    };
    thread::scope(|threads| {
        threads.spawn(|| C::on_thread(|| C::run(&mut C::zone("a"), follow)));
        C::run(&mut C::zone("a"), || {
            let mut batch = prepare(0);
            bench.run(BATCH, &mut || {
                meeting.wait();
                batch();
                meeting.wait();
            });
        });
        // The meeting publishes this store.
        meeting.over.store(true, Ordering::Relaxed);
        meeting.wait();
    });
}

/// A barrier for two. Against the clock it spins, since waking a thread takes as long as a batch.
/// When instructions are counted it sleeps, since spinning would add to them.
#[repr(align(128))]
struct Meeting {
    arrivals: AtomicUsize,
    barrier: Option<Barrier>,
    over: AtomicBool,
}

impl Meeting {
    fn wait(&self) {
        if let Some(barrier) = &self.barrier {
            barrier.wait();
            return;
        }
        let both = (self.arrivals.fetch_add(1, Ordering::AcqRel) | 1) + 1;
        let mut spins = 0_u64;
        while self.arrivals.load(Ordering::Acquire) < both {
            spins += 1;
            if spins < 20_000 {
                std::hint::spin_loop();
            } else {
                thread::yield_now();
            }
        }
    }
}
