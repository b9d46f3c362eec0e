//! Totals that follow a thread's batch while the thread is inside an account.
//!
//! A thread counts each event once, in its batch. A running meter's value is the batch's plus an
//! offset, as a trip meter follows an odometer. So an event costs the same however many meters run.
//!
//! # States
//!
//! | `state` | The meter is | Its value is |
//! |---|---|---|
//! | even | stopped | `resting` |
//! | odd | running | `offset` plus the batch's totals |
//!
//! Only the batch's thread writes. It fills in the field that the next state uses, and then raises
//! `state`, so a reader finds a whole value wherever the writer is preempted. A reader checks
//! `state` before and after, as with a seqlock, but never retries: if the meter has stopped
//! meanwhile, `resting` has all that came before the read.

use crate::ledger::base::counter::{Amount, AmountCounter, Counter};
use crate::sync::constructor;

/// What has been allocated and what has been freed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Flow {
    pub(crate) allocated: Amount,
    pub(crate) freed: Amount,
}

impl Flow {
    #[inline(always)]
    pub(crate) fn net(self) -> Amount {
        self.allocated - self.freed
    }
}

impl std::ops::Add for Flow {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { allocated: self.allocated + other.allocated, freed: self.freed + other.freed }
    }
}

impl std::ops::Sub for Flow {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { allocated: self.allocated - other.allocated, freed: self.freed - other.freed }
    }
}

/// A [`Flow`] with a single writer.
pub(crate) struct FlowCounter {
    pub(crate) allocated: AmountCounter,
    pub(crate) freed: AmountCounter,
}

impl FlowCounter {
    constructor! {
        pub(crate) fn new() -> Self {
            Self { allocated: AmountCounter::new(), freed: AmountCounter::new() }
        }
    }

    /// Loads the totals, for the thread that writes them.
    #[inline(always)]
    pub(crate) fn get(&self) -> Flow {
        Flow { allocated: self.allocated.get(), freed: self.freed.get() }
    }

    /// Reads the totals, for any thread.
    #[inline(always)]
    pub(crate) fn read(&self) -> Flow {
        Flow { allocated: self.allocated.read(), freed: self.freed.read_frees() }
    }

    #[inline(always)]
    pub(crate) fn set(&self, flow: Flow) {
        self.allocated.set(flow.allocated);
        self.freed.set(flow.freed);
    }
}

/// One thread's totals in one account. The fields that a free needs come first, to share a cache
/// line.
#[repr(C)]
pub(crate) struct Meter {
    /// Counts starts and stops, so it is odd while the meter runs.
    state: Counter,
    /// The value at the last stop.
    pub(crate) resting: FlowCounter,
    /// While the meter runs: its value less the batch's totals.
    offset: FlowCounter,
}

impl Meter {
    pub(crate) fn new() -> Self {
        Self { state: Counter::new(0), resting: FlowCounter::new(), offset: FlowCounter::new() }
    }

    #[inline(always)]
    pub(crate) fn is_running(&self) -> bool {
        self.state.read() & 1 != 0
    }

    /// Starts the meter at the batch's totals `now`, and returns [`Self::balance_offset`]. Without
    /// `counts_blocks`, only its bytes are valid while it runs.
    #[inline(always)]
    pub(crate) fn start(&self, now: Flow, counts_blocks: bool) -> i64 {
        debug_assert!(!self.is_running());
        self.change_state(&self.offset, &self.resting, now, counts_blocks, i64::wrapping_sub)
    }

    /// Stops the meter at the batch's totals `now`.
    #[inline(always)]
    pub(crate) fn stop(&self, now: Flow, counts_blocks: bool) {
        debug_assert!(self.is_running());
        self.change_state(&self.resting, &self.offset, now, counts_blocks, i64::wrapping_add);
    }

    /// Sets `to` from `from` and `now`, switches the state, and returns the net bytes of `to`. It
    /// goes one word at a time, which takes the fewest registers.
    #[inline(always)]
    fn change_state(
        &self,
        to: &FlowCounter,
        from: &FlowCounter,
        now: Flow,
        counts_blocks: bool,
        combine: impl Fn(i64, i64) -> i64,
    ) -> i64 {
        let fill = |to: &AmountCounter, from: &AmountCounter, now: Amount| {
            if counts_blocks {
                to.blocks.set(combine(from.blocks.get(), now.blocks));
            }
            let bytes = combine(from.bytes.get(), now.bytes);
            to.bytes.set(bytes);
            bytes
        };
        let allocated = fill(&to.allocated, &from.allocated, now.allocated);
        let freed = fill(&to.freed, &from.freed, now.freed);
        self.state.add(1);
        allocated.wrapping_sub(freed)
    }

    /// While the meter runs: its net bytes less the batch's.
    #[inline(always)]
    pub(crate) fn balance_offset(&self) -> i64 {
        self.offset.allocated.bytes.read().wrapping_sub(self.offset.freed.bytes.read())
    }

    /// The value of a running meter at the batch's totals `now`, for its writer.
    #[inline(always)]
    pub(crate) fn at(&self, now: Flow) -> Flow {
        debug_assert!(self.is_running());
        self.offset.get() + now
    }

    /// Returns what `read` gives, if the meter ran throughout that call.
    #[inline(always)]
    pub(crate) fn while_running<R>(&self, read: impl FnOnce() -> Option<R>) -> Option<R> {
        let state = Some(self.state.read()).filter(|state| state & 1 != 0)?;
        read().filter(|_| self.state.read() == state)
    }

    /// The meter's value, for any thread. `now` reads the batch's totals.
    #[inline(always)]
    pub(crate) fn read(&self, now: impl FnOnce() -> Option<Flow>) -> Flow {
        let running = self.while_running(|| Some(self.offset.read() + now()?));
        running.unwrap_or_else(|| self.resting.read())
    }
}
