use bumpalo::Bump;
use heapzones::{Arena, ArenaReport, StatsScope, ZoneContext, measure, phase};

use crate::{alone, block, stats};

fn row(name: &str) -> ArenaReport {
    heapzones::snapshot().arenas.into_iter().find(|arena| arena.name == name).unwrap()
}

/// Runs a phase for each file, which fills that many thousand bytes of one reused arena.
pub fn parse_in_one_arena(name: &str, files: &[(&str, usize)]) {
    let (mut bump, arena) = (Bump::new(), Arena::new(name));
    let update = |bump: &mut Bump| {
        let used = bump.iter_allocated_chunks().map(<[_]>::len).sum();
        arena.update(used, bump.allocated_bytes_including_metadata());
    };
    for (file, thousands) in files {
        let run = phase(name).label(file);
        for _ in 0..*thousands {
            bump.alloc([0u8; 1000]);
        }
        update(&mut bump);
        drop(run);
        bump.reset();
        update(&mut bump);
    }
}

#[test]
fn the_worst_input_is_the_one_that_used_most_not_the_one_that_grew_the_arena() {
    let _alone = alone();
    // Chunks double, so the first file ends in one of 32 MiB, which the second outgrows.
    parse_in_one_arena("reused", &[("first", 53_000), ("second", 35_000)]);
    let stats = stats("reused");
    let [first, second] = &stats.worst[..] else { panic!("{stats:?}") };
    assert!(second.stats.max > 53_000_000, "the arena didn't grow: {second:?}");
    assert_eq!((first.label.as_deref(), stats.demand), (Some("first"), 53_000_000));
    assert_eq!(Vec::from_iter(stats.inputs.iter().map(|i| i.demand)), [53_000_000, 35_000_000]);
    let row = row("reused");
    assert_eq!((row.used, row.max_used, row.total_used), (0, 53_000_000, 88_000_000));
}

#[test]
fn a_scope_sees_the_largest_rise_from_any_low() {
    let _alone = alone();
    let a = Arena::new("pool");
    a.update(100, 128);
    let (b, stats) = measure(|| {
        a.update(110, 128);
        drop(a);
        let b = Arena::new("pool");
        b.update(50, 64);
        b
    });
    assert_eq!((stats.arena_used, stats.arena_reserved, stats.total), (50, 64, 0));
    let pool = row("pool");
    assert_eq!((pool.used, pool.max_used, pool.total_used), (50, 110, 160));
    assert_eq!((pool.reserved, pool.max_reserved), (64, 128));
    drop(b);
    assert_eq!((row("pool").used, row("pool").reserved), (0, 0));
}

#[test]
fn an_update_does_not_count_for_a_scope_that_was_just_left() {
    let _alone = alone();
    let (arena, scope) = (Arena::new("left"), StatsScope::new());
    scope.run(|| arena.update(10, 16));
    arena.update(1000, 1024);
    assert_eq!((scope.stats().arena_used, scope.stats().arena_reserved), (10, 16));
}

#[test]
fn updates_count_for_ancestors_from_any_thread() {
    let _alone = alone();
    let outer = StatsScope::new();
    let context = outer.run(ZoneContext::current);
    let arenas = [(); 4].map(|()| Arena::new("workers"));
    std::thread::scope(|threads| {
        for arena in &arenas {
            let fill = || (1..=1000).for_each(|used| arena.update(used, 1024));
            let context = &context;
            threads.spawn(move || assert_eq!(context.run(|| measure(fill)).1.arena_used, 1000));
        }
    });
    assert_eq!((outer.stats().arena_used, outer.stats().arena_reserved), (4000, 4096));
    assert_eq!((row("workers").used, row("workers").total_used), (4000, 4000));
}

#[test]
fn more_used_than_reserved_is_taken_as_it_is() {
    let _alone = alone();
    let arena = Arena::new("overfull");
    let run = phase("overfull");
    let _chunk = block(100);
    arena.update(300, 100);
    assert_eq!(run.finish().stats.demand(), 300);
    assert_eq!((row("overfull").used, row("overfull").reserved), (300, 100));
}

#[test]
#[cfg(target_pointer_width = "64")]
fn the_largest_sizes_saturate_and_leave_no_trace() {
    let _alone = alone();
    let arenas = [(); 3].map(|()| Arena::new("huge"));
    let run = phase("huge");
    arenas.iter().for_each(|arena| arena.update(usize::MAX, usize::MAX));
    assert!(run.finish().stats.demand() >= i64::MAX as u64);
    assert_eq!((row("huge").used, row("huge").total_used), (u64::MAX, u64::MAX));
    arenas.iter().for_each(|arena| arena.update(1, 2));
    let huge = row("huge");
    assert_eq!((huge.used, huge.reserved, huge.max_used), (3, 6, u64::MAX));
    assert!(heapzones::snapshot().to_string().contains("16.0 EiB"));
}

#[test]
fn a_name_past_the_limit_goes_to_the_overflow_row() {
    let _alone = alone();
    let [fits, too_long] = [1024, 1025].map(|length| Arena::new(&"x".repeat(length)));
    fits.update(1, 1);
    too_long.update(2, 2);
    assert_eq!((row(&"x".repeat(1024)).used, row("(overflow)").used), (1, 2));
}
