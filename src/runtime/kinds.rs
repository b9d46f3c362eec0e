//! Kinds by name and by number, and their limit.

use super::names::{self, Key, KindRecord, Named, OVERFLOW, Table};
use super::statics::{LEDGER, or_abort};
use super::thread::Visit;
use crate::ledger::{KindId, Page};
use std::sync::atomic::{AtomicU16, Ordering};

const MAX_KINDS: KindId = 4096;

static OVERFLOW_KIND: KindRecord = KindRecord { id: MAX_KINDS + 1, name: OVERFLOW };

static BY_NAME: Table<KindRecord> = Table::new();
static BY_ID: Page<Page<KindRecord, 64>, 65> = Page::new();

/// Relaxed: used under the names' lock.
static LAST_ID: AtomicU16 = AtomicU16::new(0);

impl Named for KindRecord {
    #[inline]
    fn key(&self) -> Key<'_> {
        (0, self.name)
    }
}

pub(crate) fn kind_named(name: &str) -> &'static KindRecord {
    let names = &or_abort(Visit::begin()).names;
    let create = || {
        let (id, memory) = (LAST_ID.load(Ordering::Relaxed) + 1, &LEDGER.memory);
        if id > MAX_KINDS {
            return Ok(None);
        }
        let make = || memory.leak(KindRecord { id, name: memory.leak_str(name)? });
        let kind = BY_ID.find_or_insert(id.into(), memory, make)?;
        LAST_ID.store(id, Ordering::Relaxed);
        Ok(Some(kind))
    };
    names.kinds.get_or((0, name), || {
        if name == OVERFLOW {
            return &OVERFLOW_KIND;
        }
        BY_NAME.intern((0, name), create).unwrap_or_else(|| {
            names::refuse();
            &OVERFLOW_KIND
        })
    })
}

/// `None` for no kind, or a number from a corrupt tag.
pub(crate) fn kind_by_id(id: KindId) -> Option<&'static KindRecord> {
    if id == OVERFLOW_KIND.id { Some(&OVERFLOW_KIND) } else { BY_ID.find(id.into()) }
}
