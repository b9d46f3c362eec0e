//! Names the frames of a saved report.

use std::collections::{BTreeMap, HashMap};

use super::{DebugFile, Result};
use crate::analysis::figures::stacks::merge::{merge, outside_allocator};
use crate::analysis::figures::{Frame, StackRow};
use crate::analysis::report::Report;

/// A debug file, and the names that have been found in it. It is read again only for new addresses.
#[derive(Debug)]
pub struct Symbolizer {
    /// The file.
    pub file: DebugFile,
    /// The frames at an address, by the fingerprint of its raw frame.
    found: HashMap<u64, Vec<Frame>>,
}

impl From<DebugFile> for Symbolizer {
    fn from(file: DebugFile) -> Self {
        Self { file, found: HashMap::new() }
    }
}

impl Symbolizer {
    /// Looks up every frame that has the file's build id and no source file. Rows that turn out to
    /// be the same lines become one.
    ///
    /// # Errors
    ///
    /// If the file is damaged or gone. The report is then unchanged.
    pub fn symbolize(&mut self, report: &mut Report) -> Result<()> {
        let Self { file, found } = self;
        let Some(stacks) = &mut report.stacks else { return Ok(()) };
        let is_wanted = |frame: &&Frame| {
            let is_unread = frame.file.is_none() && !frame.inlined && frame.address.is_some();
            is_unread && frame.build_id.as_deref() == file.build_id()
        };
        let frames = stacks.rows.iter().chain(&stacks.failed).flat_map(|row| &row.frames);
        let mut wanted = frames.filter(is_wanted).peekable();
        if wanted.peek().is_none() {
            return Ok(());
        }
        let mut new = BTreeMap::new();
        for frame in wanted.filter(|frame| !found.contains_key(&frame.fingerprint())) {
            new.entry(frame.fingerprint()).or_insert_with(|| (**frame).clone());
        }
        if !new.is_empty() {
            let (keys, raw): (Vec<_>, Vec<_>) = new.into_iter().unzip();
            found.extend(keys.into_iter().zip(file.frames(&raw)?));
        }

        let mut stack = Vec::new();
        let mut rename = |frames: &[Frame]| {
            stack.clear();
            for frame in frames {
                match found.get(&frame.fingerprint()) {
                    Some(named) if !named[0].is_raw() => stack.extend_from_slice(named),
                    _ => stack.push(frame.clone()),
                }
            }
            outside_allocator(&stack).to_vec()
        };
        for rows in [&mut stacks.rows, &mut stacks.failed] {
            let old = std::mem::take(rows).into_iter();
            *rows = merge(old.map(|row| StackRow { frames: rename(&row.frames), ..row }));
        }
        Ok(())
    }
}
