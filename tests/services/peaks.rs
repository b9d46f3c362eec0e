//! `reset_peaks`, which changes the whole process. So each test runs in a child.

use crate::child::in_child;
use crate::{BOUND, MIB, block, elsewhere, spend, with_soft_budget};
use heapzones::{StatsScope, Zone, reset_peaks, snapshot};
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

fn at_peak(zone: Zone) -> u64 {
    snapshot().zones.iter().find(|row| row.path == zone.path()).unwrap().at_peak
}

#[test]
fn after_a_reset_the_serving_zones_hold_the_peak() {
    in_child(|| {
        let (start_up, serving) = (Zone::named("start-up"), Zone::named("serving"));
        start_up.run(|| spend(50 * MIB));
        serving.run(|| spend(5 * MIB));
        assert_eq!((at_peak(start_up), at_peak(serving)), (50 * MIB, 0));
        reset_peaks();
        serving.run(|| spend(5 * MIB));
        assert_eq!((at_peak(start_up), at_peak(serving)), (0, 5 * MIB));
        assert_eq!((start_up.stats().max, serving.stats().max), (0, 5 * MIB));
        assert_eq!((Zone::root().stats().max / MIB, serving.stats().total), (5, 10 * MIB));
    });
}

#[test]
fn peaks_start_again_from_what_is_held_also_inside_the_zone() {
    in_child(|| {
        let (outer, inner) = (Zone::named("outer"), Zone::named("outer").child("inner"));
        let _inside = inner.enter();
        let kept = block(300);
        for spike in [MIB, 5000, 40, 1] {
            spend(spike);
            assert_eq!((outer.stats().max, inner.stats().max), (300 + spike, 300 + spike));
            reset_peaks();
            assert_eq!((outer.stats().max, inner.stats().max, at_peak(inner)), (300, 300, 300));
        }
        drop(kept);
        assert_eq!(inner.stats().max, 300);
    });
}

#[test]
fn what_is_held_at_the_reset_is_a_peak_even_if_nobody_looks_until_it_is_gone() {
    in_child(|| {
        let zone = Zone::named("held");
        let kept = zone.run(|| (block(MIB), spend(2 * MIB)));
        reset_peaks();
        drop(kept);
        assert_eq!((zone.stats().max, at_peak(zone)), (MIB, MIB));
    });
}

#[test]
fn the_peaks_of_parked_and_ended_threads_are_reset_too() {
    in_child(|| {
        let (parked, ended, turn) = (Zone::named("parked"), Zone::named("ended"), Barrier::new(2));
        let _kept = elsewhere(|| ended.run(|| (block(10), spend(5000))));
        let work = || {
            let _kept = (block(10), spend(5000));
            (0..2).for_each(|_| _ = turn.wait());
            spend(7);
        };
        let seen = thread::scope(|scope| {
            scope.spawn(|| parked.run(work));
            turn.wait();
            reset_peaks();
            let seen = [parked, ended].map(|zone| zone.stats().max);
            turn.wait();
            seen
        });
        assert_eq!((seen, parked.stats().max), ([10, 10], 17));
    });
}

#[test]
fn scopes_keep_their_peaks() {
    in_child(|| {
        let scope = with_soft_budget(StatsScope::named("tenant"), 100);
        scope.run(|| (spend(500), reset_peaks(), spend(20)));
        assert_eq!((scope.stats().max, scope.stats().max_net), (500, 500));
        assert!(scope.tripped().is_some());
    });
}

#[test]
fn beside_busy_threads_a_peak_stays_within_the_bound() {
    in_child(|| {
        let (zone, is_done) = (Zone::named("busy"), AtomicBool::new(false));
        let _kept = zone.run(|| (block(MIB), spend(50 * MIB)));
        let work = || {
            while !is_done.load(Relaxed) {
                zone.run(|| drop((block(100), block(30_000))))
            }
        };
        let peaks: Vec<_> = thread::scope(|scope| {
            (0..2).for_each(|_| drop(scope.spawn(work)));
            let peaks = (0..5000).map(|_| (reset_peaks(), zone.stats().max).1).collect();
            is_done.store(true, Relaxed);
            peaks
        });
        let allowed = MIB - 3 * BOUND..=MIB + 2 * 30_100 + 3 * BOUND;
        assert_eq!(peaks.into_iter().find(|peak| !allowed.contains(peak)), None);
    });
}
