//! Parcels, charges and budgets under threads and tasks that race. Each test keeps its own books, and
//! the figures must agree with them once all is still.

use crate::child::in_child;
use crate::{BOUND, MIB, block, pause, runtime, scaled, spend, with_soft_budget};
use heapzones::{Charge, Parcel, StatsScope, Zone, ZoneContext, ZoneFutureExt, uncounted};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex};
use std::thread;

/// Sizes on both sides of each change of path: tags at the end and in the table, and batched or not.
fn size(number: u64) -> u64 {
    let sizes = [1, 24, 100, 500, 1023, 1024, 5000, 9000, 40_000, 100_000];
    sizes[(number.wrapping_mul(0x9e37_79b9) >> 8) as usize % sizes.len()]
}

/// Runs `work` on so many threads, while each of `meddlers` is repeated on a thread of its own.
fn race<R: Send>(
    threads: u64,
    work: impl Fn(u64) -> R + Sync,
    meddlers: &[&(dyn Fn() + Sync)],
) -> Vec<R> {
    let (is_done, start) = (AtomicBool::new(false), Barrier::new(threads as usize));
    let (is_done, start, work) = (&is_done, &start, &work);
    thread::scope(|scope| {
        for meddle in meddlers {
            scope.spawn(move || {
                while !is_done.load(Relaxed) {
                    meddle();
                }
            });
        }
        let spawn = |number| scope.spawn(move || (start.wait(), work(number)).1);
        let workers: Vec<_> = (0..threads).map(spawn).collect();
        let ends: Vec<_> = workers.into_iter().map(|worker| worker.join()).collect();
        is_done.store(true, Relaxed);
        ends.into_iter().map(Result::unwrap).collect()
    })
}

fn held(zone: Zone) -> (u64, u64) {
    (zone.stats().current, zone.stats().current_blocks)
}

/// What a request builds for the cache.
struct Entry {
    blocks: [Vec<u8>; 2],
    charge: Charge,
}

impl Entry {
    fn new(number: u64) -> Self {
        let blocks = [number, number + 1].map(|number| block(size(number)));
        Self { blocks, charge: Charge::new(size(number + 2)) }
    }

    fn bytes(&self) -> u64 {
        self.blocks.iter().map(|block| block.capacity() as u64).sum::<u64>() + self.charge.bytes()
    }
}

#[test]
fn threads_fill_a_parcel_while_others_adopt_it() {
    let (zone, tenant, parcel) = (Zone::named("filling"), StatsScope::new(), Parcel::new());
    let within = |name, work: &dyn Fn()| {
        tenant.run(StatsScope::new).run(|| zone.child(name).run(work));
    };
    let shared = [(); 16].map(|()| Mutex::new(Entry::new(0)));
    let fill = |thread: u64| {
        for round in 0..scaled(300) {
            let steps = || {
                for number in (round * 32..).take(32).map(|number| 3 * number + thread) {
                    let mut entry = shared[number as usize % shared.len()].lock().unwrap();
                    *entry = Entry::new(number);
                    entry.charge.resize(size(number + 3));
                    entry.blocks[0].reserve_exact(size(number + 4) as usize);
                }
            };
            within("maker", &|| parcel.run(steps));
        }
    };
    let adopt = |name| within(name, &|| parcel.adopt());
    race(3, fill, &[&|| adopt("left"), &|| adopt("right"), &|| _ = parcel.bytes()]);

    let bytes = shared.iter().map(|entry| entry.lock().unwrap().bytes()).sum();
    assert_eq!((held(zone), tenant.stats().current, parcel.bytes()), ((bytes, 48), bytes, bytes));
    adopt("last");
    let children = || ["maker", "left", "right", "last"].map(|name| held(zone.child(name)));
    assert_eq!(children(), [(0, 0), (0, 0), (0, 0), (bytes, 48)]);
    drop(shared);
    assert_eq!((children(), tenant.stats().current, parcel.bytes()), ([(0, 0); 4], 0, 0));
}

#[test]
fn a_parcel_that_passes_to_and_fro_never_trips_their_common_budget() {
    const BYTES: u64 = 1000 * 5000;
    let (zone, parcel) = (Zone::named("to and fro"), Parcel::new());
    let tenant = with_soft_budget(StatsScope::new(), BYTES + 4 * BOUND);
    let _kept = tenant.run(|| zone.run(|| parcel.run(|| [5000; 1000].map(block))));
    let pass = |thread: u64| {
        let (zone, holder) = (zone.child(&thread.to_string()), tenant.run(StatsScope::new));
        (0..scaled(20_000)).for_each(|_| holder.run(|| zone.run(|| parcel.adopt())));
    };
    let seen = Mutex::new((BYTES, BYTES));
    let look = || {
        let (lowest, highest) = &mut *seen.lock().unwrap();
        for current in [zone.stats().current, tenant.stats().current] {
            (*lowest, *highest) = (current.min(*lowest), current.max(*highest));
        }
    };
    race(3, pass, &[&look]);
    assert_eq!(seen.into_inner().unwrap(), (BYTES, BYTES));
    assert_eq!((zone.stats().max, tenant.stats().max, tenant.tripped()), (BYTES, BYTES, None));
}

