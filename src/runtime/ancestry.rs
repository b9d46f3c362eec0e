//! The scopes above the calling thread, and those above any scope.
//!
//! Such a scope may have lost its last handle, so each type here keeps the record from being used
//! again in a way of its own. That makes it safe to read the scope's request.

use super::handles::{ScopeHandle, request_note, shared_request_note};
use super::request_note::RequestNote;
use super::thread::{with_state, with_writer};
use crate::ledger::{Scope, ScopeChain};
use std::iter::successors;
use std::marker::PhantomData;
use std::sync::Arc;

/// A scope that the calling thread is in. The thread's counters keep its record.
#[derive(Clone, Copy)]
pub(crate) struct Entered<'a>(&'static Scope, PhantomData<*const &'a ()>);

/// Calls `f` with the scopes that the thread is in, innermost first. It may allocate as the library,
/// but must neither make nor drop a guard.
#[inline]
pub(crate) fn with_entered<R>(f: impl for<'a> FnOnce(EnteredScopes<'a>) -> R) -> R {
    f(EnteredScopes(with_writer(|writer| writer.scopes()), PhantomData))
}

pub(crate) struct EnteredScopes<'a>(ScopeChain, PhantomData<Entered<'a>>);

impl<'a> Iterator for EnteredScopes<'a> {
    type Item = Entered<'a>;

    #[inline]
    fn next(&mut self) -> Option<Entered<'a>> {
        self.0.next().map(|scope| Entered(scope, PhantomData))
    }
}

impl<'a> Entered<'a> {
    #[inline]
    pub(crate) fn scope(self) -> &'static Scope {
        self.0
    }

    /// The request that has this scope, unless it has finished.
    #[inline]
    pub(crate) fn request(self) -> Option<&'a RequestNote> {
        // SAFETY: the thread stays in the scope for as long as `with_entered` runs.
        unsafe { request_note(self.0) }.filter(|request| !request.signal.has_finished())
    }

    /// A new reference to the request that has this scope, unless it has finished.
    pub(crate) fn shared_request(self) -> Option<Arc<RequestNote>> {
        // SAFETY: the thread is in the scope.
        self.request().and_then(|_| unsafe { shared_request_note(self.0) })
    }
}

/// An ancestor of some scope. It is pinned until this is dropped.
pub(crate) struct Ancestor(&'static Scope);

impl Ancestor {
    /// The caller keeps `child` from being used again meanwhile.
    fn parent_of(child: &Scope) -> Option<Self> {
        let node = child.node.get()?;
        with_state(|state| state.writer.records().pin_scope(&node.parent, Some(node))).map(Self)
    }

    pub(crate) fn scope(&self) -> &'static Scope {
        self.0
    }

    /// The request that has this scope, unless it has finished.
    pub(crate) fn request(&self) -> Option<&RequestNote> {
        // SAFETY: the pin keeps the record.
        unsafe { request_note(self.0) }.filter(|request| !request.signal.has_finished())
    }
}

impl Drop for Ancestor {
    fn drop(&mut self) {
        with_state(|state| state.writer.records().unpin_scope(self.0));
    }
}

impl ScopeHandle {
    /// The ancestors that have not been retired, innermost first.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = Ancestor> {
        ancestors(self.record())
    }
}

/// The ancestors of a scope that the caller holds, innermost first, without the retired ones.
pub(super) fn ancestors(scope: &Scope) -> impl Iterator<Item = Ancestor> + use<> {
    successors(Ancestor::parent_of(scope), |ancestor| Ancestor::parent_of(ancestor.0))
}
