//! `reset_peaks`, beside threads that allocate and read.

use super::{World, assert_among, assert_within, explore};
use crate::explore::race;
use crate::fake_thread::FakeThread;

/// A thread in `a`, which holds 10 bytes and has held 1,010; and one that is to reset the peaks.
fn after_a_peak(world: World) -> [&'static FakeThread; 2] {
    let worker = world.thread_in(world.a);
    worker.allocate(10);
    worker.free(worker.allocate(1000));
    // A high that is still in the batch.
    worker.free(worker.allocate(50));
    [worker, world.thread_in(world.root)]
}

/// Its `max`, and what it held at the process's peak.
fn peaks_of_a(world: World) -> (u64, u64) {
    let row = &world.ledger.read_zones()[world.a.id as usize];
    (row.stats.max, row.at_peak)
}

#[test]
fn an_allocating_thread_forgets_the_old_peak_and_misses_no_later_one() {
    for size in [20, 300] {
        explore(2, move |world| {
            let [worker, resetter] = after_a_peak(world);
            race(|| worker.free(worker.allocate(size as usize)), || resetter.reset_peaks());
            let (max, at_peak) = peaks_of_a(world);
            assert_within(max, 10..=10 + size);
            assert_within(at_peak, 10..=10 + size);

            worker.free(worker.allocate(500));
            assert_eq!(peaks_of_a(world), (510, 510));
        });
    }
}

#[test]
fn a_block_that_races_with_a_reset_is_in_the_next_peak() {
    explore(2, |world| {
        let [worker, resetter] = after_a_peak(world);
        let (block, ()) = race(|| worker.allocate(300), || resetter.reset_peaks());
        worker.free(block);
        assert_eq!(peaks_of_a(world), (310, 310));
    });
}

#[test]
fn a_thread_that_starts_during_a_reset_follows_it() {
    explore(2, |world| {
        let [worker, resetter] = after_a_peak(world);
        worker.finish();
        race(|| worker.restart(), || resetter.reset_peaks());
        worker.go(world.a, 0, None);
        worker.free(worker.allocate(500));
        assert_eq!(peaks_of_a(world), (510, 510));
    });
}

#[test]
fn a_slow_reader_does_not_bring_the_old_peak_back() {
    explore(2, |world| {
        let [worker, resetter] = after_a_peak(world);
        let block = worker.allocate(50);
        let reset = || {
            worker.free(block);
            resetter.reset_peaks();
            worker.free(worker.allocate(20));
        };
        let ((), racing) = race(reset, || world.stats(world.a));
        assert_within(racing.max, 0..=1010);
        assert_eq!(world.stats(world.a).max, 30);
    });
}

/// Another reader notes the new `max`, before any thread has been alerted.
#[test]
fn a_slow_reader_does_not_wipe_out_the_max_since_a_reset() {
    explore(2, |world| {
        let [worker, resetter] = after_a_peak(world);
        let block = worker.allocate(50);
        let reset = || {
            world.ledger.peak.reset();
            world.stats(world.a)
        };
        race(reset, || world.stats(world.a));
        world.ledger.alert_all();
        resetter.free(block);
        assert_eq!(world.stats(world.a).max, 60);
    });
}

#[test]
fn a_reader_finds_no_old_peak_while_a_thread_forgets_it() {
    explore(2, |world| {
        let [worker, resetter] = after_a_peak(world);
        resetter.reset_peaks();
        assert_among(race(|| worker.allocate(20), || world.stats(world.a)).1.max, &[10, 30]);
    });
}

#[test]
fn two_resets_at_once_both_count() {
    explore(1, |world| {
        let [worker, resetter] = after_a_peak(world);
        race(|| worker.reset_peaks(), || resetter.reset_peaks());
        assert_eq!(peaks_of_a(world), (10, 10));
        worker.free(worker.allocate(500));
        assert_eq!(peaks_of_a(world), (510, 510));
    });
}

#[test]
fn a_guard_beside_a_reset_reports_no_old_high() {
    explore(2, |world| {
        let [worker, resetter] = after_a_peak(world);
        race(|| worker.go(world.parent, 0, None), || resetter.reset_peaks());
        drop(worker.writer());
        assert_eq!(peaks_of_a(world), (10, 10));
    });
}

#[test]
fn the_holders_since_a_reset_have_no_block_that_came_later() {
    explore(1, |world| {
        let [one, other] = [world.a, world.b].map(|zone| world.thread_in(zone));
        let block = one.allocate(1000);
        world.thread_in(world.root).reset_peaks();
        let in_turn = || {
            one.free(block);
            other.allocate(1000);
        };
        race(in_turn, || world.ledger.read_zones());
        assert_eq!(world.stats(world.parent).max, 1000);
    });
}
