//! What is said when memory has run out. Nothing here needs any.

use std::fmt::{self, Display, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::handles::zone::Zone;
use crate::os;
use crate::runtime::failures::{self, Refusal};
use crate::runtime::shortage::has_room;
use crate::runtime::{self, LEDGER};
use crate::text::names::Printable;
use crate::text::units::Size;

/// A failed allocation aborts the program, so a report starts only if a block of the size that it
/// may need can be had. What it copies and formats is mostly the library's own records.
pub(super) fn has_room_for_report() -> bool {
    has_room((2 << 20) + 4 * runtime::overhead())
}

/// Says that there will be no report, and prints what of the table can be read without memory.
pub(super) fn print_without_memory(with_table: bool) {
    print_line(format_args!("heapzones: too little memory is left for the full report"));
    if !with_table {
        return;
    }
    print_line(format_args!("   current         max       total  zone"));
    for zone in LEDGER.zones().map(Zone::of) {
        let stats = zone.stats();
        let [current, max, total] =
            [stats.current, stats.max, stats.total].map(|bytes| Line::of(Size(bytes)));
        print_line(format_args!("{current:>10}  {max:>10}  {total:>10}  {}", Path(zone)));
    }
}

/// Whether a failed allocation gets a line on stderr.
pub(super) fn announce_failures(is_on: bool) {
    failures::set_listener(is_on.then_some(announce));
}

/// Runs inside the allocator, on the thread whose allocation failed.
fn announce(refusal: &Refusal<'_>) {
    /// The millisecond from which the next line may be written. Relaxed: it orders nothing else.
    static NEXT_LINE: AtomicU64 = AtomicU64::new(0);

    let now = os::now().as_millis() as u64;
    if NEXT_LINE.fetch_update(Relaxed, Relaxed, |next| (now >= next).then_some(now + 1000)).is_ok()
    {
        print_line(format_args!("heapzones: {}", fmt::from_fn(|f| describe(refusal, f))));
        #[cfg(feature = "stacks")]
        announce_site(refusal.stack);
    }
}

/// Names the line that asked for the block, as the program may be about to abort without a report.
/// This is the one thing here that takes memory, so it comes last and checks for room.
/// The allocator has finished with the failed call, so it can be entered again.
#[cfg(feature = "stacks")]
fn announce_site(stack: &[usize]) {
    /// What addr2line's recursion takes without optimisation, with a wide margin.
    const STACK_NEEDED: usize = 512 << 10;

    // The backtrace crate can't be entered again, and the failed allocation may have been its own.
    if stack.is_empty() || !os::unwind::LISTS_LIBRARIES || os::stack_left() < Some(STACK_NEEDED) {
        return;
    }
    runtime::library(|| {
        let site = has_room_for_report().then(|| crate::analysis::stacks::site_of(stack)).flatten();
        let Some(site) = site else { return };
        let place = crate::report::sites::place(&site).map(|place| format!(" at {place}"));
        let function = site.function.as_deref().map(|name| format!(" in {}", Printable(name)));
        let (place, function) = (place.unwrap_or_default(), function.unwrap_or_default());
        print_line(format_args!("heapzones: that allocation was{place}{function}"));
    });
}

fn describe(refusal: &Refusal<'_>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match refusal.budget {
        Some(budget) => write!(f, "a budget of {} refused", Size(budget))?,
        None => f.write_str("the allocator refused")?,
    }
    match refusal.size {
        1 => f.write_str(" 1 byte")?,
        bytes @ ..1024 => write!(f, " {bytes} bytes")?,
        bytes => write!(f, " {bytes} bytes ({})", Size(bytes))?,
    }
    match Zone::of(refusal.zone) {
        zone if zone == Zone::root() => f.write_str(" in no zone")?,
        zone => write!(f, " in zone {}", Path(zone))?,
    }
    if let Some(scope) = refusal.scope {
        write!(f, ", scope {}", Printable(scope))?;
    }
    refusal.label.map_or(Ok(()), |label| write!(f, ", input {}", Printable(label)))
}

/// A zone's path, as `Zone::path` spells it.
struct Path(Zone);

impl Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(parent) = self.0.parent().filter(|&parent| parent != Zone::root()) {
            Path(parent).fmt(f)?;
        }
        f.write_char('/')?;
        for part in self.0.name().split_inclusive(['/', '\\']) {
            let plain = part.trim_end_matches(['/', '\\']);
            Printable(plain).fmt(f)?;
            part[plain.len()..].chars().try_for_each(|c| write!(f, "\\{c}"))?;
        }
        Ok(())
    }
}

fn print_line(text: fmt::Arguments) {
    let mut line = Line::of(text);
    line.bytes[line.length] = b'\n';
    os::write_stderr(&line.bytes[..=line.length]);
}

/// Text on the stack. What doesn't fit is replaced by an ellipsis.
struct Line {
    /// There is always room for the ellipsis and a line break.
    bytes: [u8; Self::ROOM + 4],
    length: usize,
}

impl Line {
    const ROOM: usize = 500;

    fn of(text: impl Display) -> Self {
        let mut line = Self { bytes: [0; _], length: 0 };
        if write!(line, "{text}").is_err() {
            line.push("…");
        }
        line
    }

    fn push(&mut self, text: &str) {
        self.bytes[self.length..][..text.len()].copy_from_slice(text.as_bytes());
        self.length += text.len();
    }
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fitting = text.floor_char_boundary(Self::ROOM - self.length);
        self.push(&text[..fitting]);
        if fitting == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

impl Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(str::from_utf8(&self.bytes[..self.length]).map_err(|_| fmt::Error)?)
    }
}
