//! Names the frames of a saved report.

use std::collections::{BTreeMap, HashMap};

use super::{DebugFile, Result};
use crate::analysis::figures::stacks::merge::{merge, outside_allocator};
use crate::analysis::figures::{Frame, StackRow};
use crate::analysis::report::Report;

/// Looks up every frame that has the file's build id and no source file. Rows that turn out to be
/// the same lines become one.
///
/// # Errors
///
/// If the file is damaged. The report is then unchanged.
pub fn symbolize(report: &mut Report, file: &DebugFile) -> Result<()> {
    let Some(stacks) = &mut report.stacks else { return Ok(()) };
    let wanted = |frame: &Frame| {
        let is_unread = frame.file.is_none() && !frame.inlined;
        frame.address.filter(|_| is_unread && frame.build_id.as_deref() == file.build_id())
    };
    let mut raw = BTreeMap::new();
    for frame in stacks.rows.iter().chain(&stacks.failed).flat_map(|row| &row.frames) {
        if let Some(address) = wanted(frame) {
            raw.entry(address).or_insert_with(|| (**frame).clone());
        }
    }
    if raw.is_empty() {
        return Ok(());
    }
    let (addresses, raw): (Vec<_>, Vec<_>) = raw.into_iter().unzip();
    let named: HashMap<_, _> = addresses.into_iter().zip(file.frames(&raw)?).collect();

    let mut stack = Vec::new();
    let mut rename = |frames: &[Frame]| {
        stack.clear();
        for frame in frames {
            match wanted(frame).map(|address| &named[&address]) {
                Some(found) if !found[0].is_raw() => stack.extend_from_slice(found),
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
