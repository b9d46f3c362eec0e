//! The call stacks, for the page. There may be hundreds of thousands, so each frame is written
//! once, and stacks share their outer calls.

use std::collections::HashMap;

use serde::{Serialize, Serializer};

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
    calls: Calls,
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
struct StackView(Option<u32>, bool, [u64; 4], [u64; 4], Option<usize>);

impl StacksView {
    pub(super) fn of(stacks: &Stacks) -> Self {
        let mut frames = Frames::default();
        let mut calls = Calls::default();
        let (mut sites, mut site_numbers) = (Vec::new(), Numbering::default());
        for row in &stacks.rows {
            let outermost_first = row.frames.iter().rev();
            let call = outermost_first
                .fold(None, |caller, frame| Some(calls.number(caller, frames.number(frame))));
            let key = (&row.zone, row.lead().map(Frame::place), row.raw_name());
            let site = site_numbers.number(key, || {
                let (zone, frame) = (printable(&row.zone), row.lead().map(|it| frames.number(it)));
                // Each raw stack is a site, so most sites have just one.
                let stacks = Vec::with_capacity(1);
                sites.push(SiteView { zone, frame, name: row.raw_name(), stacks });
            });
            let beneath = row.site().filter(|&site| Some(site) != row.lead());
            sites[site].stacks.push(StackView::of(row, call, beneath.map(|it| frames.number(it))));
        }
        let Stacks { samples, dropped, exact, .. } = *stacks;
        let notice = raw_notice(stacks);
        Self { samples, dropped, exact, notice, frames: frames.views, calls, sites }
    }
}

/// The tree of calls. It is written as a list that has, for each call, the call that it is inside and
/// its frame. A caller comes before its callees.
///
/// There can be a million calls, nearly all of them the only callee of the one before. So only the
/// others, at most one for each stack, are kept in a map.
#[derive(Default)]
struct Calls {
    list: Vec<(u32, u32)>,
    branches: HashMap<(u32, u32), u32>,
}

impl Calls {
    /// Stands for the caller of an outermost call.
    const NOBODY: u32 = u32::MAX;

    fn number(&mut self, caller: Option<u32>, frame: usize) -> u32 {
        let call = (caller.unwrap_or(Self::NOBODY), frame as u32);
        let (next, new) = (call.0.wrapping_add(1), self.list.len() as u32);
        let number = match self.list.get(next as usize) {
            Some(&listed) if listed != call => *self.branches.entry(call).or_insert(new),
            _ => next,
        };
        if number == new {
            self.list.push(call);
        }
        number
    }
}

impl Serialize for Calls {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let or_null = |caller| Some(caller).filter(|&it| it != Self::NOBODY);
        out.collect_seq(self.list.iter().map(|&(caller, frame)| (or_null(caller), frame)))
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
    fn of(row: &StackRow, call: Option<u32>, beneath: Option<usize>) -> Self {
        let counts = [row.at_peak, row.live, row.total, row.temporary];
        let (bytes, blocks) = (counts.map(|count| count.bytes), counts.map(|count| count.blocks));
        Self(call, row.growing, bytes, blocks, beneath)
    }
}

#[cfg(test)]
mod tests {
    use super::Calls;

    #[test]
    fn stacks_share_the_calls_that_they_begin_with() {
        let mut calls = Calls::default();
        let stacks: [&[usize]; _] =
            [&[7, 8, 9], &[7, 8], &[7, 5, 9], &[8], &[7, 8, 9, 1], &[7, 5, 9], &[8]];
        let innermost = stacks
            .map(|stack| stack.iter().fold(None, |caller, &it| Some(calls.number(caller, it))));
        assert_eq!(innermost, [2, 1, 4, 5, 6, 4, 5].map(Some));
        let written = serde_json::to_string(&calls).unwrap();
        assert_eq!(written, "[[null,7],[0,8],[1,9],[0,5],[3,9],[null,8],[2,1]]");
    }
}
