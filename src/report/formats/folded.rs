//! Folded stacks, which flame graph tools read.

use std::collections::HashMap;
use std::io::{self, Write};

use super::samples::{Sample, Tree, function_name, zone_name};
use super::{Numbering, stream};
use crate::analysis::figures::Stacks;
use crate::analysis::figures::stacks::hash;
use crate::analysis::report::Report;
use crate::analysis::snapshot::Snapshot;

impl Snapshot {
    /// Writes who held the memory at the process's peak as folded stacks, for a flame graph.
    ///
    /// Each zone with an [`own_at_peak`](crate::ZoneReport::own_at_peak) above zero gets a line
    /// such as `compile;parse 4096`. The root's own bytes are the stack `(no zone)`.
    ///
    /// ```
    /// # #[global_allocator]
    /// # static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
    /// # fn main() -> std::io::Result<()> {
    /// let _index = heapzones::Zone::named("index").run(|| vec![0u8; 1_000_000]);
    /// let mut stacks = Vec::new();
    /// heapzones::snapshot().write_folded(&mut stacks)?;
    /// assert!(stacks.ends_with(b"index 1000000\n"));
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_folded(&self, out: impl Write) -> io::Result<()> {
        stream(out, |out| encode(out, self, None))
    }
}

impl Report {
    /// As [`Snapshot::write_folded`], with the functions of the call stacks below their zones:
    /// `compile;parse;main;parse_file 4096`.
    ///
    /// A zone's lines add up to its exact figure, also where the stacks are estimates.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_folded(&self, out: impl Write) -> io::Result<()> {
        stream(out, |out| encode(out, &self.snapshot, self.stacks.as_ref()))
    }
}

fn encode(out: &mut dyn Write, snapshot: &Snapshot, stacks: Option<&Stacks>) -> io::Result<()> {
    let zones = &snapshot.zones;
    let tree = Tree::new(zones, stacks);
    let values = tree.values(zones.iter().map(|zone| zone.own_at_peak), |row| row.at_peak.bytes);
    let names: Vec<_> = zones.iter().map(|zone| escape(&zone_name(zone))).collect();
    let mut functions = HashMap::new();
    let mut spell = |(zone, row): Sample| {
        let zones = Vec::from_iter(tree.ancestry(zone).map(|zone| &*names[zone]));
        let mut stack = Vec::from_iter(zones.into_iter().rev()).join(";");
        for frame in row.iter().flat_map(|row| row.frames.iter().rev()) {
            let name = functions.entry(frame.fingerprint());
            stack.extend([";", name.or_insert_with(|| escape(&function_name(frame)))]);
        }
        stack
    };
    // Stacks that differ only in their lines of source become one. Their text is too long to keep.
    let (mut numbers, mut lines) = (Numbering::default(), Vec::new());
    for (sample, bytes) in tree.samples().zip(values).filter(|(_, bytes)| *bytes > 0) {
        let number = numbers.number(hash(spell(sample)), || lines.push((sample, 0)));
        lines[number].1 += u128::from(bytes);
    }
    lines.into_iter().try_for_each(|(sample, bytes)| writeln!(out, "{} {bytes}", spell(sample)))
}

/// The format has no escapes, so this rewrites whatever its readers would take for syntax.
fn escape(frame: &str) -> String {
    let mut text = frame.replace(';', r"\u{3b}").replace('␣', r"\u{2423}");
    // A comment.
    if text == "#" || text.starts_with("# ") {
        text.replace_range(..1, r"\u{23}");
    }
    // An annotation, which readers strip.
    if ["_[k]", "_[w]", "_[i]", "_[j]"].iter().any(|end| text.ends_with(end)) {
        text.replace_range(text.len() - 1.., r"\u{5d}");
    }
    // "worker 1 4096" would be the two counts of a differential profile.
    let before_number = text.trim_end_matches(|c: char| c.is_numeric() || c == '.');
    if let Some((at, space)) = before_number.char_indices().next_back()
        && space.is_whitespace()
    {
        let visible = match space {
            ' ' => "␣".to_owned(),
            _ => space.escape_unicode().to_string(),
        };
        text.replace_range(at..at + space.len_utf8(), &visible);
    }
    text
}
