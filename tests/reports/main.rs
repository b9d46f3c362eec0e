//! Reports: their formats, `HEAPZONES` and the command.

#[cfg(feature = "cli")]
mod command;
#[cfg(feature = "reports")]
mod formats;
#[cfg(feature = "cli")]
mod gate;
#[cfg(feature = "reports")]
mod json;
#[cfg(feature = "reports")]
mod samples;
mod support;
