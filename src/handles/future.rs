//! Futures that are inside a zone, scope or context whenever they run.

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

    /// Runs the future in a scope made by this call, and adds the scope's figures to its output.
    fn measured(self) -> Measured<Self> {
        let scope = StatsScope::new();
        Measured { future: self.in_scope(&scope), scope }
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
        // `None` only once it has been dropped in its place.
        #[pin]
        future: Option<F>,
        place: Place,
    }

    impl<F> PinnedDrop for InContext<F> {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            let _guard = this.place.enter();
            this.future.set(None);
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
