//! Memory that the allocator can't see.

use crate::child::in_child;
use crate::{ALLOC, MIB, block, elsewhere, with_soft_budget};
use heapzones::{Charge, Parcel, StatsScope, Zone, check_budget, snapshot};

static_assertions::assert_impl_all!(Charge: Send, Sync, std::fmt::Debug);

fn figures(zone: Zone) -> [u64; 5] {
    let stats = zone.stats();
    [stats.current, stats.current_blocks, stats.max, stats.total, stats.total_blocks]
}

#[test]
fn a_charge_counts_as_one_block_would() {
    for size in [1, 5000, 50 * MIB] {
        let run = |name: &str, make: &dyn Fn() -> Box<dyn Send>| {
            let (zone, scope) = (Zone::named(&format!("{name} {size}")), StatsScope::new());
            let held = zone.run(|| scope.run(make));
            let during = (zone.stats(), scope.stats());
            elsewhere(|| drop(held));
            (during, zone.stats(), scope.stats())
        };
        fn boxed(value: impl Send + 'static) -> Box<dyn Send> {
            heapzones::uncounted(|| Box::new(value))
        }
        assert_eq!(
            run("charge", &|| boxed(Charge::new(size))),
            run("block", &|| boxed(block(size)))
        );
    }
}

#[test]
fn a_resize_keeps_its_owner_and_adds_only_the_growth() {
    let (owner, stranger, scope) =
        (Zone::named("resized"), Zone::named("resizer"), StatsScope::new());
    let mut charge = owner.run(|| scope.run(|| Charge::new(100)));
    stranger.run(|| charge.resize(250));
    assert_eq!((figures(owner), charge.bytes()), ([250, 1, 250, 250, 1], 250));
    elsewhere(|| (charge.resize(0), charge.resize(40)));
    assert_eq!((figures(owner), scope.stats().current), ([40, 1, 250, 290, 1], 40));
    drop(charge);
    assert_eq!((figures(owner), figures(stranger)), ([0, 0, 250, 290, 1], [0; 5]));
}

#[test]
fn new_and_resize_are_never_refused_but_trip() {
    let scope = StatsScope::new();
    scope.set_hard_budget(Some(10));
    let mut charge = scope.run(|| Charge::new(100));
    charge.resize(200);
    assert_eq!(scope.run(check_budget).unwrap_err().current, 200);
    assert!(scope.tripped().is_some());
    // A shrink is no growth.
    assert_eq!((charge.try_resize(200), charge.try_resize(150)), (Ok(()), Ok(())));
}

#[test]
fn growth_past_any_budget_of_the_owner_changes_nothing() {
    let setters: [fn(Zone, &StatsScope); 4] = [
        |zone, _| zone.set_soft_budget(Some(1000)),
        |zone, _| zone.set_hard_budget(Some(1000)),
        |_, scope| scope.set_soft_budget(Some(1000)),
        |_, scope| scope.set_hard_budget(Some(1000)),
    ];
    for (number, set_budget) in setters.into_iter().enumerate() {
        let (zone, tenant) = (Zone::named(&format!("growing {number}")), StatsScope::named("gpu"));
        set_budget(zone, &tenant);
        let request = tenant.run(StatsScope::new);
        let _other = zone.run(|| request.run(|| block(400)));
        let mut charge = zone.child("inner").run(|| request.run(|| Charge::new(100)));
        let over = charge.try_resize(601).unwrap_err();
        let whose = if number < 2 { (Some(zone), None) } else { (None, Some("/gpu")) };
        assert_eq!(((over.zone, over.scope.as_deref()), over.limit), (whose, 1000));
        assert!(over.current > over.limit, "{over}");
        assert_eq!((charge.bytes(), figures(zone)), (100, [500, 2, 500, 500, 2]));
        assert_eq!(tenant.tripped().is_some(), number >= 2);
        assert_eq!((charge.try_resize(600), zone.stats().current), (Ok(()), 1000));
    }
}

#[test]
fn the_resizers_own_budget_does_not_matter() {
    let mut charge = Charge::new(0);
    assert_eq!(with_soft_budget(StatsScope::new(), 10).run(|| charge.try_resize(1000)), Ok(()));
}

