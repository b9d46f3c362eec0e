//! Running a model: one race, with what leads up to it and the checks that follow.

use crate::sync::{arena, tracker};
use std::cell::Cell;
use std::sync::Arc;

thread_local! {
    /// Which side of the race starts, and how many there are.
    static FIRST: Cell<usize> = const { Cell::new(0) };
    static SIDES: Cell<usize> = const { Cell::new(0) };
    static EXECUTIONS: Cell<u64> = const { Cell::new(0) };
}

/// Runs `model` with each side starting, and with every mix of up to `depth` preemptions and stale
/// loads. `LOOM_EXTRA_DEPTH` adds to that.
pub(crate) fn explore(depth: usize, model: impl Fn() + Send + Sync + 'static) {
    let extra = std::env::var("LOOM_EXTRA_DEPTH").map_or(0, |extra| extra.parse().unwrap());
    let model: Arc<dyn Fn() + Send + Sync> = Arc::new(model);
    tracker::begin_model();
    for depth in 0..=depth + extra {
        tracker::until_writers_are_known(|| {
            for stale_loads in 0..=depth {
                let sides = (0..).take_while(|&side| side == 0 || side < SIDES.get());
                sides.for_each(|it| check(&model, it, depth - stale_loads, stale_loads));
            }
        });
    }
    println!("{} executions", EXECUTIONS.take());
}

fn check(model: &Arc<dyn Fn() + Send + Sync>, first: usize, preemptions: usize, stale: usize) {
    let (mut builder, model) = (loom::model::Builder::new(), model.clone());
    (builder.preemption_bound, builder.max_branches) = (Some(preemptions), 5000);
    FIRST.set(first);
    builder.check(move || {
        EXECUTIONS.set(EXECUTIONS.get() + 1);
        tracker::begin_execution(stale);
        // SAFETY: a model keeps nothing from one execution to the next.
        unsafe { arena::clear() };
        model();
    });
}

/// Runs two closures on two threads. A model has one race.
pub(crate) fn race<A, B>(first: impl FnOnce() -> A, second: impl FnOnce() -> B) -> (A, B) {
    let (mut a, mut b) = (None, None);
    race_all(vec![Box::new(|| a = Some(first())), Box::new(|| b = Some(second()))]);
    (a.unwrap(), b.unwrap())
}

pub(crate) fn race_of_three<A, B, C>(
    first: impl FnOnce() -> A,
    second: impl FnOnce() -> B,
    third: impl FnOnce() -> C,
) -> (A, B, C) {
    let (mut a, mut b, mut c) = (None, None, None);
    race_all(vec![
        Box::new(|| a = Some(first())),
        Box::new(|| b = Some(second())),
        Box::new(|| c = Some(third())),
    ]);
    (a.unwrap(), b.unwrap(), c.unwrap())
}

fn race_all(sides: Vec<Box<dyn FnOnce() + '_>>) {
    SIDES.set(sides.len());
    // SAFETY: only the lifetime changes, and each thread is joined below. After a panic, loom
    // resumes none.
    let sides: Vec<Box<dyn FnOnce()>> = unsafe { std::mem::transmute(sides) };
    let mut sides: Vec<_> = sides
        .into_iter()
        .enumerate()
        .map(|(side, run)| move || tracker::run_side(side, run))
        .collect();
    sides.rotate_left(FIRST.get());
    let first = sides.remove(0);
    let others: Vec<_> = sides.into_iter().map(loom::thread::spawn).collect();
    first();
    others.into_iter().for_each(|thread| tracker::may_switch(|| thread.join().unwrap()));
}
