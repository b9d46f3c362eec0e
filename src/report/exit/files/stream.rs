//! Writing a report to a pipe or a device, without holding the program's exit up for ever.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::thread;
use std::time::Duration;

use crate::os;
use crate::report::save::Contents;

/// How long a pipe may go without being read. It is less than a signal leaves for the report.
const PATIENCE: Duration = Duration::from_secs(4);

/// Writes to `path`, or else to standard output. That waits for its reader as the program's own
/// output does, since it may be a pager.
pub(super) fn send(path: Option<&Path>, contents: Contents) -> io::Result<()> {
    let mut bytes = Vec::new();
    contents(&mut bytes)?;
    match path {
        Some(path) => Patient(patiently(|| os::open_stream(path))?).write_all(&bytes),
        None => os::write_stdout(&bytes),
    }
}

/// A writer that doesn't block, and is tried again for a while.
struct Patient<W>(W);

impl<W: Write> Write for Patient<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        patiently(|| self.0.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn patiently<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let deadline = os::now() + PATIENCE;
    loop {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            result => return result,
        }
        if os::now() > deadline {
            let cause = format!("nobody has read from it for {} seconds", PATIENCE.as_secs());
            return Err(io::Error::new(ErrorKind::TimedOut, cause));
        }
        thread::sleep(Duration::from_millis(1));
    }
}
