//! Figures of the whole process, and what changes them for all threads.

use super::names;
use super::statics::LEDGER;
use super::thread::with_writer;
use crate::ledger::{Count, Tag, Unowned};

/// The live memory of the process, as far as the library knows it.
pub(crate) struct Bookkeeping {
    /// Blocks and charges in any zone.
    pub(crate) counted: Count,
    /// The bytes of those charges.
    pub(crate) charged: u64,
    /// The library's blocks from the global allocator.
    pub(crate) library: Count,
    /// Blocks allocated during `uncounted`.
    pub(crate) uncounted: Count,
    /// Bytes of the ledger's records, which come straight from `System`. The table of large blocks'
    /// tags is among them.
    pub(crate) records: u64,
    /// Bytes of the tags behind small blocks.
    pub(crate) tags: u64,
}

pub(crate) fn bookkeeping() -> Bookkeeping {
    let (root, untagged) = (LEDGER.zone_stats(LEDGER.root()), LEDGER.untagged());
    let (library, uncounted) =
        (LEDGER.unowned(Unowned::Library), LEDGER.unowned(Unowned::Uncounted));
    let blocks = root.current_blocks + library.blocks + uncounted.blocks;
    Bookkeeping {
        counted: Count { blocks: root.current_blocks, bytes: root.current },
        charged: untagged.bytes.min(root.current),
        library,
        uncounted,
        records: LEDGER.memory.bytes(),
        tags: blocks.saturating_sub(untagged.blocks).saturating_mul(size_of::<Tag>() as u64),
    }
}

/// The library's own live bytes, without the tags behind blocks.
pub(crate) fn overhead() -> u64 {
    LEDGER.unowned(Unowned::Library).bytes + LEDGER.memory.bytes()
}

/// Requests for a zone or a kind past a limit.
pub(crate) fn refused() -> u64 {
    names::refused()
}

/// The root's live bytes, cheaply: exact in a program of one thread, otherwise within the bound.
pub(crate) fn process_bytes() -> u64 {
    with_writer(|writer| writer.process_bytes())
}

/// The root's `max`, as cheaply and as nearly.
pub(crate) fn process_peak() -> u64 {
    with_writer(|writer| writer.process_peak())
}

/// A number that rises whenever the process reaches a new peak, or the peaks are reset.
#[cfg(feature = "stacks")]
pub(crate) fn peak_number() -> i64 {
    with_writer(|writer| writer.peak_number())
}

/// Makes each thread draw the gap to its next sample again.
#[cfg(feature = "stacks")]
pub(crate) fn resample() {
    LEDGER.alert_all();
}

pub(crate) fn reset_peaks() {
    with_writer(|writer| writer.reset_peaks());
    LEDGER.note_reset();
}

/// Counts a change in an arena for the thread's scope and its ancestors.
pub(crate) fn update_arena(used: i64, reserved: i64) {
    with_writer(|writer| {
        for scope in writer.charged_scopes() {
            scope.arenas.iter().zip([used, reserved]).for_each(|(rise, change)| rise.add(change));
        }
    });
}
