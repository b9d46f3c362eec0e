//! How to get from a frame to its caller, for each return address that has been seen.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub(super) static RULES: Rules = Rules([const { Entry::new() }; ENTRIES + WAYS]);

/// The table takes 16 bytes for each, but only in the pages that are used.
const ENTRIES: usize = 1 << 15;

/// The neighbouring entries that an address may be in.
const WAYS: usize = 8;

const WORD: usize = size_of::<usize>();
const OFFSET_BITS: u32 = 21;
const NOT_SAVED: usize = (1 << OFFSET_BITS) - 1;
const FROM_FP: u64 = 1 << 63;

/// Where a frame keeps its return address and its caller's frame pointer, and where it ends.
///
/// These are three offsets in words, from the stack pointer or, with [`FROM_FP`], from the frame
/// pointer. The first is in the lowest bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Rule(u64);

/// The places in one frame.
#[derive(Debug, PartialEq)]
pub(super) struct Layout {
    pub(super) return_address_at: usize,
    /// `None` if the frame leaves the frame pointer as it is.
    pub(super) fp_at: Option<usize>,
    pub(super) callers_sp: usize,
}

impl Rule {
    /// The stack ends here: an empty frame cannot hold a return address.
    pub(super) const END: Self = Self(0);

    /// The rule that gives `layout` from `base`, the value of one of the two registers.
    pub(super) fn new(layout: Layout, base: usize, is_from_fp: bool) -> Option<Self> {
        let offset = |place: usize| {
            let bytes = place.checked_sub(base)?;
            (bytes % WORD == 0 && bytes / WORD < NOT_SAVED).then_some((bytes / WORD) as u64)
        };
        let fp = layout.fp_at.map_or(Some(NOT_SAVED as u64), offset)?;
        let offsets = offset(layout.return_address_at)?
            | fp << OFFSET_BITS
            | offset(layout.callers_sp)? << (2 * OFFSET_BITS);
        Some(Self(if is_from_fp { offsets | FROM_FP } else { offsets }))
    }

    /// The frame with these registers, if its places are all in `sp..end`, whatever the rule is.
    #[inline(always)]
    pub(super) fn apply(self, sp: usize, fp: usize, end: usize) -> Option<Layout> {
        let offset = |index: u32| (self.0 >> (index * OFFSET_BITS)) as usize & NOT_SAVED;
        let (return_address, saved_fp, size) = (offset(0), offset(1), offset(2));
        let base = match self.0 & FROM_FP {
            0 => sp,
            _ if (sp..end).contains(&fp) && fp.is_multiple_of(WORD) => fp,
            _ => return None,
        };
        let callers_sp = base + size * WORD;
        (return_address < size && callers_sp <= end).then_some(Layout {
            return_address_at: base + return_address * WORD,
            fp_at: (saved_fp < size).then_some(base + saved_fp * WORD),
            callers_sp,
        })
    }

    /// Spreads the rule over all bits, so that no other address's rule is taken for it.
    #[inline(always)]
    fn seal(self, address: usize) -> u64 {
        address as u64 ^ self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
}

/// A cache that all threads read and write without a lock.
pub(super) struct Rules([Entry; ENTRIES + WAYS]);

/// Relaxed is enough: halves from two writers don't fit each other, and so read as a miss.
struct Entry {
    rule: AtomicU64,
    /// The rule, sealed with its address. Zero if the entry is empty.
    seal: AtomicU64,
}

impl Entry {
    const fn new() -> Self {
        Self { rule: AtomicU64::new(0), seal: AtomicU64::new(0) }
    }

    #[inline(always)]
    fn get(&self, address: usize) -> Option<Rule> {
        let rule = Rule(self.rule.load(Relaxed));
        (self.seal.load(Relaxed) == rule.seal(address)).then_some(rule)
    }

    fn is_empty(&self) -> bool {
        self.seal.load(Relaxed) == 0
    }
}

impl Rules {
    /// Looks only in the address's first entry, where it nearly always is.
    #[inline(always)]
    pub(super) fn glance(&self, address: usize) -> Option<Rule> {
        self.ways(address)[0].get(address)
    }

    pub(super) fn get(&self, address: usize) -> Option<Rule> {
        self.ways(address).iter().find_map(|entry| entry.get(address))
    }

    pub(super) fn insert(&self, address: usize, rule: Rule) {
        let ways = self.ways(address);
        let evicted = &ways[address / (4 * ENTRIES) % WAYS];
        let entry = ways.iter().find(|entry| entry.is_empty()).unwrap_or(evicted);
        entry.rule.store(rule.0, Relaxed);
        entry.seal.store(rule.seal(address), Relaxed);
    }

    pub(super) fn clear(&self) {
        for entry in self.0.iter().filter(|entry| !entry.is_empty()) {
            entry.seal.store(0, Relaxed);
        }
    }

    /// A call takes four bytes or more, so its address needs no hashing.
    #[inline(always)]
    fn ways(&self, address: usize) -> &[Entry] {
        &self.0[address / 4 % ENTRIES..][..WAYS]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_rule_gives_the_same_frame_from_another_base() {
        let layout = |base: usize| Layout {
            return_address_at: base + 40,
            fp_at: Some(base + 16),
            callers_sp: base + 48,
        };
        let [by_sp, by_fp] = [false, true].map(|it| Rule::new(layout(800), 800, it).unwrap());
        assert_eq!(by_sp.apply(1600, 2400, 8000), Some(layout(1600)));
        assert_eq!(by_fp.apply(1600, 2400, 8000), Some(layout(2400)));
        assert_eq!(by_fp.apply(1600, 800, 8000), None);
        assert_eq!(by_sp.apply(1600, 0, 1640), None);
        assert_eq!(Rule::END.apply(1600, 2400, 8000), None);
    }

    proptest! {
        #[test]
        fn no_rule_reads_outside_the_stack_or_stays_in_place(
            offsets in [0..40u64, 0..40, 0..40],
            is_from_fp: bool,
            fp in prop_oneof![700..1100usize, any::<usize>()],
        ) {
            let [first, second, third] = offsets;
            let rule = first | second << 21 | third << 42 | u64::from(is_from_fp) << 63;
            if let Some(frame) = Rule(rule).apply(800, fp, 1000) {
                prop_assert!((801..=1000).contains(&frame.callers_sp));
                for place in frame.fp_at.into_iter().chain([frame.return_address_at]) {
                    prop_assert!((800..=992).contains(&place) && place % 8 == 0);
                }
            }
        }
    }
}
