//! Compares every figure of the ledger with the model's.

use crate::ledger::{AGES, Count};
use crate::model::{Account, Balance, PARENTS};
use crate::world::World;
use std::collections::BTreeMap;

/// (blocks, bytes)
type Pair = (u64, u64);

fn pair(count: Count) -> Pair {
    (count.blocks, count.bytes)
}

fn add_block(pair: &mut Pair, size: u64) {
    *pair = (pair.0 + 1, pair.1 + size);
}

fn exact_figures(account: &Account) -> [u64; 4] {
    [account.current.now as u64, account.total, account.current_blocks, account.total_blocks]
}

impl World {
    pub fn check(&mut self) {
        // Scopes and zones first, while every thread's stay is still open.
        self.check_scopes();
        self.check_zones();
        self.check_census();
        self.check_limits();
        self.check_parcels();
        self.check_guarded_places();
        self.check_recent_high();
        self.check_holders();
    }

    #[track_caller]
    fn check_max(&self, max: u64, truth: &Balance, is_owed_exactly: bool) {
        let is_exact = self.exact || is_owed_exactly || truth.movers.len() <= 1;
        let allowed = if is_exact { 0 } else { truth.bound() };
        assert!((max as i64 - truth.max).abs() <= allowed, "{max} for {} ± {allowed}", truth.max);
        assert!(max as i64 >= truth.now);
    }

    fn check_scopes(&self) {
        for &(scope, id) in &self.handles {
            let (stats, account) = (scope.stats(), &self.model.accounts[id]);
            assert_eq!(
                [stats.current, stats.total, stats.current_blocks, stats.total_blocks],
                exact_figures(account)
            );
            assert_eq!(stats.net, account.net.now);
            for thread in &self.threads {
                assert_eq!(scope.stats_for(thread.fake.batch()), stats);
            }
            self.check_max(
                stats.max,
                &account.current,
                !account.was_concurrent && !account.was_moved_from_outside,
            );
            self.check_max(stats.max_net, &account.net, !account.was_concurrent);

            scope.look_for_trip();
            let is_exact = account.current.movers.len() <= 1
                || !(account.was_concurrent || account.was_moved_from_outside);
            match scope.owned.tripped() {
                Some((limit, live)) => assert!(account.excess > 0 && live > limit),
                None => assert!(
                    account.real_excess <= if is_exact { 0 } else { account.current.bound() }
                ),
            }
        }
    }

    fn check_parcels(&self) {
        for &(parcel, id) in &self.parcels {
            let blocks = self.blocks.iter().map(|(_, (block, _))| block);
            let all = blocks.chain(self.charges.iter().map(|(_, block)| block));
            let bytes = all.filter(|block| block.place.parcel == Some(id)).map(|block| block.size);
            assert_eq!(self.threads[0].fake.writer().parcel_bytes(parcel), bytes.sum());
        }
    }

    fn check_zones(&self) {
        let own = self.model.moments.last().unwrap();
        for (id, row) in self.ledger.read_zones().iter().enumerate() {
            let account = &self.model.accounts[id];
            assert_eq!((row.own_current, row.own_total), (own[id] as u64, account.own_total));
            for stats in [row.stats, self.ledger.zone_stats(row.zone)] {
                assert_eq!(
                    [stats.current, stats.total, stats.current_blocks, stats.total_blocks],
                    exact_figures(account)
                );
                self.check_max(stats.max, &account.current, false);
            }
        }
    }

    /// A catch-all changes nothing that a thread can pass on.
    fn check_guarded_places(&self) {
        for thread in &self.threads {
            let writer = thread.fake.writer();
            assert_eq!(writer.zone().id as usize, thread.guarded.zone);
            let scope = thread.entered.last().map(|handle| std::ptr::from_ref(handle.0));
            assert_eq!(writer.place().scope.map(std::ptr::from_ref), scope);
            assert_eq!(writer.scopes().next().map(std::ptr::from_ref), scope);
        }
    }

    fn check_recent_high(&self) {
        let level = self.threads[0].fake.writer().process_bytes();
        let found = self.ledger.recent_high.read().bytes.max(level) as i64;
        let (truth, bound) = (self.model.recent_high, self.model.accounts[0].current.bound());
        assert!((found - truth).abs() <= bound, "{found} for {truth} ± {bound}");
    }

