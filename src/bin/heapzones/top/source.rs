//! Where reports come from.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use heapzones::Report;

use crate::Result;
use crate::debug_files::{DebugFiles, Opened};
use crate::text::names::printable;

const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Reading {
    pub report: Report,
    /// When the file was written, or the answer came.
    pub taken: SystemTime,
    /// What `--debug-file` could not name.
    pub warnings: Vec<String>,
}

pub struct Source {
    place: Place,
    debug_files: DebugFiles,
    opened: Option<Opened>,
}

enum Place {
    /// `seen` is the time and length of the file when it was last read whole.
    File {
        path: PathBuf,
        seen: Option<(SystemTime, u64)>,
    },
    Url {
        url: String,
        agent: ureq::Agent,
    },
    StandardInput,
}

impl Place {
    fn new(argument: &OsStr) -> Result<Self> {
        let text = argument.to_string_lossy();
        let path = PathBuf::from(argument);
        let url = match text.trim().split_once("://") {
            _ if text == "-" => return Ok(Self::StandardInput),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http") => format!("http://{rest}"),
            Some(_) => {
                let name = without_password(&text);
                return Err(format!("{name}: top reads only files and plain http:// addresses"));
            }
            None if starts_with_host_and_port(&text) && !path.exists() => format!("http://{text}"),
            None => return Ok(Self::File { path, seen: None }),
        };
        if let Err(error) = url.parse::<ureq::http::Uri>() {
            return Err(format!("{}: not an address: {error}", without_password(&url)));
        }
        // The program is usually on this machine or its network, where a proxy can't reach it.
        let config = ureq::Agent::config_builder().proxy(None).timeout_global(Some(TIMEOUT));
        Ok(Self::Url { url, agent: config.build().new_agent() })
    }
}

impl Source {
    pub fn new(argument: &OsStr, debug_files: DebugFiles) -> Result<Self> {
        Ok(Self { place: Place::new(argument)?, debug_files, opened: None })
    }

    pub fn name(&self) -> String {
        match &self.place {
            Place::File { path, .. } => printable(&path.to_string_lossy()),
            Place::Url { url, .. } => without_password(url),
            Place::StandardInput => "standard input".to_owned(),
        }
    }

    /// Whether it can be read only once.
    pub fn is_stream(&self) -> bool {
        match &self.place {
            Place::File { path, .. } => fs::metadata(path).is_ok_and(|found| !found.is_file()),
            Place::Url { .. } => false,
            Place::StandardInput => true,
        }
    }

    /// How long to wait between two looks. Each request costs the program a report.
    pub fn pause(&self) -> Duration {
        Duration::from_millis(if matches!(self.place, Place::Url { .. }) { 1000 } else { 200 })
    }

    pub fn may_have_changed(&self) -> bool {
        match &self.place {
            Place::File { path, seen: Some(seen) } => {
                fs::metadata(path).and_then(stamp).ok() != Some(*seen)
            }
            _ => true,
        }
    }

    /// The error is the cause, without the source's name.
    pub fn read(&mut self) -> Result<Reading> {
        let (mut report, taken) = self.try_read().map_err(|error| match error.kind() {
            ErrorKind::NotFound => "no such file".to_owned(),
            ErrorKind::ConnectionRefused => "nothing is listening there".to_owned(),
            _ => without_password(&error.to_string()),
        })?;
        let warnings = self.debug_files.symbolize_quietly([&mut report], &mut self.opened)?;
        Ok(Reading { report, taken, warnings })
    }

    fn try_read(&mut self) -> io::Result<(Report, SystemTime)> {
        Ok(match &mut self.place {
            Place::File { path, seen } => {
                *seen = None;
                let file = File::open(path)?;
                let (written, length) = stamp(file.metadata()?)?;
                let report = Report::read_json(file)?;
                *seen = Some((written, length));
                (report, written)
            }
            Place::Url { url, agent } => {
                let answer = agent.get(&*url).call().map_err(ureq::Error::into_io)?;
                let taken = SystemTime::now();
                (Report::read_json(answer.into_body().into_reader())?, taken)
            }
            Place::StandardInput => (Report::read_json(io::stdin().lock())?, SystemTime::now()),
        })
    }
}

/// Text with an address in it, made printable and without the user and the password. People type
/// passwords unescaped, so all up to the last `@` goes.
fn without_password(text: &str) -> String {
    let start = text.find("://").map_or(0, |at| at + "://".len());
    printable(&match text[start..].rsplit_once('@').filter(|_| start > 0) {
        Some((_, host)) => format!("{}{host}", &text[..start]),
        None => text.to_owned(),
    })
}

fn stamp(metadata: fs::Metadata) -> io::Result<(SystemTime, u64)> {
    Ok((metadata.modified()?, metadata.len()))
}

/// As in `localhost:3000/report.json`.
fn starts_with_host_and_port(text: &str) -> bool {
    let start = text.split('/').next().and_then(|start| start.rsplit_once(':'));
    start.is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok())
}
