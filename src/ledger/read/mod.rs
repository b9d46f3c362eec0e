//! What a reader adds up. No thread has to stop or help, and no reader waits for one.

pub(crate) mod census;
pub(crate) mod open_peak;
mod scopes;
pub(crate) mod zones;
