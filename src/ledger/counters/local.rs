//! One thread's balance in one account, and the peak that it has seen there.
//!
//! The thread's *estimate* of the account is its own balance plus the others' as it last saw them.
//! That is exact while it alone moves the account, and otherwise off by a window for each thread.
//!
//! While the thread is inside the account, the balance is *entered*: its meter runs, and the estimate
//! is a constant, its *base*, plus the level of the thread's batch. So the highest level is all that
//! a peak needs. It is applied before the thread leaves, and before the base changes.

use super::account::Account;
use super::batch::{Batch, FastLimit, NETS, OWN, SCOPES, Tree, ZONES};
use super::meter::{Flow, Meter};
use super::shared::{Part, to_keep};
use crate::ledger::base::limits::{LARGE, UNLIMITED, WINDOW};
use crate::ledger::base::word::{Amount, Link, Own, Tally, Word, unlikely};
use std::iter::successors;

/// The value of `reserved` while no room is.
const NO_RESERVATION: i64 = i64::MIN;

/// How far a thread can go before an entered balance, or one of those above it, needs attention.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// The highest level at which no more than a window is unpublished.
    pub(crate) ceiling: i64,
    /// The lowest likewise, as a level less all other owners' frees, which may lower the balance too.
    pub(crate) floor: i64,
    /// What the budgets let through unchecked.
    pub(crate) fast: FastLimit,
}

impl Limits {
    pub(crate) const NONE: Self =
        Self { ceiling: UNLIMITED, floor: -UNLIMITED, fast: FastLimit::Everything };

    /// The narrower of each.
    #[inline(always)]
    pub(crate) fn and(self, other: Self) -> Self {
        let (ceiling, floor) = (self.ceiling.min(other.ceiling), self.floor.max(other.floor));
        Self { ceiling, floor, fast: self.fast.min(other.fast) }
    }

    #[inline(always)]
    pub(crate) fn are_passed(self, batch: &Batch) -> bool {
        batch.level() > self.ceiling || batch.net(batch.level()) < self.floor
    }
}

/// What a thread has found in the other threads' counters for an account.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sight {
    /// Their balances, published or not.
    bytes: i64,
    /// The most by which that differs from what they have published, whichever of them publishes.
    leeway: i64,
}

impl Sight {
    /// Adds a balance whose thread is inside the account, and so reports its own peaks.
    pub(crate) fn add_published(&mut self, other: &LocalBalance) {
        self.bytes = self.bytes.wrapping_add(other.published.bytes.read());
    }

    /// Adds one whose thread is not.
    pub(crate) fn add_whole(&mut self, other: &LocalBalance) {
        let bytes = other.part().flow.net().bytes;
        self.bytes = self.bytes.wrapping_add(bytes);
        self.leeway +=
            bytes.wrapping_sub(other.published.bytes.read()).clamp(-WINDOW, WINDOW).abs();
    }
}

/// The thread that holds it writes every field. Readers use those that are not [`Own`].
#[repr(C)]
pub(crate) struct LocalBalance {
    /// Frees by other ways than the meter, less what was adopted.
    pub(crate) credited: Tally,
    /// While it is not entered: how many more bytes can be credited before publishing is due, which
    /// is a window more than it has not published.
    pub(crate) to_floor: Own<i64>,
    pub(crate) parent: Own<Option<&'static LocalBalance>>,
    /// While it is entered: a level up to which neither it nor any above it has a new peak.
    pub(crate) room: Own<i64>,
    pub(crate) meter: Meter,
    published: Tally,
    /// The other threads' balances.
    others: Word,
    /// The highest estimate, but for the highs that are still to be applied.
    pub(crate) peak: Word,
    /// In a scope: the highest level above the room while it was entered, but for those of the batch
    /// and of inner balances.
    pub(crate) high: Word,
    /// The entered balance below this one.
    pub(crate) inner: Link<LocalBalance>,
    pub(crate) limits: Own<Limits>,
    pub(crate) account: Own<&'static Account>,
    /// A second account with the same balance: a zone's own, until the thread uses a child of it.
    pub(crate) twin: Own<Option<&'static Account>>,
    /// Above that of every ancestor.
    pub(crate) depth: Own<u32>,
    /// How far `others` may be from what they have published: that of the last [`Sight`].
    leeway: Own<i64>,
    /// How far this thread's claim on the account is ahead of what it has published.
    reserved: Own<i64>,
    /// Bytes allocated plus bytes freed, when a thread last ended with nothing unpublished.
    quiet_at: Word,
    pub(crate) batch: Link<Batch>,
    /// Its [`Tree`], which changes only while it is not entered.
    tree: Word,
}

