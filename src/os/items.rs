//! Splits `HEAPZONES` into items, as people type it.
//!
//! A comma always ends an item, unless it is quoted. A space or a semicolon ends one too, but a
//! path may hold those, so they end a value only where another item follows.

/// The items that need no value.
pub(crate) const SWITCHES: [&str; 6] = ["table", "census", "stacks", "signals", "off", "disabled"];

/// Word processors and chat programs curl the quotes of what is pasted from them.
const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];

#[derive(Debug, PartialEq)]
pub(crate) struct Item<'a> {
    /// All of it, as it was typed.
    pub(crate) text: &'a str,
    pub(crate) name: &'a str,
    /// What follows `=`, without its quotes. An error says what is wrong with them.
    pub(crate) value: Result<Option<&'a str>, &'static str>,
}

pub(crate) fn split(list: &str) -> Vec<Item<'_>> {
    let mut items = Vec::new();
    for_each(list, &mut |item| items.push(item));
    items
}

/// Calls `visit` with each item. It doesn't allocate, so the allocator can use it.
pub(crate) fn for_each<'a>(mut list: &'a str, visit: &mut dyn FnMut(Item<'a>)) {
    loop {
        list = list.trim_start_matches(is_separator);
        if list.is_empty() {
            return;
        }
        // Windows' `set` and Docker's files of variables keep the quotes round a list.
        if let Some((inside, rest)) = quoted(list) {
            for_each(inside, visit);
            list = rest;
            continue;
        }
        let (name, rest) = word(list);
        let (value, rest) = match rest.trim_start().strip_prefix('=') {
            Some(rest) => value(rest.trim_start()),
            None => (Ok(None), rest),
        };
        visit(Item { text: list[..list.len() - rest.len()].trim_end(), name, value });
        list = rest;
    }
}

/// Reads the usual spellings of a boolean. It doesn't allocate.
pub(crate) fn yes_or_no(word: &str) -> Option<bool> {
    let is_among = |words: [&str; 4]| words.iter().any(|known| known.eq_ignore_ascii_case(word));
    let is_yes = is_among(["1", "true", "on", "yes"]);
    (is_yes || is_among(["0", "false", "off", "no"])).then_some(is_yes)
}

fn is_separator(c: char) -> bool {
    c == ',' || may_separate(c)
}

fn may_separate(c: char) -> bool {
    c == ';' || c == '\u{feff}' || c.is_whitespace()
}

/// The name at the start of `text`, and the rest.
fn word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| c == '=' || is_separator(c)).unwrap_or(text.len()))
}

/// What is inside the quotes at the start of `text`, and the rest.
fn quoted(text: &str) -> Option<(&str, &str)> {
    QUOTES.iter().find_map(|&(open, close)| text.strip_prefix(open)?.split_once(close))
}

/// The value at the start of `text`, and the rest.
fn value(text: &str) -> (Result<Option<&str>, &'static str>, &str) {
    if let Some((inside, rest)) = quoted(text).filter(|(_, rest)| word(rest).0.is_empty()) {
        return (Ok(Some(inside)), rest);
    }
    let before_comma = text.split(',').next().unwrap_or(text);
    let mut ends = before_comma.match_indices(may_separate).map(|(end, _)| end);
    let end = ends.find(|&end| holds_only_items(&before_comma[end..]));
    let (value, rest) = text.split_at(end.unwrap_or(before_comma.len()));
    if QUOTES.iter().any(|&(open, _)| value.starts_with(open)) {
        return (Err("its quotes must be round the whole value"), rest);
    }
    (Ok(Some(value)), rest)
}

/// Whether `text` is switches up to its end, or up to a `NAME=`.
fn holds_only_items(mut text: &str) -> bool {
    loop {
        let (name, rest) = word(text.trim_start_matches(may_separate));
        if rest.trim_start().starts_with('=') {
            return !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic());
        }
        if !SWITCHES.iter().any(|switch| switch.eq_ignore_ascii_case(name)) {
            return name.is_empty();
        }
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_items(list: &str, expected: &[&str]) {
        let spell = |item: &Item| match item.value {
            Ok(None) => item.name.to_owned(),
            Ok(Some(value)) => format!("{}=<{value}>", item.name),
            Err(_) => format!("{}=?", item.name),
        };
        assert_eq!(split(list).iter().map(spell).collect::<Vec<_>>(), expected, "{list}");
    }

    #[test]
    fn each_way_of_typing_a_list_gives_the_same_items() {
        for list in [
            "json=a.json,table,html=b.html",
            "json=a.json table html=b.html",
            "json=a.json;table;html=b.html;",
            "\u{feff} json = a.json ,\ttable ;\u{a0}html = b.html\r\n",
            "json=\"a.json\" table html='b.html'",
            "json=“a.json”, table, html=‘b.html’",
            "\"json=a.json,table,html=b.html\"",
            "'json=\"a.json\"','table','html=b.html'",
        ] {
            assert_items(list, &["json=<a.json>", "table", "html=<b.html>"]);
        }
    }

    #[test]
    fn a_value_keeps_what_is_no_item() {
        assert_items("json=my census data/a;b=c.json", &["json=<my census data/a>", "b=<c.json>"]);
        assert_items("json=my census data/a;b.json", &["json=<my census data/a;b.json>"]);
        assert_items("json=it's=1.json off", &["json=<it's=1.json>", "off"]);
        assert_items("json=\"a, b=c off\",off", &["json=<a, b=c off>", "off"]);
        assert_items("every=5 s stacks=64 KiB", &["every=<5 s>", "stacks=<64 KiB>"]);
        assert_items("=,json=", &["=<>", "json=<>"]);
    }

    #[test]
    fn a_stray_quote_spoils_only_its_item() {
        assert_items("json=\"a.json,table", &["json=?", "table"]);
        assert_items("json=\"a\".json,table", &["json=?", "table"]);
    }
}
