//! The eight bytes kept for each block: who owns it, and in which census generation it was
//! allocated.
//!
//! ```text
//! 63        62..32       31   30..13   12..0
//! counted   generation   0    zone     kind       allocated in no scope
//! counted   generation   1    owner record        allocated in a scope or a parcel
//! 0         1            sample                   sampled: that record has the block's real tag
//! ```
//!
//! `counted` is set if the census counted the block. If not, the generation is zero.

const KIND_BITS: u32 = 13;
const SCOPED: u32 = 1 << 31;
const IN_CENSUS: u32 = 1 << 31;

/// The two highest values of a zone and kind are reserved for the variants of [`Unowned`].
const FIRST_UNOWNED: u32 = SCOPED - 2;

/// Zones' numbers are below this.
pub(crate) const ZONE_NUMBERS: u32 = FIRST_UNOWNED >> KIND_BITS;

/// A kind's number. Zero is no kind.
pub(crate) type KindId = u16;

/// A zone and a kind, in 31 bits.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ZoneAndKind(pub(crate) u32);

impl ZoneAndKind {
    #[inline]
    pub(crate) fn new(zone: u32, kind: KindId) -> Self {
        Self(zone << KIND_BITS | u32::from(kind))
    }

    pub(crate) fn zone(self) -> u32 {
        self.0 >> KIND_BITS
    }

    pub(crate) fn kind(self) -> KindId {
        (self.0 % (1 << KIND_BITS)) as KindId
    }
}

/// Why a block belongs to no zone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unowned {
    Library,
    Uncounted,
}

/// A decoded tag. If the host has overrun its block, the numbers may be anything.
pub(crate) enum Meaning {
    Unscoped(ZoneAndKind),
    Scoped(u32),
    Unowned(Unowned),
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
pub(crate) struct Tag(pub(crate) u64);

static_assertions::assert_eq_size!(Tag, [u8; 8]);

impl Tag {
    /// A tag that no block has, since it has a generation without the census bit.
    pub(crate) const NONE: Self = Self(0x5bd1_e995_7fed_3c21);

    #[inline]
    pub(crate) fn unscoped(pair: ZoneAndKind) -> Self {
        Self(pair.0.into())
    }

    #[inline]
    pub(crate) fn scoped(owner: u32) -> Self {
        Self((SCOPED | owner).into())
    }

    #[cfg_attr(not(feature = "stacks"), allow(dead_code))]
    pub(crate) fn sampled(sample: u32) -> Self {
        Self(1 << 32 | u64::from(sample))
    }

    #[inline]
    pub(crate) fn sample(self) -> Option<u32> {
        (self.0 >> 32 == 1).then_some(self.0 as u32)
    }

    pub(crate) fn unowned(unowned: Unowned) -> Self {
        Self((FIRST_UNOWNED + unowned as u32).into())
    }

    #[inline]
    pub(crate) fn meaning(self) -> Meaning {
        match self.0 as u32 {
            FIRST_UNOWNED => Meaning::Unowned(Unowned::Library),
            pair @ ..FIRST_UNOWNED => Meaning::Unscoped(ZoneAndKind(pair)),
            owner @ SCOPED.. => Meaning::Scoped(owner - SCOPED),
            _ => Meaning::Unowned(Unowned::Uncounted),
        }
    }

    /// Whether the tag names a zone directly, and the block is neither sampled nor in the census.
    #[inline(always)]
    pub(crate) fn is_plain_zone(self) -> bool {
        self.0 < FIRST_UNOWNED.into()
    }

    /// The zone's number if [`Self::is_plain_zone`], and otherwise a number that no zone has.
    #[inline(always)]
    pub(crate) fn plain_zone(self) -> u64 {
        self.0 >> KIND_BITS
    }

    #[inline]
    pub(crate) fn born_in(self, generation: i64) -> Self {
        Self(self.0 | u64::from(IN_CENSUS | generation as u32) << 32)
    }

    #[inline(always)]
    pub(crate) fn has_birth(self) -> bool {
        (self.0 >> 32) as u32 & IN_CENSUS != 0
    }

    #[inline]
    pub(crate) fn without_birth(self) -> Self {
        Self((self.0 as u32).into())
    }

    /// The generations ended since the birth, modulo 2³¹, if the census counted the block.
    #[inline]
    pub(crate) fn age(self, generation: i64) -> Option<u32> {
        let birth = (self.0 >> 32) as u32;
        (birth & IN_CENSUS != 0).then(|| (generation as u32).wrapping_sub(birth) & !IN_CENSUS)
    }
}
