//! The call stacks, for the page. There may be hundreds of thousands, so each frame is written
//! once, and stacks share their outer calls.

use serde::Serialize;

use crate::analysis::figures::{Frame, StackRow, Stacks};
use crate::report::formats::{Numbering, identity};
use crate::text::names::printable;

#[derive(Serialize)]
pub(super) struct StacksView {
    samples: u64,
    dropped: u64,
    exact: bool,
    frames: Vec<FrameView>,
    /// For each call, the call that it is inside and its frame. A caller comes before its callees.
    calls: Vec<(Option<usize>, usize)>,
    sites: Vec<SiteView>,
}

#[derive(Serialize)]
struct FrameView {
    name: Option<String>,
    /// The start of the file's path, before its package's folder.
    folder: String,
    /// The rest of it.
    file: Option<String>,
    line: Option<u32>,
    library: bool,
}

/// The stacks of one zone that have one site.
#[derive(Serialize)]
struct SiteView {
    zone: String,
    frame: Option<usize>,
    stacks: Vec<StackView>,
}

/// The innermost call; whether it is growing; the bytes at the peak, live, in total and temporary;
/// and the blocks likewise.
#[derive(Serialize)]
struct StackView(Option<usize>, bool, [u64; 4], [u64; 4]);

impl StacksView {
    pub(super) fn of(stacks: &Stacks) -> Self {
        let (mut frames, mut frame_numbers) = (Vec::new(), Numbering::default());
        let (mut calls, mut call_numbers) = (Vec::new(), Numbering::default());
        let (mut sites, mut site_numbers) = (Vec::new(), Numbering::default());
        let mut number =
            |frame| frame_numbers.number(identity(frame), || frames.push(FrameView::of(frame)));
        for row in &stacks.rows {
            let call = row.frames.iter().rev().fold(None, |caller, frame| {
                let call = (caller, number(frame));
                Some(call_numbers.number(call, || calls.push(call)))
            });
            let site = site_numbers.number((&row.zone, row.site().map(Frame::place)), || {
                let frame = row.site().map(&mut number);
                sites.push(SiteView { zone: printable(&row.zone), frame, stacks: Vec::new() });
            });
            sites[site].stacks.push(StackView::of(row, call));
        }
        let Stacks { samples, dropped, exact, .. } = *stacks;
        Self { samples, dropped, exact, frames, calls, sites }
    }
}

impl FrameView {
    fn of(frame: &Frame) -> Self {
        let (path, file) = (frame.file.as_deref(), frame.file_from_package());
        let folder = path.zip(file).and_then(|(path, file)| path.strip_suffix(file));
        Self {
            name: frame.function.as_deref().map(printable),
            folder: printable(folder.unwrap_or("")),
            file: file.map(printable),
            line: frame.line,
            library: !frame.is_hosts(),
        }
    }
}

impl StackView {
    fn of(row: &StackRow, call: Option<usize>) -> Self {
        let counts = [row.at_peak, row.live, row.total, row.temporary];
        Self(call, row.growing, counts.map(|count| count.bytes), counts.map(|count| count.blocks))
    }
}