#[test]
fn a_charge_outlives_its_scope() {
    let tenant = StatsScope::new();
    let mut charge = tenant.run(StatsScope::new).run(|| Charge::new(100));
    let strangers: Vec<_> = (0..100).map(|_| StatsScope::new()).collect();
    charge.resize(300);
    assert_eq!(tenant.stats().current, 300);
    assert!(strangers.iter().all(|scope| scope.stats().total == 0));
    drop(charge);
    assert_eq!(tenant.stats().current, 0);
}

#[test]
fn a_scopes_budget_ends_with_its_last_handle_and_its_ancestors_still_hold() {
    let tenant = with_soft_budget(StatsScope::new(), 1000);
    let request = with_soft_budget(tenant.run(StatsScope::new), 100);
    let mut charge = request.run(|| Charge::new(0));
    assert_eq!(charge.try_resize(101).unwrap_err().limit, 100);
    drop(request);
    assert_eq!(charge.try_resize(1000), Ok(()));
    assert_eq!(charge.try_resize(1001).unwrap_err().limit, 1000);
}

#[test]
fn a_charge_moves_with_its_parcel_also_after_a_resize() {
    let (from, to, parcel) =
        (Zone::named("charge's maker"), Zone::named("charge's holder"), Parcel::new());
    let mut charge = from.run(|| parcel.run(|| Charge::new(100)));
    charge.resize(150);
    to.run(|| parcel.adopt());
    to.set_soft_budget(Some(200));
    assert_eq!(charge.try_resize(201).unwrap_err().zone, Some(to));
    charge.resize(200);
    assert_eq!((from.stats().current, to.stats().current, parcel.bytes()), (0, 200, 200));
    drop(charge);
    assert_eq!((from.stats().current, to.stats().current, parcel.bytes()), (0, 0, 0));
}

#[test]
fn a_charge_inside_uncounted_is_nobodys() {
    let zone = Zone::named("uncounted charge");
    let mut charge = zone.run(|| heapzones::uncounted(|| Charge::new(100)));
    zone.run(|| charge.resize(200));
    drop(charge);
    assert_eq!(figures(zone), [0; 5]);
}

#[test]
fn sizes_near_the_integer_limits_do_no_harm() {
    in_child(|| {
        let (zone, scope) = (Zone::named("absurd"), with_soft_budget(StatsScope::new(), 1 << 40));
        let _kept = zone.run(|| scope.run(|| block(100)));
        for size in [u64::MAX, u64::MAX - 1, 1 << 63, i64::MAX as u64, 1 << 62, 1 << 48] {
            let mut charges = [size; 8].map(|size| zone.run(|| scope.run(|| Charge::new(size))));
            let stats = zone.stats();
            assert!((1 << 40..=stats.max).contains(&stats.current), "{size}: {stats:?}");
            assert!(scope.run(check_budget).is_err(), "{size}");
            assert!(!(snapshot().to_string() + &ALLOC.footprint().to_string()).is_empty());
            charges.iter_mut().for_each(|charge| charge.resize(0));
            assert!(charges[0].try_resize(size).is_err(), "{size}");
            charges[1].resize(size);
            drop(charges);
            assert_eq!((zone.stats().current, scope.stats().current), (100, 100), "{size}");
        }
    });
}

#[test]
fn a_charge_makes_a_peak_and_the_footprint_shows_it_apart() {
    in_child(|| {
        let (zone, before) = (Zone::named("maps"), ALLOC.footprint());
        let mut charges = [MIB; 1000].map(|size| zone.run(|| Charge::new(size)));
        charges[0].resize(25 * MIB);
        let during = ALLOC.footprint();
        assert_eq!((during.charged, during.requested / MIB), (1024 * MIB, 1024));
        assert!(during.tags < before.tags + 1000, "charges have no tags");
        drop(charges);
        assert_eq!(ALLOC.footprint().charged, 0);
        let zones = snapshot().zones;
        assert_eq!(zones.iter().find(|row| row.path == "/maps").unwrap().at_peak, 1024 * MIB);
    });
}
