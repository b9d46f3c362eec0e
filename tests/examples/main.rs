//! The compile and server examples, under the compile example's allocator.

#![allow(clippy::duplicate_mod, reason = "the two examples share their stages")]

#[path = "../../examples/server/app.rs"]
mod app;
#[path = "../../examples/compile/main.rs"]
#[allow(dead_code, reason = "its main is not called")]
mod compile;
#[path = "../reports/support.rs"]
#[allow(dead_code, reason = "shared with other tests")]
mod support;

mod client;
mod compiling;
mod serving;
