//! Columns of text, lined up.

use crate::text::names::{shorten_path, width};

/// No line of a table is wider.
pub const PAGE: usize = 100;

/// The space between two columns.
const GAP: usize = 2;

/// A heading and the cells below it.
#[derive(Debug)]
pub struct Column {
    /// The heading and each cell, with a line break after each: one block, however many rows.
    cells: String,
    width: usize,
    flush_right: bool,
}

impl Column {
    /// A column of words.
    pub fn left(heading: &str, cells: impl IntoIterator<Item = String>) -> Self {
        let mut column = Self { cells: String::new(), width: 0, flush_right: false };
        for cell in [heading.to_owned()].into_iter().chain(cells) {
            debug_assert!(!cell.contains('\n'), "a cell must be printable: {cell:?}");
            column.width = column.width.max(width(&cell));
            column.cells.extend([&cell, "\n"]);
        }
        column
    }

    /// A column of figures.
    pub fn right(heading: &str, cells: impl IntoIterator<Item = String>) -> Self {
        Self { flush_right: true, ..Self::left(heading, cells) }
    }

    /// The terminal columns that the widest cell takes.
    pub fn width(&self) -> usize {
        self.width
    }
}

/// The width that is left on the page for one more column beside these.
pub fn room_beside(columns: &[Column]) -> usize {
    PAGE.saturating_sub(columns.iter().map(|column| column.width + GAP).sum())
}

/// Shortens the widest columns of words, as paths, until all fit the page.
pub fn fit(columns: &mut [Column]) {
    let needed = |most: usize| -> usize {
        let width = |c: &Column| if c.flush_right { c.width } else { c.width.min(most) };
        columns.iter().map(|column| width(column) + GAP).sum()
    };
    let most = (1..=PAGE).rfind(|most| needed(*most) <= PAGE + GAP).unwrap_or(1);
    for column in columns.iter_mut().filter(|column| !column.flush_right && column.width > most) {
        let mut cells = column.cells.lines();
        *column = Column::left(cells.next().unwrap_or(""), cells.map(|c| shorten_path(c, most)));
    }
}

/// Appends the headings and then each row, a line each.
pub fn write(out: &mut String, columns: &[Column]) {
    let mut cells: Vec<_> = columns.iter().map(|column| column.cells.lines()).collect();
    for _ in 0..columns.first().map_or(0, |column| column.cells.lines().count()) {
        for (column, cells) in columns.iter().zip(&mut cells) {
            let cell = cells.next().unwrap_or("");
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
