//! A saved report, and which figures its file has.
//!
//! A file from an earlier release lacks some. The library reads those as empty, and a gate must
//! not take that for a measurement.

#[path = "../../report/formats/json/encoding.rs"]
mod encoding;

use std::io::{self, Read};

use heapzones::Report;
use serde::Deserialize;
use serde::de::IgnoredAny;

pub struct Saved {
    pub report: Report,
    /// If not, each phase's `demand` is only its `max`.
    pub has_demand: bool,
    pub has_inputs: bool,
}

pub fn read(input: impl Read) -> io::Result<Saved> {
    let mut input = Copying { input, copy: Vec::new() };
    let report = Report::read_json(&mut input)?;
    let (text, _) = encoding::decode(&input.copy);
    let keys: Keys = serde_json::from_str(encoding::without_marks(&text))?;
    let phases = || keys.zones.iter().filter_map(|zone| zone.phase.as_ref());
    Ok(Saved {
        report,
        has_demand: phases().all(|phase| phase.demand.is_some()),
        has_inputs: phases().all(|phase| phase.inputs.is_some()),
    })
}

/// Keeps what it reads, since standard input can be read only once.
struct Copying<R> {
    input: R,
    copy: Vec<u8>,
}

impl<R: Read> Read for Copying<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        self.copy.extend_from_slice(&buffer[..length]);
        Ok(length)
    }
}

#[derive(Deserialize)]
struct Keys {
    zones: Vec<ZoneKeys>,
}

#[derive(Deserialize)]
struct ZoneKeys {
    phase: Option<PhaseKeys>,
}

#[derive(Deserialize)]
struct PhaseKeys {
    demand: Option<IgnoredAny>,
    inputs: Option<IgnoredAny>,
}
