//! Whether the process counts at all. Its first allocation decides, for good.
//!
//! A block has a tag only if the switch is on, and a free must know. That is why it never changes.

use super::events::installation;
use crate::os::{self, items};
use std::sync::atomic::{AtomicU8, Ordering};

const ON: u8 = 0;
const OFF: u8 = 1;
/// No `ZoneAlloc` has been called yet. Without one, it stays so.
const UNDECIDED: u8 = 2;

/// Relaxed: a block is allocated after the decision, so whoever gets the block sees that too.
static SWITCH: AtomicU8 = AtomicU8::new(UNDECIDED);

/// Whether a `ZoneAlloc` has decided to count.
#[inline(always)]
pub(crate) fn is_on() -> bool {
    SWITCH.load(Ordering::Relaxed) == ON
}

/// Whether a `ZoneAlloc` has decided not to.
#[inline(always)]
pub(crate) fn is_off() -> bool {
    SWITCH.load(Ordering::Relaxed) == OFF
}

/// Decides, unless an earlier allocation has.
#[inline(always)]
pub(crate) fn decide(is_opt_in: bool) {
    #[cold]
    #[inline(never)]
    fn decide_now(is_opt_in: bool) {
        let counts = os::with_heapzones_variable(|value| should_count(value, is_opt_in));
        let decision = if counts { ON } else { OFF };
        // Of threads that race, the first decides for all.
        let _ = SWITCH.compare_exchange(UNDECIDED, decision, Ordering::Relaxed, Ordering::Relaxed);
    }

    if SWITCH.load(Ordering::Relaxed) == UNDECIDED {
        decide_now(is_opt_in);
    }
}

/// Whether nothing is counted, because the allocator is switched off or is not installed.
///
/// Its first call may allocate, to have the switch decided.
#[inline]
pub(crate) fn is_idle() -> bool {
    !is_on() && installation().is_none()
}

/// Whether `opt_in` or `HEAPZONES=disabled` has switched the allocator off. It is false if there is
/// no `ZoneAlloc`. Its first call may allocate.
#[inline]
pub(crate) fn is_switched_off() -> bool {
    is_idle() && is_off()
}

/// What `HEAPZONES` with this value means for the allocator. It doesn't allocate.
fn should_count(value: &[u8], is_opt_in: bool) -> bool {
    let (mut is_disabled, mut is_wanted) = (false, !is_opt_in);
    for text in value.utf8_chunks() {
        items::for_each(text.valid(), &mut |item| {
            let is_yes = |value| items::yes_or_no(value) == Some(true);
            if item.name.eq_ignore_ascii_case("disabled") {
                is_disabled = item.value.is_ok_and(|value| value.is_none_or(is_yes));
            }
            is_wanted |= items::yes_or_no(item.name) != Some(false);
        });
    }
    is_wanted && !is_disabled
}

#[cfg(test)]
mod tests {
    use super::should_count;

    #[track_caller]
    fn assert_counts(values: &[&[u8]], ordinary: bool, opt_in: bool) {
        for value in values {
            let counts = [false, true].map(|is_opt_in| should_count(value, is_opt_in));
            assert_eq!(counts, [ordinary, opt_in], "{}", value.escape_ascii());
        }
    }

    #[test]
    fn nothing_or_a_no_leaves_only_an_opt_in_allocator_off() {
        let values: [&[u8]; _] = [b"", b" ", b"off", b"0", b"false", b"No", b"\"OFF\"\r\n", b"''"];
        assert_counts(&values, true, false);
    }

    #[test]
    fn any_other_item_switches_an_opt_in_allocator_on() {
        let values: [&[u8]; _] = [b"1", b"table", b"off,json=a.json", b"json=\xff", b"disabled=no"];
        assert_counts(&values, true, true);
        assert_counts(&[b"json=disabled", b"json=my disabled runs/a.json"], true, true);
    }

    #[test]
    fn disabled_switches_any_allocator_off() {
        let values: [&[u8]; _] =
            [b"disabled", b" 'Disabled'\r\n", b"stacks,disabled", b"json=\xff.json,disabled=1"];
        assert_counts(&values, false, false);
    }
}
