//! Handles of scopes and parcels, and the notes that a scope carries.
//!
//! A scope has its own name and run, or else its parent's, and a request's scope has the request.
//! Each is an `Arc` behind one of the record's `notes`. The run goes with the last handle. The name
//! and the request stay until the record is used again, since a budget can outlive the handles, and
//! an allocation that lets go of the record can't free them.

use super::ancestry::ancestors;
use super::local::{own_batch, reuse_or_allocate};
use super::request_note::RequestNote;
use super::run_note::RunNote;
use super::state::Hold;
use super::statics::{LEDGER, or_abort};
use super::thread::with_state;
use crate::ledger::{Budget, Parcel, Scope, ScopeStats};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// How deep scopes nest. A new peak takes time for each level.
const MAX_DEPTH: i64 = 256;

const NAME: usize = 0;
const RUN: usize = 1;
const REQUEST: usize = 2;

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

#[inline(always)]
fn has_notes(scope: &Scope) -> bool {
    scope.notes.iter().any(|note| !note.load(Relaxed).is_null())
}

/// A new scope's own notes.
#[derive(Default)]
struct Notes {
    name: Option<Arc<ScopeName>>,
    run: Option<Arc<RunNote>>,
    request: Option<RequestNote>,
}

/// Whether a scope was made for a request, whatever state that is in.
pub(crate) fn is_request(scope: &Scope) -> bool {
    !scope.notes[REQUEST].load(Relaxed).is_null()
}

/// The note of a request's scope, whatever state the request is in.
///
/// # Safety
///
/// The record is not used again during `'a`.
#[inline]
pub(super) unsafe fn request_note<'a>(scope: &Scope) -> Option<&'a RequestNote> {
    // SAFETY: the note is null, or an `Arc` that the record keeps until it is used again.
    unsafe { scope.notes[REQUEST].load(Relaxed).cast::<RequestNote>().as_ref() }
}

/// A new reference to the note of a request's scope.
///
/// # Safety
///
/// The record is not used again during the call.
pub(super) unsafe fn shared_request_note(scope: &Scope) -> Option<Arc<RequestNote>> {
    // SAFETY: passed on from the caller.
    unsafe { note(scope, REQUEST) }
}

/// Gives a new scope its own notes or else its parent's, and frees those of the record's last use.
///
/// # Safety
///
/// Nobody else has the scope, and the caller holds the parent.
#[inline(never)]
unsafe fn annotate(scope: &Scope, parent: Option<&Scope>, Notes { name, run, request }: Notes) {
    // SAFETY: passed on from the caller.
    unsafe {
        replace_note(scope, NAME, name.or_else(|| note(parent?, NAME)));
        replace_note(scope, RUN, run.or_else(|| note(parent?, RUN)));
        let earlier = replace_note(scope, REQUEST, None);
        replace_note(scope, REQUEST, request.map(|request| reuse_or_allocate(earlier, request)));
    }
}

impl ScopeName {
    /// The name of a scope, or of its nearest ancestor that has one. The caller holds the scope, or
    /// the thread holds counters for it.
    pub(crate) fn nearest(scope: &Scope) -> Option<Arc<Self>> {
        // SAFETY: a name is replaced only when the record is used again, which either prevents.
        unsafe { note(scope, NAME) }
    }

    /// The scope's name, unless it has only inherited one.
    pub(crate) fn own(scope: &Scope) -> Option<Arc<Self>> {
        let is_named = scope.is_listed && !is_request(scope);
        is_named.then(|| Self::nearest(scope))?
    }
}

