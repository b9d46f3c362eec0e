//! Futures that are inside a zone, scope or context whenever they run.

mod chain;
mod limited;
mod place;

pub use self::limited::Limited;

use self::chain::{NewScope, Sizes};
use self::place::{Place, Target};
use crate::handles::context::ZoneContext;
use crate::handles::request::review::enforce;
use crate::handles::scope::StatsScope;
use crate::handles::zone::Zone;
use crate::ledger::ScopeStats;
use pin_project_lite::pin_project;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

/// Puts a future inside a zone, scope or context during each poll and during its drop, on whichever
/// thread that is.
///
/// Chained wrappers combine, in any order: the scopes that `measured` and `limited` make nest under
/// the scope that the chain names, or else under the one that was current at the call. If the chain
/// names two, the inner one wins. A wrapper that the future itself makes is no part of the chain, so
/// `in_scope` in a task's body leaves its request.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// use heapzones::{Zone, ZoneFutureExt};
///
/// #[tokio::main]
/// async fn main() {
///     let request = async { vec![1u8; 2000] };
///     let task = tokio::spawn(request.in_zone(Zone::named("requests")).measured());
///     let (_answer, stats) = task.await.unwrap();
///     assert_eq!(stats.max, 2000);
/// }
/// ```
pub trait ZoneFutureExt: Future + Sized {
    /// Runs the future in a zone.
    fn in_zone(self, zone: Zone) -> InContext<Self> {
        InContext::new(self, Place::named(Target::Zone(zone)))
    }

    /// Runs the future in a scope, which it keeps alive.
    fn in_scope(self, scope: &StatsScope) -> InContext<Self> {
        InContext::new(self, Place::named(Target::Scope(Some(scope.clone()))))
    }

    /// Runs the future in a context.
    fn in_context(self, context: ZoneContext) -> InContext<Self> {
        InContext::new(self, Place::named(Target::Context(context)))
    }

    /// Runs the future in the context of this call. Write it where a task is spawned:
    /// `tokio::spawn(task.carried())`.
    fn carried(self) -> InContext<Self> {
        self.in_context(ZoneContext::current())
    }

    /// As [`carried`](Self::carried), and the task ends with an error when the request that spawned
    /// it is stopped. Its future is then dropped without another poll.
    ///
    /// ```
    /// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
    /// use heapzones::ZoneFutureExt;
    ///
    /// # #[tokio::main] async fn main() {
    /// let request = async {
    ///     let runaway = async {
    ///         let mut rows = Vec::new();
    ///         loop {
    ///             rows.push(vec![1u8; 1000]);
    ///             tokio::task::yield_now().await;
    ///         }
    ///     };
    ///     tokio::spawn(runaway.stoppable()).await
    /// };
    /// assert!(request.limited(1 << 20).await.is_err());
    /// # }
    /// ```
    fn stoppable(self) -> Limited<Self> {
        Limited::new(self.carried())
    }

    /// Runs the future in a new scope, and adds the scope's figures to its output.
    fn measured(self) -> Measured<Self> {
        Measured { inner: InContext::new(self, Place::in_new_scope(NewScope::Plain)) }
    }

    /// Runs the future as a request: in a new scope, which may hold `bytes`. When the request is
    /// stopped, the future is dropped and the output is the error.
    ///
    /// It is stopped once it has held more than `bytes` for however short a time, with all the work
    /// that it has carried elsewhere. That discards even a finished output. A brief excess that
    /// several threads make together is seen as accurately as `max` is. It is also stopped if it
    /// is among the largest under a scope that is over its soft budget, or by the
    /// [`Governor`](crate::Governor).
    ///
    /// Nothing can stop code that neither awaits nor calls [`check_budget`](crate::check_budget).
    ///
    /// ```
    /// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
    /// use heapzones::ZoneFutureExt;
    ///
    /// async fn runaway() {
    ///     let mut rows = Vec::new();
    ///     loop {
    ///         rows.push(vec![1u8; 1000]);
    ///         tokio::task::yield_now().await;
    ///     }
    /// }
    ///
    /// #[tokio::main]
    /// async fn main() {
    ///     assert_eq!(runaway().limited(1 << 20).await.unwrap_err().limit, 1 << 20);
    /// }
    /// ```
    fn limited(self, bytes: u64) -> Limited<Self> {
        Limited::new(InContext::new(self, Place::in_new_scope(NewScope::Request { limit: bytes })))
    }
}

impl<F: Future> ZoneFutureExt for F {}

pin_project! {
    /// A future inside a zone, scope or context. See [`ZoneFutureExt`].
    #[must_use = "futures do nothing unless they are polled"]
    #[project = InContextFields]
    pub struct InContext<F> {
        // `None` once it has been dropped in its place.
        #[pin]
        future: Option<F>,
        place: Place,
    }

    impl<F> PinnedDrop for InContext<F> {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            if this.future.is_some() {
                let _guard = this.place.enter();
                this.future.set(None);
            }
        }
    }
}

impl<F> InContext<F> {
    fn new(future: F, place: Place) -> Self {
        Self { future: Some(future), place }
    }
}

impl<F: Future> Future for InContext<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let InContextFields { future, place } = self.project();
        let sizes = Sizes { wrapper: size_of::<Self>(), future: size_of::<F>() };
        let poll = |future: &mut Pin<&mut Option<F>>| {
            future.as_mut().as_pin_mut().map_or(Poll::Pending, |future| future.poll(cx))
        };
        place.run(sizes, future, poll, |_, polled, _| {
            enforce();
            polled
        })
    }
}

impl<F> fmt::Debug for InContext<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InContext").field("place", &self.place).finish_non_exhaustive()
    }
}

pin_project! {
    /// A future in a scope of its own. See [`ZoneFutureExt::measured`].
    #[must_use = "futures do nothing unless they are polled"]
    pub struct Measured<F> {
        #[pin]
        inner: InContext<F>,
    }
}

impl<F: Future> Future for Measured<F> {
    type Output = (F::Output, ScopeStats);

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut inner = self.project().inner;
        let output = std::task::ready!(inner.as_mut().poll(cx));
        Poll::Ready((output, inner.place.scope().map(StatsScope::stats).unwrap_or_default()))
    }
}

impl<F> fmt::Debug for Measured<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Measured").field("place", &self.inner.place).finish_non_exhaustive()
    }
}
