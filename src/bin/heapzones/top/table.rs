//! A sheet's rows, fitted to the screen.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Row, Table};

use super::listing::Entry;
use super::sheet::{Cell, Sheet};
use crate::text::names::width;

const GAP: usize = 2;
/// The least widths of a figure and of a rate of bytes, so that columns don't jump as they change.
const FIGURES: (usize, usize) = (9, 11);
/// How far the first name is padded on a wide screen.
const PADDED_NAME: usize = 48;
/// The widths that the first and the other names keep before figures are left out.
const NAMES: (usize, usize) = (22, 12);

/// Draws the `entries` on the screen, of which the one at `selected` stands out.
pub fn draw(
    frame: &mut Frame,
    area: Rect,
    sheet: &Sheet,
    order: Option<(usize, bool)>,
    entries: &[Entry],
    selected: usize,
) {
    let headings = sheet.headings.iter().enumerate().map(|(column, heading)| match order {
        Some((sorted, true)) if sorted == column => format!("{heading}▲"),
        Some((sorted, false)) if sorted == column => format!("{heading}▼"),
        _ => (*heading).to_owned(),
    });
    let headings: Vec<_> = headings.collect();
    let wanted = headings.iter().enumerate().map(|(column, heading)| {
        let cells = entries.iter().map(|entry| width(&entry.text(column, usize::MAX)));
        let least = match sheet.headings[column] {
            _ if column < sheet.names => 0,
            "bytes/s" => FIGURES.1,
            _ => FIGURES.0,
        };
        cells.fold(width(heading).max(least), usize::max)
    });
    let sorted = order.map(|(column, _)| column);
    let columns = fit(wanted.collect(), sheet.names, sorted, area.width.into());

    let aligned = |column, text: String| match column < sheet.names {
        true => Line::from(text),
        false => Line::from(text).right_aligned(),
    };
    let rows = entries.iter().enumerate().map(|(at, entry)| {
        let cells = columns.iter().map(|&(column, room)| {
            let line = aligned(column, entry.text(column, room));
            match entry.row.cells.get(column) {
                _ if at == selected => line,
                Some(Cell::History) => line.cyan(),
                Some(Cell::None | Cell::Bytes(0) | Cell::BytesPerSecond(0) | Cell::Count(0)) => {
                    line.dim()
                }
                _ if column == 0 && entry.row.warning.is_some() => line.red(),
                _ => line,
            }
        });
        Row::new(cells).style(if at == selected { Style::new().reversed() } else { Style::new() })
    });
    let header = columns.iter().map(|&(column, _)| aligned(column, headings[column].clone()));
    let widths = columns.iter().map(|&(_, room)| Constraint::Length(room as u16));
    let table = Table::new(rows, widths).header(Row::new(header).bold()).column_spacing(GAP as u16);
    frame.render_widget(table, area);
}

/// The columns that fit in `room`, with their widths. Names shrink first. Then figures are left
/// out from the right, but for the one that the rows are sorted by, and then the later names.
fn fit(
    wanted: Vec<usize>,
    names: usize,
    sorted: Option<usize>,
    room: usize,
) -> Vec<(usize, usize)> {
    let least = |column: usize| match column {
        0 => wanted[0].min(NAMES.0),
        _ if column < names => wanted[column].min(NAMES.1),
        _ => wanted[column],
    };
    let mut columns: Vec<_> = (0..wanted.len()).map(|column| (column, least(column))).collect();
    let used = |columns: &[(usize, usize)]| {
        columns.iter().map(|(_, width)| width + GAP).sum::<usize>().saturating_sub(GAP)
    };
    while used(&columns) > room
        && let Some(at) =
            columns.iter().rposition(|&(column, _)| column > 0 && Some(column) != sorted)
    {
        columns.remove(at);
    }
    // Names share what is left, the narrowest first. The first name takes what nobody wants.
    let mut spare = room.saturating_sub(used(&columns));
    while spare > 0 {
        let short = columns.iter_mut().filter(|(column, width)| *width < wanted[*column]);
        let Some((_, width)) = short.min_by_key(|(_, width)| *width) else { break };
        *width += 1;
        spare -= 1;
    }
    let others = used(&columns) - columns[0].1;
    columns[0].1 = room.saturating_sub(others).min(wanted[0].max(PADDED_NAME));
    columns
}