/// Makes the record of a scope, which has no handle yet. The caller holds the parent.
#[inline(always)]
fn add_scope(parent: Option<&'static Scope>, is_listed: bool) -> &'static Scope {
    or_abort(with_state(
        #[inline(always)]
        move |state| state.writer.records().add_scope(parent, is_listed),
    ))
}

/// Adds a scope whose parent may be at [`MAX_DEPTH`]. If it is, the new scope goes beside the parent
/// and not below, unless it would escape a budget that way. The caller holds the parent.
#[cold]
fn add_deep_scope(parent: &'static Scope, is_listed: bool) -> &'static Scope {
    // The parent's `depth` still counts ancestors that have been retired, so count the live ones.
    let depth = 1 + ancestors(parent).take(MAX_DEPTH as usize).count() as i64;
    let may_skip = depth >= MAX_DEPTH && !parent.waits_for_descendants();
    let grandparent = may_skip.then(|| ScopeHandle::try_another(ancestors(parent).next()?.scope()));
    let grandparent = grandparent.flatten();
    let scope =
        add_scope(Some(grandparent.as_ref().map_or(parent, ScopeHandle::record)), is_listed);
    scope.depth.set(depth + i64::from(grandparent.is_none()));
    scope
}

/// Keeps a scope from being retired.
pub(crate) struct ScopeHandle(&'static Scope);

impl ScopeHandle {
    /// A new scope, which is a child of the thread's current one unless it `is_detached`.
    #[inline(always)]
    pub(crate) fn new(
        is_detached: bool,
        name: Option<Arc<ScopeName>>,
        run: Option<Arc<RunNote>>,
    ) -> Self {
        let parent = with_state(|state| state.writer.place().scope).filter(|_| !is_detached);
        // SAFETY: a guard holds the thread's current scope.
        unsafe { Self::with_notes(parent, Notes { name, run, request: None }, None) }
    }

    pub(crate) fn child_of(parent: Option<&Self>) -> Self {
        // SAFETY: the parent's handle holds it.
        unsafe { Self::with_notes(parent.map(Self::record), Notes::default(), None) }
    }

    /// The scope of a new request, with its limit as a soft budget.
    pub(crate) fn for_request(
        parent: Option<&Self>,
        note: RequestNote,
        limit: Option<u64>,
    ) -> Self {
        let notes = Notes { request: Some(note), ..Notes::default() };
        // SAFETY: the parent's handle holds it.
        unsafe { Self::with_notes(parent.map(Self::record), notes, limit) }
    }

    /// # Safety
    ///
    /// The caller holds the parent.
    #[inline(always)]
    unsafe fn with_notes(parent: Option<&'static Scope>, notes: Notes, limit: Option<u64>) -> Self {
        let is_listed = notes.name.is_some() || notes.request.is_some();
        let scope = match parent {
            Some(parent) if parent.depth.read() >= MAX_DEPTH => add_deep_scope(parent, is_listed),
            _ => add_scope(parent, is_listed),
        };
        if is_listed || notes.run.is_some() || has_notes(scope) || parent.is_some_and(has_notes) {
            // SAFETY: the caller holds the parent, and nobody else has the new scope yet.
            unsafe { annotate(scope, parent, notes) };
        }
        if limit.is_some() {
            // No thread has entered the scope yet, so none needs an alert.
            scope.owned.set_limit(Budget::Soft, limit);
        }
        scope.open();
        Self(scope)
    }

    /// The note of a request's scope.
    #[inline]
    pub(crate) fn request(&self) -> Option<&RequestNote> {
        // SAFETY: the handle keeps the record.
        unsafe { request_note(self.0) }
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

    /// The named scopes and the requests' scopes that have a handle.
    pub(crate) fn listed() -> impl Iterator<Item = Self> {
        LEDGER.slabs.listed_scopes().map(Self)
    }

    /// The scopes of the requests that have not finished.
    pub(crate) fn requests() -> impl Iterator<Item = Self> {
        Self::listed().filter(|scope| scope.request().is_some_and(|it| !it.signal.has_finished()))
    }

    /// Another handle of a scope, unless its last one has gone. The caller keeps the record from
    /// being reused.
    pub(crate) fn try_another(scope: &'static Scope) -> Option<Self> {
        scope.handles.try_add().then(|| Self(scope))
    }

    /// Makes one more handle of a scope that the caller holds.
    pub(crate) fn another(scope: &'static Scope) -> Self {
        scope.handles.add(1);
        Self(scope)
    }

    #[inline]
    pub(crate) fn record(&self) -> &'static Scope {
        self.0
    }

    #[inline(always)]
    pub(crate) fn stats(&self) -> ScopeStats {
        self.0.stats_for(own_batch())
    }

    /// The run that the thread's current scope is in.
    pub(crate) fn current_run() -> Option<Arc<RunNote>> {
        with_state(|state| run_of_current(state.writer.place().scope?))
    }

    /// Lends the scope to a guard. With `is_owned` the guard gets a handle of its own. Without, it
    /// must end before this handle does.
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
        if self.0.handles.release(1) {
            // SAFETY: this was the last handle.
            unsafe { end(self.0) };
        }
    }
}

/// # Safety
///
/// The scope has just lost its last handle.
#[inline(never)]
unsafe fn end(scope: &'static Scope) {
    // SAFETY: only those who have a handle read the run.
    let _run = unsafe { replace_note::<RunNote>(scope, RUN, None) };
    with_state(
        #[inline(always)]
        move |state| state.writer.end_scope(scope),
    );
}

/// Keeps a parcel open to adoption.
pub(crate) struct ParcelHandle(&'static Parcel);

impl ParcelHandle {
    pub(crate) fn new() -> Self {
        Self(or_abort(with_state(|state| state.writer.records().add_parcel())))
    }

    /// Makes one more handle of a parcel that the caller holds.
    pub(crate) fn another(parcel: &'static Parcel) -> Self {
        parcel.handles.add(1);
        Self(parcel)
    }

    pub(crate) fn record(&self) -> &'static Parcel {
        self.0
    }

    /// Lends the parcel to a guard, as [`ScopeHandle::hold`] lends a scope.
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
