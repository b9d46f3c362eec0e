//! What a parcel collects, and what adoption moves.

use crate::child::in_child;
use crate::{MIB, block, elsewhere, spend, with_soft_budget};
use heapzones::{Parcel, StatsScope, Zone, ZoneContext, check_budget, snapshot, unscoped};

static_assertions::assert_impl_all!(Parcel: Clone, Default, Send, Sync, std::fmt::Debug);

/// A zone and a scope that are entered together.
struct Holder(Zone, StatsScope);

impl Holder {
    fn pair(name: &str) -> (Self, Self) {
        let holder = |role| Self(Zone::named(name).child(role), StatsScope::new());
        (holder("from"), holder("to"))
    }

    fn run<R>(&self, f: impl FnOnce() -> R) -> R {
        self.0.run(|| self.1.run(f))
    }

    /// `current`, `current_blocks`, `max` and `total`, which the zone and the scope must agree on.
    #[track_caller]
    fn figures(&self) -> [u64; 4] {
        let (zone, scope) = (self.0.stats(), self.1.stats());
        let figures = [zone.current, zone.current_blocks, zone.max, zone.total];
        assert_eq!(figures, [scope.current, scope.current_blocks, scope.max, scope.total]);
        figures
    }
}

#[test]
fn adoption_moves_what_is_held_and_leaves_what_was_allocated() {
    let ((from, to), parcel) = (Holder::pair("moves"), Parcel::new());
    let (small, large) = from.run(|| parcel.run(|| (spend(7), (block(100), block(5000))).1));
    let _loose = from.run(|| block(20));
    assert_eq!((from.figures(), parcel.bytes()), ([5120, 3, 5120, 5127], 5100));

    to.run(|| parcel.adopt());
    assert_eq!((from.figures(), to.figures()), ([20, 1, 5120, 5127], [5100, 2, 5100, 0]));
    assert_eq!((from.1.stats().net, to.1.stats().net, parcel.bytes()), (5120, 0, 5100));

    drop(small);
    elsewhere(|| drop(large));
    assert_eq!((from.figures(), to.figures()), ([20, 1, 5120, 5127], [0, 0, 5100, 0]));
    assert_eq!(parcel.bytes(), 0);
}

#[test]
fn an_account_that_holds_the_blocks_before_and_after_sees_no_change() {
    for size in [100, MIB] {
        let (zone, tenant) = (Zone::named(&format!("common {size}")), StatsScope::new());
        let holder = |name| Holder(zone.child(name), tenant.run(StatsScope::new));
        let (from, to, parcel) = (holder("from"), holder("to"), Parcel::new());
        tenant.set_hard_budget(Some(size));
        let _kept = from.run(|| parcel.run(|| block(size)));
        let before = (zone.stats(), tenant.stats());
        to.run(|| parcel.adopt());
        assert_eq!(((zone.stats(), tenant.stats()), tenant.tripped()), (before, None));
    }
}

#[test]
fn blocks_come_from_any_zones_scopes_and_threads() {
    let ((from, to), parcel) = (Holder::pair("many"), Parcel::new());
    let context = parcel.run(|| from.run(ZoneContext::current));
    let _kept = (
        elsewhere(|| context.run(|| block(1))),
        elsewhere(|| parcel.clone().run(|| block(10))),
        context.run(|| heapzones::measure(|| from.0.child("deeper").run(|| block(100)))),
    );
    elsewhere(|| to.run(|| parcel.adopt()));
    assert_eq!((from.0.stats().current, from.1.stats().current), (0, 0));
    assert_eq!(to.figures(), [111, 3, 111, 0]);
}

#[test]
fn only_the_innermost_parcel_collects() {
    let (outer, inner) = (Parcel::new(), Parcel::default());
    let guard = outer.enter();
    let _kept = (block(1), inner.run(|| block(10)), block(100), unscoped(|| block(1000)));
    let _aside = heapzones::uncounted(|| block(5));
    drop(guard);
    let _later = block(10_000);
    assert_eq!((outer.bytes(), inner.bytes()), (101, 10));
}

#[test]
fn later_blocks_wait_for_the_next_adoption() {
    let ((from, to), parcel) = (Holder::pair("later"), Parcel::new());
    let _inside = parcel.enter();
    let first = from.run(|| block(100));
    to.run(|| parcel.adopt());
    let _second = from.run(|| block(20));
    assert_eq!((from.figures()[0], to.figures()[0], parcel.bytes()), (20, 100, 120));
    to.run(|| parcel.adopt());
    assert_eq!((from.figures()[0], to.figures()[0]), (0, 120));
    from.run(|| parcel.adopt());
    drop(first);
    assert_eq!((from.figures(), to.figures()), ([20, 1, 120, 120], [0, 0, 120, 0]));
}

