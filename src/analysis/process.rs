//! Which process a report is of.

use std::sync::OnceLock;
use std::time::SystemTime;
use std::{env, process};

use crate::os;

/// The process that made a [`Report`](crate::Report).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Process {
    /// The process id.
    pub id: u32,
    /// The name of the program's file, without its folder or arguments.
    pub program: String,
    /// The target that it was compiled for, such as `x86_64-unknown-linux-gnu`.
    pub target: String,
    /// Whether it is a forked child, whose figures began as a copy of its parent's.
    pub forked: bool,
    /// When the program made its exit guard, or else its first report.
    pub started: SystemTime,
    /// When the report was made.
    pub taken: SystemTime,
}

impl Process {
    /// Describes this process, unless the platform has neither processes nor a clock. The first
    /// call fixes `program` and `started`, as the program's file may be replaced later.
    pub(crate) fn current() -> Option<Self> {
        static FIRST: OnceLock<(String, SystemTime)> = OnceLock::new();

        if cfg!(target_family = "wasm") {
            return None;
        }
        let taken = SystemTime::now();
        let _no_fork = os::delay_fork();
        let (program, started) = FIRST.get_or_init(|| (program_name(), taken)).clone();
        let target = target_triple::TARGET.to_owned();
        Some(Self { id: process::id(), program, target, forked: os::forks() > 0, started, taken })
    }
}

fn program_name() -> String {
    let path = env::current_exe().ok().or_else(|| env::args_os().next().map(Into::into));
    let name = path.as_ref().and_then(|path| path.file_name()).unwrap_or_default();
    // Linux adds this to the name of a file that has been removed or replaced.
    name.to_string_lossy().trim_end_matches(" (deleted)").to_owned()
}
