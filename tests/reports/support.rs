//! Running programs.

use std::env;
use std::ffi::OsStr;
use std::process::{Command, Output};

/// A command for one of this crate's programs, under cargo's runner (an emulator) if one is set.
pub fn program(path: impl AsRef<OsStr>) -> Command {
    let prefix = format!("CARGO_TARGET_{}_", env::consts::ARCH.to_uppercase());
    let runner =
        env::vars().find(|(name, _)| name.starts_with(&prefix) && name.ends_with("_RUNNER"));
    let runner = runner.map(|(_, runner)| runner).unwrap_or_default();
    let mut words = runner.split_whitespace().map(OsStr::new).chain([path.as_ref()]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code().expect("killed by a signal"),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

/// Each line, with its runs of spaces reduced to one.
pub fn words(text: &str) -> Vec<String> {
    let line = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    text.lines().map(line).collect()
}
