//! What `HEAPZONES` asks for.

use std::time::Duration;

use super::files::Files;
use super::warn;
#[cfg(feature = "stacks")]
use crate::analysis::stacks::Sampling;
use crate::os;
use crate::os::items::{self, Item, SWITCHES, yes_or_no};
use crate::text::names::printable;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Format {
    Json,
    Html,
    Trace,
    Pprof,
    Folded,
    OpenMetrics,
}

const FORMATS: [(&str, Format); 6] = [
    ("json", Format::Json),
    ("html", Format::Html),
    ("trace", Format::Trace),
    ("pprof", Format::Pprof),
    ("folded", Format::Folded),
    ("openmetrics", Format::OpenMetrics),
];

/// An error says why an item can't be served.
pub(super) type Served = Result<(), String>;

#[derive(Debug, Default)]
pub(super) struct Plan {
    pub(super) table: bool,
    pub(super) census: bool,
    pub(super) off: bool,
    /// `None` if the list doesn't say.
    signals: Option<bool>,
    pub(super) every: Option<Duration>,
    #[cfg(feature = "stacks")]
    pub(super) sampling: Option<Sampling>,
    #[cfg(feature = "stacks")]
    pub(super) seed: Option<u64>,
    pub(super) files: Files,
}

impl Plan {
    /// Warns of each item that can't be served now, rather than at the end of a long run.
    /// Returns `None` if the list says `disabled`.
    pub(super) fn parse(variable: &[u8]) -> Option<Self> {
        let list = String::from_utf8_lossy(variable);
        let items = items::split(&list);
        if items.iter().any(is_disabled) {
            return None;
        }
        let mut plan = Self::default();
        for item in &items {
            let is_garbled = str::from_utf8(variable).is_err() && item.text.contains('\u{fffd}');
            let added = if is_garbled { Err("it is not UTF-8".to_owned()) } else { plan.add(item) };
            if let Err(why) = added {
                warn(format_args!("ignoring \"{}\" in HEAPZONES: {why}", printable(item.text)));
            }
        }
        if plan.files.is_empty() {
            plan.table = true;
            if plan.every.take().is_some() {
                warn(
                    "ignoring \"every\" in HEAPZONES: it needs a file to rewrite, as in json=PATH",
                );
            }
        }
        Some(plan)
    }

    /// Whether to report on a signal. Without that, a signal would leave only the start-up file.
    pub(super) fn catches_signals(&self) -> bool {
        self.signals.unwrap_or(os::signals::EXIST && !self.files.is_empty())
    }

    /// Whether a report would go anywhere.
    pub(super) fn has_output(&self) -> bool {
        !self.off || !self.files.is_empty()
    }

    fn add(&mut self, item: &Item) -> Served {
        let name = item.name.to_ascii_lowercase();
        let value = item.value?;
        let is_on = || value.map_or(Some(true), yes_or_no).ok_or("it takes no value");
        match (name.as_str(), value) {
            ("table", _) => self.table = is_on()?,
            ("census", _) => self.census = is_on()?,
            ("off", _) => self.off = is_on()?,
            ("disabled", _) => _ = is_on()?,
            ("signals", _) if is_on()? && !os::signals::EXIST => {
                return Err("only Unix has them; every=5s leaves a file on any system".to_owned());
            }
            ("signals", _) => self.signals = Some(is_on()?),
            ("stacks", _) => self.add_stacks(value)?,
            ("seed", _) => self.add_seed(value.unwrap_or_default())?,
            ("every", _) => self.every = Some(period(value.unwrap_or_default())?),
            (_, None) if yes_or_no(&name) == Some(true) => self.table = true,
            (_, None) if yes_or_no(&name) == Some(false) => self.off = true,
            _ => self.files.add(file_format(&name)?, value.unwrap_or_default())?,
        }
        Ok(())
    }
}

#[cfg(feature = "stacks")]
impl Plan {
    fn add_stacks(&mut self, value: Option<&str>) -> Served {
        let value = value.unwrap_or("auto").to_ascii_lowercase();
        self.sampling = match (value.as_str(), yes_or_no(&value)) {
            (_, Some(false)) => None,
            (_, Some(true)) | ("auto", _) => Some(Sampling::Auto),
            ("all", _) => Some(Sampling::All),
            _ => match value.parse() {
                Ok(bytesize::ByteSize(bytes @ 1..)) => Some(Sampling::Every(bytes)),
                _ => return Err("expected stacks, stacks=all or a size, as in stacks=64KiB".into()),
            },
        };
        Ok(())
    }

    fn add_seed(&mut self, value: &str) -> Served {
        self.seed = Some(value.parse().map_err(|_| "expected a whole number, as in seed=1")?);
        Ok(())
    }
}

#[cfg(not(feature = "stacks"))]
impl Plan {
    fn add_stacks(&mut self, _value: Option<&str>) -> Served {
        lacks_feature("stacks")
    }

    fn add_seed(&mut self, _value: &str) -> Served {
        lacks_feature("stacks")
    }
}

#[cfg(not(all(feature = "reports", feature = "stacks")))]
pub(super) fn lacks_feature(name: &str) -> Served {
    Err(format!("the program was built without heapzones' cargo feature \"{name}\""))
}

fn is_disabled(item: &Item) -> bool {
    let is_on = |value: Option<&str>| value.is_none_or(|word| yes_or_no(word) == Some(true));
    item.name.eq_ignore_ascii_case("disabled") && item.value.is_ok_and(is_on)
}

fn file_format(name: &str) -> Result<Format, String> {
    let known = FORMATS.iter().find(|(known, _)| *known == name);
    known.map(|&(_, format)| format).ok_or_else(|| {
        let formats = FORMATS.map(|(name, _)| name).join("|");
        format!("expected {}, seed=N, every=TIME or ({formats})=PATH", SWITCHES.join(", "))
    })
}

/// A bare number is seconds, as for `sleep`.
fn period(text: &str) -> Result<Duration, &'static str> {
    const EXPECTED: &str = "expected a time above zero, as in every=5s, 500ms or 2min";

    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let seconds = match unit.to_ascii_lowercase().as_str() {
        "ms" => 0.001,
        "" | "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
        "h" | "hour" | "hours" => 3600.0,
        _ => return Err(EXPECTED),
    };
    let number: f64 = number.trim().parse().map_err(|_| EXPECTED)?;
    Duration::try_from_secs_f64(number * seconds)
        .ok()
        .filter(|time| !time.is_zero())
        .ok_or(EXPECTED)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_has_any_common_unit() {
        for text in ["90", "90s", "90 S", "90000ms", "1.5m", "1.5 min", "0.025h"] {
            assert_eq!(period(text), Ok(Duration::from_secs(90)), "{text}");
        }
        for text in ["", "0", "0ms", "-1s", "s", "5 fortnights", "inf", "1m30s", &"9".repeat(40)] {
            assert!(period(text).is_err(), "{text}");
        }
    }
}
