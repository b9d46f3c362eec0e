//! The compile and server examples, under the compile example's allocator.

#![allow(clippy::duplicate_mod, reason = "the two examples share their stages")]

#[cfg(feature = "axum")]
#[path = "../../examples/server/app.rs"]
mod app;
#[path = "../hosts/child.rs"]
mod child;
#[path = "../../examples/compile/main.rs"]
#[allow(dead_code, reason = "its main is not called")]
mod compile;
#[path = "../reports/support.rs"]
#[allow(dead_code, reason = "shared with other tests")]
mod support;

#[cfg(feature = "axum")]
mod client;
mod compiling;
#[cfg(feature = "axum")]
mod serving;
