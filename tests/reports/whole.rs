//! A report with every field.

use heapzones::Report;
use serde_json::Value;

/// The zones of `report-v1.json`, and all that version 1 has gained. Never edit this file: it
/// stands for the reports that users have saved.
pub const FULL: &str = include_str!("../fixtures/report-v1-full.json");

/// A report with the fields that came with addresses: its process, its requests, and stacks of
/// which two are raw. Never edit this file either.
pub const RAW: &str = include_str!("../fixtures/report-v1-raw.json");

pub fn full() -> Value {
    serde_json::from_str(FULL).unwrap()
}

pub fn load_whole(report: &Value) -> Report {
    Report::read_json(report.to_string().as_bytes()).unwrap()
}
