//! Numbers and users' names as text, for messages and reports alike.

pub(crate) mod code;
pub(crate) mod names;
pub(crate) mod units;
