//! Which zones the page's chart shows, and their bytes over time.

use std::time::Duration;

use super::Timeline;
use super::samples::Sample;
use super::view::{COLOURS, Chart, View, largest};
use crate::analysis::snapshot::ZoneReport;

pub(super) fn view(timeline: &Timeline) -> View<'_> {
    let Timeline { samples, columns, .. } = timeline;
    let mut view = View::of_report(&timeline.report);

    let highs = samples.highs();
    let high = |(&column, zone): (&usize, &ZoneReport)| {
        let sampled = highs.get(column).map_or(0, |&(bytes, _)| bytes);
        sampled.max(zone.own_at_peak)
    };
    // The colours that the holders at the peak leave go to whatever else stood highest.
    let zones = columns.iter().zip(&timeline.report.snapshot.zones);
    for row in largest(zones.map(high), COLOURS) {
        if view.featured.len() < COLOURS && !view.featured.contains(&row) {
            view.featured.push(row);
        }
    }

    let own = |sample: &Sample, row: usize| sample.get(columns[row]).current;
    let layer = |&row: &usize| samples.kept.iter().map(|s| own(s, row)).collect();
    let rest = |sample: &Sample| {
        let featured = view.featured.iter().map(|&row| own(sample, row));
        featured.fold(sample.level(), u64::saturating_sub)
    };
    let seconds = |time: Duration| timeline.since_start(time).as_secs_f64();
    view.chart = Some(Chart {
        times: samples.kept.iter().map(|s| seconds(s.time)).collect(),
        layers: view.featured.iter().map(layer).collect(),
        rest: samples.kept.iter().map(rest).collect(),
        peak_time: samples.peak_time.map(seconds),
        thinned: samples.dropped,
        forked: timeline.forked,
    });
    view
}
