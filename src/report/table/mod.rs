//! The tables that `Display` prints.

mod census;
mod footprint;
mod hints;
pub(crate) mod layout;
mod lists;
pub(super) mod opening;
mod phases;
pub(super) mod stacks;
#[cfg(test)]
mod tests;
mod tree;
mod zones;

use std::fmt;

use self::layout::Layout;
use crate::analysis::figures::Census;
use crate::analysis::report::Report;
use crate::analysis::snapshot::Snapshot;
use crate::runtime::library;
use crate::text::units::{counted, size};

/// What a report for people says in place of zeros.
const NOT_INSTALLED: &str = "\
heapzones: not installed, so nothing was counted. Make it the global allocator:

    #[global_allocator]
    static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
";

/// Prints the peak and who held most of it, the tree of zones, and then whatever else there is:
/// phases, open runs, arenas, named scopes, threads and failed allocations. It fits 100 columns.
impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut page = Page::new(f);
        page.snapshot(self, Layout::default(), |out| {
            opening::write_answer(out, &self.zones, None)
        })?;
        page.section(|out| out.extend(hints::for_snapshot(self)))
    }
}

/// Prints what its snapshot does, with the peak resident size and how the program ended, and then
/// the call sites and the census if it has them.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        with_layout(self, Layout::default()).fmt(f)
    }
}

/// A report's tables, with as many rows as the layout asks for.
pub fn with_layout(report: &Report, layout: Layout) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let mut page = Page::new(f);
        page.snapshot(&report.snapshot, layout, |out| {
            opening::write_answer(out, &report.snapshot.zones, report.peak_resident);
            out.extend(opening::ending(report.ended));
        })?;
        if !report.snapshot.installed {
            return Ok(());
        }
        if let Some(stacks) = &report.stacks {
            page.section(|out| stacks::write(out, stacks, layout))?;
        }
        if let Some(census) = &report.census {
            page.section(|out| census::write(out, census))?;
        }
        page.section(|out| out.extend(hints::for_report(report)))
    })
}

/// Prints each zone's size classes, kinds and ages, then the leak suspects, within 100 columns.
impl fmt::Display for Census {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        display(f, |out| census::write(out, self))
    }
}

/// Prints a page of one section.
fn display(f: &mut fmt::Formatter<'_>, write: impl FnOnce(&mut String)) -> fmt::Result {
    Page::new(f).section(write)
}

/// Sections of text, with an empty line between them and no line break after the last.
struct Page<'a, 'f> {
    f: &'a mut fmt::Formatter<'f>,
    is_empty: bool,
}

impl<'a, 'f> Page<'a, 'f> {
    fn new(f: &'a mut fmt::Formatter<'f>) -> Self {
        Self { f, is_empty: true }
    }

    /// Lays a section out in the library's own memory, and hands it over. Only one section is in
    /// memory at a time, since a report may be printed when little is left.
    fn section(&mut self, write: impl FnOnce(&mut String)) -> fmt::Result {
        let mut out = String::new();
        library(|| write(&mut out));
        if out.is_empty() {
            return Ok(());
        }
        if !std::mem::take(&mut self.is_empty) {
            self.f.write_str("\n\n")?;
        }
        self.f.write_str(out.trim_end())
    }

    fn snapshot(
        &mut self,
        snapshot: &Snapshot,
        layout: Layout,
        opening: impl FnOnce(&mut String),
    ) -> fmt::Result {
        if snapshot.installed {
            self.section(opening)?;
            self.section(|out| zones::write(out, &snapshot.zones, layout))?;
            self.section(|out| phases::write(out, &snapshot.zones))?;
            self.section(|out| lists::write_running(out, &snapshot.running))?;
            self.section(|out| lists::write_in_flight(out, &snapshot.requests))?;
            self.section(|out| lists::write_ended_requests(out, &snapshot.zones))?;
            self.section(|out| lists::write_arenas(out, &snapshot.arenas))?;
            self.section(|out| lists::write_scopes(out, snapshot))?;
            self.section(|out| lists::write_threads(out, &snapshot.threads))?;
            self.section(|out| lists::write_failures(out, snapshot.failed, &snapshot.failures))?;
        }
        self.section(|out| write_uncounted(out, snapshot))
    }
}

fn write_uncounted(out: &mut String, snapshot: &Snapshot) {
    if snapshot.installed {
        *out += &format!("Not counted above: {} used by heapzones", size(snapshot.overhead));
        if snapshot.uncounted > 0 {
            *out += &format!(", {} allocated in `uncounted`", size(snapshot.uncounted));
        }
        *out += ".\n";
    } else {
        *out += NOT_INSTALLED;
    }
    if snapshot.refused > 0 {
        *out += &format!(
            "Past a limit: refused {} of zones or kinds. Their bytes are under (overflow).\n",
            counted(snapshot.refused, "name")
        );
    }
}
