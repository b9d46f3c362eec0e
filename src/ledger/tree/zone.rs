//! A zone, and each thread's counters for it. Neither is ever freed.
//!
//! A zone has two accounts: with its descendants, and without. While a thread has used no child of
//! the zone, the two would have equal balances, so it keeps one for both and a guard has half as
//! much to enter. When it first uses a child, it *splits* off the balance with descendants. It
//! fills that in before it links it, and a reader checks the link again after reading.

use crate::ledger::base::append_list::AppendList;
use crate::ledger::base::counter::{Counter, Link, ThreadCell};
use crate::ledger::base::memory::Page;
use crate::ledger::base::tag::ZONE_NUMBERS;
use crate::ledger::counters::account::Account;
use crate::ledger::counters::batch::OWN;
use crate::ledger::counters::census::{Bucket, BucketPart};
use crate::ledger::counters::local::LocalBalance;
use crate::ledger::counters::peak::AtPeak;
use crate::ledger::counters::shared::{Part, Sum};
use crate::sync::{AtomicBool, constructor, sized};
use std::iter::successors;
use std::panic::Location;

/// How many zones may be named, besides the root.
pub(crate) const MAX_ZONES: usize = sized(1 << 16, 4);

/// The root and each named zone can also have an `(overflow)` child.
const ZONES: usize = 2 * (MAX_ZONES + 1);

static_assertions::const_assert!(ZONES <= ZONE_NUMBERS as usize);

const PAGE: usize = sized(256, 4);

/// A table by zone number.
pub(crate) type ByZone<T> = Page<Page<T, PAGE>, { ZONES.div_ceil(PAGE) }>;

#[repr(C, align(64))]
pub(crate) struct ZoneRecord {
    /// The zone's account with all its descendants.
    pub(crate) account: Account,
    /// The zone's account without its descendants.
    pub(crate) own: Account,
    pub(crate) counters: AppendList<ZoneCounters>,
    /// Whether a thread has used a child. Relaxed: it is set before anything is counted there.
    pub(crate) is_split: AtomicBool,
    /// The root of a search tree of the zone's census buckets.
    pub(crate) census: Link<Bucket>,
    /// Zones are numbered in order of creation, so a parent's number is below its children's.
    pub(crate) id: u32,
    pub(crate) depth: u32,
    pub(crate) parent: Option<&'static ZoneRecord>,
    pub(crate) name: &'static str,
    /// The first call of `zone` or `phase` that named it.
    pub(crate) first_site: Link<Location<'static>>,
}

impl ZoneRecord {
    constructor! {
        pub(crate) fn new(id: u32, parent: Option<&'static Self>, name: &'static str) -> Self {
            let depth = match parent {
                Some(parent) => parent.depth + 1,
                None => 0,
            };
            Self {
                account: Account::new(),
                own: Account::new(),
                counters: AppendList::new(),
                is_split: AtomicBool::new(false),
                census: Link::null(),
                id,
                depth,
                parent,
                name,
                first_site: Link::null(),
            }
        }
    }

    /// Yields this zone, and then its ancestors.
    pub(crate) fn chain(&'static self) -> impl Iterator<Item = &'static Self> {
        successors(Some(self), |zone| zone.parent)
    }

    /// The counters of each thread that has used the zone or a descendant.
    #[inline]
    pub(crate) fn counters(&self) -> impl Iterator<Item = &'static ZoneCounters> {
        self.counters.iter()
    }

    /// Each thread's share of the zone with all its descendants.
    #[inline]
    pub(crate) fn parts(&self) -> impl Iterator<Item = Part> {
        self.counters().map(|counters| counters.read_all(LocalBalance::part))
    }

    pub(crate) fn sum(&self) -> Sum {
        self.account.sum(|| self.parts())
    }
}

/// One thread's counters for one zone. The next thread inherits them with its `Writer`.
#[repr(C, align(64))]
pub(crate) struct ZoneCounters {
    /// The balance with all descendants, once it has been split off. Until then `own` stands for
    /// it.
    pub(crate) subtree: Link<LocalBalance>,
    /// The zone's own bytes once more, in the form that remembers them at the process's peak.
    pub(crate) at_peak: AtPeak,
    /// The balance without descendants. Its first fields end the two cache lines that a free needs.
    pub(crate) own: LocalBalance,
    /// How many resets of the peaks the peak in [`Self::all`] has followed.
    pub(crate) resets: Counter,
    /// A copy of the zone's number, to spare guards a cache line.
    pub(crate) id: u32,
    /// Whether the thread that now has these counters has used them.
    pub(in crate::ledger) is_open: ThreadCell<bool>,
    /// The next in that thread's list of the counters that it has used.
    pub(in crate::ledger) next_open: ThreadCell<Option<&'static ZoneCounters>>,
    /// The root of a search tree of this thread's parts of the census buckets.
    pub(crate) census: Link<BucketPart>,
    pub(crate) zone: &'static ZoneRecord,
    pub(crate) parent: Option<&'static ZoneCounters>,
}

impl ZoneCounters {
    pub(crate) fn new(zone: &'static ZoneRecord, parent: Option<&'static Self>) -> Self {
        let own = LocalBalance::new(&zone.account, OWN);
        own.parent.set(parent.map(Self::all));
        own.second_account.set(Some(&zone.own));
        Self {
            own,
            subtree: Link::null(),
            at_peak: AtPeak::new(),
            id: zone.id,
            is_open: ThreadCell::new(false),
            next_open: ThreadCell::new(None),
            resets: Counter::new(0),
            census: Link::null(),
            zone,
            parent,
        }
    }

    /// The balance with all descendants, for the thread that has the counters.
    #[inline(always)]
    pub(crate) fn all(&'static self) -> &'static LocalBalance {
        self.subtree.get().unwrap_or(&self.own)
    }

    /// Applies `read` to the balance with all descendants, for any thread. It reads again if that
    /// was split off meanwhile.
    #[inline(always)]
    pub(crate) fn read_all<R>(&self, read: impl Fn(&LocalBalance) -> R) -> R {
        if let Some(all) = self.subtree.get() {
            return read(all);
        }
        let found = read(&self.own);
        self.subtree.get().map_or(found, read)
    }
}
