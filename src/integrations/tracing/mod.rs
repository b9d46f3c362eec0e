//! A tracing layer that makes each entered span a zone.

mod entered;
mod place;

use crate::handles::zone::zone;
use crate::runtime::library;
use place::Place;
use tracing_core::Subscriber;
use tracing_core::span::{Attributes, Id};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

/// A [`Layer`] that keeps the thread in [`zone(name)`](zone) while a span of that name is entered.
/// Needs the feature `tracing`.
///
/// A span's zone and scope are fixed when the span is made, and travel with it, so
/// `tokio::spawn(task.in_current_span())` carries both.
///
/// - Its zone is a child of its parent span's zone. Without a parent it is a child of the zone that
///   it was made in, or of the root if it says `parent: None`. A span of the same call site as one of
///   its ancestors is recursion, and shares that one's zone.
/// - Entering it also enters the scope that it was made in, unless there was none or the thread is
///   already in that scope or a descendant.
///
/// A span that a filter hides from this layer makes no zone. What the registry and other layers
/// allocate for a span is counted like any other memory of the host; this layer's bookkeeping is not.
///
/// Put it under the same filter as the log. Like any layer without a filter, it would otherwise
/// switch on every `debug!` and `trace!`, whose arguments are then evaluated for nobody.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// use tracing_subscriber::{filter::LevelFilter, fmt, prelude::*};
///
/// # fn main() {
/// let layers = fmt::layer().and_then(heapzones::ZoneLayer::new());
/// tracing_subscriber::registry().with(layers.with_filter(LevelFilter::INFO)).init();
///
/// let _rows = tracing::info_span!("query").in_scope(|| vec![1u8; 700]);
/// assert_eq!(heapzones::Zone::named("query").stats().current, 700);
/// # }
/// ```
///
/// To switch it off at run time, reload its filter. Don't remove the layer: a thread that is inside
/// a span then never hears of the exit, and stays in that zone.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ZoneLayer {}

impl ZoneLayer {
    /// The layer. Choose its spans with [`Layer::with_filter`].
    pub fn new() -> Self {
        Self::default()
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for ZoneLayer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        if let Some(span) = context.span(id) {
            let place = Place::of_new_span(&span, attributes, &context);
            library(|| span.extensions_mut().replace(place));
        }
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let guards = span.extensions().get().map(Place::enter);
        // A span has no place if it is older than this layer.
        let (zone, scope) = guards.unwrap_or_else(|| (zone(span.name()), None));
        entered::keep((id.clone(), span.metadata().callsite()), zone, scope);
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        if let Some(metadata) = context.metadata(id) {
            entered::exit(&(id.clone(), metadata.callsite()));
        }
    }
}
