//! The tables of sampled call stacks.

mod sites;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;

use self::sites::{Site, sites};
use super::census::{shorten_type, zone_name};
use crate::analysis::figures::Stacks;
use crate::ledger::Count;
use crate::report::grid::{self, Column, PAGE};
use crate::text::names::{Distinct, file_name, printable, shorten, shorten_path, width};
use crate::text::units::{count, counted, size};

/// The sites shown for a zone, and in the list of temporary blocks.
const SITES: usize = 5;

/// The sites shown for a zone that is the only one.
const SITES_OF_ONLY_ZONE: usize = 15;

const NO_LINES: &str = "\
There are no files or lines, as the program has no debug information. Add this to Cargo.toml:

    [profile.release]
    debug = \"limited\"
    strip = false
";

/// Prints each zone's largest sites, those with the most temporary blocks, and the leak suspects,
/// within 100 columns.
impl fmt::Display for Stacks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        super::display(f, |out| write(out, self))
    }
}

pub(super) fn write(out: &mut String, stacks: &Stacks) {
    let sites = sites(stacks);
    if sites.is_empty() {
        *out += "There are no call stacks: no block was sampled while sampling was on.";
        return;
    }
    *out += &match stacks.exact {
        true => format!("Call stacks of all {}\n", counted(stacks.samples, "block")),
        false => format!("Call stacks, estimated (~) from {}\n", counted(stacks.samples, "sample")),
    };
    let style = Style { is_exact: stacks.exact };
    write_zones(out, &sites, style);
    write_temporary(out, &sites, style);
    write_suspects(out, &sites, style);

    if stacks.dropped > 0 {
        let samples = counted(stacks.dropped, "sample");
        *out += &format!("\nPast the limit of distinct stacks: {samples} without frames.\n");
    }
    // The C library's `main` may have a line where the program has none, so the largest decides.
    let has_frames = stacks.rows.iter().any(|row| !row.frames.is_empty());
    if let Some(notice) = raw_notice(stacks) {
        *out += &format!("\n{notice}");
    } else if has_frames
        && sites.iter().find_map(|site| site.frame).is_none_or(|it| it.file.is_none())
    {
        *out += "\n";
        *out += NO_LINES;
    }
}

/// Says that some stacks have only addresses, and how to find their names.
pub(crate) fn raw_notice(stacks: &Stacks) -> Option<String> {
    let frame = &stacks.rows.iter().find(|row| row.is_raw())?.frames[0];
    let cause =
        "This report is raw: the program is stripped, or its debug information was not read.";
    Some(match (&frame.module, &frame.build_id) {
        (_, Some(id)) => format!(
            "{cause}\nSave it as JSON, and find its lines with the unstripped build or its debug \
             file:\n\n    heapzones show REPORT.json --debug-file PATH\n\nThe build id is {}.\n",
            shorten(&printable(id), 64)
        ),
        (Some(_), None) => format!(
            "{cause}\nIts lines can't be found later, as the program has no build id. Link it \
             with\n-C link-arg=-Wl,--build-id.\n"
        ),
        (None, None) => format!("{cause}\n"),
    })
}

/// A line of a table: a site, or several under a name.
struct Line<'a> {
    figures: Site<'a>,
    name: Option<String>,
}

impl<'a> Line<'a> {
    fn of(site: &Site<'a>) -> Self {
        Self { figures: *site, name: None }
    }

    fn rest(sites: &[Site<'a>]) -> Option<Self> {
        let (&(mut figures), others) = sites.split_first()?;
        others.iter().for_each(|site| figures.absorb(site));
        let name = (!others.is_empty()).then(|| format!("({} more)", count(sites.len() as u64)));
        Some(Self { figures, name })
    }

    fn place(&self) -> String {
        match (&self.name, self.figures.frame) {
            (Some(name), _) => name.clone(),
            (None, None) => "(unknown)".to_owned(),
            (None, Some(frame)) => {
                let line = frame.line.map_or(String::new(), |line| format!(":{line}"));
                frame.relative_file().map_or(String::new(), |file| printable(&file) + &line)
            }
        }
    }

    fn function(&self) -> String {
        let frame = self.figures.frame.filter(|_| self.name.is_none());
        frame.and_then(|frame| frame.function.as_deref()).map_or(String::new(), printable)
    }
}

/// Whether figures are shown as they are, or marked as estimates.
#[derive(Clone, Copy)]
struct Style {
    is_exact: bool,
}

impl Style {
    fn bytes(self, heading: &str, lines: &[Line], of: fn(&Site) -> Count) -> Column {
        Column::right(heading, lines.iter().map(|line| self.cell(of(&line.figures).bytes, size)))
    }

