//! One file of `HEAPZONES`, and what its path means.

use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{env, io};

use super::claim::{Claim, Precedent};
use super::stream;
use crate::report::exit::plan::Format;
use crate::report::exit::warn;
use crate::report::save::{Contents, check_writable, follow_links, is_stream, with_process_id};
use crate::text::names::printable;

/// The path that stands for standard output.
const DASH: &str = "-";

#[derive(Debug)]
pub(super) struct Target {
    pub(super) format: Format,
    /// As it was typed, but for `~`. A forked child fills in its own `%p`.
    path: PathBuf,
    /// Where a relative path starts, even if the program changes its directory later.
    start: PathBuf,
    /// Keeps the claim of the process that made the guard, and so its lock, while the guard lives.
    _claim: Arc<Claim>,
    /// A periodic write has failed and said so. One line is enough.
    pub(super) has_warned: AtomicBool,
}

impl Target {
    pub(super) fn new(format: Format, path: &str) -> Result<Self, String> {
        let (path, start) = (expand_home(path)?, env::current_dir().unwrap_or_default());
        let place = start.join(with_process_id(&path));
        if path.as_os_str().as_encoded_bytes().last().is_some_and(is_separator) || place.is_dir() {
            return Err("that is a folder: add a file's name".to_owned());
        }
        Ok(Self { format, path, start, _claim: Claim::on(place), has_warned: false.into() })
    }

    /// The path for messages.
    pub(super) fn name(&self) -> String {
        shown(&with_process_id(&self.path))
    }

    pub(super) fn place(&self) -> PathBuf {
        self.start.join(with_process_id(&self.path))
    }

    fn is_stdout(&self) -> bool {
        self.path.as_os_str() == DASH
    }

    pub(super) fn is_stream(&self) -> bool {
        self.is_stdout() || is_stream(&self.place())
    }

    /// Writes the start-up report, unless another guard of this process has the file.
    ///
    /// Only JSON makes a missing folder this early, as the program may expect to make it itself.
    pub(super) fn begin(&self, contents: Contents, precedent: &mut Precedent) -> io::Result<()> {
        if Claim::on(self.place()).has_file() {
            return Ok(());
        }
        let place = follow_links(&self.place())?;
        let folder = place.parent().unwrap_or(&place);
        if let Some(existing) = folder.ancestors().find(|it| it.exists()).filter(|it| *it != folder)
        {
            check_writable(existing)?;
            let name = self.name();
            warn(format_args!("the folder of {name} doesn't exist, and will be made for it"));
            if self.format != Format::Json {
                return Ok(());
            }
        }
        self.write(contents, precedent)
    }

    pub(super) fn write(&self, contents: Contents, precedent: &mut Precedent) -> io::Result<()> {
        if self.is_stream() {
            return stream::send((!self.is_stdout()).then(|| self.place()).as_deref(), contents);
        }
        // A path with `%p` needs no second process id just because another path does.
        let must_yield = precedent.has_yielded && with_process_id(&self.path) == self.path;
        let is_json = self.format == Format::Json;
        let claim = Claim::on(self.place());
        if let Some(other) = claim.write(contents, is_json, must_yield, precedent)? {
            let other = shown(&self.path.with_file_name(other));
            warn(format_args!("{} is another process's, so this one writes {other}", self.name()));
        }
        Ok(())
    }
}

fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

fn is_separator(byte: &u8) -> bool {
    path::is_separator(char::from(*byte))
}

/// Shells leave a `~` after `json=` alone, and files of variables a `$HOME` too.
fn expand_home(path: &str) -> Result<PathBuf, String> {
    let (first, rest) = path.split_once(path::is_separator).unwrap_or((path, ""));
    if first == "~" {
        return Ok(env::home_dir().ok_or("there is no home folder")?.join(rest));
    }
    if first.starts_with(['~', '$']) && !rest.is_empty() && !Path::new(first).exists() {
        return Err(format!("no shell has expanded {}: give the whole path", printable(first)));
    }
    Ok(path.into())
}
