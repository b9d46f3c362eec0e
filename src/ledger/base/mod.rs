//! What the rest of the ledger is built from: tags, limits, atomics, tables, lists, pools and the lock.

pub(crate) mod append_list;
pub(crate) mod counter;
pub(crate) mod figures;
pub(crate) mod limits;
pub(crate) mod lock;
pub(crate) mod memory;
pub(crate) mod pool;
pub(crate) mod ref_count;
pub(crate) mod search;
pub(crate) mod slab;
pub(crate) mod tag;
pub(crate) mod tag_table;
