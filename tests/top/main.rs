//! `heapzones top`, as a plain frame and in a pseudo-terminal.

#![cfg(feature = "cli")]

#[cfg(all(unix, feature = "axum"))]
#[path = "../../examples/server/app.rs"]
mod app;
#[path = "../hosts/child.rs"]
mod child;
#[cfg(all(unix, feature = "axum"))]
#[path = "../examples/client.rs"]
mod client;
#[path = "../reports/support.rs"]
mod support;

#[cfg(all(feature = "stacks", target_os = "linux", not(heapzones_portable_stacks)))]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod debug_file;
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
