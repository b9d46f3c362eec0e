//! How chained wrappers combine.
//!
//! In `task.in_scope(&tenant).limited(n)` the outer wrapper can't see that its future names a scope.
//! So wrappers settle their scopes at the first poll. Each one publishes a [`Link`] while it polls
//! its future for the first time. A wrapper that is reached meanwhile, and was made before that poll
//! began, is part of the same chain. It runs in the chain's innermost scope rather than its own. If
//! it names a scope that should be the chain's parent, the outer wrappers' new scopes, which are still
//! empty, are made again under that.

use crate::handles::request::Request;
use crate::handles::scope::StatsScope;
use crate::handles::zone::Zone;
use std::cell::{Cell, RefCell};
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Each thread numbers its first polls in a range of its own, which is this long.
const POLLS_OF_A_THREAD: u64 = 1 << 40;

thread_local! {
    /// The link of the innermost wrapper whose first poll is under way on this thread.
    static INNERMOST: Cell<*const Link<'static>> = const { Cell::new(ptr::null()) };
    /// The number of the last first poll that began on this thread, or 0 before any.
    static LAST_POLL: Cell<u64> = const { Cell::new(0) };
}

/// The scope that a wrapper adds to its chain.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum NewScope {
    None,
    Plain,
    Request { limit: u64 },
}

/// What a wrapper that has not been polled asks of its chain.
#[derive(Clone, Copy, Debug)]
pub(super) struct Wish {
    new_scope: NewScope,
    /// Whether the wrapper's scope was named, rather than just current when the wrapper was made.
    names_scope: bool,
    /// The value of `LAST_POLL` when the wrapper was made.
    made_after: u64,
}

impl Wish {
    pub(super) fn new(new_scope: NewScope, names_scope: bool) -> Self {
        Self { new_scope, names_scope, made_after: LAST_POLL.get() }
    }
}

/// The scope that a chain nests under.
#[derive(Clone, Default)]
struct Parent {
    scope: Option<StatsScope>,
    is_named: bool,
}

/// Where one wrapper has settled.
#[derive(Default)]
pub(super) struct Settled {
    /// The scope that its future runs in.
    pub(super) scope: Option<StatsScope>,
    pub(super) request: Option<Request>,
    parent: Parent,
    /// Whether `scope` was made by this wrapper or an outer one of the chain.
    is_new: bool,
}

/// One wrapper, during its first poll.
pub(super) struct Link<'a> {
    /// The link of the wrapper that was polling when this one was reached, if it is of this chain.
    outer: Option<&'a Link<'a>>,
    /// Whether the outer wrapper's future is this wrapper itself, or a mere pointer.
    is_direct: bool,
    new_scope: NewScope,
    poll: u64,
    future_size: usize,
    settled: RefCell<Settled>,
    /// Whether an inner wrapper has already settled in this one's scope.
    has_dependant: Cell<bool>,
}

/// The sizes of a wrapper and of the future that it wraps.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub(super) wrapper: usize,
    pub(super) future: usize,
}

