//! What a thread does: allocate, free, enter, flush, admit and adopt.

mod accounts;
pub(crate) mod admission;
mod books;
mod catch_all;
mod census;
mod chain;
mod charges;
mod claims;
mod counting;
mod frees;
mod holders;
mod owners;
pub(crate) mod position;
pub(crate) mod stranded;
pub(crate) mod writer;
mod zones;
