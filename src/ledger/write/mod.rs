//! What a thread does: allocate, free, enter, flush, admit and adopt.

mod accounts;
pub(crate) mod admission;
mod catch_all;
mod census;
mod chain;
mod charges;
mod entered;
pub(crate) mod fallback;
mod frees;
mod held_scopes;
mod owners;
mod peak_reporter;
pub(crate) mod position;
mod thread_counters;
pub(crate) mod writer;
mod zones;
