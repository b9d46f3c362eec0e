//! Takes each step of a history on both the ledger and the model.

use crate::fake_thread::{self, FakeThread};
use crate::ledger::{Budget, Ledger, Scope, ZoneRecord};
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
    Read,
}

/// A scope's record, and its account in the model.
pub type Handle = (&'static Scope, usize);

pub struct Thread {
    pub fake: FakeThread,
    id: ThreadId,
    pub place: Place,
    /// Its guards of scopes, each holding a handle.
    entered: Vec<Handle>,
}

pub struct World {
    pub ledger: &'static Ledger,
    pub model: Model,
    pub exact: bool,
    pub zones: Vec<&'static ZoneRecord>,
    pub threads: Vec<Thread>,
    pub handles: Vec<Handle>,
    blocks: Vec<(fake_thread::Block, (model::Block, usize))>,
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
            place: Place::default(),
            entered: Vec::new(),
        };
        let threads = (0..threads).map(thread).collect();
        Self {
            ledger,
            model: Model::new(),
            exact,
            zones,
            threads,
            handles: Vec::new(),
            blocks: Vec::new(),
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
                let Place { zone, kind, .. } = self.threads[on].place;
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
                let place = &mut self.threads[on].place;
                (place.zone, place.kind) = (pick % PARENTS.len(), kind);
                self.follow(on);
            }
            Step::EnterNewScope { is_child } => {
                let thread = &self.threads[on];
                let parent = thread.entered.last().filter(|_| is_child);
                let scope = thread.fake.writer.add_scope(parent.map(|parent| parent.0)).unwrap();
                self.handles.push((scope, self.model.accounts.len()));
                self.model
                    .accounts
                    .push(Account { parent: parent.map(|parent| parent.1), ..Account::default() });
                self.take(on, Step::EnterScope(handles));
            }
            Step::EnterScope(pick) if handles > 0 => {
                let handle = self.handles[pick % handles];
                handle.0.retain();
                // Older guards go at random too, so that ancestors lose their last holder.
                let entered = &mut self.threads[on].entered;
                let dropped = (pick % 3 == 0).then(|| entered.pop()).flatten();
                entered.push(handle);
                self.follow(on);
                dropped.inspect(|handle| handle.0.release());
            }
            Step::LeaveScope => {
                let left = self.threads[on].entered.pop();
                self.follow(on);
                left.inspect(|handle| handle.0.release());
            }
            Step::DropHandle(pick) if handles > 0 => {
                self.handles.remove(pick % handles).0.release()
            }
            Step::Exit => {
                let thread = &mut self.threads[on];
                thread.fake.writer.finish();
                thread.entered.drain(..).for_each(|handle| handle.0.release());
                thread.fake.writer.start();
                (thread.id.1, thread.place) = (thread.id.1 + 1, Place::default());
            }
            Step::SetCensus(is_on) => {
                self.ledger.set_census(is_on);
                self.model.is_census_on = is_on;
            }
            Step::EndGenerations(times) => {
                (0..times).for_each(|_| self.ledger.end_generation());
                self.model.generation += times;
            }
            Step::ZoneBudget(pick, is_hard, limit) => {
                let zone = pick % PARENTS.len();
                self.ledger.set_zone_budget(self.zones[zone], budget(is_hard), limit);
                self.model.accounts[zone].limits[usize::from(is_hard)] = limit;
            }
            Step::ScopeBudget(pick, is_hard, limit) if handles > 0 => {
                let (scope, id) = self.handles[pick % handles];
                self.ledger.set_scope_budget(scope, budget(is_hard), limit);
                self.model.accounts[id].limits[usize::from(is_hard)] = limit;
            }
            Step::Read => self.check(),
            _ => {}
        }
    }

    /// Takes a thread to its place and its newest scope.
    fn follow(&mut self, on: usize) {
        let thread = &mut self.threads[on];
        let scope = thread.entered.last().copied();
        thread.place.scope = scope.map(|scope| scope.1);
        let place = thread.place;
        thread.fake.go(self.zones[place.zone], place.kind, scope.map(|scope| scope.0));

        let others = self.threads.iter().filter(|thread| thread.id.0 != on);
        let occupied: Vec<_> =
            others.flat_map(|thread| self.model.chain(thread.place.scope)).collect();
        for id in self.model.chain(place.scope) {
            self.model.accounts[id].was_crowded |= occupied.contains(&id);
        }
    }

    /// Also checks what hard budgets did with the request.
    fn allocate(&mut self, on: usize, size: usize, old: Option<usize>) {
        let (thread, model) = (&mut self.threads[on], &mut self.model);
        let old_block = old.map(|index| self.blocks[index].1.0);
        let credited = old_block.map_or(Vec::new(), |old| model.accounts_of(old.place));
        // By how much each hard budget would be passed, and by how much it may be.
        let excess = |id: usize| {
            let account = &model.accounts[id];
            let credit = old_block.filter(|_| credited.contains(&id)).map_or(0, |old| old.size);
            let excess =
                account.current.now + size as i64 - credit as i64 - account.limits[1]? as i64;
            let is_alone = account.current.movers.iter().all(|&mover| mover == thread.id);
            Some((excess, if is_alone { 0 } else { account.current.bound() }))
        };
        let is_shrink = old_block.is_some_and(|old| size as u64 <= old.size);
        let excesses: Vec<_> =
            model.accounts_of(thread.place).into_iter().filter_map(excess).collect();

        let Some(real) = thread.fake.try_allocate(size, old.map(|index| self.blocks[index].0))
        else {
            assert!(excesses.iter().any(|&(excess, _)| excess > 0), "refused below the limit");
            return;
        };
        assert!(
            is_shrink || excesses.iter().all(|&(excess, allowed)| excess <= allowed),
            "{excesses:?}"
        );
        if let Some(index) = old {
            model.free(thread.id, thread.place, self.blocks.remove(index).1);
        }
        self.blocks.push((real, model.allocate(thread.id, thread.place, size as u64)));
    }
}

fn budget(is_hard: bool) -> Budget {
    if is_hard { Budget::Hard } else { Budget::Soft }
}
