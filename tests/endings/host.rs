//! Runs a program with an exit guard in a child process, and looks at what it left.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{self, Child, Command, ExitStatus};
use std::{env, fmt};

use tempfile::TempDir;

use crate::child::{is_child, read_all, this_test, wait, wait_for_harness};

/// The exit status of a host whose program returns.
pub const STATUS: i32 = 42;

const CASE: &str = "HEAPZONES_TEST_CASE";

/// A program, and a folder to run it in.
pub struct Host {
    pub folder: TempDir,
    case: String,
}

impl Host {
    /// Call it first in a test. The test is run again in the child, where this runs `program` with
    /// the name of the case, and never returns.
    pub fn of(program: impl FnOnce(&str)) -> Self {
        if is_child() {
            wait_for_harness();
            program(&env::var(CASE).unwrap());
            process::exit(STATUS);
        }
        Self::fresh("")
    }

    /// The same program in an empty folder, told to play `case`.
    pub fn case(&self, case: &str) -> Self {
        Self::fresh(case)
    }

    fn fresh(case: &str) -> Self {
        Self { folder: TempDir::new().unwrap(), case: case.to_owned() }
    }

    /// Runs it to its end with `HEAPZONES` set to `items`.
    pub fn run(&self, items: &str) -> Outcome {
        self.start(items, |_| {}).end()
    }

    /// The stderr of a run that must end with [`STATUS`].
    #[track_caller]
    pub fn stderr(&self, items: &str) -> String {
        self.run(items).with_status(STATUS).stderr
    }

    pub fn start(&self, items: &str, adjust: impl FnOnce(&mut Command)) -> Running {
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let mut command = this_test();
        command.current_dir(&self.folder).env(CASE, &self.case).env("HEAPZONES", items);
        // Resolving a backtrace takes enough memory to move the peak.
        command.env("RUST_BACKTRACE", "0");
        command.stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
        adjust(&mut command);
        Running { child: command.spawn().unwrap(), stdout, stderr }
    }

    /// Starts it in the same folder, told to play another case.
    #[cfg(feature = "reports")]
    pub fn start_case(&self, case: &str, items: &str) -> Running {
        self.start(items, |command| _ = command.env(CASE, case))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The names in its folder, sorted.
    pub fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.folder).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[cfg(feature = "reports")]
    #[track_caller]
    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    #[cfg(feature = "reports")]
    #[track_caller]
    pub fn report(&self, name: &str) -> heapzones::Report {
        heapzones::Report::read_json(self.text(name).as_bytes()).unwrap()
    }

    /// Waits until the program has called [`say_ready`].
    #[cfg(any(unix, feature = "reports"))]
    pub fn wait_until_ready(&self) {
        crate::child::eventually(|| self.path("ready").exists().then_some(()))
            .expect("the host never got ready");
    }
}

#[cfg(any(unix, feature = "reports"))]
pub fn say_ready() {
    File::create("ready").unwrap();
}

pub struct Running {
    pub child: Child,
    stdout: File,
    stderr: File,
}

impl Running {
    pub fn end(mut self) -> Outcome {
        let status = wait(&mut self.child);
        let (stdout, stderr) = (read_all(&mut self.stdout), read_all(&mut self.stderr));
        Outcome { status: status.unwrap_or_else(|| panic!("it hung: {stderr}")), stdout, stderr }
    }
}

/// A test that fails leaves no process behind.
impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn with_status(self, status: i32) -> Self {
        assert_eq!(self.status.code(), Some(status), "{self}");
        self
    }

    #[cfg(unix)]
    #[track_caller]
    pub fn with_signal(self, signal: i32) -> Self {
        use std::os::unix::process::ExitStatusExt;
        assert_eq!(self.status.signal(), Some(signal), "{self}");
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}\n{}", self.status, self.stdout, self.stderr)
    }
}

/// Each line, with its runs of spaces reduced to one.
pub fn rows(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

/// How many tables show the block of [`crate::work`].
pub fn tables(stderr: &str) -> usize {
    let is_work = |row: &&String| row.contains("─ work ") && row.ends_with("0 B 3.0 MiB 3.0 MiB 1");
    rows(stderr).iter().filter(is_work).count()
}

/// The library's own messages.
pub fn warnings(stderr: &str) -> Vec<&str> {
    stderr.lines().filter_map(|line| line.strip_prefix("heapzones: ")).collect()
}
