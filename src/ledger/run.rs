//! The run of events that a thread has open, and the fast path that extends it.
//!
//! A run has two lanes. The *home* lane takes allocations and frees of the thread's current owner.
//! The *foreign* lane takes frees of one other owner, as when a phase consumes another's output.
//! An account that contains both owners (it is at or above their *joint*) sees both lanes, and one
//! that contains only the home owner sees that lane alone. So two highs give every peak exactly.

use super::RUN;
use super::base::tag::Tag;
use super::base::word::{Amount, Ref, Tally, Word};
use super::cell::Cell;
use super::gauge::Move;
use crate::sync::{AtomicUsize, Ordering, constructor};

/// The fields of the fast path come first, to share a cache line.
#[repr(C, align(64))]
pub(crate) struct Run {
    /// Sizes below this take the fast path. Relaxed: see `Ledger::alert`.
    gate: AtomicUsize,
    home_tag: Word,
    home: Ref<Cell>,
    /// The home cell's balance when the run was opened.
    origin: Word,
    /// The highest that this balance has been since.
    high: Word,
    /// The highest that it has been, less the foreign bytes at the time. Kept only while there are
    /// any.
    joint_high: Word,
    /// What the foreign lane has freed.
    foreign_freed: Tally,

    /// The foreign bytes at the first moment of `joint_high`.
    foreign_at_high: Word,
    foreign_tag: Word,
    foreign: Ref<Cell>,
    /// The depth of the lanes' joint among zones, and among scopes (0 if they share none).
    zone_joint: Word,
    scope_joint: Word,
    /// The home cell's tallies when the run was opened. Kept only inside a scope.
    allocated_before: Tally,
    freed_before: Tally,
    /// Even while a run is open or being folded; odd once it is wholly folded, until the next.
    number: Word,
}

/// What is left to do after [`Run::free`].
#[derive(Clone, Copy)]
pub(crate) enum Freed {
    Counted,
    /// Counted, and the run is long enough to be folded.
    FoldDue,
    /// Not counted: the tag is in neither lane.
    Unknown,
}

/// A run's effect on the accounts on each side of the joint.
#[derive(Clone, Copy)]
pub(super) struct Moves {
    pub(super) home: Move,
    pub(super) joint: Move,
    pub(super) foreign: i64,
    pub(super) foreign_at_high: i64,
}

impl Moves {
    /// The moves of a run without a foreign lane.
    #[inline(always)]
    pub(super) fn alike(moved: Move) -> Self {
        Self { home: moved, joint: moved, foreign: 0, foreign_at_high: 0 }
    }
}

/// What a run adds to the totals of one scope that the thread is in.
#[derive(Clone, Copy, Default)]
pub(super) struct Flow {
    pub(super) allocated: Amount,
    /// Frees of the scope's blocks.
    pub(super) freed: Amount,
    /// Bytes freed, whoever owned them.
    pub(super) released: i64,
}

/// A reader's glimpse of an open run, which counts only if [`Run::is_still`] agrees afterwards.
pub(super) struct Glimpse {
    pub(super) number: i64,
    pub(super) home: &'static Cell,
    pub(super) high: i64,
    pub(super) joint_high: i64,
    pub(super) zone_joint: i64,
    pub(super) scope_joint: i64,
}

impl Run {
    constructor! {
        /// A closed run: it admits no size and knows no tag. `cell` only keeps its pointers valid.
        pub(crate) fn new(cell: &'static Cell) -> Self {
            Self {
                gate: AtomicUsize::new(0),
                home_tag: Word::new(Tag::NONE.0 as i64),
                home: Ref::new(cell),
                origin: Word::new(0),
                high: Word::new(0),
                joint_high: Word::new(0),
                foreign_freed: Tally::new(),
                foreign_at_high: Word::new(0),
                foreign_tag: Word::new(Tag::NONE.0 as i64),
                foreign: Ref::new(cell),
                zone_joint: Word::new(0),
                scope_joint: Word::new(0),
                allocated_before: Tally::new(),
                freed_before: Tally::new(),
                number: Word::new(1),
            }
        }
    }

