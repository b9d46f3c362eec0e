//! A peak's publication.

use super::{explore, race};
use crate::fake_thread::FakeThread;

#[test]
fn a_peak_is_neither_lost_nor_raised_while_its_run_is_folded() {
    explore(2, |setting| {
        let mut thread = setting.thread_in(setting.a, None);
        let old = thread.allocate(20);
        thread.go(setting.b, 0, None);
        // The parent goes 20, 70, 50, 10, 40, with a free in each lane.
        let block = thread.allocate(50);
        thread.free(old);
        thread.try_allocate(10, Some(block));
        thread.allocate(30);
        let read = move || setting.ledger.zone_stats(setting.parent);
        let ((), racing) = race(move || thread.go(setting.a, 0, None), read);
        assert_eq!((racing.current, racing.max), (40, 70));
        assert_eq!(read().max, 70);
    });
}

#[test]
fn large_blocks_of_two_threads_add_up() {
    explore(2, |setting| {
        let [mut one, mut other] = [setting.a, setting.b].map(|zone| setting.thread_in(zone, None));
        let ((first, mut one), (second, mut other)) =
            race(move || (one.allocate(1000), one), move || (other.allocate(2000), other));
        one.free(first);
        other.free(second);
        let stats = setting.ledger.zone_stats(setting.parent);
        assert_eq!((stats.current, stats.max), (0, 3000));
    });
}

/// A free races with a block that comes and goes. Whichever is first, the holders add up to the peak.
#[test]
fn the_holders_are_those_of_the_peak() {
    explore(2, |setting| {
        let [mut holder, mut visitor] = [setting.a, setting.b].map(|zone| {
            let mut thread = FakeThread::start(setting.ledger, true);
            thread.go(zone, 0, None);
            thread
        });
        let held = holder.allocate(10);
        let come_and_go = move || {
            let block = visitor.allocate(25);
            visitor.free(block);
        };
        race(move || holder.free(held), come_and_go);
        let survey = setting.ledger.survey();
        let found = (survey[0].stats.max, survey[2].own_at_peak, survey[3].own_at_peak);
        assert!([(35, 10, 25), (25, 0, 25)].contains(&found), "{found:?}");
    });
}
