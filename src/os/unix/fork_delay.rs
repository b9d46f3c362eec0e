//! Makes a `fork` wait for work that a child could neither finish nor undo.
//!
//! A thread counts itself in before such work, and a fork waits until the count is zero. That work
//! allocates, so the wait must come before the inner allocator takes its own locks for the fork, as
//! jemalloc does. Handlers run before a fork in the reverse order of their registration. So these
//! are registered at the first allocation: after the inner allocator's, and before those that the
//! host registers in `main`, which may wait for a thread that is about to call us.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use crate::sync::pause;

/// A part of the count. Threads use different parts, so that they seldom share a cache line.
#[repr(align(128))]
struct Part(AtomicUsize);

static COUNT: [Part; 64] = [const { Part(AtomicUsize::new(0)) }; _];

/// Held by the thread that forks. It writes this and then reads the count, while the others write
/// the count and then read this. All four are `SeqCst`, so at least one side sees the other.
static IS_FORKING: AtomicBool = AtomicBool::new(false);

static FORKS: AtomicU32 = AtomicU32::new(0);

struct Thread {
    /// How many delays it holds. It is counted once for all of them.
    delays: Cell<u32>,
    /// It holds `IS_FORKING`, and may be running the host's own fork handlers.
    is_forking: Cell<bool>,
    /// The index of its part of the count, plus one. Zero until it has one.
    part: Cell<usize>,
}

thread_local! {
    static THREAD: Thread =
        const { Thread { delays: Cell::new(0), is_forking: Cell::new(false), part: Cell::new(0) } };
}

impl Thread {
    fn count(&self) -> &'static AtomicUsize {
        static THREADS: AtomicUsize = AtomicUsize::new(0);

        if self.part.get() == 0 {
            register();
            self.part.set(THREADS.fetch_add(1, Relaxed) % COUNT.len() + 1);
        }
        &COUNT[self.part.get() - 1].0
    }

    fn count_in(&self) {
        let count = self.count();
        loop {
            count.fetch_add(1, SeqCst);
            if !IS_FORKING.load(SeqCst) || self.is_forking.get() {
                return;
            }
            count.fetch_sub(1, Relaxed);
            wait_until(|| !IS_FORKING.load(Relaxed));
        }
    }
}

/// While it lives, no other thread's `fork` goes ahead. It stays on its thread.
pub(crate) struct ForkDelay(PhantomData<*const ()>);

pub(crate) fn delay_fork() -> ForkDelay {
    THREAD.with(|thread| {
        if thread.delays.get() == 0 {
            thread.count_in();
        }
        thread.delays.set(thread.delays.get() + 1);
    });
    ForkDelay(PhantomData)
}

impl Drop for ForkDelay {
    fn drop(&mut self) {
        THREAD.with(|thread| {
            thread.delays.set(thread.delays.get() - 1);
            if thread.delays.get() == 0 {
                // Release puts the work before the fork that reads this.
                thread.count().fetch_sub(1, Release);
            }
        });
    }
}

#[cfg(feature = "stacks")]
pub(crate) fn is_holding_up_fork() -> bool {
    THREAD.with(|thread| thread.delays.get() > 0 || thread.is_forking.get())
}

pub(crate) fn forks() -> u32 {
    FORKS.load(Relaxed)
}

/// Threads that race here each register the handlers. `is_forking` makes them act once all the same.
pub(super) fn register() {
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);

    if IS_REGISTERED.load(Acquire) {
        return;
    }
    // SAFETY: the handlers take no arguments and may run on any thread.
    if unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) } == 0 {
        IS_REGISTERED.store(true, Release);
    }
}

extern "C" fn before() {
    THREAD.with(|thread| {
        // A thread that forks in the middle of such work, from a signal handler or a panic hook,
        // can't wait: the others may be waiting for it.
        if thread.delays.get() > 0 || thread.is_forking.get() {
            return;
        }
        wait_until(|| !IS_FORKING.swap(true, SeqCst));
        thread.is_forking.set(true);
        for Part(count) in &COUNT {
            wait_until(|| count.load(SeqCst) == 0);
        }
    });
}

extern "C" fn in_parent() {
    if THREAD.with(|thread| thread.is_forking.take()) {
        IS_FORKING.store(false, Release);
    }
}

extern "C" fn in_child() {
    if THREAD.with(|thread| thread.is_forking.take()) {
        // A thread may have counted itself in, and vanished before it saw that it had to wait.
        COUNT.iter().for_each(|Part(count)| count.store(0, Relaxed));
        FORKS.fetch_add(1, Relaxed);
        IS_FORKING.store(false, Release);
    }
}

fn wait_until(mut is_done: impl FnMut() -> bool) {
    let mut attempt = 0u32;
    while !is_done() {
        pause(attempt);
        attempt = attempt.saturating_add(1);
    }
}
