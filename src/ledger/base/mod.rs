//! What the rest of the ledger is built from: tags, atomics, tables, pools and the lock.

pub(crate) mod figures;
pub(crate) mod list;
pub(crate) mod lock;
pub(crate) mod memory;
pub(crate) mod pool;
pub(crate) mod tag;
pub(crate) mod word;
