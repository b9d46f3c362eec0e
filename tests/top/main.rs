//! `heapzones top`, as a plain frame and in a pseudo-terminal.

#![cfg(feature = "cli")]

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
