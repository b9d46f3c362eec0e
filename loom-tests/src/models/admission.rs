//! A hard budget's admission.

use super::{explore, race};
use crate::ledger::Budget;

#[test]
fn two_large_requests_cannot_both_take_the_last_room() {
    explore(2, |setting| {
        let [mut one, mut other] = [setting.a, setting.b].map(|zone| setting.thread_in(zone, None));
        setting.ledger.set_zone_budget(setting.parent, Budget::Hard, Some(15_000));
        let (first, second) =
            race(move || one.try_allocate(10_000, None), move || other.try_allocate(10_000, None));
        assert_eq!(first.iter().chain(&second).count(), 1);
        assert_eq!(setting.ledger.zone_stats(setting.parent).max, 10_000);
    });
}

#[test]
fn requests_that_fit_together_are_never_refused() {
    explore(1, |setting| {
        let [mut one, mut other] = [(); 2].map(|()| setting.thread_in(setting.a, None));
        setting.ledger.set_zone_budget(setting.a, Budget::Hard, Some(20_000));
        let hopeless_then_fair =
            move || [30_000, 10_000].map(|size| one.try_allocate(size, None).is_some());
        let (first, second) = race(hopeless_then_fair, move || other.try_allocate(10_000, None));
        assert_eq!((first, second.is_some()), ([false, true], true));
    });
}

/// The budget is set while the other thread, on the slow path, is opening its gate again.
#[test]
fn a_new_budget_is_not_missed() {
    explore(3, |setting| {
        let mut thread = setting.thread_in(setting.a, None);
        // A far-off budget elsewhere shuts the gate.
        setting.ledger.set_zone_budget(setting.b, Budget::Hard, Some(1 << 30));
        let set = move || setting.ledger.set_zone_budget(setting.a, Budget::Hard, Some(10));
        let ((_, mut thread), ()) = race(move || (thread.allocate(10), thread), set);
        assert!(thread.try_allocate(1, None).is_none());
    });
}
