//! The command line, and the files that it names.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

const CRATE_DIR: &str = env!("CARGO_MANIFEST_DIR");

pub const USAGE: &str = "\
usage: compile [--threads N] [FILE or DIR ...]

Lexes, parses, visits and prints Rust source, then shows which phase held the memory.
A directory stands for the .rs files under it. The default is the source of heapzones.

  --threads N   spread the files over N threads (default 1)
  -h, --help    print this

HEAPZONES chooses the reports, as in HEAPZONES=table,census.";

pub struct Options {
    pub threads: usize,
    pub paths: Vec<PathBuf>,
}

impl Options {
    /// `None` if help was asked for.
    pub fn parse(mut arguments: impl Iterator<Item = OsString>) -> Result<Option<Self>, String> {
        let (mut threads, mut paths) = (1, Vec::new());
        while let Some(argument) = arguments.next() {
            let text = argument.to_string_lossy();
            match (&*text, text.strip_prefix("--threads=")) {
                ("-h" | "--help", _) => return Ok(None),
                ("--", _) => paths.extend(arguments.by_ref().map(PathBuf::from)),
                ("--threads", _) => {
                    threads = thread_count(&arguments.next().unwrap_or_default().to_string_lossy())?
                }
                (_, Some(count)) => threads = thread_count(count)?,
                _ if text.starts_with('-') => return Err(format!("unknown option {text}")),
                _ => paths.push(PathBuf::from(&argument)),
            }
        }
        if paths.is_empty() {
            paths.push(Path::new(CRATE_DIR).join("src"));
        }
        Ok(Some(Self { threads, paths }))
    }
}

fn thread_count(text: &str) -> Result<usize, String> {
    let count = text.parse().ok().filter(|&count| count > 0);
    count.ok_or_else(|| format!("--threads takes a number from 1 up, not {text:?}"))
}

/// The named files and the `.rs` files under the named directories, each once.
pub fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>, String> {
    let mut search = Search::default();
    for path in paths {
        search.add(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    }
    if search.files.is_empty() {
        return Err("found no .rs files".to_owned());
    }
    Ok(search.files)
}

/// The path as given, but this crate's own files without the crate's directory.
pub fn short_name(file: &Path) -> String {
    file.strip_prefix(CRATE_DIR).unwrap_or(file).display().to_string()
}

#[derive(Default)]
struct Search {
    files: Vec<PathBuf>,
    /// Canonical paths, which end a loop of links.
    seen: BTreeSet<PathBuf>,
}

impl Search {
    fn add(&mut self, path: &Path) -> io::Result<()> {
        let is_dir = fs::metadata(path)?.is_dir();
        // A pipe has no canonical path.
        if !self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
            return Ok(());
        }
        if !is_dir {
            self.files.push(path.to_owned());
            return Ok(());
        }
        let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        for entry in entries.collect::<io::Result<BTreeSet<_>>>()? {
            if may_hold_source(&entry)
                && let Err(error) = self.add(&entry)
            {
                eprintln!("skipped {}: {error}", entry.display());
            }
        }
        Ok(())
    }
}

fn may_hold_source(entry: &Path) -> bool {
    if entry.is_dir() {
        // Cargo marks its target directory with this file.
        return !entry.ends_with(".git") && !entry.join("CACHEDIR.TAG").exists();
    }
    entry.extension().is_some_and(|extension| extension == "rs")
}
