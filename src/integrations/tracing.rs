//! A tracing layer that makes each entered span a zone.

use crate::handles::guard::Guard;
use crate::handles::zone::zone;
use crate::runtime::library;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use tracing_core::Subscriber;
use tracing_core::callsite::Identifier;
use tracing_core::span::Id;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

/// A [`Layer`] that keeps the thread in [`zone(name)`](zone) while a span of that name is entered.
/// Needs the feature `tracing`.
///
/// Zones nest as spans are entered on each thread, whatever the spans' parents are. A span that a
/// filter hides from this layer makes no zone. What the registry and other layers allocate for a
/// span is counted like any other memory of the host; this layer's own bookkeeping is not.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// use tracing_subscriber::prelude::*;
///
/// # fn main() {
/// tracing_subscriber::registry().with(heapzones::ZoneLayer::new()).init();
///
/// let _rows = tracing::info_span!("query").in_scope(|| vec![1u8; 700]);
/// assert_eq!(heapzones::Zone::named("query").stats().current, 700);
/// # }
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ZoneLayer;

impl ZoneLayer {
    /// The layer. It has no settings: choose its spans with [`Layer::with_filter`].
    pub fn new() -> Self {
        Self
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for ZoneLayer {
    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        if let Some(metadata) = context.metadata(id) {
            let entry =
                Entry { span: (id.clone(), metadata.callsite()), _guard: zone(metadata.name()) };
            ENTERED.with(|entered| entered.borrow_mut().push(entry));
        }
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        if let Some(metadata) = context.metadata(id) {
            let span = (id.clone(), metadata.callsite());
            drop(ENTERED.with(|entered| entered.borrow_mut().take_newest(&span)));
        }
    }
}

/// Two subscribers may give out the same id, which the callsite then tells apart.
type SpanKey = (Id, Identifier);

struct Entry {
    span: SpanKey,
    _guard: Guard,
}

/// So many spans are entered on a thread without allocating.
const INLINE: usize = 16;

/// A thread's entered spans, oldest first.
struct Entered {
    /// Filled from the start, without gaps.
    inline: [Option<Entry>; INLINE],
    /// Freed whenever it empties, as no destructor will do it.
    spilled: Vec<Entry>,
}

thread_local! {
    // With no destructor, spans can be entered and exited all through a thread's teardown.
    static ENTERED: ManuallyDrop<RefCell<Entered>> = const {
        let inline = [const { None }; INLINE];
        ManuallyDrop::new(RefCell::new(Entered { inline, spilled: Vec::new() }))
    };
}

impl Entered {
    fn push(&mut self, entry: Entry) {
        match self.inline.iter_mut().find(|place| place.is_none()) {
            Some(place) => *place = Some(entry),
            None => library(|| self.spilled.push(entry)),
        }
    }

    /// `None` if the span was entered on another thread, or before this layer was added.
    fn take_newest(&mut self, span: &SpanKey) -> Option<Entry> {
        let is_wanted = |entry: &Entry| entry.span == *span;
        if let Some(index) = self.spilled.iter().rposition(is_wanted) {
            return Some(self.unspill(index));
        }
        let used = self.inline.iter().flatten().count();
        let inline = &mut self.inline[..used];
        let index = inline.iter().rposition(|place| place.as_ref().is_some_and(is_wanted))?;
        let entry = inline[index].take();
        inline[index..].rotate_left(1);
        if !self.spilled.is_empty() {
            self.inline[INLINE - 1] = Some(self.unspill(0));
        }
        entry
    }

    fn unspill(&mut self, index: usize) -> Entry {
        let entry = self.spilled.remove(index);
        if self.spilled.is_empty() {
            self.spilled = Vec::new();
        }
        entry
    }
}
