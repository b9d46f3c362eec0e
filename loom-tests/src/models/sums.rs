//! Meters, and the sums that a reader makes of them.

use super::{BOUND, World, assert_among, assert_within, explore};
use crate::explore::race;
use crate::fake_thread::FakeThread;
use crate::ledger::counters::meter::FlowCounter;
use crate::ledger::counters::shared::{Part, SharedBalance};
use crate::ledger::{Amount, Unowned};

#[test]
fn a_zone_gets_nothing_of_what_its_thread_does_between_two_visits() {
    explore(2, |world| {
        let thread = world.thread_in(world.a);
        thread.allocate(10);
        let away_and_back = || {
            thread.go(world.b, 0, None);
            thread.allocate(20);
            thread.go(world.a, 0, None);
            thread.allocate(5);
        };
        let ((), sum) = race(away_and_back, || world.a.sum());
        assert_among(sum.total.bytes, &[10, 15]);
        assert_among(sum.total.blocks, &[1, 2]);
        assert_among(sum.live.bytes, &[10, 15]);
    });
}

#[test]
fn a_total_is_whole_and_never_goes_back_while_it_is_published() {
    explore(2, |world| {
        let thread = world.thread_in(world.root);
        thread.allocate(70);
        let read = || [(); 2].map(|()| world.root.sum().total.bytes);
        let (_, totals) = race(|| thread.allocate(60), read);
        assert_among(totals, &[[70, 70], [70, 130], [130, 130]]);
    });
}

#[test]
fn a_reader_does_not_add_up_blocks_that_never_met() {
    for producer in 0..2 {
        explore(2, move |world| {
            let threads = [(); 2].map(|()| world.thread_in(world.a));
            let block = threads[producer].allocate(50);
            let in_turn = || {
                threads[1 - producer].free(block);
                threads[producer].allocate(40);
            };
            let ((), sum) = race(in_turn, || world.a.sum());
            assert!(sum.live.bytes <= 50 && sum.live.blocks <= 1, "{:?}", sum.live);
            assert_eq!(world.live(world.a), (40, 1));
        });
    }
}

/// Both threads have published everything when the reader begins, and then one has a free that it
/// doesn't publish.
#[test]
fn a_reader_does_not_take_the_published_balance_for_the_whole() {
    explore(2, |world| {
        let [one, other] = [(); 2].map(|()| world.thread_in(world.root));
        let block = one.allocate(50);
        one.finish();
        one.restart();
        let in_turn = || {
            one.free(block);
            other.allocate(1000);
        };
        assert_within(race(in_turn, || world.live(world.root)).1.0, 0..=1000);
    });
}

/// The same with bare totals, where a few stale loads are enough to hide both threads' moves.
#[test]
fn a_reader_that_finds_an_addition_finds_the_counts_behind_it() {
    explore(3, |_| {
        let (balance, [one, other]) =
            (SharedBalance::new(), [FlowCounter::new(), FlowCounter::new()]);
        let bytes = |bytes| Amount { bytes, blocks: 0 };
        one.allocated.add(bytes(50));
        balance.add(bytes(50));
        let in_turn = || {
            one.freed.add(bytes(50));
            other.allocated.add(bytes(1000));
            balance.add(bytes(1000));
        };
        let part = |(totals, published): (&FlowCounter, i64)| {
            let flow = totals.read();
            Part { flow, is_active: flow.net().bytes != published }
        };
        let read =
            || balance.sum(|| [(&one, 50), (&other, 0)].into_iter().map(part), Default::default);
        assert!(race(in_turn, read).1.live.bytes <= 1000);
    });
}

/// Gives `thread` three blocks of 1,000 bytes, and returns work that replaces them, new before old.
pub(super) fn replacing(thread: &FakeThread) -> impl FnOnce() {
    let blocks = [1000; 3].map(|size| thread.allocate(size));
    move || {
        for block in blocks {
            thread.allocate(1000);
            thread.free(block);
        }
    }
}

#[test]
fn a_reader_that_is_overtaken_stays_within_the_bound() {
    explore(2, |world| {
        let replace = replacing(world.thread_in(world.root));
        let ((), (bytes, blocks)) = race(replace, || world.live(world.root));
        assert_within(bytes, 3000 - BOUND..=4000);
        assert_within(blocks, 2..=4);
    });
}

