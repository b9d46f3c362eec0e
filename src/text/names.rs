//! Users' text, made safe for a terminal and cut to a width.

use std::collections::HashSet;
use std::fmt::{self, Write};

use unicode_width::UnicodeWidthChar;

/// The columns that `text` takes in a terminal.
pub fn width(text: &str) -> usize {
    text.chars().map(char_width).sum()
}

fn char_width(c: char) -> usize {
    match c {
        // Turns the narrow symbol before it into a wide emoji.
        '\u{fe0f}' => 1,
        _ => c.width().unwrap_or(0),
    }
}

/// Whether `c` would move the cursor, reorder the line, or hide from the reader. The joiners stay,
/// since Persian and emoji are spelled with them.
fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}')
}

/// `text` with Rust's escapes for unprintable characters, and for white space at either end.
///
/// Backslashes are left alone, which suits labels (often Windows paths) and zone paths (where
/// they are escaped already, so that different paths stay different).
pub fn printable(text: &str) -> String {
    Printable(text).to_string()
}

/// Writes what [`printable`] gives, without allocating.
#[derive(Debug)]
pub struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.char_indices().try_for_each(|(at, c)| {
            let at_an_end = at == 0 || at + c.len_utf8() == self.0.len();
            match c {
                '\n' | '\r' | '\t' => write!(f, "{}", c.escape_default()),
                _ if is_unprintable(c) || (at_an_end && c.is_whitespace()) => {
                    write!(f, "{}", c.escape_unicode())
                }
                _ => f.write_char(c),
            }
        })
    }
}

/// Like [`printable`], but different names always give different text.
pub fn printable_name(name: &str) -> String {
    printable(&name.replace('\\', r"\\"))
}

/// What reports call the root's own blocks.
pub const NO_ZONE: &str = "(no zone)";

/// A zone's [`printable_name`], which is never [`NO_ZONE`].
pub fn printable_zone(name: &str) -> String {
    match name {
        NO_ZONE => NO_ZONE.replacen('(', r"\u{28}", 1),
        _ => printable_name(name),
    }
}

/// A zone's path for reading only, as `/GET /files/{name}`: a slash inside a name is not escaped.
pub fn readable_zone(path: &str) -> String {
    if path == "/" { NO_ZONE.to_owned() } else { printable(&path.replace(r"\/", "/")) }
}

/// What follows `ancestor` in a zone's path, if the zone is a descendant of it.
pub fn path_below<'a>(path: &'a str, ancestor: &str) -> Option<&'a str> {
    let ancestor = if ancestor == "/" { "" } else { ancestor };
    path.strip_prefix(ancestor)?.strip_prefix('/').filter(|rest| !rest.is_empty())
}

/// The longest start of `text` that fits in `columns`.
fn head(text: &str, columns: usize) -> &str {
    let mut used = 0;
    let end = text.find(|c| {
        used += char_width(c);
        used > columns
    });
    &text[..end.unwrap_or(text.len())]
}

/// The longest end of `text` that fits in `columns`.
fn tail(text: &str, columns: usize) -> &str {
    let mut used = 0;
    let rest = text.trim_end_matches(|c| {
        used += char_width(c);
        used <= columns
    });
    text[rest.len()..].trim_start_matches(|c| char_width(c) == 0)
}

/// Cuts the middle out of `text` if it is wider than `columns`.
pub fn shorten(text: &str, columns: usize) -> String {
    if width(text) <= columns {
        return text.to_owned();
    }
    let room = columns.saturating_sub(1);
    let start = head(text, room - room / 3);
    format!("{start}…{}", tail(text, room - width(start)))
}

/// The last part of a path, with the separator before it.
pub fn file_name(path: &str) -> &str {
    // A backslash may also begin an escape, so it separates only where no slash does.
    let start = path.rfind('/').or_else(|| path.rfind('\\'));
    &path[start.unwrap_or(0)..]
}

/// A source file from its package's folder on, such as `syn-2.0.1/src/expr.rs`, if it is in one.
pub fn from_package(file: &str) -> &str {
    let separators = ['/', '\\'];
    let mut starts = file.rmatch_indices(separators).map(|(at, _)| at + 1);
    starts.find(|&start| {
        let folder = file[start..].split(separators).next();
        matches!(folder, Some("src" | "examples" | "tests" | "benches"))
    });
    &file[starts.next().unwrap_or(0)..]
}

/// Drops leading directories from `path` if it is wider than `columns`, so the file name stays.
pub fn shorten_path(path: &str, columns: usize) -> String {
    if width(path) <= columns {
        return path.to_owned();
    }
    let name = file_name(path);
    let end = tail(path, columns.saturating_sub(1));
    match end.find(['/', '\\']) {
        Some(start) if end.len() >= name.len() => format!("…{}", &end[start..]),
        _ if name.len() < path.len() => shorten(&format!("…{name}"), columns),
        _ => shorten(path, columns),
    }
}

/// Shortens different texts so that they still look different: a repeat ends in `#2`, `#3`...
#[derive(Debug, Default)]
pub struct Distinct {
    seen: HashSet<String>,
    repeats: usize,
}

impl Distinct {
    /// `cut(text, columns)`, numbered if it was given out before.
    pub fn fit(&mut self, text: &str, columns: usize, cut: fn(&str, usize) -> String) -> String {
        let mut short = cut(text, columns);
        while !self.seen.insert(short.clone()) {
            self.repeats += 1;
            let number = format!(" #{}", self.repeats + 1);
            short = cut(text, columns.saturating_sub(number.len())) + &number;
        }
        short
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_reaches_the_terminal_that_it_would_obey() {
        assert_eq!(printable("a\nb\x1b[2J\u{9b}"), r"a\nb\u{1b}[2J\u{9b}");
        assert_eq!(printable("\u{202e}txt.exe "), r"\u{202e}txt.exe\u{20}");
        assert_eq!(printable(r"C:\src\解析 é.rs"), r"C:\src\解析 é.rs");
        assert_ne!(printable_name("a\n"), printable_name(r"a\n"));
    }

    #[test]
    fn only_whole_names_make_an_ancestor() {
        assert_eq!(path_below("/a/b/c", "/a"), Some("b/c"));
        assert_eq!(path_below("/a", "/"), Some("a"));
        for (path, other) in [("/", "/"), ("/a", "/a"), ("/ab", "/a"), (r"/a\/b", "/a")] {
            assert_eq!(path_below(path, other), None);
        }
    }

    #[test]
    fn shortening_counts_columns() {
        assert_eq!(shorten("abcdefghij", 10), "abcdefghij");
        assert_eq!(shorten("abcdefghijk", 10), "abcdef…ijk");
        assert_eq!(shorten("一二三四五六七八", 10), "一二三…八");
    }

    #[test]
    fn a_path_keeps_its_file_name() {
        assert_eq!(shorten_path("/usr/lib/syn/src/expr.rs", 15), "…/src/expr.rs");
        assert_eq!(shorten_path(r"C:\lib\syn\src\expr.rs", 10), r"…\expr.rs");
        assert_eq!(shorten_path("src/a_long_file_name.rs", 13), "…/a_long…e.rs");
    }

    #[test]
    fn shortened_twins_are_numbered() {
        let mut names = Distinct::default();
        assert_eq!(names.fit("abcdef-1-ijk", 10, shorten), "abcdef…ijk");
        assert_eq!(names.fit("abcdef-2-ijk", 10, shorten), "abcd…jk #2");
    }
}
