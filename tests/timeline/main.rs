//! The recorder and what it writes. A recorder hears the whole process, so tests take turns.

#![cfg(feature = "reports")]

mod pages;
mod recording;

use std::hint::black_box;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use heapzones::Recorder;

#[global_allocator]
static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();

/// Names that some format would take for its own syntax.
const HOSTILE: [&str; 8] = [
    "</script><script>window.hacked=1</script>",
    "<!--<script>",
    "<img src=x onerror=\"window.hacked=1\">",
    "{{script}}{{style}}{{data}}",
    "line\nbreak",
    "line\\nbreak",
    "\u{1b}[31m\u{202e}a/b;'\"&amp;",
    "解析 🦀 تحليل",
];

fn block(bytes: usize) -> Vec<u8> {
    black_box(Vec::with_capacity(bytes))
}

/// A recorder that takes only its first and last samples.
fn recorder() -> Recorder {
    Recorder::start(Duration::MAX).unwrap()
}

fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}
