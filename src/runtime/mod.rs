//! The one ledger of the process, and each thread's way to it.

mod events;
mod guards;
mod kinds;
mod local;
mod names;
#[allow(dead_code)]
pub(crate) mod run_note;
pub(crate) mod shared;
mod stack;
mod thread;
mod zones;

pub(crate) use events::{allocate, charge_in_census, fold, free, installation, is_census_alone};
pub(crate) use guards::{Context, Hold, Ticket, catch_up, enter, enter_zone, leave};
pub(crate) use kinds::{KindRecord, kind_by_id, kind_named};
pub(crate) use local::{
    allocating_run, allocations_during, aside, freeing_run, has_exited, library,
};
pub(crate) use thread::with_writer;
pub(crate) use zones::{child, enter_named, is_overflow, zone_by_id};

use crate::ledger::{Aside, Count, Ledger, NoMemory};

pub(crate) static LEDGER: Ledger = Ledger::new();

/// The live memory of the process, as far as the library knows it.
pub(crate) struct Bookkeeping {
    /// Blocks in any zone.
    pub(crate) counted: Count,
    /// The library's blocks from the global allocator.
    pub(crate) library: Count,
    /// Blocks allocated during `uncounted`.
    pub(crate) uncounted: Count,
    /// Bytes of the ledger's records, which come straight from `System` and have no tags.
    pub(crate) records: u64,
}

pub(crate) fn bookkeeping() -> Bookkeeping {
    let root = LEDGER.zone_stats(LEDGER.root());
    Bookkeeping {
        counted: Count { blocks: root.current_blocks, bytes: root.current },
        library: LEDGER.aside(Aside::Library),
        uncounted: LEDGER.aside(Aside::Uncounted),
        records: LEDGER.memory.bytes(),
    }
}

/// The library's own live bytes, without tags.
pub(crate) fn overhead() -> u64 {
    LEDGER.aside(Aside::Library).bytes + LEDGER.memory.bytes()
}

/// Requests for a zone or a kind past a limit.
pub(crate) fn refused() -> u64 {
    names::refused()
}

/// The root's live bytes, cheaply: exact in a program of one thread, otherwise within the bound.
pub(crate) fn process_level() -> u64 {
    with_writer(|writer| writer.process_level())
}

/// Off the allocation path, a lack of memory for a record is an allocation failure like any other.
#[inline]
pub(crate) fn or_abort<T>(result: Result<T, NoMemory>) -> T {
    result.unwrap_or_else(|NoMemory(layout)| std::alloc::handle_alloc_error(layout))
}
