//! Numbers as people read them.

use std::fmt;
use std::time::Duration;

use bytesize::ByteSize;

/// Bytes in binary units, in at most 10 columns: `512 B`, `1.5 MiB`.
pub fn size(bytes: u64) -> String {
    Size(bytes).to_string()
}

/// Writes what [`size`] gives, without allocating.
#[derive(Debug)]
pub struct Size(pub u64);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Just below a unit, rounding would give "1024.0 KiB".
        let rounds_up = |unit: &u64| {
            unit.ilog2().is_multiple_of(10) && self.0 as f64 / *unit as f64 >= 1023.95 / 1024.0
        };
        let bytes = self.0.checked_next_power_of_two().filter(rounds_up).unwrap_or(self.0);
        write!(f, "{}", ByteSize(bytes).display().iec())
    }
}

/// A count in at most 13 columns: `1,234,567`, or `1.23e10` from ten billion up.
pub fn count(n: u64) -> String {
    match n {
        0..1000 => n.to_string(),
        1000..10_000_000_000 => format!("{},{:03}", count(n / 1000), n % 1000),
        _ => format!("{n:.2e}"),
    }
}

/// A count with its noun: `1 block`, `2,000 blocks`.
pub fn counted(n: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(n), if n == 1 { "" } else { "s" })
}

/// A time in at most 9 columns: `850 ns`, `12.3 ms`, `2.5 h`.
pub fn duration(time: Duration) -> String {
    const UNITS: [(&str, f64, f64); 6] = [
        ("µs", 1e-6, 999.95),
        ("ms", 1e-3, 999.95),
        ("s", 1.0, 600.0),
        ("min", 60.0, 600.0),
        ("h", 3600.0, 999.95),
        ("d", 86_400.0, 99_999.95),
    ];
    if time < Duration::from_micros(1) {
        return format!("{} ns", time.as_nanos());
    }
    let seconds = time.as_secs_f64();
    match UNITS.iter().find(|(_, unit, end)| seconds / unit < *end) {
        Some((name, unit, _)) => format!("{:.1} {name}", seconds / unit),
        None => format!("{seconds:.1e} s"),
    }
}

/// `part` as a percentage of `whole`. Only nothing is `0%`, and only everything is `100%`.
pub fn share(part: f64, whole: f64) -> String {
    let percent = 100.0 * part / whole;
    if whole == 0.0 {
        "-".to_owned()
    } else if part == 0.0 {
        "0%".to_owned()
    } else if part == whole {
        "100%".to_owned()
    } else if percent < 0.05 {
        "<0.1%".to_owned()
    } else if part < whole {
        format!("{:.1}%", percent.min(99.9))
    } else if percent < 1e5 {
        format!("{percent:.0}%")
    } else {
        ">99999%".to_owned()
    }
}

/// The columns of a full [`bar`].
pub const BAR: usize = 10;

/// A bar of `part` out of `whole`, to the nearest eighth of a column.
pub fn bar(part: u64, whole: u64) -> String {
    const ENDS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let fraction = part.min(whole) as f64 / whole.max(1) as f64;
    let eighths = (fraction * (8 * BAR) as f64).round() as usize;
    "█".repeat(eighths / 8) + ENDS[eighths % 8]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_change_unit_where_they_would_round_up() {
        assert_eq!(size(1023), "1023 B");
        assert_eq!(size(1536), "1.5 KiB");
        assert_eq!(size((1 << 20) - 1), "1.0 MiB");
        assert_eq!([size(1_048_524), size(1_048_525)], ["1023.9 KiB", "1.0 MiB"]);
        assert_eq!(size(u64::MAX), "16.0 EiB");
    }

    #[test]
    fn counts_are_grouped() {
        assert_eq!(count(999), "999");
        assert_eq!(count(1_002_003), "1,002,003");
        assert_eq!(count(u64::MAX), "1.84e19");
    }

    #[test]
    fn times_take_the_unit_that_fits() {
        assert_eq!(duration(Duration::ZERO), "0 ns");
        assert_eq!(duration(Duration::from_nanos(999_999)), "1.0 ms");
        assert_eq!(duration(Duration::from_millis(2500)), "2.5 s");
        assert_eq!(duration(Duration::from_secs(900)), "15.0 min");
        assert_eq!(duration(Duration::MAX), "1.8e19 s");
    }

    #[test]
    fn shares_never_round_to_all_or_nothing() {
        assert_eq!(share(1.0, 1e6), "<0.1%");
        assert_eq!(share(999_999.0, 1e6), "99.9%");
        assert_eq!(share(1.0, 8.0), "12.5%");
        assert_eq!(share(0.0, 0.0), "-");
    }
}
