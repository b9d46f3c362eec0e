//! Allocation-throughput windows.

mod history;
mod tracer;
mod window;

pub use tracer::CycleTracer;
pub use window::RateWindow;