/// `first`, and each balance that its `inner` leads to.
#[inline(always)]
pub(crate) fn inwards(
    first: Option<&'static LocalBalance>,
) -> impl Iterator<Item = &'static LocalBalance> {
    successors(first, |balance| balance.inner.get())
}

impl LocalBalance {
    pub(crate) fn new(account: &'static Account, tree: Tree) -> Self {
        Self {
            credited: Tally::new(),
            to_floor: Own::new(WINDOW),
            parent: Own::new(None),
            room: Own::new(0),
            meter: Meter::new(),
            published: Tally::new(),
            others: Word::new(0),
            peak: Word::new(0),
            high: Word::new(0),
            inner: Link::null(),
            limits: Own::new(Limits::NONE),
            account: Own::new(account),
            twin: Own::new(None),
            depth: Own::new(0),
            leeway: Own::new(0),
            reserved: Own::new(NO_RESERVATION),
            quiet_at: Word::new(0),
            batch: Link::null(),
            tree: Word::new(tree as i64),
        }
    }

    /// Starts from nothing, in an account whose readers can't reach it yet.
    #[inline]
    pub(crate) fn reset(&self, account: &'static Account, depth: u32) {
        self.meter.resting.set(Flow::default());
        self.credited.set(Amount::ZERO);
        self.published.set(Amount::ZERO);
        self.to_floor.set(WINDOW);
        self.others.set(0);
        self.leeway.set(0);
        self.peak.set(0);
        self.quiet_at.set(0);
        self.account.set(account);
        self.depth.set(depth);
    }

    /// Takes over the twin account of `whole`, which is not entered, as a balance below it.
    pub(crate) fn split_from(&self, whole: &'static Self) {
        self.meter.resting.set(whole.meter.resting.read());
        self.credited.set(whole.credited.read());
        self.published.set(whole.published.read());
        self.to_floor.set(whole.to_floor.get());
        self.quiet_at.set(whole.quiet_at.get());
        self.batch.set(whole.batch.get());
        self.parent.set(Some(whole));
        self.depth.set(whole.depth.get() + 1);
        whole.twin.set(None);
        whole.tree.set(ZONES as i64);
    }

