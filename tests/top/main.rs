//! `heapzones top`, as a plain frame and in a pseudo-terminal.

#![cfg(feature = "cli")]

#[cfg(all(unix, feature = "axum"))]
#[path = "../../examples/server/app.rs"]
mod app;
#[cfg(all(unix, feature = "axum"))]
#[path = "../examples/client.rs"]
mod client;
#[path = "../reports/support.rs"]
mod support;

#[cfg(unix)]
mod endings;
#[cfg(unix)]
mod following;
#[cfg(unix)]
mod keys;
mod plain;
#[cfg(unix)]
mod pty;
mod saved;
#[cfg(all(unix, feature = "axum"))]
mod serving;

#[global_allocator]
static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