#[test]
fn a_block_that_is_reallocated_outside_leaves() {
    let ((from, to), parcel) = (Holder::pair("reallocated"), Parcel::new());
    let [mut stays, mut leaves] = from.run(|| parcel.run(|| [block(10), block(100)]));
    from.run(|| (parcel.run(|| stays.reserve_exact(20)), leaves.reserve_exact(200)));
    to.run(|| parcel.adopt());
    assert_eq!((parcel.bytes(), from.figures()[0], to.figures()[0]), (20, 200, 20));
}

#[test]
fn blocks_stay_where_they_are_when_the_last_handle_goes() {
    let ((from, to), adopted) = (Holder::pair("dropped"), Parcel::new());
    let kept = from.run(|| (Parcel::new().run(|| block(10)), adopted.run(|| block(100))));
    to.run(|| adopted.adopt());
    drop(adopted);
    // New parcels take over the records, and must not take the blocks.
    (0..100).for_each(|_| Parcel::new().adopt());
    assert_eq!((from.figures()[0], to.figures()[0]), (10, 100));
    drop(kept);
    assert_eq!((from.figures()[0], to.figures()[0]), (0, 0));
}

#[test]
fn either_scope_may_end_before_the_blocks() {
    let (giver, taker, parcel) = (StatsScope::new(), StatsScope::new(), Parcel::new());
    let kept = giver.run(StatsScope::new).run(|| parcel.run(|| block(100)));
    taker.run(StatsScope::new).run(|| parcel.adopt());
    assert_eq!((giver.stats().current, taker.stats().current), (0, 100));
    drop(kept);
    assert_eq!((giver.stats().current, taker.stats().current), (0, 0));
}

#[test]
fn adoption_is_never_refused_and_budgets_follow_the_blocks() {
    let ((from, to), parcel) = (Holder::pair("budgets"), Parcel::new());
    from.0.set_soft_budget(Some(50));
    to.1.set_hard_budget(Some(50));
    let _kept = from.run(|| parcel.run(|| block(100)));
    assert!(from.run(check_budget).is_err());
    to.run(|| {
        parcel.adopt();
        assert!(Vec::<u8>::new().try_reserve_exact(1).is_err());
    });
    assert_eq!((from.run(check_budget), to.run(check_budget).unwrap_err().current), (Ok(()), 100));
}

#[test]
fn adoption_alone_trips_a_budget() {
    let (parcel, scope) = (Parcel::new(), with_soft_budget(StatsScope::new(), 99));
    let kept = parcel.run(|| block(100));
    scope.run(|| parcel.adopt());
    drop(kept);
    assert!(scope.tripped().is_some());
}

#[test]
fn adopting_an_empty_parcel_or_twice_changes_nothing() {
    let ((from, to), parcel) = (Holder::pair("idle"), Parcel::new());
    to.run(|| parcel.adopt());
    from.run(|| parcel.run(|| spend(100)));
    to.run(|| parcel.adopt());
    assert_eq!(to.figures(), [0; 4]);
    let _kept = to.run(|| parcel.run(|| block(10)));
    to.run(|| (parcel.adopt(), parcel.run(|| parcel.adopt())));
    assert_eq!(to.figures(), [10, 1, 10, 10]);
}

#[test]
fn adopting_inside_another_parcel_does_not_merge_them() {
    let (first, second) = (Parcel::new(), Parcel::new());
    let _kept = first.run(|| block(100));
    second.run(|| first.adopt());
    assert_eq!((first.bytes(), second.bytes()), (100, 0));
}

#[test]
fn the_adopter_holds_the_blocks_at_a_later_peak_and_the_census_stays_with_the_maker() {
    in_child(|| {
        heapzones::set_census(true);
        let ((from, to), parcel) = (Holder::pair("peak"), Parcel::new());
        let _kept = from.run(|| parcel.run(|| block(MIB)));
        to.run(|| parcel.adopt());
        spend(10 * MIB);
        let zones = snapshot().zones;
        let row = |path| zones.iter().find(|row| row.path == path).unwrap();
        assert_eq!((row("/peak/from").at_peak, row("/peak/to").at_peak), (0, MIB));
        assert_eq!((row("/peak/from").own_current, row("/peak/to").own_current), (0, MIB));
        let live = |path| {
            let kinds = heapzones::census().kinds.into_iter();
            kinds.filter(|row| row.zone == path).map(|row| row.live.bytes).sum::<u64>()
        };
        assert_eq!((live("/peak/from"), live("/peak/to")), (MIB, 0));
    });
}
