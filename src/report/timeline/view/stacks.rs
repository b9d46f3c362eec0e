//! The call stacks, for the page. There may be hundreds of thousands, so each frame is written
//! once, and stacks share their outer calls.

use serde::Serialize;

use crate::analysis::figures::{Frame, StackRow, Stacks};
use crate::report::formats::Numbering;
use crate::report::table::stacks::raw_notice;
use crate::text::names::printable;

#[derive(Serialize)]
pub(super) struct StacksView {
    samples: u64,
    dropped: u64,
    exact: bool,
    /// Says that the report is raw, and how to find its names.
    notice: Option<String>,
    frames: Vec<FrameView>,
    /// For each call, the call that it is inside and its frame. A caller comes before its callees.
    calls: Vec<(Option<usize>, usize)>,
    sites: Vec<SiteView>,
}

#[derive(Serialize)]
struct FrameView {
    name: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    /// Whether it is in std or heapzones. A frame that has only an address is not.
    library: bool,
}

/// The stacks of one zone that have one own site, or one site if they have no own.
#[derive(Serialize)]
struct SiteView {
    zone: String,
    frame: Option<usize>,
    /// What to call a raw stack, which has no `frame` and is a site by itself.
    name: Option<String>,
    stacks: Vec<StackView>,
}

/// The innermost call; whether it is growing; the bytes at the peak, live, in total and temporary;
/// the blocks likewise; and the frame of its site, if that is in a dependency below its own site.
#[derive(Serialize)]
struct StackView(Option<usize>, bool, [u64; 4], [u64; 4], Option<usize>);

impl StacksView {
    pub(super) fn of(stacks: &Stacks) -> Self {
        let mut frames = Frames::default();
        let (mut calls, mut call_numbers) = (Vec::new(), Numbering::default());
        let (mut sites, mut site_numbers) = (Vec::new(), Numbering::default());
        for row in &stacks.rows {
            let call = row.frames.iter().rev().fold(None, |caller, frame| {
                let call = (caller, frames.number(frame));
                Some(call_numbers.number(call, || calls.push(call)))
            });
            let key = (&row.zone, row.lead().map(Frame::place), row.raw_name());
            let site = site_numbers.number(key, || {
                let (zone, frame) = (printable(&row.zone), row.lead().map(|it| frames.number(it)));
                sites.push(SiteView { zone, frame, name: row.raw_name(), stacks: Vec::new() });
            });
            let beneath = row.site().filter(|&site| Some(site) != row.lead());
            sites[site].stacks.push(StackView::of(row, call, beneath.map(|it| frames.number(it))));
        }
        let Stacks { samples, dropped, exact, .. } = *stacks;
        let notice = raw_notice(stacks);
        Self { samples, dropped, exact, notice, frames: frames.views, calls, sites }
    }
}

/// The page's frames. Those that differ only in their address are one, unless they have no file.
#[derive(Default)]
struct Frames {
    views: Vec<FrameView>,
    numbers: Numbering<u64>,
}

impl Frames {
    fn number(&mut self, frame: &Frame) -> usize {
        self.numbers.number(frame.fingerprint(), || self.views.push(FrameView::of(frame)))
    }
}

impl FrameView {
    fn of(frame: &Frame) -> Self {
        Self {
            name: frame.name().as_deref().map(printable),
            file: frame.relative_file().as_deref().map(printable),
            line: frame.line,
            library: !frame.is_hosts() && !frame.is_raw(),
        }
    }
}

impl StackView {
    fn of(row: &StackRow, call: Option<usize>, beneath: Option<usize>) -> Self {
        let counts = [row.at_peak, row.live, row.total, row.temporary];
        let (bytes, blocks) = (counts.map(|count| count.bytes), counts.map(|count| count.blocks));
        Self(call, row.growing, bytes, blocks, beneath)
    }
}