#[test]
fn tasks_hand_entries_to_a_cache_while_reports_are_made_and_peaks_reset() {
    in_child(|| {
        let (requests, cache) = (Zone::named("requests"), Zone::named("cache"));
        let tenants = ["a", "b", "c"].map(StatsScope::named);
        let slots = Arc::new([(); 64].map(|()| Mutex::new(None)));
        let request = move |number: u64, slots: Arc<[Mutex<Option<Entry>>; 64]>| async move {
            let parcel = Parcel::new();
            let build = async {
                let mut entry = Entry::new(number);
                pause().await;
                entry.blocks[1] = block(size(number + 3));
                // Every seventh request passes its limit.
                entry.charge.resize(if number.is_multiple_of(7) { 2 * MIB } else { size(number) });
                pause().await;
                entry
            };
            let entry = build.in_context(parcel.run(ZoneContext::current)).await;
            assert_eq!(parcel.bytes(), entry.bytes());
            let keep = async move {
                cache.run(|| parcel.adopt());
                *slots[number as usize % slots.len()].lock().unwrap() = Some(entry);
            };
            uncounted(|| tokio::spawn(keep)).await.unwrap();
        };
        let runtime = runtime();
        let client = |thread: u64| {
            for round in 0..scaled(100) {
                let start = |number: u64| {
                    let work = || request(number, slots.clone()).limited(MIB).in_zone(requests);
                    (number, runtime.spawn(tenants[number as usize % 3].run(work)))
                };
                let numbers = (0..50).map(|step| 2 * (50 * round + step) + thread);
                for (number, task) in numbers.map(start).collect::<Vec<_>>() {
                    let answer = runtime.block_on(task).unwrap();
                    assert_eq!(answer.is_err(), number.is_multiple_of(7), "{number}: {answer:?}");
                }
            }
        };
        let report = || {
            heapzones::reset_peaks();
            let zones = heapzones::snapshot().zones;
            assert!(zones.iter().all(|row| row.stats.current <= row.stats.max), "{zones:?}");
        };
        race(2, client, &[&report]);
        drop(runtime);

        let sizes = slots.iter().filter_map(|slot| Some(slot.lock().unwrap().as_ref()?.bytes()));
        let kept = sizes.fold((0, 0), |(bytes, blocks), size| (bytes + size, blocks + 3));
        assert_eq!((held(cache), held(requests)), (kept, (0, 0)));
        assert_eq!(tenants.map(|tenant| tenant.stats().current), [0; 3]);
        assert_eq!(crate::ALLOC.footprint().charged, {
            let charge =
                |slot: &Mutex<Option<Entry>>| Some(slot.lock().ok()?.as_ref()?.charge.bytes());
            slots.iter().filter_map(charge).sum::<u64>()
        });
        heapzones::reset_peaks();
        assert_eq!((cache.stats().max, requests.stats().max), (kept.0, 0));
    });
}

#[test]
fn charges_that_race_for_a_budget_fill_it_and_stay_within_the_bound() {
    for (round, step) in (0..scaled(100)).zip([1000, 9000, 100_000, MIB].into_iter().cycle()) {
        let tenant = with_soft_budget(StatsScope::new(), 4 * MIB);
        let grow = |_| {
            let mut charge = tenant.run(|| Charge::new(0));
            while charge.try_resize(charge.bytes() + step).is_ok() {}
            charge
        };
        let charges = race(4, grow, &[]);
        let bytes: u64 = charges.iter().map(Charge::bytes).sum();
        assert_eq!(tenant.stats().current, bytes);
        // A thread may be refused for room that the three others had reserved and then not taken.
        assert!(4 * MIB < bytes + 4 * step && bytes <= 4 * MIB + 4 * BOUND, "{round}: {bytes}");
        assert!(tenant.tripped().is_some());
    }
}

#[test]
fn threads_trip_a_budget_together_and_only_together() {
    for (_, size) in (0..scaled(100)).zip([500, 5000, 50_000, 500_000].into_iter().cycle()) {
        let run = |budget| {
            let (tenant, all_full) = (with_soft_budget(StatsScope::new(), budget), Barrier::new(4));
            let hold = |_| {
                let mut kept = Vec::with_capacity(1000);
                let fill = || kept.extend((0..500_000 / size).map(|_| block(size)));
                tenant.run(StatsScope::new).run(fill);
                all_full.wait();
            };
            race(4, hold, &[]);
            tenant.tripped().map(|over| over.limit)
        };
        let (low, high) = (2_000_000 - 4 * BOUND - 1, 2_000_000 + 4 * BOUND);
        assert_eq!((run(low), run(high)), (Some(low), None), "{size}");
    }
}

#[test]
fn a_task_that_moves_between_threads_is_judged_within_the_bound() {
    let runtime = runtime();
    let work = |peak: u64| async move {
        let mut held = [const { Vec::new() }; 10];
        for step in 0..100 {
            held[step % 10] = Vec::new();
            held[step % 10] = block(peak / 10);
            pause().await;
        }
    };
    let peaks = [MIB - 2 * BOUND, MIB + 2 * BOUND + 10].into_iter().cycle();
    let start = |peak| (peak, runtime.spawn(work(peak).limited(MIB)));
    for (peak, task) in peaks.take(scaled(1000) as usize).map(start).collect::<Vec<_>>() {
        assert_eq!(runtime.block_on(task).unwrap().is_err(), peak > MIB, "{peak}");
    }
}

#[test]
fn a_budget_that_is_set_while_a_thread_works_holds_from_then_on() {
    for _ in 0..scaled(200) {
        let (scope, is_set) = (StatsScope::new(), AtomicBool::new(false));
        let act = |thread| {
            if thread == 0 {
                scope.set_soft_budget(Some(1000));
                return is_set.store(true, std::sync::atomic::Ordering::Release);
            }
            let _inside = scope.enter();
            while !is_set.load(std::sync::atomic::Ordering::Acquire) {
                spend(1000);
            }
            assert_eq!(scope.tripped(), None);
            spend(1001);
        };
        race(2, act, &[]);
        assert_eq!(scope.tripped().map(|over| over.current), Some(1001));
    }
}
