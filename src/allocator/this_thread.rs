//! The real thread, as the dispatch sees it.

use super::dispatch::CallingThread;
use crate::ledger::{Batch, Ledger, Tag, Unowned, Writer};
use crate::runtime::{self, LEDGER, events, failures, shortage};

#[derive(Clone, Copy)]
pub(super) struct ThisThread;

impl CallingThread for ThisThread {
    #[inline(always)]
    fn ledger(self) -> &'static Ledger {
        &LEDGER
    }

    #[inline(always)]
    fn freeing_batch(self) -> &'static Batch {
        runtime::freeing_batch()
    }

    #[inline(always)]
    fn allocating_batch(self) -> &'static Batch {
        runtime::allocating_batch()
    }

    #[inline(always)]
    fn catch_up(self) {
        runtime::catch_up();
    }

    #[inline(always)]
    fn visit<R>(self, f: impl FnOnce() -> R) -> Option<R> {
        events::visit(f)
    }

    #[inline(always)]
    fn with_writer<R>(self, f: impl FnOnce(&mut Writer) -> R) -> Option<R> {
        events::with_writer(f)
    }

    #[inline(always)]
    fn with_ready_writer<R>(self, f: impl FnOnce(&mut Writer) -> Option<R>) -> Option<R> {
        events::with_ready_writer(f)
    }

    #[inline(always)]
    fn unowned(self, exact: bool) -> Option<Unowned> {
        events::unowned(exact)
    }

    fn may_refuse(self) -> bool {
        !std::thread::panicking()
    }

    fn wait_for_memory(self, pauses: u32) -> bool {
        shortage::wait_for_memory(pauses)
    }

    fn failed(self, size: usize, budget: Option<u64>) {
        failures::note(size, budget);
    }

    #[inline(always)]
    fn sample_gap(self) -> i64 {
        events::sample_gap()
    }

    #[inline(always)]
    fn allocated(self, tag: Tag, size: usize, peak: Option<i64>) -> Tag {
        events::allocated(tag, size, peak)
    }

    #[inline(always)]
    fn freed(self, tag: Tag, size: usize) -> Tag {
        events::freed(tag, size)
    }

    #[inline(always)]
    fn owner_tag(self, tag: Tag) -> Tag {
        events::owner_tag(tag)
    }
}
