//! The guards of the spans that a thread has entered.

use crate::handles::guard::Guard;
use crate::runtime::library;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use tracing_core::callsite::Identifier;
use tracing_core::span::Id;

/// Two subscribers may give out the same id, which the call site then tells apart.
pub(super) type SpanKey = (Id, Identifier);

struct Entry {
    span: SpanKey,
    _guards: (Guard, Option<Guard>),
}

thread_local! {
    /// Oldest first. With no destructor, spans can be entered and exited all through a thread's
    /// teardown.
    static ENTERED: ManuallyDrop<RefCell<SmallVec<[Entry; 16]>>> = ManuallyDrop::default();
}

/// Keeps a span's guards until [`exit`].
#[inline]
pub(super) fn keep(span: SpanKey, zone: Guard, scope: Option<Guard>) {
    ENTERED.with(|entered| {
        let mut entered = entered.borrow_mut();
        if entered.len() == entered.capacity() {
            library(|| entered.reserve(1));
        }
        entered.push(Entry { span, _guards: (zone, scope) });
    });
}

/// Drops the guards from the last time that this thread entered the span. There are none if it was
/// entered on another thread, or before the layer was added.
#[inline]
pub(super) fn exit(span: &SpanKey) {
    let _entry = ENTERED.with(|entered| {
        let mut entered = entered.borrow_mut();
        let index = entered.iter().rposition(|entry| entry.span == *span)?;
        let entry = if index + 1 == entered.len() { entered.pop()? } else { entered.remove(index) };
        // No destructor will free the buffer.
        if entered.is_empty() && entered.spilled() {
            *entered = SmallVec::new();
        }
        Some(entry)
    });
}