    /// The one test for every slow case: no slot yet, a large or impossible size, a near budget,
    /// the census, a setting that another thread changed.
    #[inline(always)]
    pub(crate) fn admits(&self, size: usize) -> bool {
        size < self.gate.load(Ordering::Relaxed)
    }

    /// The tag of the blocks that this run allocates.
    #[inline(always)]
    pub(crate) fn tag(&self) -> Tag {
        Tag(self.home_tag.get() as u64)
    }

    /// Counts an allocation of less than `RUN` bytes. Returns whether a fold is due.
    #[inline(always)]
    pub(crate) fn allocate(&self, size: usize) -> bool {
        let home = self.home.get();
        let balance = home.allocated.count(size as i64).wrapping_sub(home.freed.bytes.get());
        // The foreign lane only falls, so there is no new joint high without a new home high.
        if balance <= self.high.get() {
            return false;
        }
        self.high.set(balance);
        let foreign = self.foreign_freed.bytes.get();
        if foreign != 0 && balance - foreign > self.joint_high.get() {
            self.joint_high.set(balance - foreign);
            self.foreign_at_high.set(foreign);
        }
        balance - self.origin.get() > RUN
    }

    /// Counts a free, if its tag is in one of the lanes.
    #[inline(always)]
    pub(crate) fn free(&self, tag: Tag, size: usize) -> Freed {
        let is_due = if tag == self.tag() {
            self.free_home(size as i64)
        } else if tag.0 == self.foreign_tag.get() as u64 {
            self.free_foreign(size as i64)
        } else {
            return Freed::Unknown;
        };
        if is_due { Freed::FoldDue } else { Freed::Counted }
    }

    /// Returns whether a fold is due.
    #[inline(always)]
    pub(super) fn free_home(&self, size: i64) -> bool {
        let home = self.home.get();
        let fall = home.freed.count(size).wrapping_sub(home.allocated.bytes.get());
        fall + self.origin.get() > RUN
    }

    /// Returns whether a fold is due.
    #[inline(always)]
    pub(super) fn free_foreign(&self, size: i64) -> bool {
        self.foreign.get().credited.count(size);
        self.foreign_freed.count(size) > RUN
    }

    pub(super) fn shut_gate(&self) {
        self.gate.store(0, Ordering::Relaxed);
    }

    pub(super) fn open_gate(&self) {
        self.gate.store(RUN as usize, Ordering::Relaxed);
    }

    /// Opens the next run, after [`Self::close`], as if it had already been `head_start` bytes up.
    /// Returns that high, for [`Self::is_level_under`].
    #[inline(always)]
    pub(super) fn open(
        &self,
        home: &'static Cell,
        tag: Tag,
        in_scope: bool,
        head_start: i64,
    ) -> i64 {
        let balance = home.home_balance();
        self.home.set(home);
        self.home_tag.set(tag.0 as i64);
        self.origin.set(balance);
        self.high.set(balance + head_start);
        if in_scope {
            self.allocated_before.set(home.allocated.read());
            self.freed_before.set(home.freed.read());
        }
        self.number.add(1);
        balance + head_start
    }

    /// Says that the run is wholly folded.
    #[inline]
    pub(super) fn close(&self) {
        self.number.add(1);
    }

    /// Gives the empty foreign lane to an owner. Without a `tag`, only the slow path extends it.
    pub(super) fn open_foreign(&self, cell: &'static Cell, tag: Option<Tag>, joints: (u32, i64)) {
        self.joint_high.set(self.high.get());
        self.zone_joint.set(joints.0.into());
        self.scope_joint.set(joints.1);
        self.foreign.set(cell);
        self.foreign_tag.set(tag.unwrap_or(Tag::NONE).0 as i64);
    }

