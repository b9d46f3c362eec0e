//! Runs the command that `baseline` and `check` were given, and gathers its processes' reports.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use heapzones::Report;

use crate::Result;
use crate::source::{Purpose, Source};
use crate::text::names::printable;

/// How often a running command is polled.
const POLL: Duration = Duration::from_millis(5);

/// A terminal sends Ctrl-C to the command as well as to us, and some programs take a second one as
/// an order to quit without cleaning up. So a signal is passed on only if the command outlasts this.
const GRACE: Duration = Duration::from_millis(500);

/// Which of the command's allocations have their call stacks taken.
#[derive(Clone, Copy)]
pub enum Stacks {
    /// At the default rate, or at the one that our own `HEAPZONES` gives.
    Sampled,
    All,
}

pub struct Workload<'a> {
    program: &'a OsString,
    arguments: &'a [OsString],
    /// The number of a signal that asked us to end, or 0.
    signal: Arc<AtomicUsize>,
}

impl<'a> Workload<'a> {
    /// From now on, Ctrl-C and its kin end the process only once the command has ended and its
    /// reports have been removed.
    pub fn new(command: &'a [OsString]) -> Result<Self> {
        let (program, arguments) = command.split_first().ok_or("no command was given")?;
        let signal = Arc::default();
        for number in os::ending_signals() {
            signal_hook::flag::register_usize(number, Arc::clone(&signal), number as usize)
                .map_err(|error| format!("cannot watch for signals: {error}"))?;
        }
        Ok(Self { program, arguments, signal })
    }

    /// Runs the command once.
    pub fn run(&self, stacks: Stacks) -> Result<Source> {
        let folder = tempfile::Builder::new().prefix("heapzones-").tempdir();
        let folder =
            folder.map_err(|error| format!("cannot make a folder for reports: {error}"))?;
        let reports = self.execute(folder.path(), stacks).and_then(|()| self.gather(folder.path()));
        drop(folder);
        match self.signal.load(Relaxed) {
            0 => reports,
            number => {
                let _ = signal_hook::low_level::emulate_default_handler(number as i32);
                Err(format!("interrupted by signal {number}"))
            }
        }
    }

    fn name(&self) -> String {
        let words = [self.program].into_iter().chain(self.arguments);
        let words: Vec<_> = words.map(|word| printable(&word.to_string_lossy())).collect();
        format!("`{}`", words.join(" "))
    }

    fn execute(&self, folder: &Path, stacks: Stacks) -> Result<()> {
        let mut command = Command::new(self.program);
        // Standard output is for the verdict alone.
        command
            .args(self.arguments)
            .env("HEAPZONES", variable(folder, stacks))
            .stdout(io::stderr());
        let status = os::keeping_stdin(|| self.wait(command.spawn()?));
        match status.map_err(|error| format!("cannot run {}: {error}", self.name()))? {
            status if status.success() => Ok(()),
            status => Err(format!("{} failed ({status})", self.name())),
        }
    }

    fn wait(&self, mut child: Child) -> io::Result<ExitStatus> {
        let (mut signalled, mut is_passed_on) = (None, false);
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            let number = self.signal.load(Relaxed) as i32;
            if number != 0
                && signalled.get_or_insert_with(Instant::now).elapsed() > GRACE
                && !is_passed_on
            {
                os::pass_on(&child, number);
                is_passed_on = true;
            }
            thread::sleep(POLL);
        }
    }

    fn gather(&self, folder: &Path) -> Result<Source> {
        let unreadable = |error| format!("cannot read a report of {}: {error}", self.name());
        // A process with several exit guards may leave several reports. Its last one covers the rest.
        let mut latest = BTreeMap::<_, Report>::new();
        for entry in fs::read_dir(folder).map_err(unreadable)? {
            let path = entry.map_err(unreadable)?.path();
            if path.extension().is_none_or(|extension| extension != "json") {
                continue;
            }
            let report = File::open(&path).and_then(Report::read_json).map_err(unreadable)?;
            let process = report.process.as_ref().map(|it| (it.started, it.id)).ok_or(path);
            let taken = |report: &Report| report.process.as_ref().map(|process| process.taken);
            if latest.get(&process).is_none_or(|other| taken(other) < taken(&report)) {
                latest.insert(process, report);
            }
        }
        if latest.is_empty() {
            return Err(format!(
                "{} left no report. The program needs the cargo feature \"reports\" of heapzones, \
                 and #[heapzones::main] or a call of report_on_exit()",
                self.name()
            ));
        }
        let mut source = Source::default();
        for report in latest.into_values() {
            let name = report.process.as_ref().map_or(self.name(), |it| printable(&it.program));
            source.add(report, &name, Purpose::Judge)?;
        }
        Ok(source)
    }
}

/// The value of `HEAPZONES` for the command.
///
/// The seed is fixed so that a deterministic program has the same sites each time. A program that
/// gets a signal is not judged, so it need not spend time on a report then.
fn variable(folder: &Path, stacks: Stacks) -> OsString {
    let inherited = env::var("HEAPZONES").unwrap_or_default();
    let rate = inherited.split(',').map(str::trim).find(|item| item.starts_with("stacks="));
    let stacks = match stacks {
        Stacks::Sampled => rate.unwrap_or("stacks"),
        Stacks::All => "stacks=all",
    };
    let quote = if folder.to_string_lossy().contains('"') { "'" } else { "\"" };
    let signals = if cfg!(unix) { "signals=off," } else { "" };
    let mut list = OsString::from(format!("{stacks},seed=1,{signals}json={quote}"));
    list.push(folder.join("%p.json"));
    list.push(quote);
    list
}

#[cfg(unix)]
mod os {
    use std::fs::File;
    use std::io::{self, Seek, SeekFrom};
    use std::os::fd::AsFd;
    use std::process::Child;
    use std::{mem, ptr};

    /// The signals that ask a process to end, but for those that we were started to ignore, as
    /// under `nohup`. A handler would undo that, for the command too.
    pub fn ending_signals() -> impl Iterator<Item = i32> {
        [libc::SIGINT, libc::SIGTERM, libc::SIGQUIT, libc::SIGHUP].into_iter().filter(|&number| {
            // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only reads.
            unsafe {
                let mut action: libc::sigaction = mem::zeroed();
                libc::sigaction(number, ptr::null(), &mut action);
                action.sa_sigaction != libc::SIG_IGN
            }
        })
    }

    pub fn pass_on(child: &Child, number: i32) {
        // SAFETY: `kill` touches no memory. The child has not been reaped, so the id is still its own.
        unsafe { libc::kill(child.id() as libc::pid_t, number) };
    }

    /// If standard input is a file, rewinds it after `run`, so that each run reads all of it.
    pub fn keeping_stdin<R>(run: impl FnOnce() -> R) -> R {
        let stdin = io::stdin().as_fd().try_clone_to_owned().map(File::from);
        let start = stdin.and_then(|mut file| Ok((file.stream_position()?, file)));
        let result = run();
        let _ = start.and_then(|(start, mut file)| file.seek(SeekFrom::Start(start)));
        result
    }
}

#[cfg(not(unix))]
mod os {
    pub fn ending_signals() -> impl Iterator<Item = i32> {
        signal_hook::consts::TERM_SIGNALS.iter().copied()
    }

    /// The console has sent Ctrl-C to the command already.
    pub fn pass_on(_: &std::process::Child, _number: i32) {}

    pub fn keeping_stdin<R>(run: impl FnOnce() -> R) -> R {
        run()
    }
}
