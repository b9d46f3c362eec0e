//! Telling the operator of the governor's stops.

use crate::handles::request::stops::Victim;
use crate::handles::zone::Zone;
use crate::os;
use crate::report::exit::write_files_now;
use crate::text::names::{printable, readable_zone};
use crate::text::units::{counted, size};
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

/// The least time between two lines.
const PAUSE: Duration = Duration::from_secs(1);

/// Hands lines to the thread that writes them. It never waits for that.
pub(super) struct Announcer {
    lines: SyncSender<String>,
    limit: u64,
    last_line: Option<Duration>,
    /// The stops since the last line.
    untold: u64,
}

/// An announcer, and the work of the thread that serves it until it is dropped.
pub(super) fn channel(limit: u64) -> (Announcer, impl FnOnce() + Send + 'static) {
    let (lines, received) = mpsc::sync_channel::<String>(1);
    let write = move || {
        for (number, line) in received.iter().enumerate() {
            os::write_stderr(line.as_bytes());
            if number == 0 {
                // The next runaway may be one that can't be stopped, so leave evidence now.
                write_files_now();
            }
        }
    };
    (Announcer { lines, limit, last_line: None, untold: 0 }, write)
}

impl Announcer {
    /// `used` is what the whole process held.
    pub(super) fn tell(&mut self, victim: Victim, used: u64) {
        let now = os::now();
        let is_due = self.last_line.is_none_or(|last| now.saturating_sub(last) >= PAUSE);
        if is_due && self.lines.try_send(self.line(victim, used)).is_ok() {
            (self.last_line, self.untold) = (Some(now), 0);
        } else {
            self.untold += 1;
        }
    }

    fn line(&self, Victim { zone, tenant, bytes }: Victim, used: u64) -> String {
        let mut line = format!("heapzones: stopped a request that held {}", size(bytes));
        if zone != Zone::root() {
            line += &format!(", in zone {}", readable_zone(&zone.path()));
        }
        if let Some(tenant) = tenant {
            line += &format!(", of {}", printable(&tenant.path));
        }
        line += &format!(": the process uses {} of its {}", size(used), size(self.limit));
        if self.untold > 0 {
            line += &format!(" ({} since the last line)", counted(self.untold, "other stop"));
        }
        line + "\n"
    }
}
