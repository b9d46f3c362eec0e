//! What each figure means, written the slow and obvious way.

use std::collections::{BTreeMap, BTreeSet};

/// Each zone's parent. Zone 0 is the root.
pub const PARENTS: [usize; 7] = [0, 0, 1, 1, 3, 0, 5];

/// A thread: its slot, and how many threads have had that slot before.
pub type ThreadId = (usize, u32);

/// A balance and its peak.
#[derive(Default)]
pub struct Balance {
    pub now: i64,
    pub max: i64,
    pub movers: BTreeSet<ThreadId>,
}

impl Balance {
    fn shift(&mut self, thread: ThreadId, by: i64) {
        self.now += by;
        self.max = self.max.max(self.now);
        self.movers.insert(thread);
    }

    /// 64 KiB for each thread that has moved it, of those that were alive at once.
    pub fn bound(&self) -> i64 {
        let slots: BTreeSet<_> = self.movers.iter().map(|&(slot, _)| slot).collect();
        slots.len() as i64 * (64 << 10)
    }
}

#[derive(Default)]
pub struct Account {
    pub parent: Option<usize>,
    pub current: Balance,
    pub net: Balance,
    pub total: u64,
    pub current_blocks: u64,
    pub total_blocks: u64,
    pub own_total: u64,
    /// Soft, then hard.
    pub limits: [Option<u64>; 2],
    /// Two threads have been inside at once.
    pub was_concurrent: bool,
    pub was_moved_from_outside: bool,
    /// The most by which a budget has been passed, or would have been by a request that was refused.
    pub excess: i64,
    /// The most by which one has really been passed.
    pub real_excess: i64,
    /// The most by which the hard one was passed just after something that is never refused.
    pub forced_excess: i64,
}

impl Account {
    pub fn limit(&self) -> Option<u64> {
        self.limits.into_iter().flatten().min()
    }

    pub fn note_excess(&mut self) {
        let excess = self.limit().map_or(0, |limit| self.current.now - limit as i64);
        self.real_excess = self.real_excess.max(excess);
        self.excess = self.excess.max(excess);
    }
}

#[derive(Clone, Copy, Default)]
pub struct Place {
    pub zone: usize,
    pub kind: u16,
    pub scope: Option<usize>,
    pub parcel: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Block {
    /// Who holds it.
    pub place: Place,
    pub size: u64,
    /// If the census counted it.
    pub born: Option<u32>,
}

/// Zones and then scopes are accounts of one list.
#[derive(Default)]
pub struct Model {
    pub accounts: Vec<Account>,
    /// Each zone's own live bytes, after every event.
    pub moments: Vec<[i64; PARENTS.len()]>,
    /// The most that the process has held since the recent high was restarted.
    pub recent_high: i64,
    pub is_census_on: bool,
    pub generation: u32,
    serial: usize,
    /// Every block that the census counted, by a serial number, with the generation of its free.
    pub census: BTreeMap<usize, (Block, Option<u32>)>,
}

impl Model {
    pub fn new() -> Self {
        let zone =
            |(id, &parent)| Account { parent: (id != 0).then_some(parent), ..Account::default() };
        let accounts = PARENTS.iter().enumerate().map(zone).collect();
        Self { accounts, moments: vec![[0; PARENTS.len()]], ..Self::default() }
    }

    pub fn chain(&self, account: Option<usize>) -> Vec<usize> {
        std::iter::successors(account, |&id| self.accounts[id].parent).collect()
    }

    /// Zones, innermost first, then scopes.
    pub fn accounts_of(&self, place: Place) -> Vec<usize> {
        [self.chain(Some(place.zone)), self.chain(place.scope)].concat()
    }

    /// Returns the block, and its serial number.
    pub fn allocate(&mut self, thread: ThreadId, place: Place, size: u64) -> (Block, usize) {
        let block = Block { place, size, born: self.is_census_on.then_some(self.generation) };
        let serial = self.change(thread, place, place, size as i64, 1);
        if block.born.is_some() {
            self.census.insert(serial, (block, None));
        }
        (block, serial)
    }

    pub fn free(&mut self, thread: ThreadId, place: Place, (block, serial): (Block, usize)) {
        self.change(thread, place, block.place, -(block.size as i64), -1);
        if let Some((_, freed)) = self.census.get_mut(&serial) {
            *freed = Some(self.generation);
        }
    }

    /// A thread at `place` allocates for `owner`, or frees of it. Returns a serial number.
    pub fn change(
        &mut self,
        thread: ThreadId,
        place: Place,
        owner: Place,
        bytes: i64,
        blocks: i64,
    ) -> usize {
        let inside = self.chain(place.scope);
        for id in self.accounts_of(owner) {
            self.shift(id, thread, bytes, blocks);
            let account = &mut self.accounts[id];
            account.total += bytes.max(0) as u64;
            account.total_blocks += blocks.max(0) as u64;
            account.was_moved_from_outside |= !inside.contains(&id);
        }
        for id in inside {
            self.accounts[id].net.shift(thread, bytes);
        }
        self.accounts[owner.zone].own_total += bytes.max(0) as u64;
        self.note_moment(owner.zone, bytes);
        self.recent_high = self.recent_high.max(self.accounts[0].current.now);
        self.serial += 1;
        self.serial
    }

    /// A thread at `place` adopts a block.
    pub fn adopt(&mut self, thread: ThreadId, place: Place, block: &mut Block) {
        let (from, to, size) =
            (self.accounts_of(block.place), self.accounts_of(place), block.size as i64);
        for &id in from.iter().filter(|id| !to.contains(id)) {
            self.shift(id, thread, -size, -1);
            self.accounts[id].was_moved_from_outside = true;
        }
        for &id in to.iter().filter(|id| !from.contains(id)) {
            self.shift(id, thread, size, 1);
        }
        let mut own = self.moments[self.moments.len() - 1];
        own[block.place.zone] -= size;
        own[place.zone] += size;
        self.moments.push(own);
        block.place = Place { parcel: block.place.parcel, ..place };
    }

    /// Follows a charge, an adoption or a shrink, for those who hold the block now.
    pub fn note_forced(&mut self, place: Place) {
        for id in self.accounts_of(place) {
            let account = &mut self.accounts[id];
            let excess = account.limits[1].map_or(0, |limit| account.current.now - limit as i64);
            account.forced_excess = account.forced_excess.max(excess);
        }
    }

    pub fn reset_peaks(&mut self) {
        for zone in &mut self.accounts[..PARENTS.len()] {
            zone.current.max = zone.current.now;
        }
        self.moments.drain(..self.moments.len() - 1);
    }

    fn shift(&mut self, id: usize, thread: ThreadId, bytes: i64, blocks: i64) {
        let account = &mut self.accounts[id];
        account.current.shift(thread, bytes);
        account.current_blocks = account.current_blocks.strict_add_signed(blocks);
        account.note_excess();
    }

    fn note_moment(&mut self, zone: usize, change: i64) {
        let mut own = self.moments[self.moments.len() - 1];
        own[zone] += change;
        self.moments.push(own);
    }
}
