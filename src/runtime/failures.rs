//! Allocations that gave null: how many, the last few, and who is told at once.

use super::handles::{ScopeName, run_of_current};
use super::local::LOCAL;
use super::statics::{LEDGER, Locked};
use super::thread::try_with_state;
use crate::ledger::{Unowned, ZoneRecord};
#[cfg(feature = "stacks")]
use crate::os::unwind::Trace;
use std::sync::Arc;

const KEPT: usize = 8;

/// An allocation that is about to give null.
pub(crate) struct Refusal<'a> {
    pub(crate) size: u64,
    pub(crate) zone: &'static ZoneRecord,
    pub(crate) scope: Option<&'a str>,
    pub(crate) label: Option<&'a str>,
    /// The hard budget that refused it, if one did.
    pub(crate) budget: Option<u64>,
    /// Its return addresses, if stacks are taken.
    #[cfg(feature = "stacks")]
    pub(crate) stack: &'a [usize],
}

/// A [`Refusal`] that can be kept without allocating.
#[derive(Clone)]
pub(crate) struct Kept {
    size: u64,
    zone: &'static ZoneRecord,
    scope: Option<Arc<ScopeName>>,
    label: Option<Arc<str>>,
    budget: Option<u64>,
    #[cfg(feature = "stacks")]
    trace: Trace,
}

impl Kept {
    pub(crate) fn refusal(&self) -> Refusal<'_> {
        let Self { size, zone, budget, .. } = *self;
        let scope = self.scope.as_ref().map(|name| name.path.as_str());
        Refusal {
            size,
            zone,
            scope,
            label: self.label.as_deref(),
            budget,
            #[cfg(feature = "stacks")]
            stack: self.trace.addresses(),
        }
    }
}

struct Failures {
    count: u64,
    /// A ring, in which `count` is the place of the next.
    last: [Option<Kept>; KEPT],
    listener: Option<fn(&Refusal<'_>)>,
}

/// Nothing is allocated or freed under the lock.
static FAILURES: Locked<Failures> =
    Locked::new(Failures { count: 0, last: [const { None }; _], listener: None });

/// Has `listener` called for each failure, inside the allocator.
pub(crate) fn set_listener(listener: Option<fn(&Refusal<'_>)>) {
    FAILURES.with(|failures| failures.listener = listener);
}

/// Notes a failure of the calling thread's, unless it is the library's own.
#[cold]
pub(crate) fn note(size: usize, budget: Option<u64>) {
    if LOCAL.with(|local| local.unowned.get()) == Some(Unowned::Library) {
        return;
    }
    let mut failure = Kept {
        size: size as u64,
        zone: LEDGER.root(),
        scope: None,
        label: None,
        budget,
        #[cfg(feature = "stacks")]
        trace: Trace::EMPTY,
    };
    #[cfg(feature = "stacks")]
    if super::sampler::is_on() {
        failure.trace.capture();
    }
    let run = try_with_state(|state| {
        let scope = state.writer.place().scope;
        (failure.zone, failure.scope) = (state.zone().zone, scope.and_then(ScopeName::nearest));
        scope.and_then(run_of_current)
    });
    failure.label = run.flatten().and_then(|run| run.label());
    let (_oldest, listener) = FAILURES.with(|failures| {
        let place = &mut failures.last[failures.count as usize % KEPT];
        failures.count += 1;
        (place.replace(failure.clone()), failures.listener)
    });
    listener.inspect(|listener| listener(&failure.refusal()));
}

/// How many there have been, and the last few, earliest first. Call it as the library.
pub(crate) fn read() -> (u64, impl Iterator<Item = Kept>) {
    let mut last = Vec::with_capacity(KEPT);
    let count = FAILURES.with(|failures| {
        let (newer, older) = failures.last.split_at(failures.count as usize % KEPT);
        last.extend(older.iter().chain(newer).flatten().cloned());
        failures.count
    });
    (count, last.into_iter())
}