    /// This balance, then the thread's in each account above.
    #[inline(always)]
    pub(crate) fn chain(&'static self) -> impl Iterator<Item = &'static Self> {
        successors(Some(self), |balance| balance.parent.get())
    }

    /// While it is entered: the estimate, less the level.
    #[inline(always)]
    pub(crate) fn base(&self) -> i64 {
        self.meter.lead().wrapping_sub(self.credited.bytes.read()).wrapping_add(self.others.read())
    }

    #[inline(always)]
    pub(crate) fn tree(&self) -> Tree {
        self.tree.read() as Tree % 4
    }

    /// Counts a free that the meter doesn't see, and returns whether publishing is due.
    #[inline(always)]
    pub(crate) fn credit(&self, amount: Amount) -> bool {
        self.credited.add(amount);
        self.room.set(self.room.get().wrapping_add(amount.bytes));
        self.to_floor.set(self.to_floor.get().wrapping_sub(amount.bytes));
        self.to_floor.get() < 0
    }

    /// Enters below a balance with this room and these limits. Returns its own.
    #[inline(always)]
    pub(crate) fn enter(&self, batch: &Batch, tree: Tree, above: (i64, Limits)) -> (i64, Limits) {
        debug_assert_eq!(self.to_floor.get(), self.unpublished().bytes + WINDOW);
        if tree >= SCOPES {
            self.high.set(batch.now(tree).net().bytes);
        }
        let lead = self.meter.start(batch.now(tree), tree != NETS);
        self.set_limits(batch, tree, lead, above)
    }

    /// The end of entering, and of a flush: works out the room and the limits, with the meter's lead.
    #[inline(always)]
    pub(crate) fn set_limits(
        &self,
        batch: &Batch,
        tree: Tree,
        lead: i64,
        (room, above): (i64, Limits),
    ) -> (i64, Limits) {
        debug_assert!((0..=2 * WINDOW).contains(&self.to_floor.get()));
        let level = batch.level();
        let (lowest, floor) = (level - self.to_floor.get(), batch.net(level) - self.to_floor.get());
        let own = (self.peak.get() - self.others.get() + self.credited.bytes.get()) - lead;
        let room = if tree == OWN { own } else { room.min(own) };
        self.room.set(room);
        self.to_floor.set(UNLIMITED);
        let limits = Limits { ceiling: lowest + 2 * WINDOW, floor, ..above };
        let mut limits = if tree == OWN { limits } else { limits.and(above) };
        let budget = self.account.get().watched_limit(tree);
        if budget != UNLIMITED {
            unlikely();
            let is_near = self.is_near(budget, LARGE as i64);
            limits.fast =
                limits.fast.min(if is_near { FastLimit::Nothing } else { FastLimit::Small });
        }
        self.limits.set(limits);
        (room, limits)
    }

    /// While it is entered: raises the peak to a level, and returns the highest that needn't.
    #[inline(always)]
    pub(crate) fn raise_peak(&self, level: i64) -> i64 {
        let base = self.base();
        self.peak.raise(base + level);
        self.peak.get() - base
    }

    /// Gives `high` to the peak and to the parent. That comes before the meter stops, so a reader
    /// can't miss it.
    #[inline(always)]
    pub(crate) fn pass_high(&self) {
        let high = self.high.get();
        if high > self.room.get() {
            self.raise_peak(high);
            self.parent.get().inspect(|parent| parent.high.raise(high));
        }
    }

    #[inline(always)]
    pub(crate) fn leave(&self, batch: &Batch, tree: Tree) {
        let balance = self.meter.stop(batch.now(tree), tree != NETS) - self.credited.bytes.get();
        self.to_floor.set(balance - self.published.bytes.get() + WINDOW);
    }

    /// What it has not published. It is not entered.
    #[inline]
    fn unpublished(&self) -> Amount {
        self.unpublished_of(self.meter.resting.get())
    }

    #[inline(always)]
    fn unpublished_of(&self, metered: Flow) -> Amount {
        metered.net() - self.credited.get() - self.published.get()
    }

    /// Publishes, if it is due, all but `keep` bytes; or everything. It is not entered.
    #[inline(always)]
    pub(crate) fn publish(&self, keep: Option<i64>) {
        debug_assert!(!self.meter.is_running());
        if let Some(shared) = self.send(self.tree(), self.unpublished(), keep) {
            self.estimate_from(shared);
        }
    }

    /// The same while it is entered, once its peak has the highs. `now` is what its meter follows.
    /// [`Self::set_limits`] must follow.
    #[inline(always)]
    pub(crate) fn flush(&self, tree: Tree, now: Flow, keep: Option<i64>) {
        if tree >= SCOPES {
            self.high.set(-UNLIMITED);
        }
        let mut unpublished = self.unpublished_of(self.meter.at(now));
        if tree == NETS {
            unpublished.blocks = 0;
        }
        let Some(shared) = self.send(tree, unpublished, keep) else {
            return self.to_floor.set(unpublished.bytes + WINDOW);
        };
        let others = self.within_leeway(tree, self.others.get(), shared);
        if others > self.others.get() {
            // A reader must not add a high from before to the higher base.
            self.meter.stop(now, tree != NETS);
            self.set_others(others);
            self.meter.start(now, tree != NETS);
        } else {
            self.set_others(others);
        }
    }

    /// Publishes likewise, but leaves the estimate alone. Returns the shared balance, if it added to it.
    #[inline(always)]
    fn send(&self, tree: Tree, unpublished: Amount, keep: Option<i64>) -> Option<i64> {
        let keep = to_keep(unpublished, keep)?;
        let amount = Amount { bytes: unpublished.bytes - keep, ..unpublished };
        let account = self.account.get();
        let shared = account.balance.add(amount);
        if let Some(twin) = self.twin.get().filter(|_| tree == OWN) {
            twin.balance.add(amount);
        }
        match self.reserved.get() {
            // A net has no budget.
            _ if tree == NETS => {}
            NO_RESERVATION => account.claim(amount.bytes),
            reserved => self.use_reservation(reserved, amount.bytes),
        }
        self.published.add(amount);
        self.to_floor.set(keep + WINDOW);
        Some(shared)
    }

    /// The claims must never fall behind the balance, or a near budget would seem far.
    #[cold]
    fn use_reservation(&self, reserved: i64, bytes: i64) {
        if bytes > reserved {
            self.account.get().claim(bytes - reserved);
        }
        self.reserved.set((reserved - bytes).max(0));
    }

    /// Brings the estimate up to date. It is not entered.
    #[inline(always)]
    fn estimate_from(&self, shared: i64) {
        self.set_others(self.within_leeway(self.tree(), self.others.get(), shared));
    }

    /// Follows publishing, and raises the peak to the new estimate.
    #[inline(always)]
    fn set_others(&self, others: i64) {
        let own = self.published.bytes.get() + self.to_floor.get() - WINDOW;
        self.others.set(others);
        self.peak.raise(others + own);
    }

    /// What the others hold, as near to `bytes` as the shared balance allows. So what was found in
    /// their counters for a scope doesn't count a second time when it is published.
    #[inline(always)]
    fn within_leeway(&self, tree: Tree, bytes: i64, shared: i64) -> i64 {
        let (published, leeway) = (shared - self.published.bytes.get(), self.leeway.get());
        if tree < SCOPES {
            published
        } else {
            bytes.max(published - leeway).min(published + leeway)
        }
    }

    /// Looks at the others' balances again. It is not entered.
    #[inline]
    pub(crate) fn look(&self, sight: Sight) {
        self.leeway.set(sight.leeway);
        let shared = self.account.get().balance.bytes();
        self.others.set(self.within_leeway(SCOPES, sight.bytes, shared));
    }

    /// Takes the others to hold up to a window less than they have published. That is safe, since
    /// they report their own peaks, and a sight that is too high would pass for a peak after a reset.
    pub(crate) fn doubt_others(&self) {
        self.others.add(-self.others.get().clamp(0, WINDOW));
    }

    /// Publishes everything, and stops counting in the bound until it moves again.
    pub(crate) fn quieten(&self) {
        self.publish(None);
        self.note_quiet();
    }

    /// The same, as it passes to another thread. That makes no peak: the last thread's sight of the
    /// others is old, and the new one has none.
    pub(crate) fn change_hands(&self, batch: &'static Batch) {
        self.send(self.tree(), self.unpublished(), None);
        self.note_quiet();
        self.leeway.set(0);
        self.batch.set(Some(batch));
    }

    fn note_quiet(&self) {
        self.quiet_at.set(Self::traffic(self.flow(self.meter.resting.read())));
    }

    /// Takes in blocks from another account, or gives them up if negative. It is not entered.
    pub(crate) fn adopt(&self, amount: Amount) {
        // The traffic can now fall, and must not pass for quiet by chance.
        self.quiet_at.set(i64::MIN);
        self.credited.add(-amount);
        self.publish_change();
    }

    /// Counts bytes that were allocated for it from outside. It is not entered.
    pub(crate) fn grow(&self, bytes: i64) {
        self.meter.resting.allocated.bytes.add(bytes);
        self.publish_change();
    }

    fn publish_change(&self) {
        let shared = self.send(self.tree(), self.unpublished(), None);
        let shared = shared.unwrap_or_else(|| self.account.get().balance.bytes());
        self.to_floor.set(WINDOW);
        self.estimate_from(shared);
    }

    /// Whether `growth` more bytes could pass `limit`, going by what is published, reserved or was
    /// found, and by the most that this thread can have beyond that.
    #[inline]
    pub(crate) fn is_near(&self, limit: i64, growth: i64) -> bool {
        let known = self.account.get().claimed() + self.leeway.get();
        growth > limit - WINDOW - known
    }

    /// Claims room ahead of an allocation, unless that takes the claims above `most`.
    pub(crate) fn reserve(&self, bytes: i64, most: i64) -> bool {
        let fits = self.account.get().try_claim(bytes, most);
        if fits {
            let before = Some(self.reserved.get()).filter(|&it| it != NO_RESERVATION);
            self.reserved.set(before.unwrap_or(0) + bytes);
        }
        fits
    }

    /// Gives back what publishing has left of a reservation.
    pub(crate) fn end_reservation(&self) {
        if self.reserved.get() != NO_RESERVATION {
            self.account.get().claim(-self.reserved.get());
            self.reserved.set(NO_RESERVATION);
        }
    }

    #[inline(always)]
    pub(super) fn flow(&self, metered: Flow) -> Flow {
        Flow { freed: metered.freed + self.credited.read_frees(), ..metered }
    }

    #[inline(always)]
    fn traffic(flow: Flow) -> i64 {
        flow.allocated.bytes.wrapping_add(flow.freed.bytes)
    }

    /// For a reader.
    #[inline(always)]
    pub(crate) fn part(&self) -> Part {
        let flow = self.flow(self.meter.read(|| Some(self.batch.get()?.flow(self.tree()))));
        Part { flow, is_moving: Self::traffic(flow) != self.quiet_at.read() }
    }

    /// The bytes that it has not published, entered or not.
    pub(crate) fn unpublished_bytes(&self) -> i64 {
        self.part().flow.net().bytes - self.published.bytes.read()
    }
}
