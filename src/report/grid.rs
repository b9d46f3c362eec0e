//! Columns of text, lined up.

use crate::text::names::width;

/// No line of a table is wider.
pub(crate) const PAGE: usize = 100;

/// The space between two columns.
const GAP: usize = 2;

/// A heading and the cells below it.
#[derive(Debug)]
pub(crate) struct Column {
    cells: Vec<String>,
    width: usize,
    flush_right: bool,
}

impl Column {
    /// A column of words.
    pub(crate) fn left(heading: &str, cells: impl IntoIterator<Item = String>) -> Self {
        let cells: Vec<_> = [heading.to_owned()].into_iter().chain(cells).collect();
        Self {
            width: cells.iter().map(|cell| width(cell)).max().unwrap_or(0),
            cells,
            flush_right: false,
        }
    }

    /// A column of figures.
    pub(crate) fn right(heading: &str, cells: impl IntoIterator<Item = String>) -> Self {
        Self { flush_right: true, ..Self::left(heading, cells) }
    }
}

/// The width that is left on the page for one more column beside these.
pub(crate) fn room_beside(columns: &[Column]) -> usize {
    PAGE.saturating_sub(columns.iter().map(|column| column.width + GAP).sum())
}

/// Appends the headings and then each row, a line each.
pub(crate) fn write(out: &mut String, columns: &[Column]) {
    for row in 0..columns.first().map_or(0, |column| column.cells.len()) {
        for column in columns {
            let cell = column.cells.get(row).map_or("", String::as_str);
            let padding = column.width - width(cell);
            let before = if column.flush_right { padding } else { 0 };
            out.extend(std::iter::repeat_n(' ', before));
            out.push_str(cell);
            out.extend(std::iter::repeat_n(' ', padding - before + GAP));
        }
        out.truncate(out.trim_end_matches(' ').len());
        out.push('\n');
    }
}
