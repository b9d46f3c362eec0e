//! The regressions that the first argument of either program plants.
//!
//! A comment `planted: NAME` marks the line that the gate must name for each.

use std::env;
use std::hint::black_box;

#[derive(Clone, Copy, PartialEq)]
pub enum Plant {
    Nothing,
    /// Memory is never freed, but too little to raise the process's peak.
    Leak,
    /// Data is copied once more.
    Copy,
    /// The same blocks are allocated, and more of them are live at once.
    Peak,
    /// The same bytes are allocated in many more blocks.
    Blocks,
    /// One small input costs several times more, which is little beside the other inputs.
    Input,
    /// A phase doesn't run.
    Skip,
}

impl Plant {
    pub fn from_arguments() -> Self {
        heapzones::uncounted(|| match env::args().nth(1).as_deref() {
            None => Self::Nothing,
            Some("leak") => Self::Leak,
            Some("copy") => Self::Copy,
            Some("peak") => Self::Peak,
            Some("blocks") => Self::Blocks,
            Some("input") => Self::Input,
            Some("skip") => Self::Skip,
            Some(other) => panic!("no regression is called {other}"),
        })
    }
}

/// Stands for writing to a file.
pub fn emit<T>(output: T) {
    black_box(output);
}
