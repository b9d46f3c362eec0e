//! One thread's reckoning of a [`Level`]: the balance as last seen, plus its own moves since.

use super::BATCH;
use super::base::word::Word;
use super::level::Level;
use crate::sync::{Ordering, constructor};

/// No reservation is held.
const UNHELD: i64 = i64::MIN;

/// What a run of events did to an account, relative to its start.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub(super) net: i64,
    /// The highest that `net` was on the way, so at least 0.
    pub(super) high: i64,
}

/// Exact while one thread alone moves the level.
pub(super) struct Gauge {
    /// The reckoning before the open run.
    balance: Word,
    /// The highest reckoning of any folded run.
    high: Word,
    /// The run that last changed `balance`.
    stamp: Word,
    /// `balance` as it was when it last agreed with the level.
    agreed: Word,
    /// How far this thread's part of `Level::claimed` is ahead of what it has published.
    held: Word,
}

impl Gauge {
    constructor! {
        pub(super) fn new() -> Self {
            Self {
                balance: Word::new(0),
                high: Word::new(0),
                stamp: Word::new(0),
                agreed: Word::new(0),
                held: Word::new(UNHELD),
            }
        }
    }

    /// Forgets the peak of a level that was reset.
    pub(super) fn reset(&self) {
        self.high.set(0);
    }

    /// Starts to follow the level. The gauge must be no part of an open run.
    pub(super) fn open(&self, level: &Level) {
        self.agree(level.balance());
        self.stamp.set(0);
    }

    /// Publishes everything. The gauge must be no part of an open run.
    pub(super) fn close(&self, level: &Level) {
        let pending = self.pending();
        if pending != 0 {
            level.shift(pending);
            self.claim(level, pending);
        }
        self.release(level);
    }

    /// What this thread has folded but not published.
    #[inline]
    pub(super) fn pending(&self) -> i64 {
        self.balance.get() - self.agreed.get()
    }

    /// Whether the level's balance is as this thread last saw or left it.
    #[inline]
    pub(super) fn agrees_with(&self, balance: i64) -> bool {
        self.agreed.get() == balance
    }

    /// Whether this move would leave too much unpublished.
    #[inline]
    pub(super) fn is_due(&self, moved: Move) -> bool {
        (self.pending() + moved.net).abs() > BATCH
    }

    /// Folds the run numbered `run`, and publishes if that is due or `exact`.
    #[inline(always)]
    pub(super) fn fold(&self, level: &Level, moved: Move, run: i64, exact: bool) {
        if exact || (moved.net != 0 && self.is_due(moved)) {
            self.publish(level, moved, run);
        } else {
            self.keep(moved, run);
        }
    }

    /// Folds without publishing. The stamp goes between the peak and the balance, for
    /// [`Self::high_with`].
    #[inline(always)]
    pub(super) fn keep(&self, moved: Move, run: i64) {
        let balance = self.balance.get();
        self.high.raise(balance + moved.high);
        if moved.net != 0 {
            self.stamp.set(run);
            self.balance.set(balance + moved.net);
        }
    }

    #[cold]
    fn publish(&self, level: &Level, moved: Move, run: i64) {
        let before = level.shift(self.pending() + moved.net);
        self.published(level, before.balance + self.pending(), moved, run);
    }

    /// Folds a run that the caller has published, with all before it. `start` is where the level
    /// would have had the run begin: a large move must not be put on top of an old reckoning.
    pub(super) fn published(&self, level: &Level, start: i64, moved: Move, run: i64) {
        self.claim(level, self.pending() + moved.net);
        self.high.raise(start + moved.high);
        self.stamp.set(run);
        self.agree(start + moved.net);
    }

    fn agree(&self, balance: i64) {
        self.balance.set(balance);
        self.agreed.set(balance);
    }

    /// Keeps `Level::claimed` in step with a publication, which a reservation pays for first.
    fn claim(&self, level: &Level, amount: i64) {
        if self.held.get() == UNHELD {
            level.claimed.fetch_add(amount, Ordering::Relaxed);
        } else {
            self.held.add(-amount);
        }
    }

    /// Claims `amount` ahead of its allocation, unless that takes the claims above `ceiling`.
    pub(super) fn reserve(&self, level: &Level, amount: i64, ceiling: i64) -> bool {
        let fit = |claimed: i64| claimed.checked_add(amount).filter(|&sum| sum <= ceiling);
        let fits = level.claimed.fetch_update(Ordering::Relaxed, Ordering::Relaxed, fit).is_ok();
        if fits {
            let held = self.held.get();
            self.held.set(if held == UNHELD { amount } else { held + amount });
        }
        fits
    }

    /// Gives back what is left of a reservation.
    #[inline]
    pub(super) fn release(&self, level: &Level) {
        let held = self.held.get();
        if held != UNHELD {
            level.claimed.fetch_sub(held, Ordering::Relaxed);
            self.held.set(UNHELD);
        }
    }

    /// For a reader: the highest reckoning of any folded run.
    pub(super) fn high(&self) -> i64 {
        self.high.read()
    }

    /// For a reader: the peak that the open run numbered `run` will leave, unless it has been
    /// folded here already, in which case a later [`Self::high`] has it. The caller must check
    /// afterwards that the run is still the open one.
    pub(super) fn high_with(&self, run: i64, high: i64) -> Option<i64> {
        let balance = self.balance.read();
        (self.stamp.read() != run).then_some(balance + high)
    }
}
