//! Handles of scopes and parcels, and the notes that a scope carries.
//!
//! A scope has its own name and run, or else its parent's. Each is an `Arc` behind one of the record's
//! `notes`. The run goes with the last handle. The name stays until the record is used again, since
//! a budget can outlive the handles, and an allocation that lets go of the record can't free it.

use super::local::own_batch;
use super::run_note::RunNote;
use super::state::Hold;
use super::statics::{LEDGER, or_abort};
use super::thread::with_state;
use crate::ledger::{Parcel, Scope, ScopeStats};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

const NAME: usize = 0;
const RUN: usize = 1;

pub(crate) struct ScopeName {
    pub(crate) path: String,
    /// The number of names in the path.
    pub(crate) depth: u32,
}

/// A scope's note. Relaxed: notes are set before the scope is shared.
///
/// # Safety
///
/// `T` is the note's type, and the note is not taken meanwhile.
unsafe fn note<T>(scope: &Scope, index: usize) -> Option<Arc<T>> {
    let note = scope.notes[index].load(Relaxed).cast_const().cast::<T>();
    // SAFETY: a note is null or came from `Arc::into_raw`, and the record still has that reference.
    (!note.is_null()).then(|| unsafe {
        Arc::increment_strong_count(note);
        Arc::from_raw(note)
    })
}

/// # Safety
///
/// `T` is the note's type, and nobody else reads or replaces the note meanwhile.
#[inline]
unsafe fn replace_note<T>(scope: &Scope, index: usize, new: Option<Arc<T>>) -> Option<Arc<T>> {
    let old = scope.notes[index].load(Relaxed).cast_const().cast::<T>();
    scope.notes[index].store(new.map_or(ptr::null(), Arc::into_raw).cast_mut().cast(), Relaxed);
    // SAFETY: a note is null or came from `Arc::into_raw`, and the record has given up that reference.
    (!old.is_null()).then(|| unsafe { Arc::from_raw(old) })
}

impl ScopeName {
    /// The name of a scope, or of its nearest ancestor that has one. The caller holds the scope, or
    /// the thread holds counters for it.
    pub(crate) fn nearest(scope: &Scope) -> Option<Arc<Self>> {
        // SAFETY: a name is replaced only when the record is used again, which either prevents.
        unsafe { note(scope, NAME) }
    }

    /// The same, only if it is the scope's own.
    pub(crate) fn own(scope: &Scope) -> Option<Arc<Self>> {
        Some(scope).filter(|scope| scope.is_named).and_then(Self::nearest)
    }
}

/// Keeps a scope from being retired.
pub(crate) struct ScopeHandle(&'static Scope);

impl ScopeHandle {
    /// A new scope, which is a child of the thread's current one unless it `is_detached`.
    #[inline]
    pub(crate) fn new(
        is_detached: bool,
        name: Option<Arc<ScopeName>>,
        run: Option<Arc<RunNote>>,
    ) -> Self {
        // The record's earlier notes are freed once the state is no longer borrowed.
        let (mut earlier, is_named) = ((None, None), name.is_some());
        let (mut name, mut run) = (name, run);
        let scope = with_state(|state| {
            let parent = state.writer.place().scope.filter(|_| !is_detached);
            // SAFETY: a guard holds the parent, and nobody else has the new scope yet.
            let annotate = |scope: &Scope| unsafe {
                earlier.0 = replace_note(scope, NAME, name.take().or_else(|| note(parent?, NAME)));
                earlier.1 = replace_note(scope, RUN, run.take().or_else(|| note(parent?, RUN)));
            };
            state.writer.records().add_scope(parent, is_named, annotate)
        });
        Self(or_abort(scope))
    }

    /// The thread's current scope.
    pub(crate) fn current() -> Option<Self> {
        with_state(|state| state.writer.place().scope).map(Self::another)
    }

    /// Whether the thread is in this scope or a descendant.
    pub(crate) fn is_entered(&self) -> bool {
        let is_this = |scope: &Scope| ptr::eq(scope, self.0);
        // The usual answers need no writer that has caught up.
        with_state(|state| state.writer.place().scope).is_some_and(|current| {
            is_this(current) || super::with_writer(|writer| writer.scopes().any(is_this))
        })
    }

    /// The named scopes that have a handle.
    pub(crate) fn named() -> impl Iterator<Item = Self> {
        LEDGER.slabs.named_scopes().map(Self)
    }

    /// The caller holds the scope.
    pub(crate) fn another(scope: &'static Scope) -> Self {
        scope.handles.add(1);
        Self(scope)
    }

    #[inline]
    pub(crate) fn record(&self) -> &'static Scope {
        self.0
    }

    #[inline]
    pub(crate) fn stats(&self) -> ScopeStats {
        self.0.stats_for(own_batch())
    }

    /// The run that the thread's current scope is in.
    pub(crate) fn current_run() -> Option<Arc<RunNote>> {
        with_state(|state| run_of_current(state.writer.place().scope?))
    }

    /// For a guard. With `is_owned` it gets a handle of its own; without, it must end before this.
    #[inline]
    pub(crate) fn hold(&self, is_owned: bool) -> Hold<Scope> {
        if is_owned {
            self.0.handles.add(1);
        }
        Hold { record: self.0, is_owned }
    }

    /// The handle of a guard that has ended, if it had its own.
    pub(super) fn of_guard(hold: Hold<Scope>) -> Option<Self> {
        hold.is_owned.then(|| Self(hold.record))
    }
}

/// The run that the calling thread's current scope is in.
pub(super) fn run_of_current(scope: &Scope) -> Option<Arc<RunNote>> {
    // SAFETY: a guard holds the scope, and a run is taken only with the last handle.
    unsafe { note(scope, RUN) }
}

impl Clone for ScopeHandle {
    fn clone(&self) -> Self {
        Self::another(self.0)
    }
}

impl Drop for ScopeHandle {
    #[inline]
    fn drop(&mut self) {
        if self.0.release_handle() {
            // SAFETY: only those who have a handle read the run, and this was the last.
            let _run = unsafe { replace_note::<RunNote>(self.0, RUN, None) };
            with_state(|state| state.writer.end_scope(self.0));
        }
    }
}

/// Keeps a parcel open to adoption.
pub(crate) struct ParcelHandle(&'static Parcel);

impl ParcelHandle {
    pub(crate) fn new() -> Self {
        Self(or_abort(with_state(|state| state.writer.records().add_parcel())))
    }

    /// The caller holds the parcel.
    pub(crate) fn another(parcel: &'static Parcel) -> Self {
        parcel.handles.add(1);
        Self(parcel)
    }

    pub(crate) fn record(&self) -> &'static Parcel {
        self.0
    }

    /// As [`ScopeHandle::hold`].
    pub(crate) fn hold(&self, is_owned: bool) -> Hold<Parcel> {
        if is_owned {
            self.0.handles.add(1);
        }
        Hold { record: self.0, is_owned }
    }

    pub(super) fn of_guard(hold: Hold<Parcel>) -> Option<Self> {
        hold.is_owned.then(|| Self(hold.record))
    }
}

impl Clone for ParcelHandle {
    fn clone(&self) -> Self {
        Self::another(self.0)
    }
}

impl Drop for ParcelHandle {
    fn drop(&mut self) {
        if self.0.handles.release(1) {
            with_state(|state| state.writer.records().end_parcel(self.0));
        }
    }
}
