//! The governor, which stops requests before the process runs out of memory.
//!
//! `rule` decides when, and `announce` tells the operator.

mod announce;
mod rule;

use self::rule::Rule;
use crate::handles::request::stops::Stops;
use crate::handles::request::{review, say_if_nothing_is_enforced};
use crate::os;
use crate::os::pressure::{self, MemoryLimit};
use crate::runtime::shared::Shared;
use crate::runtime::{self, become_library_thread, library, shortage};
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{fmt, mem};

/// How often the governor's thread reads the process's memory.
const PERIOD: Duration = Duration::from_millis(10);

/// The governor that is running. A forked child finds its parent's here, and ignores it.
static RUNNING: Shared<Option<Arc<Running>>> = Shared::new(None);

struct Running {
    /// `os::forks()` in the process that started it.
    forks: u32,
    /// `None` once the governor has been dropped. A forked child never takes this lock.
    rule: Mutex<Option<Rule>>,
}

/// Keeps the process under its memory limit, by stopping the largest requests at about 85% of it.
///
/// A request is a future under [`limited`](crate::ZoneFutureExt::limited), or an HTTP exchange under
/// `MemoryLayer`. It fails with [`Reason::Process`](crate::Reason::Process). Each stop gets a line on
/// stderr, at most one a second, and the first has the exit guard's files written.
///
/// It watches both the counted heap and what the system charges to the process, so it also sees
/// fragmentation and the memory of C libraries. Nothing can stop a single poll that allocates past
/// the limit. If the allocator is switched off, the governor does nothing, and says so.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// fn main() -> std::io::Result<()> {
///     let governor = heapzones::Governor::start()?;
///     println!("staying under {} bytes", governor.limit());
///     Ok(())
/// }
/// ```
#[must_use = "it works only until it is dropped: keep it with `let _governor = ...`"]
pub struct Governor {
    limit: u64,
    running: Arc<Running>,
    threads: Vec<JoinHandle<()>>,
}

static_assertions::assert_impl_all!(Governor: Send, Sync);

impl Governor {
    /// Starts a governor with the limit of the process's container: the lowest of its cgroup and
    /// those above it, in version 2 or 1. Without one, the limit is the machine's memory.
    ///
    /// # Errors
    ///
    /// Those of [`with_limit`](Self::with_limit), and a cgroup's file that can't be read.
    pub fn start() -> io::Result<Self> {
        library(|| {
            let machine = || pressure::machine_memory().map(MemoryLimit::of_resident_size);
            let unknown = "this system doesn't tell its memory: use Governor::with_limit";
            let limit = MemoryLimit::of_container()?.or_else(machine);
            Self::enforcing(limit.ok_or_else(|| io::Error::new(ErrorKind::Unsupported, unknown))?)
        })
    }

    /// Starts a governor with this limit on the process's anonymous resident size.
    ///
    /// # Errors
    ///
    /// If `bytes` is 0, no [`ZoneAlloc`](crate::ZoneAlloc) is the global allocator, a governor is
    /// already running in this process, or no thread can be started.
    pub fn with_limit(bytes: u64) -> io::Result<Self> {
        library(|| Self::enforcing(MemoryLimit::of_resident_size(bytes)))
    }

    /// The limit in bytes.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    fn enforcing(limit: MemoryLimit) -> io::Result<Self> {
        let refuse =
            |kind, why| Err(io::Error::new(kind, format!("cannot start a governor: {why}")));
        if limit.bytes == 0 {
            return refuse(ErrorKind::InvalidInput, "a limit of 0 would stop every request");
        }
        let is_idle = runtime::is_switched_off();
        if runtime::is_idle() && !is_idle {
            return refuse(
                ErrorKind::Unsupported,
                "no heapzones::ZoneAlloc is the #[global_allocator]",
            );
        }
        limit.usage()?;
        let running = Arc::new(Running { forks: os::forks(), rule: Mutex::new(None) });
        {
            let mut slot = RUNNING.lock();
            if slot.as_ref().is_some_and(|earlier| !earlier.is_inherited()) {
                return refuse(ErrorKind::AlreadyExists, "another is already running");
            }
            // A parent's governor may have been copied in the middle of a change.
            mem::forget(slot.replace(Arc::clone(&running)));
        }
        let mut governor = Self { limit: limit.bytes, running, threads: Vec::new() };
        if is_idle {
            say_if_nothing_is_enforced();
        } else {
            governor.start_threads(limit)?;
        }
        Ok(governor)
    }

    /// Announcing has a thread of its own, since a write may block just when stops are needed.
    fn start_threads(&mut self, limit: MemoryLimit) -> io::Result<()> {
        let (announcer, announce) = announce::channel(limit.bytes);
        self.threads.push(os::spawn(become_library_thread, announce)?);
        let limit = Arc::new(limit);
        shortage::set_governor_limit(Some(Arc::clone(&limit)));
        *self.running.lock_rule() = Some(Rule::new(limit, announcer));
        let running = Arc::clone(&self.running);
        self.threads.push(os::spawn(become_library_thread, move || {
            while running.apply_rule() {
                thread::park_timeout(PERIOD);
            }
        })?);
        Ok(())
    }
}

impl Running {
    fn is_inherited(&self) -> bool {
        self.forks != os::forks()
    }

    fn lock_rule(&self) -> std::sync::MutexGuard<'_, Option<Rule>> {
        self.rule.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns whether the governor is still running.
    fn apply_rule(&self) -> bool {
        let mut stops = Stops::default();
        let is_running = library(|| {
            let mut rule = self.lock_rule();
            let step = rule.as_mut().map(|rule| rule.apply(&mut stops));
            step.inspect(|&step| review::on_heap_change(Some(step), apply_from_request)).is_some()
        });
        stops.wake();
        is_running
    }
}

/// Applies the rule at the end of a request's poll, when the heap has changed much since the last
/// time. Runaways can fill the last 15% in less than a period, and starve the governor's thread.
fn apply_from_request() {
    let running = RUNNING.lock().clone();
    match running.filter(|running| !running.is_inherited()) {
        Some(running) => _ = running.apply_rule(),
        None => review::on_heap_change(None, apply_from_request),
    }
}

impl Drop for Governor {
    fn drop(&mut self) {
        let threads = mem::take(&mut self.threads);
        if self.running.is_inherited() {
            // The threads are the parent's.
            return mem::forget(threads);
        }
        *self.running.lock_rule() = None;
        review::on_heap_change(None, apply_from_request);
        shortage::set_governor_limit(None);
        for thread in threads {
            thread.thread().unpark();
            let _ = thread.join();
        }
        *RUNNING.lock() = None;
    }
}

impl fmt::Debug for Governor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Governor").field("limit", &self.limit).finish_non_exhaustive()
    }
}
