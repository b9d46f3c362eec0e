//! The names of Rust's types and functions.

use super::names::{shorten, width};

/// Shortens a name so that its type and its function stay. Modules go first, then generic arguments
/// from the innermost out, then the trait. Any other text loses its middle.
pub fn shorten_name(name: &str, columns: usize) -> String {
    if width(name) <= columns {
        return name.to_owned();
    }
    let name = without_modules(name);
    let mut shorter = [usize::MAX, 2, 1, 0].into_iter().map(|levels| with_arguments(&name, levels));
    shorter.find(|name| width(name) <= columns).unwrap_or_else(|| {
        let name = without_trait(&with_arguments(&name, 0)).replace("<…>", "");
        match name.rsplit_once("::") {
            Some((start, function)) if width(function) + "x…::".chars().count() <= columns => {
                format!("{}::{function}", shorten(start, columns - width(function) - 2))
            }
            _ => shorten(&name, columns),
        }
    })
}

/// Whether a function's name is `clone`, with or without its path and its generic arguments.
pub fn is_clone(function: &str) -> bool {
    let name = with_arguments(function, 0);
    let name = name.trim_end_matches("<…>").trim_end_matches("::");
    name.rsplit("::").next() == Some("clone")
}

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Drops each part of a path that starts in lower case and is followed by another name.
fn without_modules(name: &str) -> String {
    let mut short = String::new();
    for (index, part) in name.split("::").enumerate() {
        let word = short.trim_end_matches(in_word).len();
        // The `::` of `f::{{closure}}` and of `f::<T>` follows no module.
        let is_name = part.starts_with(in_word) || part.starts_with("<impl ");
        if is_name && short[word..].starts_with(|c: char| !c.is_uppercase()) {
            short.truncate(word);
        } else if index > 0 {
            short += "::";
        }
        short += part;
    }
    short
}

/// Keeps this many levels of generic arguments, and writes `<…>` for each list below them. The
/// brackets of `<Type as Trait>` and `<impl Trait for Type>` hold no arguments.
fn with_arguments(name: &str, levels: usize) -> String {
    let mut short = String::new();
    // For each open bracket, whether it holds arguments.
    let (mut open, mut depth) = (Vec::new(), 0);
    for (at, c) in name.char_indices() {
        let before = &name[..at];
        let was_shown = depth <= levels;
        match c {
            '<' => {
                let follows_name = before.ends_with(|c| in_word(c) || matches!(c, ':' | '}'));
                let holds_arguments = follows_name && !name[at..].starts_with("<impl ");
                open.push(holds_arguments);
                depth += usize::from(holds_arguments);
            }
            '>' if !before.ends_with('-') => depth -= usize::from(open.pop() == Some(true)),
            _ => {}
        }
        match (was_shown, depth <= levels) {
            (true, false) => short += "<…",
            (_, true) => short.push(c),
            (false, false) => {}
        }
    }
    short
}

/// `Type::f` for `<Type as Trait>::f` and for `<impl Trait for Type>::f`.
fn without_trait(name: &str) -> String {
    let Some((inside, rest)) = name.strip_prefix('<').and_then(|name| name.rsplit_once(">::"))
    else {
        return name.to_owned();
    };
    let own_type = match inside.strip_prefix("impl ") {
        Some(header) => header.split_once(" for ").map_or(header, |(_, own_type)| own_type),
        None => inside.rsplit_once(" as ").map_or(inside, |(own_type, _)| own_type),
    };
    format!("{own_type}::{rest}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modules_go_first_then_arguments_then_the_trait() {
        let name = "<app::db::Table<std::vec::Vec<app::Row>> as app::io::Load>::read_all";
        for expected in [
            name,
            "<Table<Vec<Row>> as Load>::read_all",
            "<Table<Vec<…>> as Load>::read_all",
            "<Table<…> as Load>::read_all",
            "Table::read_all",
            "Ta…e::read_all",
        ] {
            assert_eq!(shorten_name(name, width(expected)), expected);
        }
    }

    #[test]
    fn a_method_keeps_its_type_and_a_closure_its_function() {
        for (name, expected) in [
            (
                "(<a::B as c::D>::E, &dyn f::G, h::run::{{closure}})",
                "(<B as D>::E, &dyn G, run::{{closure}})",
            ),
            ("syn::punctuated::Punctuated<T,P>::push", "Punctuated<T,P>::push"),
            ("app::tree::Tree::insert", "Tree::insert"),
            ("syn::expr::<impl syn::Parse for syn::Expr>::parse", "Expr::parse"),
            ("push_value<fn() -> syn::PathSegment>", "push_value<…>"),
            ("a zone with a long name", "a zone…ame"),
        ] {
            assert_eq!(shorten_name(name, width(expected)), expected);
        }
    }

    #[test]
    fn clone_is_known_however_it_is_spelled() {
        for name in ["clone", "clone<fn() -> u8>", "<a::B<C> as core::clone::Clone>::clone::<D>"] {
            assert!(is_clone(name), "{name}");
        }
        for name in ["git::clone::run", "deep_clone", "map<a::clone>", "<a::clone>::new"] {
            assert!(!is_clone(name), "{name}");
        }
    }
}
