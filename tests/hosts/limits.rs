//! Each stated limit, at its edge and past it.

use std::collections::HashSet;

use heapzones::{Kind, StatsScope, Zone, snapshot};

use crate::child::in_child;
use crate::{block, held, overhead};

const OVERFLOW: &str = "(overflow)";

/// Checks that `zone` is the overflow child of `parent`, that it shows, and that it loses no byte.
fn assert_overflow(zone: Zone, parent: Zone) {
    assert_eq!((zone.name(), zone.parent()), (OVERFLOW, Some(parent)));
    assert_eq!(zone.child("deeper"), zone);

    // The root is left out, since the test harness allocates there.
    let line: Vec<_> = std::iter::successors(Some(zone), |zone| zone.parent())
        .filter(|&zone| zone != Zone::root())
        .map(|zone| (zone, held(zone)))
        .collect();
    let kept = zone.run(|| block(100));
    for &(zone, (current, total)) in &line {
        assert_eq!(held(zone), (current + 100, total + 100), "{zone:?}");
    }
    let all = snapshot();
    assert_eq!(all.get(&zone.path()).unwrap().own_current, 100);
    assert!(all.refused > 0);
    assert!(all.to_string().contains("refused"));
    drop(kept);
    for &(zone, (current, total)) in &line {
        assert_eq!(held(zone), (current, total + 100), "{zone:?}");
    }
}

#[test]
fn there_are_65536_zones_and_then_overflow() {
    in_child(|| {
        let parent = Zone::named("many");
        // The root is free.
        let room = 65_536 - (snapshot().zones.len() - 1);
        let zones: Vec<_> = (0..room).map(|n| parent.child(&n.to_string())).collect();
        for (n, zone) in zones.iter().enumerate() {
            assert_eq!(zone.name(), n.to_string());
            zone.run(|| drop(block(10)));
        }
        assert_eq!((held(parent), parent.stats().max), ((0, 10 * room as u64), 10));

        let overflow = parent.child("one more");
        assert_eq!(parent.child("7"), zones[7]);
        let full = overhead();
        for n in 0..1000 {
            assert_eq!(parent.child(&format!("{n:1000}")), overflow);
        }
        // The names come to a megabyte. A snapshot's own large blocks may need new pages for tags.
        assert!(overhead() <= full + 250_000, "refused names are kept");
        assert_eq!(snapshot().refused, 1001);
        assert_overflow(overflow, parent);

        // Overflow zones are outside the limit, so every zone can have one.
        for &zone in &zones {
            assert_eq!(zone.child("inner").parent(), Some(zone));
        }
        let last = zones[room - 1].child("inner");
        let _kept = last.run(|| block(100));
        assert_eq!((last.name(), held(last), parent.stats().current), (OVERFLOW, (100, 100), 100));
    });
}

#[test]
fn there_are_64_levels_and_then_overflow() {
    in_child(|| {
        let deepest = (0..64).fold(Zone::root(), |zone, _| zone.child("d"));
        assert_eq!((deepest.path(), snapshot().refused), ("/d".repeat(64), 0));
        let overflow = deepest.child("d");
        assert_eq!(snapshot().refused, 1);
        assert_overflow(overflow, deepest);
    });
}

#[test]
fn guards_nest_far_past_the_deepest_level() {
    in_child(|| {
        let names: Vec<_> = (0..10_000).map(|level| level.to_string()).collect();
        let mut open = Vec::with_capacity(names.len());
        open.extend(names.iter().map(|name| (heapzones::zone(name), block(10))));
        let innermost = Zone::current();
        // Oldest first, which is the worst order for a stack.
        open.clear();
        assert_eq!(Zone::current(), Zone::root());
        assert_eq!((innermost.name(), held(innermost)), (OVERFLOW, (0, 10 * (10_000 - 64))));
        assert_eq!((held(Zone::named("0")), Zone::named("0").stats().max), ((0, 100_000), 100_000));
    });
}

#[test]
fn a_name_has_1024_bytes_and_then_overflows() {
    in_child(|| {
        let parent = Zone::named("names");
        for longest in ["x".repeat(1024), "é".repeat(512), "/".repeat(1024)] {
            assert_eq!(parent.child(&longest).name(), longest);
        }
        assert_eq!(snapshot().refused, 0);
        let overflow = parent.child(&"x".repeat(1025));
        assert_eq!(parent.child(&"é".repeat(513)), overflow);
        assert_eq!(parent.child(&"x".repeat(1 << 20)), overflow);
        assert_eq!(snapshot().refused, 3);
        assert_overflow(overflow, parent);
    });
}

#[test]
fn there_are_4096_kinds_and_then_overflow() {
    in_child(|| {
        heapzones::set_census(true);
        let mut kinds: Vec<_> = (0..4096).map(|n| Kind::named(&n.to_string())).collect();
        assert_eq!(kinds.iter().collect::<HashSet<_>>().len(), 4096);
        assert_eq!((kinds[4095].name(), snapshot().refused), ("4095", 0));

        kinds.extend([Kind::named("one more"), Kind::of::<u8>()]);
        assert_eq!((kinds[4096].name(), kinds[4097]), (OVERFLOW, kinds[4096]));
        assert_eq!((Kind::named("7"), snapshot().refused), (kinds[7], 2));

        let zone = Zone::named("kinds");
        let _kept: Vec<_> = kinds.iter().map(|kind| zone.run(|| kind.run(|| block(10)))).collect();
        assert_eq!(held(zone), (40_980, 40_980));
        let census = heapzones::census();
        let rows = || census.kinds.iter().filter(|row| row.zone == "/kinds");
        assert_eq!(rows().map(|row| row.live.bytes).sum::<u64>(), 40_980);
        let overflow = rows().find(|row| row.kind.as_deref() == Some(OVERFLOW));
        assert_eq!(overflow.unwrap().live.bytes, 20);
    });
}

#[test]
fn scopes_nest_to_their_limit_and_have_none_on_number() {
    in_child(|| {
        let mut chain = vec![StatsScope::detached()];
        for level in 1..256 {
            chain.push(chain[level - 1].run(StatsScope::new));
        }
        let kept = chain[255].run(|| block(100));
        assert!(chain.iter().all(|scope| scope.stats().current == 100));
        // Outermost first, so that the last handle releases the whole chain at once.
        drop((chain, kept));

        let many: Vec<_> = (0..70_000).map(|_| StatsScope::detached()).collect();
        let size = |n| n % 100 + 1;
        let _kept: Vec<_> = (0..70_000).map(|n| many[n].run(|| block(size(n)))).collect();
        assert!((0..70_000).all(|n| many[n].stats().current == size(n) as u64));
    });
}
