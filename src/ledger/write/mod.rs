//! What a thread does: allocate, free, enter, flush, admit and adopt.

pub(crate) mod admission;
mod books;
mod census;
mod chain;
mod claims;
pub(crate) mod counting;
mod holders;
mod owners;

pub(crate) mod stranded;
pub(crate) mod writer;
mod zones;
