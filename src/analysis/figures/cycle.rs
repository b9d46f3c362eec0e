//! One cycle's figures, and its line of text.

use std::fmt::{self, Write};
use std::time::Duration;

/// An interval of ordinary work, and the pause that ended it.
///
/// `Display` prints one line of `name=value` pairs, separated by single spaces:
///
/// ```text
/// index=7 reason=near%20limit mutator=0.016000 pause=0.000250 allocated=4096 before=9000 after=5000 throughput=256000
/// ```
///
/// Times are in seconds, sizes in bytes, and the throughput in bytes a second, or `none`. In the
/// reason, white space, control characters and `%="'\` are percent-encoded as in a URL.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cycle {
    /// Counts the tracer's cycles, from 1.
    pub index: u64,
    /// What was passed to `collect`, or `tick`.
    pub reason: String,
    /// The length of the interval.
    pub mutator: Duration,
    /// The length of the pause. Zero for a tick.
    pub pause: Duration,
    /// Bytes charged to the zone during the interval.
    pub allocated: u64,
    /// The zone's live bytes before the pause.
    pub before: u64,
    /// The zone's live bytes after the pause.
    pub after: u64,
    /// Bytes allocated a second, over the last 10 intervals, this one included.
    pub throughput: Option<f64>,
}

impl fmt::Display for Cycle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "index={} reason=", self.index)?;
        for c in self.reason.chars() {
            if c.is_whitespace() || c.is_control() || "%=\"'\\".contains(c) {
                for byte in c.encode_utf8(&mut [0; 4]).bytes() {
                    write!(f, "%{byte:02X}")?;
                }
            } else {
                f.write_char(c)?;
            }
        }
        write!(
            f,
            " mutator={:.6} pause={:.6} allocated={} before={} after={} throughput=",
            self.mutator.as_secs_f64(),
            self.pause.as_secs_f64(),
            self.allocated,
            self.before,
            self.after,
        )?;
        match self.throughput {
            Some(rate) => write!(f, "{rate:.0}"),
            None => f.write_str("none"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(reason: &str, throughput: Option<f64>) -> String {
        let cycle = Cycle {
            index: 7,
            reason: reason.into(),
            mutator: Duration::from_millis(16),
            pause: Duration::from_micros(250),
            allocated: 4096,
            before: 9000,
            after: 5000,
            throughput,
        };
        cycle.to_string()
    }

    #[test]
    fn a_cycle_is_one_line_of_pairs() {
        assert_eq!(
            line("tick", Some(256_000.4)),
            "index=7 reason=tick mutator=0.016000 pause=0.000250 allocated=4096 before=9000 \
             after=5000 throughput=256000"
        );
        assert!(line("tick", None).ends_with(" throughput=none"));
    }

    #[test]
    fn any_reason_is_one_value() {
        let line = line("a b=\"c\"\n\u{1b}%\u{2028}é", None);
        let pairs: Vec<_> = line.split_whitespace().collect();
        assert_eq!(pairs.len(), 8);
        assert_eq!(pairs[1], "reason=a%20b%3D%22c%22%0A%1B%25%E2%80%A8é");
    }
}
