//! Allocation-throughput windows.

mod figures;
mod history;
mod recent;
mod window;

pub use figures::Cycle;
pub(crate) use recent::Recent;
pub use window::RateWindow;
