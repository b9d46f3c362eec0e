//! Parses source files into trees of brackets and words, all in one bump arena that is reset after
//! each file. The arena grows in whichever file comes first, but the worst input is the same in any
//! order.
//!
//! ```text
//! cargo run --release --example arena -- [FILE or DIR ...]
//! ```

#[path = "compile/inputs.rs"]
#[allow(dead_code, reason = "only its search for files is used")]
mod inputs;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use bumpalo::Bump;
use heapzones::{Arena, ZoneAlloc, phase};

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

fn main() -> ExitCode {
    let mut paths: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    if paths.is_empty() {
        paths.push(Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    }
    let files = match inputs::find(&paths) {
        Ok(files) => files,
        Err(error) => {
            eprintln!("error: {error}\n\nusage: arena [FILE or DIR ...]");
            return ExitCode::from(2);
        }
    };
    let _report = heapzones::report_on_exit();
    println!("parsed {} bytes of words", parse_all(&files));
    ExitCode::SUCCESS
}

pub fn parse_all(files: &[PathBuf]) -> usize {
    let (mut bump, arena) = (Bump::new(), Arena::new("syntax"));
    let mut bytes = 0;
    for file in files {
        let name = inputs::short_name(file);
        let Ok(source) =
            fs::read_to_string(file).inspect_err(|why| eprintln!("skipped {name}: {why}"))
        else {
            continue;
        };
        bytes += phase("parse").label(name).size(source.len()).run(|| {
            let bytes = parse(&bump, &source);
            update(&arena, &mut bump);
            bytes
        });
        bump.reset();
        update(&arena, &mut bump);
    }
    bytes
}

/// Both figures are exact: no chunk's unused end counts as used, and its footer is reserved.
fn update(arena: &Arena, bump: &mut Bump) {
    let used = bump.iter_allocated_chunks().map(<[_]>::len).sum();
    arena.update(used, bump.allocated_bytes_including_metadata());
}

/// A word or a pair of brackets, linked to its neighbours.
#[allow(dead_code, reason = "a later stage would walk the tree")]
struct Node<'a> {
    text: &'a str,
    before: Option<&'a Node<'a>>,
    parent: Option<&'a Node<'a>>,
}

/// Builds the tree in `bump`, and returns the length of all its words.
fn parse(bump: &Bump, source: &str) -> usize {
    let (mut before, mut parent, mut bytes) = (None, None::<&Node>, 0);
    let is_in_a_word = |c: char| c.is_alphanumeric() || c == '_';
    for piece in source.split_inclusive(|c| !is_in_a_word(c)) {
        let word = piece.trim_end_matches(|c| !is_in_a_word(c));
        if !word.is_empty() {
            before = Some(&*bump.alloc(Node { text: word, before, parent }));
            bytes += word.len();
        }
        match &piece[word.len()..] {
            text @ ("(" | "[" | "{") => {
                parent = Some(bump.alloc(Node { text, before: before.take(), parent }));
            }
            ")" | "]" | "}" => (before, parent) = (parent, parent.and_then(|node| node.parent)),
            _ => {}
        }
    }
    bytes
}
