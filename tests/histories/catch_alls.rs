//! The steps that open and close catch-alls, and where each thread's blocks then go.

use crate::ledger::CatchAll;
use crate::model::{Account, Place};
use crate::world::World;

pub struct OpenCatchAll {
    real: &'static CatchAll,
    /// The slot of the thread that opened it.
    opener: usize,
    zone: usize,
    /// The account of its own scope.
    scope: usize,
}

impl World {
    pub fn open_catch_all(&mut self, on: usize) {
        let thread = &self.threads[on];
        let Some(&(scope, parent)) = thread.entered.last() else { return };
        let zone = thread.guarded.zone;
        let real = thread.fake.writer().open_catch_all(self.zones[zone], scope).unwrap();
        let scope = self.model.accounts.len();
        self.catch_alls.push(OpenCatchAll { real, opener: on, zone, scope });
        self.model.accounts.push(Account { parent: Some(parent), ..Account::default() });
        // Threads come in at their next event, and stay until their first after the close.
        for id in self.model.chain(Some(scope)) {
            self.model.accounts[id].was_concurrent |= self.threads.len() > 1;
        }
        self.follow_catch_alls();
    }

    pub fn close_catch_all(&mut self, on: usize, pick: usize) {
        if let Some(index) = pick.checked_rem(self.catch_alls.len()) {
            self.threads[on].fake.writer().close_catch_all(self.catch_alls.remove(index).real);
            self.follow_catch_alls();
        }
    }

    /// Changes only the model. The real threads must find out by themselves.
    pub fn follow_catch_alls(&mut self) {
        for thread in &mut self.threads {
            let is_nowhere = thread.guarded.zone == 0 && thread.guarded.scope.is_none();
            let newest = self.catch_alls.last().filter(|it| is_nowhere && it.opener != thread.id.0);
            thread.place = newest.map_or(thread.guarded, |it| Place {
                zone: it.zone,
                scope: Some(it.scope),
                ..thread.guarded
            });
        }
    }
}