    fn check_holders(&mut self) {
        self.threads[0].fake.writer().report_to_peak();
        let (survey, model) = (self.ledger.read_zones(), &self.model);
        assert_eq!(survey.iter().map(|row| row.own_at_peak).sum::<u64>(), survey[0].at_peak);
        let root = &model.accounts[0].current;
        let mut moments = model.moments.iter();
        // Idle threads beside the one that works don't loosen anything.
        let zones = &model.accounts[..PARENTS.len()];
        let has_one_worker = zones.iter().flat_map(|zone| &zone.current.movers).all(|it| it.0 == 0);
        if self.exact || has_one_worker {
            let first_peak = moments.find(|own| own.iter().sum::<i64>() == root.max).unwrap();
            assert_eq!(
                survey.iter().map(|row| row.own_at_peak as i64).collect::<Vec<_>>(),
                first_peak
            );
            assert_eq!(self.threads[0].fake.writer().process_bytes(), root.now as u64);
            assert_eq!(self.threads[0].fake.writer().process_peak(), root.max as u64);
            return;
        }
        let is_shown = |own: &[i64; PARENTS.len()]| {
            survey.iter().enumerate().all(|(id, row)| {
                let is_below = |&zone: &usize| model.chain(Some(zone)).contains(&id);
                let with_descendants: i64 =
                    (0..own.len()).filter(is_below).map(|zone| own[zone]).sum();
                let bound = model.accounts[id].current.bound();
                (row.own_at_peak as i64 - own[id]).abs() <= bound
                    && (row.at_peak as i64 - with_descendants).abs() <= bound
            })
        };
        assert!(
            moments.filter(|own| own.iter().sum::<i64>() >= root.max - root.bound()).any(is_shown)
        );
    }

    fn check_limits(&mut self) {
        for thread in &mut self.threads {
            let over = |id: usize| {
                let account = &self.model.accounts[id];
                let (limit, current) = (account.limit()?, account.current.now as u64);
                (current > limit).then_some(((id < PARENTS.len()).then_some(id), limit, current))
            };
            let found = thread.fake.writer().over_limit();
            let found = found.map(|over| {
                (over.account.ok().map(|zone| zone.id as usize), over.limit, over.current)
            });
            assert_eq!(found, self.model.accounts_of(thread.guarded).into_iter().find_map(over));
        }
    }

    fn check_census(&self) {
        // By zone and kind: total, live by age, freed by age. By zone and size: total, live.
        let mut kinds = BTreeMap::<_, (Pair, [Pair; AGES], [Pair; AGES])>::new();
        let mut sizes = BTreeMap::<_, (Pair, Pair)>::new();
        for &(block, freed) in self.model.census.values() {
            let zone = block.place.zone as u32;
            let age =
                (freed.unwrap_or(self.model.generation) - block.born.unwrap()).min(7) as usize;
            let row = kinds.entry((zone, block.place.kind)).or_default();
            add_block(&mut row.0, block.size);
            match freed {
                None => add_block(&mut row.1[age], block.size),
                Some(freed) if freed == self.model.generation => {
                    add_block(&mut row.2[age], block.size)
                }
                Some(_) => {}
            }
            let row = sizes.entry((zone, (block.size + 1).next_power_of_two() / 2)).or_default();
            add_block(&mut row.0, block.size);
            if freed.is_none() {
                add_block(&mut row.1, block.size);
            }
        }

        let (mut read_kinds, mut read_sizes) = (BTreeMap::new(), BTreeMap::new());
        for zone in self.ledger.zones() {
            for (kind, it) in self.ledger.read_ages(zone, false) {
                let row = (pair(it.total), it.live_by_age.map(pair), it.freed_by_age.map(pair));
                read_kinds.insert((zone.id, kind), row);
            }
            for (size, it) in self.ledger.read_sizes(zone) {
                read_sizes.insert((zone.id, size), (pair(it.total), pair(it.live)));
            }
        }
        assert_eq!((read_kinds, read_sizes), (kinds, sizes));
    }
}
