//! The guards of the spans that a thread has entered.

use crate::handles::guard::Guard;
use crate::runtime::library;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use tracing_core::callsite::Identifier;
use tracing_core::span::Id;

/// Two subscribers may give out the same id, which the call site then tells apart.
pub(super) type SpanKey = (Id, Identifier);

/// Keeps a span's guards until [`exit`].
pub(super) fn keep(span: SpanKey, zone: Guard, scope: Option<Guard>) {
    let entry = Entry { span, _guards: (zone, scope) };
    ENTERED.with(|entered| entered.borrow_mut().push(entry));
}

/// Drops the guards from the last time that this thread entered the span.
pub(super) fn exit(span: &SpanKey) {
    drop(ENTERED.with(|entered| entered.borrow_mut().take_newest(span)));
}

struct Entry {
    span: SpanKey,
    _guards: (Guard, Option<Guard>),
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
