//! Which process a report is of.

use std::time::SystemTime;
use std::{env, process};

use crate::os;
use crate::runtime::shared::Shared;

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

/// The program's name, which is read once since its file may be replaced later, and its start.
static START: Shared<Option<(String, SystemTime)>> = Shared::new(None);

impl Process {
    /// Describes this process, unless the platform has neither processes nor a clock.
    pub(crate) fn current() -> Option<Self> {
        Self::read(false)
    }

    /// As [`Self::current`], but this moment becomes `started`, which is therefore equal to `taken`.
    pub(crate) fn starting() -> Option<Self> {
        Self::read(true)
    }

    fn read(is_start: bool) -> Option<Self> {
        if cfg!(target_family = "wasm") {
            return None;
        }
        let mut start = START.lock();
        let taken = SystemTime::now();
        let (program, started) = start.get_or_insert_with(|| (program_name(), taken));
        if is_start {
            *started = taken;
        }
        Some(Self {
            id: process::id(),
            program: program.clone(),
            target: target_triple::TARGET.to_owned(),
            forked: os::forks() > 0,
            started: *started,
            taken,
        })
    }
}

fn program_name() -> String {
    let path = env::current_exe().ok().or_else(|| env::args_os().next().map(Into::into));
    let name = path.as_ref().and_then(|path| path.file_name()).unwrap_or_default();
    // Linux adds this to the name of a file that has been removed or replaced.
    name.to_string_lossy().trim_end_matches(" (deleted)").to_owned()
}
