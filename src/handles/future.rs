//! Futures that are inside a zone, scope or context whenever they run.

use crate::handles::budget::OverBudget;
use crate::handles::context::ZoneContext;
use crate::handles::guard::Guard;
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
        InContext { future: Some(self), place: Place::Zone(zone) }
    }

    /// Runs the future in a scope, which it keeps alive.
    fn in_scope(self, scope: &StatsScope) -> InContext<Self> {
        InContext { future: Some(self), place: Place::Scope(scope.clone()) }
    }

    /// Runs the future in a context.
    fn in_context(self, context: ZoneContext) -> InContext<Self> {
        InContext { future: Some(self), place: Place::Context(context) }
    }

    /// Runs the future in the context of this call. Write it where a task is spawned:
    /// `tokio::spawn(task.carried())`.
    fn carried(self) -> InContext<Self> {
        self.in_context(ZoneContext::current())
    }

    /// Runs the future in a scope made by this call, and adds the scope's figures to its output.
    fn measured(self) -> Measured<Self> {
        let scope = StatsScope::new();
        Measured { future: self.in_scope(&scope), scope }
    }

    /// Runs the future in a scope made by this call, with a soft budget of `bytes`. After a poll in
    /// which that scope has [tripped](StatsScope::tripped), it drops the future and gives the error,
    /// even if the memory is gone again or the future has finished.
    ///
    /// It acts between polls, so code that neither awaits nor calls
    /// [`check_budget`](crate::check_budget) runs on.
    ///
    /// The scope is a child of the one that is current at this call, and a wrapper inside it that
    /// sets another scope takes the work out of it. So write `tenant.run(|| task.limited(n))`, and
    /// not `task.in_scope(&tenant).limited(n)`.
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
        let scope = StatsScope::new();
        scope.set_soft_budget(Some(bytes));
        Limited {
            future: InContext { future: Some(self), place: Place::Scope(scope.clone()) },
            scope,
        }
    }
}

impl<F: Future> ZoneFutureExt for F {}

#[derive(Debug)]
enum Place {
    Zone(Zone),
    Scope(StatsScope),
    Context(ZoneContext),
}

impl Place {
    /// The guard must be dropped first.
    fn enter(&self) -> Guard {
        match self {
            Self::Zone(zone) => zone.enter(),
            Self::Scope(scope) => scope.enter_briefly(),
            Self::Context(context) => context.enter_briefly(),
        }
    }
}

pin_project! {
    /// A future inside a zone, scope or context. See [`ZoneFutureExt`].
    #[must_use = "futures do nothing unless they are polled"]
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

impl<F: Future> Future for InContext<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let _guard = this.place.enter();
        this.future.as_pin_mut().map_or(Poll::Pending, |future| future.poll(cx))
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
        future: InContext<F>,
        scope: StatsScope,
    }
}

impl<F: Future> Future for Measured<F> {
    type Output = (F::Output, ScopeStats);

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        this.future.poll(cx).map(|output| (output, this.scope.stats()))
    }
}

impl<F> fmt::Debug for Measured<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Measured").field("scope", &self.scope).finish_non_exhaustive()
    }
}

pin_project! {
    /// A future that fails once it has passed a budget. See [`ZoneFutureExt::limited`].
    #[must_use = "futures do nothing unless they are polled"]
    pub struct Limited<F> {
        #[pin]
        future: InContext<F>,
        scope: StatsScope,
    }
}

impl<F: Future> Future for Limited<F> {
    type Output = Result<F::Output, OverBudget>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let (_guard, mut future) = (this.scope.enter_briefly(), this.future.project().future);
        let polled =
            future.as_mut().as_pin_mut().expect("`Limited` was polled after its end").poll(cx);
        let output = match this.scope.tripped() {
            Some(over) => Poll::Ready(Err(over)),
            None => polled.map(Ok),
        };
        if output.is_ready() {
            future.set(None);
        }
        output
    }
}

impl<F> fmt::Debug for Limited<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Limited").field("scope", &self.scope).finish_non_exhaustive()
    }
}
