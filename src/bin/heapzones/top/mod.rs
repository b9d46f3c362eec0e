//! `heapzones top`: a live view of a report that a program rewrites or serves.
//!
//! A `source` gives readings. The `watch` turns each into a `sheet` for every one of the `views`.
//! The `browser` holds what the keys chose, and `screen` draws that on the `terminal`.

mod browser;
mod listing;
mod screen;
mod sheet;
mod source;
mod summary;
mod table;
mod terminal;
mod views;
mod watch;

use std::ffi::OsString;
use std::io::{self, IsTerminal};

use self::listing::{Choice, list};
use self::sheet::Cell;
use self::source::Source;
use self::views::View;
use self::watch::Watch;
use crate::debug_files::DebugFiles;
use crate::grid::{self, Column};
use crate::{Result, files};

/// How many rows of each view but the zones a plain frame shows.
const PLAIN_ROWS: usize = 20;
/// The most columns that a plain frame gives to a name.
const PLAIN_NAME: usize = 60;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A JSON report that is rewritten (HEAPZONES=json=FILE,every=1s), or the http:// address of one
    #[arg(value_name = "FILE|URL")]
    source: OsString,
    /// Print one plain frame and end, as when the output is no terminal
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    debug_files: DebugFiles,
}

pub fn run(args: &Args) -> Result<()> {
    let mut source = Source::new(&args.source, args.debug_files.clone())?;
    let mut watch = Watch::new(source.name());
    let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    if args.once || source.is_stream() || is_dumb || !io::stdout().is_terminal() {
        watch.update(Ok(source.read().map_err(|cause| format!("{}: {cause}", watch.name))?));
        return files::print(plain_frame(&watch).as_bytes());
    }
    terminal::run(source, watch).map_err(|error| format!("cannot use the terminal: {error}"))
}

/// Every view that has rows. One reading has no rates or history, so those columns are left out.
fn plain_frame(watch: &Watch) -> String {
    let mut out = format!("{}: {}\n", watch.name, summary::status(watch).1);
    let alerts = summary::alerts(watch).into_iter().map(|(_, text)| text);
    for line in summary::totals(watch, grid::PAGE).into_iter().chain(alerts) {
        out += &format!("{line}\n");
    }
    for view in View::TABS {
        let sheet = watch.sheet(view);
        let mut entries = list(sheet, &Choice::default());
        let shown = if view == View::Zones { entries.len() } else { entries.len().min(PLAIN_ROWS) };
        let more = entries.drain(shown..).len();
        if entries.is_empty() {
            continue;
        }
        let mut columns = Vec::new();
        for (column, heading) in sheet.headings.iter().enumerate() {
            let texts = entries.iter().map(|entry| entry.text(column, PLAIN_NAME));
            let has_figure = |cell: &Cell| !matches!(cell, Cell::None | Cell::History);
            if column < sheet.names {
                columns.push(Column::left(heading, texts));
            } else if entries.iter().any(|entry| has_figure(&entry.row.cells[column])) {
                columns.push(Column::right(heading, texts));
            }
        }
        out.push('\n');
        grid::write(&mut out, &columns);
        out.extend((more > 0).then(|| format!("and {more} more\n")));
        out.extend(sheet.estimated.iter().map(|note| format!("({note})\n")));
    }
    out
}
