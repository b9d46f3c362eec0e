//! Runs a test's body in a child process, with a time limit.

use std::io::{Read, Seek};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

const IS_CHILD: &str = "HEAPZONES_TEST_CHILD";

/// Only a hang takes this long, even under valgrind on a busy machine.
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Starts this binary again for the calling test alone, and runs `body` there.
pub fn in_child(body: impl FnOnce()) {
    if env::var_os(IS_CHILD).is_some() {
        return body();
    }
    let this_thread = thread::current();
    let test = this_thread.name().expect("a test's thread has its name");
    let mut log = tempfile::tempfile().unwrap();
    let mut child = this_binary()
        .args([test, "--exact", "--include-ignored", "--nocapture"])
        .env(IS_CHILD, "1")
        .stdout(log.try_clone().unwrap())
        .stderr(log.try_clone().unwrap())
        .spawn()
        .unwrap();

    let start = Instant::now();
    while child.try_wait().unwrap().is_none() && start.elapsed() < TIME_LIMIT {
        thread::sleep(Duration::from_millis(5));
    }
    let hung = child.try_wait().unwrap().is_none();
    if hung {
        child.kill().unwrap();
    }
    let status = child.wait().unwrap();

    let mut output = String::new();
    log.rewind().unwrap();
    log.read_to_string(&mut output).unwrap();
    print!("{output}");
    assert!(!hung, "the child was still running after {TIME_LIMIT:?}");
    assert!(status.success(), "the child ended with {status}");
    assert!(output.contains(" 1 passed"), "the child didn't run {test}");
}

/// The emulator or checker that Cargo started this binary with, and its arguments.
pub fn runner() -> Vec<String> {
    let prefix = format!("CARGO_TARGET_{}_", env::consts::ARCH.to_uppercase());
    env::vars()
        .find(|(name, _)| name.starts_with(&prefix) && name.ends_with("_RUNNER"))
        .map(|(_, words)| words.split_whitespace().map(str::to_owned).collect())
        .unwrap_or_default()
}

fn this_binary() -> Command {
    let binary = env::current_exe().unwrap();
    let runner = runner();
    let Some((program, arguments)) = runner.split_first() else {
        return Command::new(binary);
    };
    let mut command = Command::new(program);
    command.args(arguments).arg(binary);
    command
}
