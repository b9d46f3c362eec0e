//! The call stacks, for the page. There may be hundreds of thousands, so each frame is written
//! once, stacks share their outer calls, and both calls and sites are spelled out only as they are
//! written.

use std::collections::HashMap;

use serde::{Serialize, Serializer};

use crate::analysis::figures::stacks::hash;
use crate::analysis::figures::{Frame, StackRow, Stacks};
use crate::report::formats::Numbering;
use crate::report::table::stacks::raw_notice;
use crate::text::names::printable;

#[derive(Serialize)]
pub(super) struct StacksView<'a> {
    samples: u64,
    dropped: u64,
    exact: bool,
    /// Says that the report is raw, and how to find its names.
    notice: Option<String>,
    frames: Vec<FrameView>,
    calls: Calls<'a>,
    sites: Sites<'a>,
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
    frame: Option<u32>,
    /// What to call a raw stack, which has no `frame` and is a site by itself.
    name: Option<String>,
    stacks: Vec<StackView>,
}

/// The innermost call; whether it is growing; the bytes at the peak, live, in total and temporary;
/// the blocks likewise; and the frame of its site, if that is in a dependency below its own site.
#[derive(Serialize)]
struct StackView(Option<u32>, bool, [u64; 4], [u64; 4], Option<u32>);

impl<'a> StacksView<'a> {
    pub(super) fn of(stacks: &'a Stacks) -> Self {
        let (mut calls, mut site_numbers) = (Calls::default(), Numbering::default());
        let numbered = |row: &'a StackRow| {
            let (call, lead) = (calls.add(&row.frames), row.lead());
            let key = hash((&row.zone, lead.map(Frame::place), row.raw_name()));
            let beneath = row.site().filter(|&site| Some(site) != lead);
            let [lead, beneath] = [lead, beneath].map(|it| it.map(|it| calls.frame_number(it)));
            NumberedRow { row, site: site_numbers.number(key, || {}), call, lead, beneath }
        };
        let mut rows: Vec<_> = stacks.rows.iter().map(numbered).collect();
        rows.sort_by_key(|row| row.site);
        let frames = calls.frames.iter().copied().map(FrameView::of).collect();
        let Stacks { samples, dropped, exact, .. } = *stacks;
        let notice = raw_notice(stacks);
        Self { samples, dropped, exact, notice, frames, calls, sites: Sites(rows) }
    }
}

/// The rows, site by site. It is written as a list of [`SiteView`]s.
struct Sites<'a>(Vec<NumberedRow<'a>>);

/// A row, with the page's numbers for its site, its innermost call and two of its frames.
struct NumberedRow<'a> {
    row: &'a StackRow,
    site: usize,
    call: Option<u32>,
    lead: Option<u32>,
    beneath: Option<u32>,
}

impl Serialize for Sites<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.0.chunk_by(|a, b| a.site == b.site).map(|rows| SiteView {
            zone: printable(&rows[0].row.zone),
            frame: rows[0].lead,
            name: rows[0].row.raw_name(),
            stacks: rows.iter().map(StackView::of).collect(),
        }))
    }
}

/// The tree of calls. It is written as a list that has, for each call, the call that it is inside and
/// its frame. A caller comes before its callees.
///
/// There can be millions of calls, so it is a radix tree that borrows the rows' frames: each stack
/// adds at most one branch.
#[derive(Default)]
struct Calls<'a> {
    branches: Vec<Branch<'a>>,
    /// The index of each branch, by its caller and the fingerprint of its outermost frame.
    by_start: HashMap<(Option<u32>, u64), usize>,
    /// The distinct frames. Those that differ only in their address are one, unless they have no file.
    frames: Vec<&'a Frame>,
    /// The index of each of those, by its fingerprint.
    frame_numbers: HashMap<u64, u32>,
}

/// Calls with consecutive numbers, each inside the one before.
struct Branch<'a> {
    caller: Option<u32>,
    /// The number of its outermost call.
    first: u32,
    /// Innermost first.
    frames: &'a [Frame],
}

impl<'a> Calls<'a> {
    /// Adds a stack, and returns the number of its innermost call.
    fn add(&mut self, mut frames: &'a [Frame]) -> Option<u32> {
        let mut caller = None;
        while let Some(outermost) = frames.last() {
            let new = self.branches.len();
            let index = *self.by_start.entry((caller, outermost.fingerprint())).or_insert(new);
            if index == new {
                self.add_branch(caller, frames);
            }
            let branch = &self.branches[index];
            let pairs = branch.frames.iter().rev().zip(frames.iter().rev());
            let shared = pairs.take_while(|(a, b)| a.fingerprint() == b.fingerprint()).count();
            caller = Some(branch.first + shared as u32 - 1);
            frames = &frames[..frames.len() - shared];
        }
        caller
    }

    fn add_branch(&mut self, caller: Option<u32>, frames: &'a [Frame]) {
        let first = self.branches.last().map_or(0, |last| last.first + last.frames.len() as u32);
        self.branches.push(Branch { caller, first, frames });
        for frame in frames.iter().rev() {
            self.frame_numbers.entry(frame.fingerprint()).or_insert_with(|| {
                self.frames.push(frame);
                self.frames.len() as u32 - 1
            });
        }
    }

    /// The number of a frame of a stack that has been added.
    fn frame_number(&self, frame: &Frame) -> u32 {
        self.frame_numbers[&frame.fingerprint()]
    }
}

impl Serialize for Calls<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.branches.iter().flat_map(|branch| {
            let callers = [branch.caller].into_iter().chain((branch.first..).map(Some));
            callers.zip(branch.frames.iter().rev().map(|frame| self.frame_number(frame)))
        }))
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
    fn of(&NumberedRow { row, call, beneath, .. }: &NumberedRow) -> Self {
        let counts = [row.at_peak, row.live, row.total, row.temporary];
        let (bytes, blocks) = (counts.map(|count| count.bytes), counts.map(|count| count.blocks));
        Self(call, row.growing, bytes, blocks, beneath)
    }
}

#[cfg(test)]
mod tests {
    use super::{Calls, Frame};
    use crate::analysis::figures::stacks::FrameFields;

    #[test]
    fn stacks_share_the_calls_that_they_begin_with() {
        let frame = |letter: char| {
            Frame::new(FrameFields { function: Some(letter.into()), ..FrameFields::default() })
        };
        let outermost_first = ["abc", "ab", "adc", "b", "abce", "adc", "b", "abcea"];
        let stacks = outermost_first.map(|stack| Vec::from_iter(stack.chars().rev().map(frame)));
        let mut calls = Calls::default();
        assert_eq!(stacks.each_ref().map(|it| calls.add(it)), [2, 1, 4, 5, 6, 4, 5, 7].map(Some));
        assert_eq!(calls.add(&[]), None);
        let written = serde_json::to_string(&calls).unwrap();
        assert_eq!(written, "[[null,0],[0,1],[1,2],[0,3],[3,2],[null,1],[2,4],[6,0]]");
    }
}
