//! Allocation-throughput windows.

mod figures;
mod history;
mod recent;
mod tracer;
mod window;

pub use figures::Cycle;
pub(crate) use recent::Recent;
pub use tracer::CycleTracer;
pub use window::RateWindow;
