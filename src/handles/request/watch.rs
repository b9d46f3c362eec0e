//! Waking a task when a request that it works for is stopped.

use super::review::enforce;
use super::with_signal;
use crate::handles::budget::OverBudget;
use crate::ledger::WaiterKey;
use crate::runtime::request_note::RequestNote;
use crate::runtime::{self, library};
use std::sync::Arc;
use std::task::{Poll, Waker};

/// One task's places in the waiting lists of its requests. They are given up when it is dropped.
#[derive(Default)]
pub(crate) struct Watch {
    waker: Option<Waker>,
    places: Vec<(Arc<RequestNote>, WaiterKey)>,
}

impl Watch {
    /// Gives `stop`, if there is one. Otherwise has `waker` woken when a request that the thread is
    /// in is stopped, or gives that stop if it has just come. Each call must be in the same scope.
    #[inline]
    pub(crate) fn wait_unless(
        &mut self,
        stop: Option<OverBudget>,
        waker: &Waker,
    ) -> Poll<OverBudget> {
        let is_registered = self.waker.as_ref().is_some_and(|known| known.will_wake(waker));
        let stop = stop.or_else(|| if is_registered { None } else { self.register(waker) });
        stop.map_or(Poll::Pending, Poll::Ready)
    }

    fn register(&mut self, waker: &Waker) -> Option<OverBudget> {
        *self = Self { waker: Some(waker.clone()), places: Vec::new() };
        let requests: Vec<_> = library(|| {
            runtime::with_entered(|scopes| scopes.filter_map(|it| it.shared_request()).collect())
        });
        for request in requests {
            let waker = waker.clone();
            match library(|| with_signal(|| request.signal.wait(waker))) {
                Ok(key) => library(|| self.places.push((request, key))),
                Err(_) => return enforce(),
            }
        }
        None
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        for (request, key) in &self.places {
            // The waker is dropped outside the lock, as that may drop a task.
            let _waker = with_signal(|| request.signal.cancel_wait(*key));
        }
    }
}
