//! Drives a ledger's writer as the allocator does, but with no memory behind the blocks and no
//! thread behind the writer. The property tests and the loom models share it.

use crate::ledger::{Freed, KindId, Ledger, Scope, Tag, Writer, ZoneRecord};

#[derive(Clone, Copy, Debug)]
pub struct Block {
    tag: Tag,
    size: usize,
}

pub struct FakeThread {
    pub writer: Writer,
    ledger: &'static Ledger,
    exact: bool,
}

impl FakeThread {
    pub fn start(ledger: &'static Ledger, exact: bool) -> Self {
        let mut writer = Writer::new(ledger).unwrap();
        writer.start();
        writer.settle(0);
        Self { writer, ledger, exact }
    }

    /// The caller holds the scope while the thread is in it.
    pub fn go(&mut self, zone: &'static ZoneRecord, kind: KindId, scope: Option<&'static Scope>) {
        let cell = self.writer.open_cell(zone).unwrap();
        let is_zone_alone =
            kind == self.writer.kind() && scope.is_none() && self.writer.scope().is_none();
        if !(is_zone_alone && self.writer.try_switch(cell)) {
            self.writer.switch_all(cell, kind, scope).unwrap();
        }
    }

    pub fn allocate(&mut self, size: usize) -> Block {
        self.try_allocate(size, None).expect("refused")
    }

    /// An allocation, or with `old` a reallocation. `None` if a hard budget refuses.
    pub fn try_allocate(&mut self, size: usize, old: Option<Block>) -> Option<Block> {
        let run = self.writer.run();
        if !self.exact && run.admits(size) {
            old.inspect(|&old| self.free(old));
            let tag = run.tag();
            if run.allocate(size) {
                self.writer.refold();
            }
            return Some(Block { tag, size });
        }
        if let (false, None, true) = (self.exact, old, self.ledger.is_census_alone(size))
            && let Some((tag, is_due)) = self.writer.try_charge_in_census(size)
        {
            if is_due {
                self.writer.refold();
            }
            return Some(Block { tag, size });
        }
        let is_shrink = old.is_some_and(|old| size <= old.size);
        let is_admitted = is_shrink || self.writer.admit(size, old.map(|old| (old.tag, old.size)));
        let block = is_admitted.then(|| {
            old.inspect(|old| self.writer.credit(old.tag, old.size, self.exact));
            Block { tag: self.writer.charge(size, self.exact), size }
        });
        self.writer.settle(size);
        block
    }

    pub fn free(&mut self, Block { tag, size }: Block) {
        let quickly = || match self.writer.run().free(tag, size) {
            Freed::Unknown => self.writer.try_credit_in_census(tag, size),
            freed => freed,
        };
        match if self.exact { Freed::Unknown } else { quickly() } {
            Freed::Counted => {}
            Freed::FoldDue => self.writer.refold(),
            Freed::Unknown => self.writer.credit(tag, size, self.exact),
        }
    }
}
