//! Names, joined by lines to their parents.

use crate::text::code::shorten_name;
use crate::text::names::{Distinct, path_below, shorten_path, width};

/// The columns that one level of the tree takes.
const INDENT: usize = 3;

/// Indentation stops where it would leave a name fewer columns than this.
const NAME: usize = 18;

/// A row of a tree. At depth 0 its name is a whole path.
pub(super) struct Node {
    pub(super) name: String,
    pub(super) depth: usize,
}

/// Takes the paths of some zones, depth first. Gives each one's depth among those, and its path
/// from the nearest of them that is above it.
pub(super) fn nest<'a>(
    paths: impl Iterator<Item = &'a str>,
) -> impl Iterator<Item = (usize, &'a str)> {
    let mut above: Vec<&str> = Vec::new();
    paths.map(move |path| {
        while above.pop_if(|ancestor| path_below(path, ancestor).is_none()).is_some() {}
        let rest = above.last().and_then(|ancestor| path_below(path, ancestor));
        above.push(path);
        (above.len() - 1, rest.unwrap_or(path))
    })
}

/// Each name after the lines that join it to its parent, within `room` columns. Where the tree is
/// too deep to draw, a row gives its depth as a number.
pub(super) fn draw(nodes: &[Node], room: usize) -> impl Iterator<Item = String> {
    let fits = |node: &Node| node.depth * INDENT + width(&node.name).min(NAME) <= room;
    let levels = match nodes.iter().all(fits) {
        true => usize::MAX,
        false => (room.saturating_sub(NAME) / INDENT).max(1),
    };

    let mut tops = Distinct::default();
    // For each ancestor of the row: whether a sibling follows, and its children's names so far.
    let mut above: Vec<(bool, Distinct)> = Vec::new();
    nodes.iter().zip(siblings_follow(nodes)).map(move |(node, has_next)| {
        above.truncate(node.depth);
        let mut cell = String::new();
        for (has_next, _) in above.iter().skip(1).take(levels - 1) {
            cell += if *has_next { "│  " } else { "   " };
        }
        if node.depth > levels {
            cell += &format!("   [{}] ", node.depth);
        } else if node.depth > 0 {
            cell += if has_next { "├─ " } else { "└─ " };
        }
        let columns = room.saturating_sub(width(&cell));
        cell += &match above.last_mut() {
            Some((_, siblings)) => siblings.fit(&node.name, columns, shorten_name),
            None => tops.fit(&node.name, columns, shorten_path),
        };
        above.push((has_next, Distinct::default()));
        cell
    })
}

/// For each row, whether its parent has a later child.
fn siblings_follow(nodes: &[Node]) -> Vec<bool> {
    let mut follows = vec![false; nodes.len()];
    let mut open: Vec<usize> = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        while let Some(earlier) = open.pop_if(|earlier| nodes[*earlier].depth >= node.depth) {
            follows[earlier] = nodes[earlier].depth == node.depth;
        }
        open.push(index);
    }
    follows
}
