//! Forks while other threads are busy.

use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;

use crate::child::{eventually, fork, wait_for_copy};

/// Forks so many times while a thread keeps making each of `calls`, and runs `in_copy` in each copy.
///
/// The threads matter only at the fork. They rest while a copy runs, which would otherwise get a
/// small share of the processors.
pub fn fork_beside(calls: &[fn()], forks: usize, mut in_copy: impl FnMut()) {
    let (is_done, gate) = (&AtomicBool::new(false), &RwLock::new(()));
    let resting = &AtomicUsize::new(calls.len());
    let failure = thread::scope(|threads| {
        for call in calls {
            threads.spawn(move || {
                while !is_done.load(Relaxed) {
                    drop(gate.read());
                    resting.fetch_sub(1, Relaxed);
                    while !is_done.load(Relaxed) && gate.try_read().is_ok() {
                        call();
                    }
                    resting.fetch_add(1, Relaxed);
                }
            });
        }
        let mut statuses = (0..forks).map(|_| {
            eventually(|| (resting.load(Relaxed) == 0).then_some(()));
            let copy = fork(&mut in_copy);
            let _closed = gate.write();
            wait_for_copy(copy)
        });
        let failure = statuses.find(|&status| status != 0);
        is_done.store(true, Relaxed);
        failure
    });
    assert_eq!(failure, None);
}