    fn blocks(self, heading: &str, lines: &[Line], of: fn(&Site) -> Count) -> Column {
        Column::right(heading, lines.iter().map(|line| self.cell(of(&line.figures).blocks, count)))
    }

    fn cell(self, figure: u64, text: fn(u64) -> String) -> String {
        if self.is_exact || figure == 0 { text(figure) } else { format!("~{}", text(figure)) }
    }
}

fn write_zones(out: &mut String, sites: &[Site], style: Style) {
    let mut zones = Vec::<Vec<Site>>::new();
    let mut indices = HashMap::new();
    for site in sites {
        let index = *indices.entry(site.zone).or_insert(zones.len());
        zones.resize_with(indices.len(), Vec::new);
        zones[index].push(*site);
    }
    // The zone that the report's first line names leads, even if its bytes are from many sites.
    zones.sort_by_cached_key(|sites| {
        Reverse(Line::rest(sites).map(|all| all.figures.at_peak.bytes))
    });
    let shown = if zones.len() == 1 { SITES_OF_ONLY_ZONE } else { SITES };
    let mut lines = Vec::new();
    for sites in &zones {
        let (largest, rest) = sites.split_at(shown.min(sites.len()));
        lines.extend(largest.iter().map(Line::of).chain(Line::rest(rest)));
    }
    let figures = vec![
        style.bytes("at peak", &lines, |site| site.at_peak),
        style.bytes("live", &lines, |site| site.live),
        style.bytes("total", &lines, |site| site.total),
    ];
    write_lines(out, &lines, figures);
}

fn write_temporary(out: &mut String, sites: &[Site], style: Style) {
    let mut sites: Vec<_> = sites.iter().filter(|site| site.temporary.blocks > 0).collect();
    sites.sort_by_key(|site| Reverse(site.temporary.blocks));
    let lines: Vec<_> = sites.into_iter().take(SITES).map(Line::of).collect();
    if !lines.is_empty() {
        *out += "\nThe most temporary blocks, freed before their thread allocated another:\n";
        let figures = vec![
            style.blocks("temporary", &lines, |site| site.temporary),
            style.blocks("of blocks", &lines, |site| site.total),
        ];
        write_lines(out, &lines, figures);
    }
}

fn write_suspects(out: &mut String, sites: &[Site], style: Style) {
    let lines: Vec<_> = sites.iter().filter(|site| site.growing).map(Line::of).collect();
    if !lines.is_empty() {
        *out += "\nLeak suspects, which kept growing up to the last generation's end:\n";
        let figures = vec![
            style.bytes("at peak", &lines, |site| site.at_peak),
            style.bytes("live", &lines, |site| site.live),
            style.blocks("blocks", &lines, |site| site.live),
        ];
        write_lines(out, &lines, figures);
    }
}

/// Writes the lines after their figures, with a zone's path wherever the zone changes.
fn write_lines(out: &mut String, lines: &[Line], mut columns: Vec<Column>) {
    if lines.iter().any(|line| line.figures.frame.is_some_and(|frame| frame.file.is_some())) {
        // The place gets half of the room, and whatever the functions leave of theirs.
        let room = grid::room_beside(&columns);
        let functions = lines.iter().map(|line| width(&line.function())).max().unwrap_or(0);
        let room = room - (functions + 2).clamp("function  ".len(), room / 2);
        let places = lines.iter().map(|line| shorten_place(&line.place(), room));
        columns.push(Column::left("line", places));
        let room = grid::room_beside(&columns);
        let functions = lines.iter().map(|line| shorten_type(&line.function(), room));
        columns.push(Column::left("function", functions));
    } else {
        let room = grid::room_beside(&columns);
        let names = lines.iter().map(|line| shorten_type(&(line.place() + &line.function()), room));
        columns.push(Column::left("function", names));
    }
    let mut body = String::new();
    grid::write(&mut body, &columns);
    let mut body = body.split_inclusive('\n');
    out.extend(body.next());

    let (mut distinct, mut paths) = (Distinct::default(), HashMap::new());
    for group in lines.chunk_by(|a, b| a.figures.zone == b.figures.zone) {
        let zone = group[0].figures.zone;
        let fit = || distinct.fit(&zone_name(zone), PAGE, shorten_path);
        *out += paths.entry(zone).or_insert_with(fit);
        out.push('\n');
        out.extend(body.by_ref().take(group.len()));
    }
}

/// Drops the package's version and then folders from the middle, as the two ends say the most.
fn shorten_place(place: &str, columns: usize) -> String {
    if let Some((package, rest)) = place.split_once(['/', '\\']).filter(|_| width(place) > columns)
    {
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
    use crate::analysis::figures::stacks::FrameFields;
    use crate::analysis::figures::{Frame, StackRow};

    fn frame(function: &str, place: Option<(&str, u32)>) -> Frame {
        let file = place.map(|(file, _)| file.to_owned());
        let (function, line) = (Some(function.to_owned()), place.map(|(_, line)| line));
        Frame::new(FrameFields { function, file, line, ..FrameFields::default() })
    }

    /// Blocks of 1 KiB: `live` now and at the peak, and `temporary` more.
    fn row(zone: &str, site: Frame, live: u64, temporary: u64) -> StackRow {
        let blocks = |blocks| Count { blocks, bytes: blocks << 10 };
        StackRow {
            zone: zone.to_owned(),
            frames: vec![frame("alloc::raw_vec::finish_grow", None), site],
            live: blocks(live),
            at_peak: blocks(live),
            total: blocks(live + temporary),
            temporary: blocks(temporary),
            growing: false,
        }
    }

    #[test]
    fn rows_of_one_line_are_one_site_under_their_zone() {
        let push = |function| frame(function, Some(("/home/app/src/list.rs", 12)));
        let rows = vec![
            row("/", frame("app::main", Some(("/home/app/src/main.rs", 3))), 1, 0),
            row("/parse", frame("app::lex", Some(("/home/app/src/lex.rs", 7))), 0, 2000),
            row("/parse", push("push<u8>"), 2, 0),
            StackRow { growing: true, ..row("/parse", push("push<u16>"), 3, 0) },
            StackRow { frames: Vec::new(), ..row("/parse", push(""), 4, 0) },
        ];
        let expected = "\
Call stacks, estimated (~) from 90 samples
 at peak      live     total  line                function
/parse
~5.0 KiB  ~5.0 KiB  ~5.0 KiB  app/src/list.rs:12  push<u8>
~4.0 KiB  ~4.0 KiB  ~4.0 KiB  (unknown)
     0 B       0 B  ~2.0 MiB  app/src/lex.rs:7    app::lex
(no zone)
~1.0 KiB  ~1.0 KiB  ~1.0 KiB  app/src/main.rs:3   app::main

The most temporary blocks, freed before their thread allocated another:
temporary  of blocks  line              function
/parse
   ~2,000     ~2,000  app/src/lex.rs:7  app::lex

Leak suspects, which kept growing up to the last generation's end:
 at peak      live  blocks  line                function
/parse
~5.0 KiB  ~5.0 KiB      ~5  app/src/list.rs:12  push<u8>

Past the limit of distinct stacks: 4 samples without frames.";
        assert_eq!(Stacks { rows, samples: 90, dropped: 4, exact: false }.to_string(), expected);
    }

    #[test]
    fn the_zone_that_held_most_leads_even_with_smaller_sites() {
        let site = |zone, function, live| row(zone, frame(function, None), live, 0);
        let rows = vec![site("/one", "f", 3), site("/many", "g", 2), site("/many", "h", 2)];
        let text = Stacks { rows, samples: 7, dropped: 0, exact: true }.to_string();
        let zones: Vec<_> = text.lines().filter(|line| line.starts_with('/')).collect();
        assert_eq!(zones, ["/many", "/one"]);
    }

    #[test]
    fn without_lines_it_shows_functions_and_says_how_to_get_lines() {
        let rows = (1..=20).map(|n| row("/", frame(&format!("app::f{n}"), None), n, 0)).collect();
        let text = Stacks { rows, samples: 210, dropped: 0, exact: true }.to_string();
        assert!(text.contains("20.0 KiB  app::f20\n") && !text.contains('~'), "{text}");
        assert!(text.contains("15.0 KiB  (5 more)\n"), "{text}");
        assert!(text.ends_with(NO_LINES.trim_end()), "{text}");
    }

    #[test]
    fn a_long_path_keeps_its_package_and_its_file() {
        let place = "tokio-1.50.0/src/runtime/task/core.rs:259";
        assert_eq!(shorten_place(place, 32), "tokio/…/runtime/task/core.rs:259");
        assert_eq!(shorten_place(place, 18), "…/task/core.rs:259");
    }

    #[test]
    fn long_names_and_huge_figures_fit() {
        let name = "解析\x1b[2J\n".repeat(100);
        let many = Count { blocks: u64::MAX, bytes: u64::MAX };
        let row = StackRow {
            zone: format!("/{name}"),
            frames: vec![frame(&name, Some((&name, u32::MAX)))],
            live: many,
            at_peak: many,
            total: many,
            temporary: many,
            growing: true,
        };
        let stacks = Stacks { rows: vec![row; 2], samples: u64::MAX, dropped: 1, exact: false };
        super::super::tests::assert_fits(&stacks.to_string());
    }
}
