use crate::{grow, hard_zone, try_block};
use heapzones::{StatsScope, Zone, check_budget, uncounted};

#[test]
fn a_soft_budget_refuses_nothing_and_fails_the_check_while_passed() {
    let zone = Zone::named("soft");
    zone.set_soft_budget(Some(1000));
    let mut blocks = zone.run(|| [(); 3].map(|()| try_block(600)));
    for (index, over) in [Some(1800), Some(1200), None].into_iter().enumerate() {
        assert_eq!(zone.run(check_budget).err().map(|it| it.current), over);
        blocks[index] = None;
        assert_eq!(zone.stats().current, [1200, 600, 0][index]);
    }
}

#[test]
fn a_hard_budget_refuses_only_what_would_pass_it() {
    let zone = hard_zone("hard", 1000);
    let blocks = zone.run(|| [600, 600, 300].map(try_block));
    assert_eq!(blocks.each_ref().map(Option::is_some), [true, false, true]);
    assert_eq!((zone.stats().max, zone.stats().total), (900, 900));
    let more = zone.child("below").run(|| [101, 100, 1].map(try_block));
    assert_eq!(more.each_ref().map(Option::is_some), [false, true, false]);
    assert_eq!(zone.run(check_budget), Ok(()));
    assert!(zone.run(|| uncounted(|| try_block(5000))).is_some());
    zone.set_hard_budget(None);
    assert!(zone.run(|| try_block(5000)).is_some());
}

#[test]
fn small_blocks_fill_any_budget_to_the_byte() {
    for limit in [0, 8, 1000, 16 << 10, 64 << 10, 300_000] {
        let (zone, scope) = (hard_zone(&format!("fill {limit}"), limit), StatsScope::new());
        scope.set_hard_budget(Some(limit));
        for in_zone in [true, false] {
            let mut held = Vec::with_capacity(100_000);
            let guard = if in_zone { zone.enter() } else { scope.enter() };
            held.extend((0..100_000).map_while(|_| try_block(8)));
            drop(guard);
            assert_eq!(8 * held.len() as u64, limit);
        }
    }
}

/// A large block reserves its room first, and may publish more than that when it is counted.
#[test]
fn they_do_so_wherever_a_large_block_comes_between_them() {
    let mut held = Vec::with_capacity(2000);
    for before in (0..900).step_by(10) {
        let (zone, scope) = (hard_zone(&format!("mixed {before}"), 100_000), StatsScope::new());
        scope.set_hard_budget(Some(100_000));
        for in_zone in [true, false] {
            let sizes = (0..2000).map(|index| if index == before { 10_000 } else { 100 });
            let guard = if in_zone { zone.enter() } else { scope.enter() };
            held.extend(sizes.map_while(try_block));
            drop(guard);
            assert_eq!(held.drain(..).map(|block| block.capacity()).sum::<usize>(), 100_000);
        }
    }
}

#[test]
fn a_panic_at_a_full_budget_can_be_caught() {
    let zone = hard_zone("panic", 1000);
    let _full = zone.run(|| try_block(1000));
    let size = std::hint::black_box(1000);
    let caught = std::panic::catch_unwind(|| zone.run(|| panic!("no room for {size}")));
    assert_eq!(caught.unwrap_err().downcast_ref::<String>().unwrap(), "no room for 1000");
}

#[test]
fn growth_is_judged_after_crediting_the_old_block_to_its_owners() {
    let parent = hard_zone("growth", 1000);
    let (from, to) = (parent.child("from"), parent.child("to"));
    let mut block = from.run(|| try_block(600)).unwrap();
    to.set_hard_budget(Some(700));
    assert!(!to.run(|| grow(&mut block, 701)));
    assert_eq!((from.stats().current, to.stats().total), (600, 0));
    assert!(to.run(|| grow(&mut block, 700)));
    assert!(!from.run(|| grow(&mut block, 1001)) && from.run(|| grow(&mut block, 1000)));
    hard_zone("no room", 0).run(|| block.shrink_to(900));
    assert_eq!(Zone::named("no room").stats().current, 900);
}

#[test]
fn growth_across_scopes_is_judged_likewise() {
    let parent = StatsScope::new();
    let (from, to) = parent.run(|| (StatsScope::new(), StatsScope::new()));
    parent.set_hard_budget(Some(1000));
    to.set_hard_budget(Some(700));
    let mut block = from.run(|| try_block(600)).unwrap();
    drop(from);
    assert!(!to.run(|| grow(&mut block, 701)) && to.run(|| grow(&mut block, 700)));
    assert!(!parent.run(|| grow(&mut block, 1001)) && parent.run(|| grow(&mut block, 1000)));
}

#[test]
fn an_ancestor_without_a_handle_keeps_its_budget() {
    let ancestor = StatsScope::new();
    ancestor.set_hard_budget(Some(1000));
    let _held = ancestor.run(|| try_block(400));
    let mut scope = ancestor;
    for _ in 0..1000 {
        scope = scope.run(StatsScope::new);
    }
    assert!(scope.run(|| try_block(601).is_none() && try_block(600).is_some()));
    assert!(scope.run(StatsScope::detached).run(|| try_block(601)).is_some());
}

#[test]
fn the_check_names_the_innermost_zone_and_then_scopes() {
    let (outer, scope) = (Zone::named("order"), StatsScope::new());
    let inner = outer.child("inner");
    let _held = scope.run(|| inner.run(|| try_block(3 << 20)));
    let check = || scope.run(|| inner.run(check_budget)).unwrap_err();
    scope.set_soft_budget(Some(1 << 10));
    assert_eq!((check().zone, check().limit), (None, 1 << 10));
    outer.set_hard_budget(Some(1 << 20));
    assert_eq!(check().zone, Some(outer));
    inner.set_soft_budget(Some(2 << 20));
    assert_eq!(
        check().to_string(),
        "zone /order/inner holds 3.0 MiB, over its memory budget of 2.0 MiB"
    );
}
