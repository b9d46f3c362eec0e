//! No level of the process gets lost between the recent high and the present level.

use super::explore;
use crate::explore::race;
use crate::ledger::Mark;
use crate::ledger::counters::recent_high::RecentHigh;

#[test]
fn a_reader_finds_a_large_block_live_or_in_the_recent_high() {
    explore(2, |world| {
        let [holder, reader] = [world.a, world.b].map(|zone| world.thread_in(zone));
        let block = holder.allocate(1000);
        world.ledger.recent_high.restart();
        let read = || {
            let level = reader.writer().process_bytes();
            level.max(world.ledger.recent_high.read().bytes)
        };
        assert_eq!(race(|| holder.free(block), read).1, 1000);
    });
}

#[test]
fn a_reader_that_misses_the_mark_sees_the_restart() {
    explore(2, |_| {
        let recent = RecentHigh::new();
        recent.note(1000);
        let (taken, read) = race(|| recent.restart(), || recent.read());
        assert_eq!(taken, Mark { period: 0, bytes: 1000 });
        assert!(read.bytes == 1000 || read.period == 1, "{read:?}");
    });
}

#[test]
fn of_two_levels_the_higher_stays() {
    explore(2, |_| {
        let recent = RecentHigh::new();
        race(|| recent.note(1000), || recent.note(500));
        assert_eq!(recent.read().bytes, 1000);
    });
}
