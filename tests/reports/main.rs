//! Reports: their formats, `HEAPZONES` and the command.

#[cfg(feature = "cli")]
mod command;
mod exit;
#[cfg(feature = "reports")]
mod formats;
#[cfg(feature = "cli")]
mod gate;
#[cfg(feature = "reports")]
mod json;
mod live;
#[cfg(feature = "reports")]
mod samples;
mod support;
#[cfg(feature = "reports")]
mod whole;

#[global_allocator]
static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