/// The frees are credited to one entered balance, or to all at once.
#[test]
fn a_reader_that_is_overtaken_by_frees_of_another_owner_keeps_the_blocks_in_step() {
    for is_same_zone in [false, true] {
        explore(2, move |world| {
            let thread = world.thread_in(world.a);
            let replace = replacing(thread);
            thread.go(if is_same_zone { world.a } else { world.b }, 1, None);
            let ((), (bytes, blocks)) = race(replace, || world.live(world.parent));
            assert_within(bytes, 3000 - BOUND..=4000);
            assert_within(blocks, 2..=4);
        });
    }
}

fn own_figures_of_parent(world: World) -> (u64, u64) {
    let row = &world.ledger.read_zones()[world.parent.id as usize];
    (row.own_current, row.own_total)
}

#[test]
fn own_current_stays_within_the_bound() {
    explore(1, |world| {
        let thread = world.thread_in(world.a);
        thread.allocate(5000);
        thread.go(world.parent, 0, None);
        let ((), (own_current, _)) = race(replacing(thread), || own_figures_of_parent(world));
        assert_within(own_current, 3000 - BOUND..=4000);
    });
}

#[test]
fn own_figures_get_nothing_of_a_child_that_is_used_for_the_first_time() {
    for has_another_used_one in [false, true] {
        explore(2, move |world| {
            if has_another_used_one {
                world.thread_in(world.b);
            }
            let thread = world.thread_in(world.parent);
            thread.allocate(10);
            let descend = || {
                thread.go(world.a, 0, None);
                thread.allocate(50);
            };
            assert_eq!(race(descend, || own_figures_of_parent(world)).1, (10, 10));
        });
    }
}

#[test]
fn a_zone_loses_nothing_of_a_child_that_is_used_for_the_first_time() {
    explore(2, |world| {
        let thread = world.thread_in(world.parent);
        thread.allocate(1);
        let visit_child = || {
            thread.go(world.a, 0, None);
            thread.allocate(20);
            thread.go(world.parent, 0, None);
            thread.allocate(30);
        };
        let ((), stats) = race(visit_child, || world.stats(world.parent));
        assert_among(stats.total, &[1, 21, 51]);
        assert_among(stats.max, &[1, 21, 51]);
    });
}

#[test]
fn a_reader_loses_nothing_of_a_thread_that_ends_or_of_the_next() {
    explore(2, |world| {
        let thread = world.thread_in(world.root);
        thread.allocate(10);
        let pass_on = || {
            thread.finish();
            thread.restart();
            thread.allocate(20);
        };
        let ((), stats) = race(pass_on, || world.stats(world.root));
        assert_among(stats.current, &[10, 30]);
        assert_among(stats.max, &[10, 30]);
    });
}

#[test]
fn threads_that_open_a_zone_at_once_both_count() {
    explore(2, |world| {
        let [one, other] = [(); 2].map(|()| world.thread_in(world.root));
        let visit = |thread: &FakeThread, size| {
            thread.go(world.parent, 0, None);
            thread.allocate(size);
        };
        race(|| visit(one, 10), || visit(other, 20));
        assert_eq!(world.live(world.parent), (30, 2));
    });
}

#[test]
fn a_zone_that_is_listed_is_whole() {
    explore(2, |world| {
        let add = || world.ledger.add_zone(world.a, "new").unwrap();
        let read = || world.ledger.zones().filter(|zone| world.live(zone) == (0, 0)).count();
        assert_among(race(add, read).1, &[4, 5]);
    });
}

#[test]
fn blocks_in_no_zone_are_never_too_many() {
    explore(2, |world| {
        let mut writer = world.thread_in(world.root).writer();
        let tag = writer.charge_unowned(Unowned::Library, 50);
        let replace = || {
            writer.credit(tag, 50, false);
            writer.charge_unowned(Unowned::Library, 40);
        };
        assert_within(race(replace, || world.ledger.unowned(Unowned::Library)).1.bytes, 0..=50);
    });
}