    /// Empties the foreign lane of a closed run, and returns the number of its blocks.
    pub(super) fn close_foreign(&self) -> i64 {
        let blocks = self.foreign_freed.blocks.get();
        self.foreign_tag.set(Tag::NONE.0 as i64);
        self.foreign_freed.set(Amount::default());
        self.foreign_at_high.set(0);
        blocks
    }

    #[inline]
    pub(super) fn number(&self) -> i64 {
        self.number.get()
    }

    #[inline]
    pub(super) fn zone_joint(&self) -> u32 {
        self.zone_joint.get() as u32
    }

    /// The home lane's move. The last allocation may have been counted in the cell alone, in which
    /// case it is above `high`.
    #[inline(always)]
    pub(super) fn home_move(&self) -> Move {
        let origin = self.origin.get();
        let net = self.home.get().home_balance() - origin;
        Move { net, high: net.max(self.high.get() - origin) }
    }

    /// Whether the home lane ended where it began, and never passed the high that it opened with.
    #[inline(always)]
    pub(super) fn is_level_under(&self, high: i64) -> bool {
        self.high.get() == high && self.home.get().home_balance() == self.origin.get()
    }

    /// Both lanes' moves.
    #[inline]
    pub(super) fn moves(&self) -> Moves {
        let Move { net, high } = self.home_move();
        let foreign = self.foreign_freed.bytes.get();
        let joint_high =
            if foreign == 0 { high } else { self.joint_high.get() - self.origin.get() };
        let ends_high = net - foreign > joint_high;
        Moves {
            home: Move { net, high },
            joint: Move { net: net - foreign, high: joint_high.max(net - foreign) },
            foreign,
            foreign_at_high: if ends_high { foreign } else { self.foreign_at_high.get() },
        }
    }

    /// Inside a scope: whether the home lane has had no event.
    #[inline(always)]
    pub(super) fn is_home_untouched(&self) -> bool {
        let home = self.home.get();
        home.allocated.bytes.get() == self.allocated_before.bytes.get()
            && home.freed.bytes.get() == self.freed_before.bytes.get()
    }

    /// For the writer and for readers: what the home lane adds to every entered scope.
    #[inline(always)]
    pub(super) fn home_flow(&self) -> Flow {
        let home = self.home.get();
        let allocated = home.allocated.read() - self.allocated_before.read();
        let freed = home.freed.read() - self.freed_before.read();
        Flow { allocated, freed, released: freed.bytes }
    }

    /// Adds the foreign lane to [`Self::home_flow`], for an entered scope of this depth. Also says
    /// whether that scope contains both lanes' owners.
    #[inline(always)]
    pub(super) fn flow(&self, home: Flow, depth: i64) -> (Flow, bool) {
        // The lane before its joint, which is stored before the lane's first free.
        let both = home.freed + self.foreign_freed.read();
        let is_joint = depth <= self.scope_joint.read();
        let freed = if is_joint { both } else { home.freed };
        (Flow { freed, released: both.bytes, ..home }, is_joint)
    }

    /// For a reader: the open run, unless everything is folded.
    pub(super) fn glimpse(&self) -> Option<Glimpse> {
        let number = self.number.read();
        let (origin, high) = (self.origin.read(), self.high.read());
        // In this order: a high from after the lane's first free implies that the lane is seen, and
        // its joints and its high are stored before that free.
        let has_foreign = self.foreign_freed.bytes.read() != 0;
        let joint_high = if has_foreign { self.joint_high.read() } else { high };
        (number % 2 == 0).then(|| Glimpse {
            number,
            home: self.home.get(),
            high: high.wrapping_sub(origin),
            joint_high: joint_high.wrapping_sub(origin),
            zone_joint: self.zone_joint.read(),
            scope_joint: self.scope_joint.read(),
        })
    }

    /// For a reader: whether all that it read since the glimpse was of that run. If not, that run
    /// is wholly folded, so the cells and seats have it and there is no need to try again.
    pub(super) fn is_still(&self, glimpse: &Glimpse) -> bool {
        self.number.read() == glimpse.number
    }
}
