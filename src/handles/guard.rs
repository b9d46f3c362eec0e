//! The value that keeps a thread in a zone, scope or kind.

use crate::runtime::{self, Ticket};
use std::fmt;
use std::marker::PhantomData;

/// Keeps the thread in a zone, scope, kind or context until it is dropped.
///
/// Guards may be dropped in any order. The newest live guard that sets a zone decides the current
/// zone, and likewise for scope and kind. A forgotten guard stays entered, and is safe.
///
/// A guard held across `.await` stays entered while other tasks run on the thread. Wrap the future
/// with [`ZoneFutureExt`](crate::ZoneFutureExt) instead.
#[must_use = "the thread leaves again as soon as the guard is dropped"]
pub struct Guard {
    ticket: Ticket,
    not_send: PhantomData<*const ()>,
}

static_assertions::assert_not_impl_any!(Guard: Send);

impl Guard {
    #[inline]
    pub(crate) fn new(ticket: Ticket) -> Self {
        Self { ticket, not_send: PhantomData }
    }

    /// The thread stays entered until the ticket is given to [`runtime::leave`].
    #[cfg(feature = "tracing")]
    #[inline]
    pub(crate) fn into_ticket(self) -> Ticket {
        std::mem::ManuallyDrop::new(self).ticket
    }
}

impl Drop for Guard {
    #[inline]
    fn drop(&mut self) {
        runtime::leave(self.ticket);
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard").finish_non_exhaustive()
    }
}
