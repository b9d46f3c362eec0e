//! What the rest of the ledger is built from: tags, limits, atomics, tables, lists, pools and the lock.

pub(crate) mod figures;
pub(crate) mod limits;
pub(crate) mod lock;
pub(crate) mod memory;
pub(crate) mod pool;
pub(crate) mod refs;
pub(crate) mod roster;
pub(crate) mod search;
pub(crate) mod slab;
pub(crate) mod tag;
pub(crate) mod tag_table;
pub(crate) mod word;
