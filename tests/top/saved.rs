//! A report's file, rewritten as a running program would.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::Value;
use tempfile::TempDir;

/// The report with every field, from a program that is still running.
pub fn running() -> Value {
    let text = include_str!("../fixtures/report-v1-full.json");
    let mut report: Value = serde_json::from_str(text).unwrap();
    report["ended"] = "running".into();
    report
}

pub struct Saved {
    pub path: PathBuf,
    folder: TempDir,
    made: SystemTime,
}

impl Saved {
    /// A file that is not there yet.
    pub fn missing() -> Self {
        let folder = TempDir::new().unwrap();
        Self { path: folder.path().join("run.json"), folder, made: SystemTime::now() }
    }

    pub fn new(report: &Value) -> Self {
        let saved = Self::missing();
        saved.write(report, 0);
        saved
    }

    /// Replaces the file. Its time is set, so that rates and ages don't depend on the test's pace.
    pub fn write(&self, report: &Value, seconds_ago: u64) {
        let new = self.folder.path().join("new");
        fs::write(&new, report.to_string()).unwrap();
        let time = self.made - Duration::from_secs(seconds_ago);
        File::options().write(true).open(&new).unwrap().set_modified(time).unwrap();
        fs::rename(new, &self.path).unwrap();
    }
}
