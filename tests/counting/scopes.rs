//! Scopes on one thread.

use crate::{block, scope_triple, triple};
use heapzones::{StatsScope, Zone, measure};

/// V8's test of its zone pool.
#[test]
fn a_scope_counts_only_its_own_blocks() {
    let pool = Zone::named("pool");
    let (a, b) = (pool.child("a"), pool.child("b"));
    let before = a.run(|| block(100));
    let scope = StatsScope::new();
    let _kept = scope.run(|| {
        drop((a.run(|| block(10)), before));
        b.run(|| block(50))
    });
    assert_eq!(scope_triple(&scope), (50, 50, 60));
    assert_eq!(triple(pool), (50, 110, 160));
    assert_eq!((scope.stats().net, scope.stats().max_net), (-50, 10));
}

#[test]
fn inner_and_outer_scopes_agree_at_every_step() {
    let (outer_zone, inner_zone) = (Zone::named("rounds outer"), Zone::named("rounds inner"));
    let (mut kept, mut scratch) = (Vec::with_capacity(20), Vec::with_capacity(20));
    let outer = StatsScope::new();
    let _outer = outer.enter();
    let (mut held, mut peak, mut total) = (0, 0, 0);
    for round in 1..=20 {
        kept.push(outer_zone.run(|| block(round * 10)));
        held += round as u64 * 10;
        total += round as u64 * 10;
        let inner = StatsScope::new();
        let _inner = inner.enter();
        let mut filled = 0;
        for _ in 0..=round % 7 {
            scratch.push(inner_zone.run(|| block(3000)));
            (filled, total) = (filled + 3000, total + 3000);
            peak = peak.max(held + filled);
            assert_eq!(scope_triple(&inner), (filled, filled, filled));
            assert_eq!(scope_triple(&outer), (held + filled, peak, total));
        }
        scratch.clear();
        assert_eq!(scope_triple(&inner), (0, filled, filled));
        assert_eq!(scope_triple(&outer), (held, peak, total));
    }
}

#[test]
fn a_zone_may_be_left_before_a_scope_that_was_entered_in_it() {
    let outer = Zone::named("left first");
    let (inner, scope) = (outer.child("inner"), StatsScope::new());
    let _outer = outer.enter();
    for round in 1..=3 {
        let in_inner = inner.enter();
        let _scope = scope.run(StatsScope::new).enter();
        drop(in_inner);
        drop(block(100));
        assert_eq!(
            (outer.stats().total, inner.stats().total, scope.stats().total),
            (100 * round, 0, 100 * round)
        );
    }
}

#[test]
fn peaks_in_turn_do_not_add_up() {
    let ((), outer) = measure(|| (0..3).for_each(|_| measure(|| drop(block(1_000_000))).0));
    assert_eq!((outer.current, outer.max, outer.total), (0, 1_000_000, 3_000_000));
}

#[test]
fn a_block_that_outlives_its_scope_leaves_later_ones_alone() {
    let zone = Zone::named("outlived");
    let mut old: Vec<_> = (0..300).map(|_| measure(|| zone.run(|| block(100))).0).collect();
    while let Some(stray) = old.pop() {
        let (_kept, stats) = measure(|| (zone.run(|| block(7)), drop(stray)));
        assert_eq!((stats.current, stats.current_blocks, stats.net), (7, 1, -93));
    }
    assert_eq!(zone.stats().current, 0);
}

#[test]
fn ancestors_are_credited_after_the_scopes_between_have_gone() {
    let outer = StatsScope::new();
    let kept = outer.run(|| measure(|| measure(|| block(100)).0).0);
    assert_eq!(scope_triple(&outer), (100, 100, 100));
    drop(kept);
    assert_eq!(scope_triple(&outer), (0, 100, 100));
    assert_eq!(outer.stats().net, 100, "the free was outside the scope");
}

#[test]
fn a_detached_scope_has_no_parent_and_a_guard_keeps_a_scope_alive() {
    let (_kept, outer) = measure(|| {
        let detached = StatsScope::detached().enter();
        let apart = block(100);
        drop(detached);
        let _child = StatsScope::new().enter();
        (apart, block(20))
    });
    assert_eq!((outer.total, outer.net), (20, 20));
}

#[test]
fn net_is_the_true_sum_beyond_48_bits() {
    const SIZE: u64 = 1 << 36;
    const ROUNDS: u64 = (1 << 13) + 1;
    const SUM: u64 = ROUNDS * SIZE;
    let (producer, consumer) = (StatsScope::detached(), StatsScope::detached());
    for _ in 0..ROUNDS {
        let charge = producer.run(|| heapzones::Charge::new(SIZE));
        consumer.run(|| drop(charge));
    }
    assert_eq!(scope_triple(&producer), (0, SIZE, SUM));
    assert_eq!((producer.stats().net, producer.stats().max_net), (SUM as i64, SUM));
    assert_eq!((consumer.stats().net, consumer.stats().max_net), (-(SUM as i64), 0));
}

/// The scopes of `levels` nested levels, outermost first, and a block of 10 bytes from each.
fn nest(levels: usize, make: impl Fn() -> StatsScope) -> (Vec<StatsScope>, Vec<Vec<u8>>) {
    let (mut scopes, mut blocks) = (Vec::with_capacity(levels), Vec::with_capacity(levels));
    let mut guards = Vec::with_capacity(levels);
    for _ in 0..levels {
        let scope = make();
        guards.push(scope.enter());
        blocks.push(block(10));
        scopes.push(scope);
    }
    (scopes, blocks)
}

#[test]
fn scopes_past_the_deepest_level_lie_side_by_side_under_all_the_others() {
    let (scopes, _blocks) = nest(300, StatsScope::new);
    for (index, scope) in scopes.iter().enumerate() {
        let bytes = if index < 255 { 10 * (300 - index as u64) } else { 10 };
        assert_eq!(scope_triple(scope), (bytes, bytes, bytes), "level {}", index + 1);
    }
}

#[test]
fn no_scope_escapes_a_budget_by_being_too_deep() {
    let with_budget = || {
        let scope = StatsScope::new();
        scope.set_soft_budget(Some(1 << 20));
        scope
    };
    let (scopes, _blocks) = nest(300, with_budget);
    for (index, scope) in scopes.iter().enumerate() {
        assert_eq!(scope.stats().current, 10 * (300 - index as u64));
    }
}

#[test]
fn ancestors_that_have_ended_do_not_count_towards_the_depth() {
    let mut last = StatsScope::detached();
    for _ in 0..600 {
        let next = last.run(StatsScope::new);
        let before = last.stats().total;
        drop(next.run(|| block(10)));
        assert_eq!(last.stats().total, before + 10);
        last = next;
    }
}
