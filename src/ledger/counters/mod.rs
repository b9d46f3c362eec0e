//! The counters themselves: those of one thread, and those that all threads share for an account.

pub(crate) mod account;
pub(crate) mod batch;
pub(crate) mod census;
pub(crate) mod highest;
pub(crate) mod local;
pub(crate) mod lot;
pub(crate) mod meter;
pub(crate) mod peak;
pub(crate) mod recent_high;
pub(crate) mod shared;
