//! The lines of a table of sites, and their columns.

use std::collections::HashMap;

use crate::report::grid::{self, Column, PAGE};
use crate::report::sites::{Figures, Site};
use crate::report::table::census::zone_name;
use crate::text::code::shorten_name;
use crate::text::names::{Distinct, file_name, shorten_path, width};
use crate::text::units::count;

/// What stands before a site inside a dependency, below the program's own line that called it.
const BENEATH: &str = "└ ";

/// A site, or the sum of several.
pub(super) struct Line<'a> {
    zone: &'a str,
    pub(super) figures: Figures,
    indent: &'static str,
    place: String,
    function: String,
    has_file: bool,
}

impl<'a> Line<'a> {
    pub(super) fn of(site: &Site<'a>) -> Self {
        Self {
            zone: site.zone,
            figures: site.figures,
            indent: "",
            place: site.place(),
            function: site.function(),
            has_file: site.frame.is_some_and(|frame| frame.file.is_some()),
        }
    }

    /// One line for the sites that are left out, if there are any.
    pub(super) fn rest(sites: &[&Site<'a>]) -> Option<Self> {
        Some(Self {
            zone: sites.first()?.zone,
            figures: sum(sites),
            indent: "",
            place: format!("({} more)", count(sites.len() as u64)),
            function: String::new(),
            has_file: false,
        })
    }

    pub(super) fn beneath(self) -> Self {
        Self { indent: BENEATH, ..self }
    }
}

pub(super) fn sum(sites: &[&Site]) -> Figures {
    sites.iter().fold(Figures::default(), |sum, site| sum.plus(site.figures))
}

/// Writes the lines after their figures, with a zone's path wherever the zone changes.
pub(super) fn write(out: &mut String, lines: &[Line], mut columns: Vec<Column>) {
    let room = grid::room_beside(&columns);
    if lines.iter().any(|line| line.has_file) {
        // The place gets three fifths of the room, and whatever the functions leave of theirs.
        let functions = lines.iter().map(|line| width(&line.function)).max().unwrap_or(0);
        let room = room - (functions + 2).min(room * 2 / 5).max("function  ".len());
        let place = |line: &Line| shorten_place(&line.place, room - width(line.indent));
        columns
            .push(Column::left("line", lines.iter().map(|it| it.indent.to_owned() + &place(it))));
        let room = grid::room_beside(&columns);
        columns.push(Column::left(
            "function",
            lines.iter().map(|it| shorten_name(&it.function, room)),
        ));
    } else {
        let name = |line: &Line| shorten_name(&format!("{}{}", line.place, line.function), room);
        columns.push(Column::left("function", lines.iter().map(name)));
    }
    let mut body = String::new();
    grid::write(&mut body, &columns);
    let mut body = body.split_inclusive('\n');
    out.extend(body.next());

    let (mut distinct, mut paths) = (Distinct::default(), HashMap::new());
    for group in lines.chunk_by(|a, b| a.zone == b.zone) {
        let zone = group[0].zone;
        let fit = || distinct.fit(&zone_name(zone), PAGE, shorten_path);
        *out += paths.entry(zone).or_insert_with(fit);
        out.push('\n');
        out.extend(body.by_ref().take(group.len()));
    }
}

/// Drops the package's version and then folders from the middle, as the two ends say the most.
fn shorten_place(place: &str, columns: usize) -> String {
    if let Some((package, rest)) = place.split_once('/').filter(|_| width(place) > columns) {
        let is_version = |(_, end): &(&str, &str)| end.starts_with(|c: char| c.is_ascii_digit());
        let name = package.rsplit_once('-').filter(is_version).map_or(package, |(name, _)| name);
        let room = columns.saturating_sub(width(name) + 1);
        if room > width(file_name(rest)) {
            return format!("{name}/{}", shorten_path(rest, room));
        }
    }
    shorten_path(place, columns)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_path_keeps_its_package_and_its_file() {
        let place = "tokio-1.50.0/src/runtime/task/core.rs:259";
        assert_eq!(shorten_place(place, 32), "tokio/…/runtime/task/core.rs:259");
        assert_eq!(shorten_place(place, 18), "…/task/core.rs:259");
    }
}
