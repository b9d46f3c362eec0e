//! For a system without `fork` and signals.

use std::io::{self, Write};
use std::thread::{self, JoinHandle};

pub(crate) struct ForkDelay;

pub(crate) fn delay_fork() -> ForkDelay {
    ForkDelay
}

#[cfg(feature = "stacks")]
pub(crate) fn is_holding_up_fork() -> bool {
    false
}

pub(crate) fn forks() -> u32 {
    0
}

pub(crate) fn spawn(
    prepare: fn(),
    f: impl FnOnce() + Send + 'static,
) -> io::Result<JoinHandle<()>> {
    thread::Builder::new().spawn(move || {
        prepare();
        f();
    })
}

pub(crate) fn without_write_signals<R>(f: impl FnOnce() -> R) -> R {
    f()
}

pub(crate) fn write_stderr(bytes: &[u8]) {
    let _ = io::stderr().write_all(bytes);
}

#[cfg(feature = "reports")]
pub(crate) fn write_stdout(bytes: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush())
}

#[cfg(feature = "reports")]
pub(crate) fn open_stream(path: &std::path::Path) -> io::Result<std::fs::File> {
    std::fs::File::options().append(true).open(path)
}

pub(crate) mod signals {
    pub(crate) const EXIST: bool = false;

    pub(crate) fn catch() {}

    pub(crate) fn release() {}

    pub(crate) fn caught() -> Option<i32> {
        None
    }

    pub(crate) fn end_by_caught() {}
}
