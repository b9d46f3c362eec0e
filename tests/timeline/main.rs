//! The recorder and what it writes. A recorder hears the whole process, so tests take turns.

#![cfg(feature = "reports")]

#[path = "../hosts/child.rs"]
mod child;
#[cfg(target_os = "linux")]
mod hosts;
mod pages;
mod recording;

use std::hint::black_box;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use heapzones::{Recorder, Timeline};
use serde_json::Value;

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

struct Trace(Value);

impl Trace {
    fn of(timeline: &Timeline) -> Self {
        let mut text = Vec::new();
        timeline.write_trace(&mut text).unwrap();
        Self(serde_json::from_slice(&text).unwrap())
    }

    fn named(&self, name: &str) -> Vec<&Value> {
        let events = self.0["traceEvents"].as_array().unwrap();
        events.iter().filter(|e| e["name"] == name).collect()
    }

    fn args(&self, name: &str, key: &str) -> Vec<Value> {
        let events = self.named(name).into_iter();
        events.map(|event| event["args"][key].clone()).collect()
    }

    fn thread_of(&self, event: &Value) -> &Value {
        let mut names = self.named("thread_name").into_iter();
        &names.find(|name| name["tid"] == event["tid"]).unwrap()["args"]["name"]
    }
}
