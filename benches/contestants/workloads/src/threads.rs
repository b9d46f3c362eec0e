//! Work on several threads.

use crate::blocks::{self, BATCH, Churn};
use crate::{Bench, Contestant};
use core_affinity::CoreId;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Barrier, LazyLock, Mutex};
use std::thread;

/// An iteration is one replacement on each thread.
pub(crate) fn churn<C: Contestant>(bench: &Bench) {
    in_step::<C, _>(bench, BATCH, |thread| {
        let mut churn = Churn::new(thread as u64 + 1);
        move || churn.batch()
    });
}

pub(crate) fn remote<C: Contestant>(bench: &Bench) {
    let fill = |list: &mut _| blocks::build(list, BATCH);
    C::run(&mut C::zone("a"), || hand_over::<C, _>(bench, BATCH, Vec::new(), fill, blocks::free));
}

/// This thread fills a list with `count` blocks while another frees the list that was filled before.
/// That one begins with `first`, while the work warms up.
pub(crate) fn hand_over<C: Contestant, T: Send>(
    bench: &Bench,
    count: usize,
    mut first: Vec<T>,
    mut fill: impl FnMut(&mut Vec<T>),
    free: fn(&mut Vec<T>),
) {
    #[repr(align(128))]
    struct List<T>(Mutex<Vec<T>>);

    first.reserve(count);
    let lists = [Vec::with_capacity(count), first].map(|list| List(Mutex::new(list)));
    let from = |start| (start..).map(|turn: usize| lists[turn % 2].0.lock().unwrap());
    let mut to_fill = from(0);
    let freer = || {
        let mut to_free = from(1);
        move || free(&mut to_free.next().unwrap())
    };
    beside::<C, _>(bench, count, || fill(&mut to_fill.next().unwrap()), freer);
}

/// Runs a batch on each of two threads in one zone; `prepare` makes it from the thread's number.
pub(crate) fn in_step<C: Contestant, B: FnMut()>(
    bench: &Bench,
    iterations: usize,
    prepare: impl Fn(usize) -> B + Sync,
) {
    C::run(&mut C::zone("a"), || beside::<C, _>(bench, iterations, prepare(0), || prepare(1)));
}

/// Runs `batch` here while a second thread, in the zone `a`, runs the batch that `prepare` makes.
///
/// They meet after each batch. Otherwise the best sample of an allocator with a shared counter
/// would be one in which the threads happened to take turns.
fn beside<C: Contestant, B: FnMut()>(
    bench: &Bench,
    iterations: usize,
    mut batch: impl FnMut(),
    prepare: impl Fn() -> B + Sync,
) {
    let meeting = Meeting {
        arrivals: AtomicUsize::new(0),
        barrier: (!bench.is_timed()).then(|| Barrier::new(2)),
        over: AtomicBool::new(false),
    };
    let follow = || {
        pin(1);
        let mut batch = prepare();
        meeting.wait();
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
        pin(0);
        meeting.wait();
        bench.run(iterations, &mut || {
            meeting.wait();
            batch();
            meeting.wait();
        });
        // The meeting publishes this store.
        meeting.over.store(true, Ordering::Relaxed);
        meeting.wait();
    });
}

/// Runs `then` once each of `count` new threads has done `work`. Until it returns they stay alive,
/// and hold what `work` gave.
pub fn while_idle<T>(count: usize, work: impl Fn() -> T + Sync, then: impl FnOnce()) {
    let barrier = Barrier::new(count + 1);
    thread::scope(|threads| {
        for _ in 0..count {
            threads.spawn(|| {
                let _held = work();
                barrier.wait();
                barrier.wait();
            });
        }
        barrier.wait();
        then();
        barrier.wait();
    });
}

/// Keeps the calling thread on the first or the second of the cores that the process began with.
/// Left alone, the scheduler may keep a new thread on its parent's core for all of a short run.
pub fn pin(core: usize) {
    static CORES: LazyLock<Option<Vec<CoreId>>> = LazyLock::new(core_affinity::get_core_ids);
    if let Some(&core) = CORES.iter().flatten().nth(core) {
        core_affinity::set_for_current(core);
    }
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