/// Runs a wrapper's first poll. `scope` is the one that it named, or that was current when it was
/// made. Returns where it has settled, which inner wrappers may change during `poll`.
pub(super) fn first_poll<R>(
    wish: Wish,
    scope: Option<StatsScope>,
    sizes: Sizes,
    poll: impl FnOnce(&Link<'_>) -> R,
) -> (R, Settled) {
    // SAFETY: the pointer is null, or `Published` keeps it pointing to a link in a frame of this
    // function further up this thread's stack, which outlives the present call.
    let outer = unsafe { INNERMOST.get().as_ref() };
    // A wrapper that the outer one's future has made itself starts a chain of its own.
    let outer = outer.filter(|outer| wish.made_after.wrapping_sub(outer.poll) >= POLLS_OF_A_THREAD);
    let is_direct = outer.is_some_and(|outer| {
        outer.future_size == sizes.wrapper || outer.future_size <= size_of::<&dyn Send>()
    });
    let mut link = Link {
        outer,
        is_direct,
        new_scope: wish.new_scope,
        poll: begin_poll(),
        future_size: sizes.future,
        settled: RefCell::default(),
        has_dependant: Cell::new(false),
    };
    let own = Parent { is_named: wish.names_scope && scope.is_some(), scope };
    match outer.filter(|outer| !link.overrules(&own, &outer.settled.borrow().parent)) {
        Some(outer) => link.settle_inside(outer, own.is_named),
        None if link.nest_under(&own) => {}
        None => link.outer = None,
    }
    let output = {
        let _published = Published(INNERMOST.replace(ptr::from_ref(&link).cast()));
        poll(&link)
    };
    link.outer.inspect(|outer| outer.has_dependant.set(true));
    (output, link.settled.into_inner())
}

fn begin_poll() -> u64 {
    static NEXT_RANGE: AtomicU64 = AtomicU64::new(POLLS_OF_A_THREAD);

    let poll = match LAST_POLL.get() {
        0 => NEXT_RANGE.fetch_add(2 * POLLS_OF_A_THREAD, Relaxed),
        last => last + 1,
    };
    LAST_POLL.set(poll);
    poll
}

/// Restores the previous innermost link when it is dropped, also by unwinding.
struct Published(*const Link<'static>);

impl Drop for Published {
    fn drop(&mut self) {
        INNERMOST.set(self.0);
    }
}

impl Link<'_> {
    pub(super) fn scope(&self) -> Option<StatsScope> {
        self.settled.borrow().scope.clone()
    }

    /// Says which zone the requests of this wrapper and of those directly round it run in.
    pub(super) fn set_zone(&self, zone: Zone) {
        self.settled.borrow().request.as_ref().inspect(|request| request.set_zone(zone));
        self.outer.filter(|_| self.is_direct).inspect(|outer| outer.set_zone(zone));
    }

    /// Whether this wrapper's parent beats the chain's. The inner of two wins, except that a scope
    /// which the wrapper directly outside has named beats one that was merely current.
    fn overrules(&self, own: &Parent, chains: &Parent) -> bool {
        let differs = |scope: &StatsScope| chains.scope.as_ref().is_none_or(|it| !it.is(scope));
        own.scope.as_ref().is_some_and(differs)
            && (own.is_named || !chains.is_named || !self.is_direct)
    }

    /// Settles under `parent`, with as many of the outer wrappers as can still move there. Returns
    /// whether the next one outside has come along.
    fn nest_under(&self, parent: &Parent) -> bool {
        // Across another combinator, which may hold other work too, only a named scope pulls the
        // outer wrappers along, and only if they have named none.
        let follows = |outer: &&Link<'_>| {
            let may_pull =
                self.is_direct || parent.is_named && !outer.settled.borrow().parent.is_named;
            may_pull && outer.is_new_and_unused()
        };
        let outer = self.outer.filter(follows);
        match outer {
            Some(outer) => {
                outer.nest_under(parent);
                self.settle_inside(outer, parent.is_named);
            }
            None => self.settle(parent.clone(), parent.scope.clone(), false),
        }
        outer.is_some()
    }

    fn is_new_and_unused(&self) -> bool {
        let settled = self.settled.borrow();
        let is_empty = settled.scope.as_ref().is_some_and(|scope| scope.stats().total == 0);
        settled.is_new && is_empty && !self.has_dependant.get()
    }

    fn settle_inside(&self, outer: &Link<'_>, names_parent: bool) {
        let Settled { scope, parent, is_new, .. } = &*outer.settled.borrow();
        let parent = Parent { is_named: parent.is_named || names_parent, ..parent.clone() };
        self.settle(parent, scope.clone(), *is_new);
    }

    /// Makes this wrapper's new scope, if it has one, as a child of `above`.
    fn settle(&self, parent: Parent, above: Option<StatsScope>, is_above_new: bool) {
        let (scope, request) = match self.new_scope {
            NewScope::None => (above, None),
            NewScope::Plain => (Some(StatsScope::child_of(above.as_ref())), None),
            NewScope::Request { limit } => {
                let request = Request::start(above.as_ref(), Zone::current(), Some(limit));
                (Some(request.scope().clone()), Some(request))
            }
        };
        let is_new = is_above_new || self.new_scope != NewScope::None;
        let replaced = self.settled.replace(Settled { scope, request, parent, is_new });
        replaced.request.into_iter().for_each(Request::discard);
    }
}
