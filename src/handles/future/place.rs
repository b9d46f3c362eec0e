//! The zone, scope or context that a wrapper puts its future in.

use super::chain::{self, NewScope, Sizes, Wish};
use crate::handles::context::ZoneContext;
use crate::handles::guard::Guard;
use crate::handles::request::Request;
use crate::handles::scope::{StatsScope, current_scope};
use crate::handles::zone::Zone;
use std::fmt;

#[derive(Clone, Debug)]
pub(super) enum Target {
    Zone(Zone),
    /// `None` only before the first poll, for a new scope that has no parent.
    Scope(Option<StatsScope>),
    Context(ZoneContext),
}

impl Target {
    /// The guard must be dropped before the target.
    #[inline]
    fn enter(&self) -> Option<Guard> {
        match self {
            Self::Zone(zone) => Some(zone.enter()),
            Self::Scope(scope) => scope.as_ref().map(StatsScope::enter_briefly),
            Self::Context(context) => Some(context.enter_briefly()),
        }
    }

    fn scope_mut(&mut self) -> Option<&mut Option<StatsScope>> {
        match self {
            Self::Zone(_) => None,
            Self::Scope(scope) => Some(scope),
            Self::Context(context) => Some(&mut context.scope),
        }
    }

    fn set_scope(&mut self, scope: Option<StatsScope>) {
        if let Some(own) = self.scope_mut() {
            *own = scope;
        }
    }
}

pub(super) struct Place {
    target: Target,
    /// `None` once the wrapper has settled in its chain.
    wish: Option<Wish>,
}

impl Place {
    pub(super) fn named(target: Target) -> Self {
        Self { target, wish: Some(Wish::new(NewScope::None, true)) }
    }

    pub(super) fn in_new_scope(new_scope: NewScope) -> Self {
        Self { target: Target::Scope(current_scope()), wish: Some(Wish::new(new_scope, false)) }
    }

    /// The guard must be dropped before the place.
    #[inline]
    pub(super) fn enter(&self) -> Option<Guard> {
        self.target.enter()
    }

    /// The scope of a wrapper that makes one, after its first poll.
    pub(super) fn scope(&self) -> Option<&StatsScope> {
        match &self.target {
            Target::Scope(scope) => scope.as_ref(),
            Target::Zone(_) | Target::Context(_) => None,
        }
    }

    /// Calls `poll`, and then `finish` with its output, both inside the place. After the first poll,
    /// `finish` also gets the request that the wrapper has started, if any.
    #[inline]
    pub(super) fn run<S, T, R>(
        &mut self,
        sizes: Sizes,
        mut state: S,
        poll: impl FnOnce(&mut S) -> T,
        finish: impl FnOnce(S, T, Option<Request>) -> R,
    ) -> R {
        let Some(wish) = self.wish.take() else {
            let _guard = self.enter();
            let output = poll(&mut state);
            return finish(state, output, None);
        };
        let wished = self.target.scope_mut().and_then(Option::take);
        let (output, settled) = chain::first_poll(wish, wished, sizes, |link| {
            self.target.set_scope(link.scope());
            let _guard = self.enter();
            link.set_zone(Zone::current());
            poll(&mut state)
        });
        self.target.set_scope(settled.scope);
        let _guard = self.enter();
        finish(state, output, settled.request)
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.target.fmt(f)
    }
}
