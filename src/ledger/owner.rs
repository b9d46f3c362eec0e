//! What the tag of a block allocated in a scope stands for: a scope, a zone and a kind.
//!
//! This is all that remains of a scope while its blocks outlive it.

use super::Ledger;
use super::base::list::Member;
use super::base::lock::Lock;
use super::base::memory::{NoMemory, Page};
use super::base::tag::{Key, Tag};
use super::base::word::{Link, Word};
use super::scope::Scope;
use super::shard::Shard;
use crate::sync::{AtomicI64, AtomicU32, Ordering, constructor, sized};

/// Added to an owner's count while its scope is live, so that the count cannot reach zero.
const ALIVE: i64 = 1 << 62;

const CHUNK: usize = sized(128, 2);
const PAGE: usize = sized(256, 2);

pub(super) struct Owner {
    /// Folded allocations minus folded frees, plus [`ALIVE`]. A thread folds its allocations before
    /// it lets go of the scope, so once that is buried this only falls, and an unfolded free keeps
    /// it above zero. AcqRel: all uses of the record come before its return.
    blocks: AtomicI64,
    /// The scope, or once that is buried its nearest live ancestor.
    pub(super) scope: Link<Scope>,
    /// Branches of the scope's search tree; later, neighbours among orphans or spare records.
    links: [Link<Owner>; 2],
    pub(super) next_returned: Link<Owner>,
    shard: &'static Shard,
    /// Relaxed: it is set before any tag or link leads here.
    key: AtomicU32,
    id: u32,
}

impl Member for Owner {
    fn links(&self) -> &[Link<Self>; 2] {
        &self.links
    }
}

impl Owner {
    #[inline]
    pub(super) fn tag(&self) -> Tag {
        Tag::scoped(self.id)
    }

    #[inline]
    pub(super) fn key(&self) -> Key {
        Key(self.key.load(Ordering::Relaxed))
    }

    /// Finds a live scope's owner for `key`, or the empty link where it belongs. Takes no lock:
    /// the tree only grows.
    #[inline]
    pub(super) fn search(
        scope: &'static Scope,
        key: Key,
    ) -> Result<&'static Self, &'static Link<Self>> {
        // The multiplier is odd, so distinct keys part ways within 32 steps.
        let mut path = key.0.wrapping_mul(0x9e37_79b9);
        let mut link = &scope.owners;
        loop {
            match link.get() {
                None => return Err(link),
                Some(owner) if owner.key() == key => return Ok(owner),
                Some(owner) => link = &owner.links[(path >> 31) as usize],
            }
            path <<= 1;
        }
    }

    /// Begins the record's next life. Under the shard's lock.
    pub(super) fn revive(&self, scope: &'static Scope, key: Key) {
        self.links.iter().for_each(|link| link.set(None));
        self.key.store(key.0, Ordering::Relaxed);
        self.blocks.store(ALIVE, Ordering::Release);
        self.scope.set(Some(scope));
    }

    /// Adds to the count, and returns the record to its shard when the last block is gone.
    #[inline]
    pub(super) fn count(&'static self, blocks: i64) {
        if blocks != 0 && self.blocks.fetch_add(blocks, Ordering::AcqRel) == -blocks {
            self.shard.returned.push(self, &self.next_returned);
        }
    }

    /// Notes that the scope is buried. Returns whether any block remains.
    pub(super) fn outlives_scope(&self) -> bool {
        // With no block left nobody can change the count, which saves a locked instruction.
        if self.blocks.load(Ordering::Acquire) == ALIVE {
            self.blocks.store(-1, Ordering::Relaxed);
            return false;
        }
        self.blocks.fetch_sub(ALIVE, Ordering::AcqRel) > ALIVE
    }
}

/// Finds owners by number: 2³¹ of them, handed to shards in chunks.
pub(super) struct Owners {
    table: Page<Page<Page<[Owner; CHUNK], PAGE>, PAGE>, PAGE>,
    /// Taken while a shard's lock is held, so it is free whenever all of those are.
    lock: Lock,
    chunks: Word,
}

impl Owners {
    constructor! {
        pub(super) fn new() -> Self {
            Self { table: Page::new(), lock: Lock::new(), chunks: Word::new(0) }
        }
    }
}

impl Ledger {
    /// Any number is safe, also one from a garbled tag.
    pub(super) fn owner(&self, id: u32) -> Option<&'static Owner> {
        let chunk = id as usize / CHUNK;
        Some(&self.owners.table.find(chunk / PAGE)?.get(chunk % PAGE)?[id as usize % CHUNK])
    }

    /// Makes spare records for a shard, whose lock the caller holds.
    #[cold]
    pub(super) fn add_owners(
        &self,
        shard: &'static Shard,
    ) -> Result<&'static [Owner; CHUNK], NoMemory> {
        let _held = self.owners.lock.hold();
        let chunk = self.owners.chunks.get() as usize;
        let owner = |index| Owner {
            blocks: AtomicI64::new(-1),
            scope: Link::null(),
            links: [Link::null(), Link::null()],
            next_returned: Link::null(),
            shard,
            key: AtomicU32::new(0),
            id: (chunk * CHUNK + index) as u32,
        };
        let memory = &self.memory;
        let page = self.owners.table.find_or_insert(chunk / PAGE, memory, || memory.keep_page())?;
        let owners = page.get_or_insert(chunk % PAGE, || memory.keep_array(owner))?;
        self.owners.chunks.add(1);
        Ok(owners)
    }
}
