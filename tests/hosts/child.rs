//! Runs a test's body in a child process, with a time limit.

// Several test binaries share this file, and each uses a part of it.
#![allow(dead_code)]

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::process::{self, Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, thread};

const IS_CHILD: &str = "HEAPZONES_TEST_CHILD";

/// Only a hang takes this long, even under valgrind on a busy machine.
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Starts this binary again for the calling test alone, and runs `body` there.
pub fn in_child(body: impl FnOnce()) {
    if is_child() {
        return body();
    }
    let mut log = tempfile::tempfile().unwrap();
    let mut command = this_test();
    command.stdout(log.try_clone().unwrap()).stderr(log.try_clone().unwrap());
    let status = wait(&mut command.spawn().unwrap());

    let output = read_all(&mut log);
    print!("{output}");
    let status = status.expect("the child hung");
    assert!(status.success(), "the child ended with {status}");
    assert!(output.contains(" 1 passed"), "the child didn't run the test");
}

/// Runs `work` in a forked copy of the process, and returns its wait status: 0 if all went well.
#[cfg(unix)]
pub fn forked(work: impl FnOnce()) -> i32 {
    wait_for_copy(fork(work))
}

/// Starts `work` in a forked copy of the process.
#[cfg(unix)]
pub fn fork(work: impl FnOnce()) -> libc::pid_t {
    use std::panic::{self, AssertUnwindSafe};

    // SAFETY: the copy uses only `malloc`, which the C library keeps usable, and the code under
    // test. It leaves without running the exit handlers.
    unsafe {
        let copy = libc::fork();
        if copy == 0 {
            // A copy that hangs would otherwise outlive the test.
            libc::alarm(TIME_LIMIT.as_secs() as u32 - 10);
            libc::_exit(panic::catch_unwind(AssertUnwindSafe(work)).is_err().into());
        }
        copy
    }
}

#[cfg(unix)]
pub fn wait_for_copy(copy: libc::pid_t) -> i32 {
    let mut status = -1;
    // SAFETY: `status` is writable.
    assert!(copy > 0 && unsafe { libc::waitpid(copy, &mut status, 0) } == copy);
    status
}

/// Whether this process was started by [`this_test`].
pub fn is_child() -> bool {
    env::var_os(IS_CHILD).is_some()
}

/// A command that runs the calling test again, alone.
pub fn this_test() -> Command {
    let this_thread = thread::current();
    let test = this_thread.name().expect("a test's thread has its name");
    let mut command = program(env::current_exe().unwrap());
    command.args([test, "--exact", "--include-ignored", "--nocapture"]).env(IS_CHILD, "1");
    command
}

/// `None` if the child hung, and had to be killed.
pub fn wait(child: &mut Child) -> Option<ExitStatus> {
    let status = eventually(|| child.try_wait().unwrap());
    if status.is_none() {
        child.kill().unwrap();
        child.wait().unwrap();
    }
    status
}

/// Tries until there is a result, or the time limit is up.
pub fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let result = attempt();
        if result.is_some() || start.elapsed() > TIME_LIMIT {
            return result;
        }
        thread::sleep(Duration::from_millis(5));
    }
}

/// The harness allocates on the main thread until it sleeps. That moves the process's peak, and would
/// abort in a shortage.
pub fn wait_for_harness() {
    if cfg!(target_os = "linux") && is_native() {
        let status = format!("/proc/self/task/{}/stat", process::id());
        eventually(|| fs::read_to_string(&status).unwrap().contains(") S ").then_some(()));
    } else {
        thread::sleep(Duration::from_millis(100));
    }
}

pub fn read_all(log: &mut File) -> String {
    let mut bytes = Vec::new();
    log.rewind().unwrap();
    log.read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The emulator or checker that Cargo started this binary with, and its arguments.
pub fn runner() -> Vec<String> {
    let prefix = format!("CARGO_TARGET_{}_", env::consts::ARCH.to_uppercase());
    env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
        .find(|(name, _)| name.starts_with(&prefix) && name.ends_with("_RUNNER"))
        .map(|(_, words)| words.split_whitespace().map(str::to_owned).collect())
        .unwrap_or_default()
}

/// Whether the tests run without an emulator, a checker or a sanitizer.
pub fn is_native() -> bool {
    runner().is_empty() && !env::var("RUSTFLAGS").is_ok_and(|flags| flags.contains("sanitizer"))
}

pub fn is_under_valgrind() -> bool {
    runner().first().is_some_and(|name| name == "valgrind")
}

/// Under ThreadSanitizer a forked copy can start no thread, and its signal handlers don't run.
pub fn is_under_tsan() -> bool {
    env::var("RUSTFLAGS").is_ok_and(|flags| flags.contains("sanitizer=thread"))
}

/// A command that starts one of this build's programs, under the same emulator or checker.
pub fn program(binary: impl AsRef<std::ffi::OsStr>) -> Command {
    let runner = runner();
    let Some((program, arguments)) = runner.split_first() else {
        return Command::new(binary);
    };
    let mut command = Command::new(program);
    command.args(arguments).arg(binary);
    command
}
