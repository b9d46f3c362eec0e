//! The guards of the spans that each thread has entered.

use crate::handles::guard::Guard;
use crate::handles::request::review::enforce;
use crate::runtime::{self, Ticket, library};
use std::cell::RefCell;
use thread_local::ThreadLocal;
use tracing_core::callsite::Identifier;
use tracing_core::span::Id;

/// Two subscribers may give out the same id, which the call site then tells apart.
pub(super) type SpanKey = (Id, Identifier);

struct Entry {
    span: SpanKey,
    zone: Ticket,
    scope: Option<Ticket>,
}

/// Oldest first. The registry keeps its own stacks in the same way, so these work wherever it does.
///
/// A thread that ends inside a span leaves the entry to the next thread, where its tickets match no
/// guard.
static ENTERED: ThreadLocal<RefCell<Vec<Entry>>> = ThreadLocal::new();

/// Keeps a span's guards until [`exit`].
#[inline]
pub(super) fn keep(span: SpanKey, zone: Guard, scope: Option<Guard>) {
    let entry = Entry { span, zone: zone.into_ticket(), scope: scope.map(Guard::into_ticket) };
    let entered = ENTERED.get().unwrap_or_else(|| library(|| ENTERED.get_or_default()));
    let mut entered = entered.borrow_mut();
    if entered.len() == entered.capacity() {
        library(|| entered.reserve(8));
    }
    entered.push(entry);
}

/// Ends the guards from the last time that this thread entered the span. There are none if it was
/// entered on another thread, or before the layer was added.
#[inline]
pub(super) fn exit(span: &SpanKey) {
    let take = |entered: &RefCell<Vec<Entry>>| {
        let mut entered = entered.borrow_mut();
        let index = entered.iter().rposition(|entry| entry.span == *span)?;
        Some(entered.remove(index))
    };
    if let Some(Entry { zone, scope, .. }) = ENTERED.get().and_then(take) {
        // A span that carries a scope stands for a wrapper, whose poll ends here.
        scope.and_then(|_| enforce());
        runtime::leave(zone);
        scope.into_iter().for_each(runtime::leave);
    }
}
