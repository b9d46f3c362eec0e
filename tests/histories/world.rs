//! Takes each step of a history on both the ledger and the model.

use crate::catch_alls::OpenCatchAll;
use crate::fake_thread::{self, FakeThread};
use crate::ledger::{self, Amount, Budget, Ledger, Parcel, Scope, Tag, ZoneRecord};
use crate::model::{self, Account, Model, PARENTS, Place, ThreadId};
use std::sync::Mutex;

/// Numbers that pick a block, zone or scope are taken modulo how many there are.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Allocate(usize),
    AllocateMany(usize, usize),
    /// Enters a zone, allocates and frees a block there, and goes back.
    Visit(usize, usize),
    Free(usize),
    FreeMany(usize, usize),
    Reallocate(usize, usize),
    EnterZone(usize, u16),
    EnterNewScope {
        is_child: bool,
    },
    EnterScope(usize),
    LeaveScope,
    DropHandle(usize),
    Exit,
    SetCensus(bool),
    EndGenerations(u32),
    ZoneBudget(usize, bool, Option<u64>),
    ScopeBudget(usize, bool, Option<u64>),
    /// Enters a parcel, which may be a new one, or leaves it.
    EnterParcel(Option<usize>),
    Adopt(usize),
    DropParcel(usize),
    Charge(usize),
    /// With whether budgets may refuse it.
    Resize(usize, usize, bool),
    DropCharge(usize),
    /// Opens a catch-all for the thread's zone and scope.
    OpenCatchAll,
    CloseCatchAll(usize),
    RestartRecentHigh,
    ResetPeaks,
    Read,
}

