//! Names the lines behind a finding.

use super::findings::Finding;
use crate::change::Change;
use crate::grid::PAGE;
use crate::markup::Format;
use crate::paths::is_within;
use crate::sites::{self, Direction, SiteChange};
use crate::summary::{Figure, Measure, Place};

/// The most sites that a finding lists, and the most inside dependencies below the first.
const SITES: usize = 3;

/// A site is listed only if it accounts for a tenth of the finding's change.
const SHARE: u64 = 10;

/// Adds the line that changed most to a finding's text, and the sites to its details.
pub(super) fn blame(finding: &mut Finding, all: &[SiteChange], format: Format) {
    let Some(change) = finding.change else { return };
    let in_zone: Vec<_> = all.iter().filter(|site| is_within(site.zone, finding.zone)).collect();
    let direction = if change.growth() > 0 { Direction::Grew } else { Direction::Shrank };
    let changed = measures(change).iter().find_map(|&measure| {
        let mut ranked = sites::ranked(in_zone.iter().copied(), measure, direction);
        ranked.retain(|site| site.amount(measure, direction) >= change.amount() / SHARE);
        ranked.truncate(SITES);
        (!ranked.is_empty()).then_some((measure, ranked))
    });
    let short = |place: &Place| format.quote(&sites::line(place).unwrap_or(place.function.clone()));
    let long = |place| format.quote(&sites::name(place, PAGE));

    let Some((measure, changed)) = changed else {
        // The change is too small for the samples to show, or blocks only lived longer.
        let measure = measures(change)[0] as usize;
        let largest = in_zone.iter().max_by_key(|site| site.new[measure]);
        if let Some(site) = largest.filter(|site| site.new[measure] > 0) {
            finding.text +=
                &format!("; no site stands out, and the largest is {}", short(site.place));
        }
        return;
    };
    finding.text += &format!(", at {}", short(changed[0].place));
    let mut lines = Vec::new();
    for (rank, site) in changed.into_iter().enumerate() {
        let mut line = format!("{}: {}", long(site.place), site.amounts(direction));
        if site.zone != finding.zone {
            line += &format!(" in {}", format.quote(site.zone));
        }
        if site.is_estimate() {
            line += " (sampled)";
        }
        lines.push((0, line));
        if rank == 0 && direction == Direction::Grew {
            for (place, amount) in site.inside(measure).into_iter().take(SITES) {
                lines.push((
                    1,
                    format!("via {}: {}", long(place), sites::text(measure, "", amount)),
                ));
            }
        }
    }
    finding.details.splice(0..0, lines);
}

/// The measures in which sites show a change in this figure, the best one first.
fn measures(change: Change) -> &'static [Measure] {
    match change.figure {
        Figure::Current => &[Measure::Live],
        Figure::Blocks => &[Measure::Blocks],
        // If the process now peaks at another moment, every site that is live then seems to have
        // grown. So sites that allocate more are the better suspects.
        Figure::Max | Figure::Demand => &[Measure::Total, Measure::AtPeak],
        _ => &[Measure::Total],
    }
}
