//! Where a span's work is charged.

use crate::handles::guard::Guard;
use crate::handles::scope::{StatsScope, current_scope};
use crate::handles::zone::Zone;
use tracing_core::Subscriber;
use tracing_core::span::{Attributes, Id};
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::{LookupSpan, SpanRef};

/// Kept in the span's extensions.
pub(super) struct Place {
    node: Node,
    scope: Option<StatsScope>,
}

/// A span's zone, and the way from it towards the root.
#[derive(Clone)]
struct Node {
    zone: Zone,
    /// The ancestor that has the parent of `zone`, which the registry keeps alive for this span.
    /// These links skip recursion, so a search along them is as short as the zone's path.
    above: Option<Id>,
}

impl Place {
    pub(super) fn of_new_span<'s, S: Subscriber + for<'a> LookupSpan<'a>>(
        span: &SpanRef<'s, S>,
        attributes: &Attributes<'_>,
        context: &'s Context<'_, S>,
    ) -> Self {
        Self { node: node_of_new_span(span, attributes, context), scope: current_scope() }
    }

    #[inline]
    pub(super) fn enter(&self) -> (Guard, Option<Guard>) {
        let scope = self.scope.as_ref().filter(|scope| !scope.0.is_entered());
        (self.node.zone.enter(), scope.map(StatsScope::enter))
    }
}

fn node_of_new_span<'s, S: Subscriber + for<'a> LookupSpan<'a>>(
    span: &SpanRef<'s, S>,
    attributes: &Attributes<'_>,
    context: &'s Context<'_, S>,
) -> Node {
    let callsite = span.metadata().callsite();
    let mut parent = None;
    let mut next = span.parent();
    while let Some(ancestor) = next {
        let node = ancestor.extensions().get::<Place>().map(|place| place.node.clone());
        let Some(node) = node else { break };
        if ancestor.metadata().callsite() == callsite {
            return node;
        }
        parent.get_or_insert((node.zone, ancestor.id()));
        next = node.above.and_then(|id| context.span(&id));
    }
    let (zone, above) = match parent {
        Some((zone, id)) => (zone, Some(id)),
        None if attributes.is_root() => (Zone::root(), None),
        None => (Zone::current(), None),
    };
    Node { zone: zone.child(span.name()), above }
}
