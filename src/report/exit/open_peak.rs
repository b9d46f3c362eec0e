//! Who held the process's peak, when the thread that reached it has not said so yet.
//!
//! A thread records the holders only when it changes zone or has moved its balance by a whole window.
//! An idle thread does neither, so a report from another thread would show a peak that nobody held.
//! But since that peak the thread has changed only its present zone, so the holders follow from the
//! present figures.

use crate::analysis::snapshot::{ZoneReport, tree_order};
use crate::ledger::ZoneRecord;
use crate::runtime::LEDGER;

/// Makes the zones' `at_peak` add up to the process's peak, if that is still unrecorded.
pub(super) fn attribute(zones: &mut [ZoneReport]) {
    let Some(root) = zones.first().filter(|root| root.at_peak < root.stats.max) else { return };
    let freed = root.stats.max.saturating_sub(root.stats.current);
    let records: Vec<_> = LEDGER.zones().take(zones.len()).collect();
    let falls = tree_order(&records).into_iter().map(|(zone, _)| fall_from_high(zone));
    let Some((holder, fall)) = falls.enumerate().max_by_key(|&(_, fall)| fall) else { return };
    if fall < freed {
        // The peak is an older one, and its holders are as exact as several threads allow.
        return;
    }

    for zone in &mut *zones {
        (zone.at_peak, zone.own_at_peak) = (zone.stats.current, zone.own_current);
    }
    zones[holder].own_at_peak += freed;
    let mut below = usize::MAX;
    for zone in zones[..=holder].iter_mut().rev() {
        // Zones are listed depth first, so this is the holder or its next ancestor.
        if zone.depth < below {
            below = zone.depth;
            zone.at_peak += freed;
            zone.stats.max = zone.stats.max.max(zone.at_peak);
        }
    }
}

/// The most that a thread now in `zone` is below its highest level since it last recorded anything.
fn fall_from_high(zone: &ZoneRecord) -> u64 {
    let falls = zone.counters().filter_map(|counters| {
        counters.own.meter.while_running(|| {
            let batch = counters.own.batch.get()?;
            u64::try_from(batch.high.read().wrapping_sub(batch.totals.read().net().bytes)).ok()
        })
    });
    falls.max().unwrap_or(0)
}
