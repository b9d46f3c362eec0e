//! What an earlier run's JSON file says about how that run ended.

use std::fmt;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

/// Whether the file at `old` should become `previous`, rather than be overwritten.
pub(super) fn is_worth_keeping(old: &Path, previous: &Path) -> bool {
    match Evidence::in_file(old) {
        Evidence::None => false,
        Evidence::StartUp => Evidence::in_file(previous) != Evidence::Full,
        Evidence::Full => true,
    }
}

/// What a file holds about a run that didn't end well.
#[derive(PartialEq)]
enum Evidence {
    /// It is missing or empty, or its run ended by a return or `exit`.
    None,
    /// Only that the run started.
    StartUp,
    /// More than that, or it can't be read.
    Full,
}

impl Evidence {
    fn in_file(path: &Path) -> Self {
        if !path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) {
            return Self::None;
        }
        let mut head = Head::default();
        if let Ok(file) = File::open(path) {
            // Stopping early is an error to the parser, and what was read until then is enough.
            let _ = serde_json::Deserializer::from_reader(BufReader::new(file))
                .deserialize_map(&mut head);
        }
        let (started, taken) = (&head.process["started_ns"], &head.process["taken_ns"]);
        match head.ended.as_str() {
            Some("return" | "exit") => Self::None,
            Some("running") if !started.is_null() && started == taken => Self::StartUp,
            _ => Self::Full,
        }
    }
}

/// Two fields from the start of a report, whose rest may be too large to read at every start.
#[derive(Default)]
struct Head {
    ended: Value,
    process: Value,
}

impl<'de> Visitor<'de> for &mut Head {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a report")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while (self.ended.is_null() || self.process.is_null())
            && let Some(key) = map.next_key::<String>()?
        {
            match key.as_str() {
                "ended" => self.ended = map.next_value()?,
                "process" => self.process = map.next_value()?,
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }
}
