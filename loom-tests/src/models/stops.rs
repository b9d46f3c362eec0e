//! Stopping a request: against its waiters, its owner's end and other stops.

use crate::explore::{explore, race};
use crate::ledger::StopSignal;

type Signal = StopSignal<&'static str, &'static str>;

/// The waiters that a stop has to wake, or `None` if it stopped nothing.
fn stop(signal: &Signal, cause: &'static str) -> Option<Vec<&'static str>> {
    signal.stop(cause).map(|stopped| stopped.waiters.into_values().collect())
}

#[test]
fn a_task_that_waits_is_woken_or_sees_the_stop() {
    explore(3, || {
        let signal = Signal::new();
        // As a poll does: it looks for a stop, and registers only if there was none.
        let poll = || !signal.is_stopped() && signal.wait("task").is_ok();
        let (is_asleep, woken) = race(poll, || stop(&signal, "limit"));
        assert_eq!(woken.unwrap(), if is_asleep { vec!["task"] } else { vec![] });
    });
}

#[test]
fn a_task_that_changes_its_waker_is_woken_through_the_new_one() {
    explore(3, || {
        let signal = Signal::new();
        let old = signal.wait("old").ok().unwrap();
        let change = || {
            signal.cancel_wait(old);
            signal.wait("new").is_ok()
        };
        let (is_asleep, woken) = race(change, || stop(&signal, "limit"));
        assert_eq!(woken.unwrap().contains(&"new"), is_asleep);
    });
}

#[test]
fn of_two_stops_one_wakes_and_its_cause_stands() {
    explore(2, || {
        let signal = Signal::new();
        signal.wait("task").ok().unwrap();
        let (own, shared) = race(|| stop(&signal, "own"), || stop(&signal, "shared"));
        assert_eq!(signal.cause(), Some(if own.is_some() { "own" } else { "shared" }));
        assert_eq!(own.xor(shared), Some(vec!["task"]));
    });
}

#[test]
fn whoever_sees_a_stop_finds_its_cause() {
    explore(3, || {
        let signal = Signal::new();
        let look = || signal.is_stopped().then(|| signal.cause());
        assert_ne!(race(look, || stop(&signal, "limit")).0, Some(None));
    });
}

#[test]
fn a_request_either_finishes_or_is_stopped() {
    explore(3, || {
        let signal = Signal::new();
        let (cause, stopped) =
            race(|| signal.end(true).then(|| signal.cause().unwrap()), || signal.stop("limit"));
        assert_eq!(cause.is_some(), stopped.is_some());
        assert_eq!(
            (signal.has_finished(), signal.is_stopped()),
            (cause.is_none(), cause.is_some())
        );
    });
}

#[test]
fn the_stop_of_an_abandoned_request_is_counted_once() {
    explore(3, || {
        let signal = Signal::new();
        let (cause, stopped) =
            race(|| signal.end(false).then(|| signal.cause().unwrap()), || signal.stop("limit"));
        // The owner counts a stop that it learns of, and the stopper any other.
        assert_ne!(cause.is_some(), stopped.unwrap().had_ended);
    });
}
