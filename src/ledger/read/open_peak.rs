//! Who held the process's peak, when the thread that reached it has not reported that yet.
//!
//! A thread reports a new peak at its next checkpoint. An idle thread makes none, so a reader on
//! another thread would find a peak that nobody held. But since that peak the thread has changed
//! only its present zone, so each zone's share follows from the present figures. This only reads,
//! and it changes nothing unless the result agrees with every zone's `max`.

use super::zones::ZoneReading;
use crate::ledger::tree::zone::ZoneRecord;

/// Makes the `at_peak` of the zones' readings add up to the process's peak, if that is still
/// unreported.
pub(crate) fn attribute_open_peak(rows: &mut [ZoneReading]) {
    let Some(root) = rows.first().filter(|root| root.at_peak < root.stats.max) else { return };
    let freed = root.stats.max.saturating_sub(root.stats.current);
    let falls = rows.iter().map(|row| (fall_from_high(row.zone), row.zone.id as usize));
    // With a smaller fall the peak is an older one, which has been reported.
    let Some((_, holder)) = falls.max().filter(|&(fall, _)| fall >= freed) else { return };

    let mut own: Vec<_> = rows.iter().map(|row| row.own_current).collect();
    own[holder] += freed;
    let mut with_descendants = own.clone();
    for (id, row) in rows.iter().enumerate().rev() {
        row.zone
            .parent
            .inspect(|parent| with_descendants[parent.id as usize] += with_descendants[id]);
    }
    let fits = rows.iter().zip(&with_descendants).all(|(row, &held)| held <= row.stats.max);
    if fits && with_descendants[0] == rows[0].stats.max {
        for (id, row) in rows.iter_mut().enumerate() {
            (row.own_at_peak, row.at_peak) = (own[id], with_descendants[id]);
        }
    }
}

/// The most that any thread now in `zone` is below its high-water mark.
fn fall_from_high(zone: &ZoneRecord) -> u64 {
    let falls = zone.counters().filter_map(|counters| {
        counters.own.meter.while_running(|| {
            let batch = counters.own.batch.get()?;
            u64::try_from(batch.high_water.read().wrapping_sub(batch.totals.read().net().bytes))
                .ok()
        })
    });
    falls.max().unwrap_or(0)
}
