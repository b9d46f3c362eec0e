//! Reports: their formats and the command.

#[path = "../hosts/child.rs"]
mod child;
#[cfg(feature = "cli")]
mod command;
#[cfg(feature = "reports")]
mod formats;
#[cfg(feature = "cli")]
mod gate;
#[cfg(feature = "reports")]
mod json;
mod live;
#[cfg(feature = "reports")]
mod profiles;
#[cfg(feature = "reports")]
mod samples;
#[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "only the command is run"))]
mod support;
#[cfg(feature = "reports")]
mod whole;

#[global_allocator]
static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