/// A scope's record, and its account in the model.
pub type Handle = (&'static Scope, usize);

pub struct Thread {
    pub fake: FakeThread,
    pub id: ThreadId,
    /// Where its guards say that it is.
    pub guarded: Place,
    /// Where its blocks are charged, which may be a catch-all's zone and scope.
    pub place: Place,
    /// Its guards of scopes, each holding a handle.
    pub entered: Vec<Handle>,
    /// Its guard of a parcel, likewise.
    parcel: Option<&'static Parcel>,
}

pub struct World {
    pub ledger: &'static Ledger,
    pub model: Model,
    pub exact: bool,
    pub zones: Vec<&'static ZoneRecord>,
    pub threads: Vec<Thread>,
    pub handles: Vec<Handle>,
    /// Those that have a handle here, each with its number in the model.
    pub parcels: Vec<(&'static Parcel, usize)>,
    parcels_made: usize,
    pub blocks: Vec<(fake_thread::Block, (model::Block, usize))>,
    /// Oldest first.
    pub catch_alls: Vec<OpenCatchAll>,
    pub charges: Vec<(Tag, model::Block)>,
}

impl World {
    pub fn new(threads: usize, exact: bool) -> Self {
        /// A ledger is never freed; this keeps leak checkers from minding.
        static LEDGERS: Mutex<Vec<&Ledger>> = Mutex::new(Vec::new());
        let ledger: &'static Ledger = Box::leak(Box::new(Ledger::new()));
        LEDGERS.lock().unwrap().push(ledger);

        let mut zones = vec![ledger.root()];
        for &parent in &PARENTS[1..] {
            zones.push(ledger.add_zone(zones[parent], "").unwrap());
        }
        let thread = |slot| Thread {
            fake: FakeThread::start(ledger, exact),
            id: (slot, 0),
            guarded: Place::default(),
            place: Place::default(),
            entered: Vec::new(),
            parcel: None,
        };
        let threads = (0..threads).map(thread).collect();
        Self {
            ledger,
            model: Model::new(),
            exact,
            zones,
            threads,
            handles: Vec::new(),
            parcels: Vec::new(),
            parcels_made: 0,
            blocks: Vec::new(),
            catch_alls: Vec::new(),
            charges: Vec::new(),
        }
    }

    pub fn take(&mut self, on: usize, step: Step) {
        let (blocks, handles) = (self.blocks.len(), self.handles.len());
        match step {
            Step::Allocate(size) => self.allocate(on, size, None),
            Step::AllocateMany(size, times) => {
                (0..times).for_each(|_| self.allocate(on, size, None))
            }
            Step::Visit(pick, size) => {
                let Place { zone, kind, .. } = self.threads[on].guarded;
                self.take(on, Step::EnterZone(pick, kind));
                self.allocate(on, size, None);
                self.take(on, Step::FreeMany(blocks, self.blocks.len() - blocks));
                self.take(on, Step::EnterZone(zone, kind));
            }
            Step::Free(pick) => self.take(on, Step::FreeMany(pick, 1)),
            Step::FreeMany(pick, times) if blocks > 0 => {
                let (thread, from) = (&mut self.threads[on], pick % blocks);
                for (real, modelled) in self.blocks.drain(from..from + times.min(blocks - from)) {
                    thread.fake.free(real);
                    self.model.free(thread.id, thread.place, modelled);
                }
            }
            Step::Reallocate(pick, size) if blocks > 0 => {
                self.allocate(on, size, Some(pick % blocks))
            }
            Step::EnterZone(pick, kind) => {
                let place = &mut self.threads[on].guarded;
                (place.zone, place.kind) = (pick % PARENTS.len(), kind);
                self.follow(on);
            }
            Step::EnterNewScope { is_child } => {
                let thread = &self.threads[on];
                let parent = thread.entered.last().filter(|_| is_child);
                let scope = thread.fake.add_scope(parent.map(|parent| parent.0));
                self.handles.push((scope, self.model.accounts.len()));
                self.model
                    .accounts
                    .push(Account { parent: parent.map(|parent| parent.1), ..Account::default() });
                self.take(on, Step::EnterScope(handles));
            }
            Step::EnterScope(pick) if handles > 0 => {
                let handle = self.handles[pick % handles];
                handle.0.handles.add(1);
                // Older guards go at random too, so that ancestors lose their last holder.
                let entered = &mut self.threads[on].entered;
                let dropped = (pick % 3 == 0).then(|| entered.pop()).flatten();
                entered.push(handle);
                self.follow(on);
                dropped.inspect(|handle| self.threads[on].fake.release(handle.0));
            }
            Step::LeaveScope => {
                let left = self.threads[on].entered.pop();
                self.follow(on);
                left.inspect(|handle| self.threads[on].fake.release(handle.0));
            }
            Step::DropHandle(pick) if handles > 0 => {
                self.threads[on].fake.release(self.handles.remove(pick % handles).0)
            }
            Step::Exit => {
                let thread = &mut self.threads[on];
                thread.fake.go(self.zones[0], 0, None);
                thread.entered.drain(..).for_each(|handle| thread.fake.release(handle.0));
                thread.parcel.take().inspect(|parcel| thread.fake.release_parcel(parcel));
                thread.fake.finish();
                thread.fake.restart();
                (thread.id.1, thread.guarded) = (thread.id.1 + 1, Place::default());
                self.follow_catch_alls();
            }
            Step::SetCensus(is_on) => {
                self.ledger.set_census(is_on);
                self.model.is_census_on = is_on;
            }
            Step::EndGenerations(times) => {
                for _ in 0..times {
                    self.ledger.zones().for_each(|zone| drop(self.ledger.read_ages(zone, true)));
                    self.ledger.end_generation();
                }
                self.model.generation += times;
            }
            Step::ZoneBudget(pick, is_hard, limit) => {
                let zone = pick % PARENTS.len();
                self.ledger.set_zone_budget(self.zones[zone], budget(is_hard), limit);
                self.model.accounts[zone].limits[usize::from(is_hard)] = limit;
            }
            Step::ScopeBudget(pick, is_hard, limit) if handles > 0 => {
                let (scope, id) = self.handles[pick % handles];
                scope.set_budget(budget(is_hard), limit);
                self.model.accounts[id].limits[usize::from(is_hard)] = limit;
                self.model.accounts[id].note_excess();
            }
            Step::OpenCatchAll => self.open_catch_all(on),
            Step::CloseCatchAll(pick) => self.close_catch_all(on, pick),
            Step::RestartRecentHigh => {
                self.ledger.recent_high.restart();
                self.model.recent_high = self.model.accounts[0].current.now;
            }
            Step::ResetPeaks => {
                self.threads[on].fake.reset_peaks();
                self.model.reset_peaks();
            }
            Step::Read => self.check(),
            step => self.hand_over(on, step),
        }
    }

    /// The steps of parcels and charges.
    fn hand_over(&mut self, on: usize, step: Step) {
        let (thread, parcels, charges) =
            (&mut self.threads[on], self.parcels.len(), self.charges.len());
        match step {
            Step::EnterParcel(pick) => {
                if pick.is_some_and(|pick| pick % (parcels + 1) == parcels) {
                    self.parcels.push((thread.fake.add_parcel(), self.parcels_made));
                    self.parcels_made += 1;
                }
                let (parcel, id) = pick.map(|pick| self.parcels[pick % (parcels + 1)]).unzip();
                let left =
                    std::mem::replace(&mut thread.parcel, parcel.inspect(|it| it.handles.add(1)));
                thread.guarded.parcel = id;
                self.follow(on);
                left.inspect(|parcel| self.threads[on].fake.release_parcel(parcel));
            }
            Step::Adopt(pick) if parcels > 0 => {
                let (parcel, id) = self.parcels[pick % parcels];
                thread.fake.writer().adopt(parcel).unwrap();
                let blocks = self.blocks.iter_mut().map(|(_, (block, _))| block);
                let all = blocks.chain(self.charges.iter_mut().map(|(_, block)| block));
                for block in all.filter(|block| block.place.parcel == Some(id)) {
                    self.model.adopt(thread.id, thread.place, block);
                }
                self.model.note_forced(thread.place);
            }
            Step::DropParcel(pick) if parcels > 0 => {
                thread.fake.release_parcel(self.parcels.remove(pick % parcels).0)
            }
            Step::Charge(size) => {
                let tag = thread.fake.writer().add_charge(size as i64, self.exact);
                self.model.change(thread.id, thread.place, thread.place, size as i64, 1);
                self.model.note_forced(thread.place);
                self.charges.push((
                    tag,
                    model::Block { place: thread.place, size: size as u64, born: None },
                ));
            }
            Step::Resize(pick, size, is_checked) if charges > 0 => {
                let (tag, block) = &mut self.charges[pick % charges];
                let growth = size as i64 - block.size as i64;
                // A budget ends with its scope.
                let has_handle = |id| self.handles.iter().any(|handle| handle.1 == id);
                let is_checked = is_checked && block.place.scope.is_none_or(has_handle);
                if growth <= 0 {
                    thread.fake.writer().shrink_charge(
                        *tag,
                        Amount { bytes: -growth, blocks: 0 },
                        self.exact,
                    );
                } else {
                    let is_refused = thread
                        .fake
                        .writer()
                        .grow_charge(*tag, growth, is_checked)
                        .unwrap()
                        .is_err();
                    let excess = |account: &Account| {
                        Some(account.current.now + growth - account.limit()? as i64)
                    };
                    let judged =
                        if is_checked { self.model.accounts_of(block.place) } else { Vec::new() };
                    if judge(
                        &mut self.model,
                        thread.id,
                        &judged,
                        |_, account| excess(account),
                        is_refused,
                    ) {
                        return;
                    }
                }
                self.model.change(thread.id, thread.place, block.place, growth, 0);
                if growth > 0 && !is_checked {
                    self.model.note_forced(block.place);
                }
                block.size = size as u64;
            }
            Step::DropCharge(pick) if charges > 0 => {
                let (tag, block) = self.charges.remove(pick % charges);
                let bytes = block.size as i64;
                thread.fake.writer().shrink_charge(tag, Amount { bytes, blocks: 1 }, self.exact);
                self.model.change(thread.id, thread.place, block.place, -bytes, -1);
            }
            _ => {}
        }
    }

    /// Lets go of everything, after which no record may be in use.
    pub fn end(&mut self) {
        (0..self.charges.len()).for_each(|_| self.take(0, Step::DropCharge(0)));
        (0..self.catch_alls.len()).for_each(|_| self.take(0, Step::CloseCatchAll(0)));
        (0..self.parcels.len()).for_each(|_| self.take(0, Step::DropParcel(0)));
        (0..self.handles.len()).for_each(|_| self.take(0, Step::DropHandle(0)));
        (0..self.threads.len()).for_each(|on| self.take(on, Step::Exit));
        assert_eq!(self.ledger.slabs.in_use(), 0);
    }

    /// Takes a thread to its place and its newest scope.
    fn follow(&mut self, on: usize) {
        let thread = &mut self.threads[on];
        let scope = thread.entered.last().copied();
        thread.guarded.scope = scope.map(|scope| scope.1);
        let place = thread.guarded;
        let real = ledger::Place {
            kind: place.kind,
            scope: scope.map(|scope| scope.0),
            parcel: thread.parcel,
        };
        thread.fake.go_to(self.zones[place.zone], real);
        self.follow_catch_alls();

        let others = self.threads.iter().filter(|thread| thread.id.0 != on);
        let occupied: Vec<_> =
            others.flat_map(|thread| self.model.chain(thread.place.scope)).collect();
        for id in self.model.chain(place.scope) {
            self.model.accounts[id].was_concurrent |= occupied.contains(&id);
        }
    }

    /// Also checks what hard budgets did with the request.
    fn allocate(&mut self, on: usize, size: usize, old: Option<usize>) {
        let (thread, model) = (&mut self.threads[on], &mut self.model);
        let old_block = old.map(|index| self.blocks[index].1.0);
        let credited = old_block.map_or(Vec::new(), |old| model.accounts_of(old.place));
        let excess = |id: usize, account: &Account| {
            let credit = old_block.filter(|_| credited.contains(&id)).map_or(0, |old| old.size);
            Some(account.current.now + size as i64 - credit as i64 - account.limits[1]? as i64)
        };
        let is_shrink = old_block.is_some_and(|old| size as u64 <= old.size);
        let judged = if is_shrink { Vec::new() } else { model.accounts_of(thread.guarded) };

        let real = thread.fake.try_allocate(size, old.map(|index| self.blocks[index].0));
        judge(model, thread.id, &judged, excess, real.is_none());
        let Some(real) = real else { return };
        if let Some(index) = old {
            model.free(thread.id, thread.place, self.blocks.remove(index).1);
        }
        self.blocks.push((real, model.allocate(thread.id, thread.place, size as u64)));
        // The budgets of a catch-all refuse nothing.
        if is_shrink || thread.place.scope != thread.guarded.scope {
            model.note_forced(thread.place);
        }
    }
}

fn budget(is_hard: bool) -> Budget {
    if is_hard { Budget::Hard } else { Budget::Soft }
}

/// Checks the answer to a request, given by how much it would pass each account's budget. Returns
/// `is_refused`.
fn judge(
    model: &mut Model,
    thread: ThreadId,
    accounts: &[usize],
    excess: impl Fn(usize, &Account) -> Option<i64>,
    is_refused: bool,
) -> bool {
    let mut is_over = false;
    for &id in accounts {
        let account = &mut model.accounts[id];
        let Some(excess) = excess(id, account) else { continue };
        let is_alone = account.current.movers.iter().all(|&mover| mover == thread);
        let allowed = if is_alone { 0 } else { account.current.bound() + account.forced_excess };
        assert!(is_refused || excess <= allowed, "{excess} over");
        account.excess = account.excess.max(excess);
        is_over |= excess > 0;
    }
    assert!(is_over || !is_refused, "refused below the limit");
    is_refused
}
