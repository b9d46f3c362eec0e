//! The call sites that grew or shrank.
//!
//! The two sides may be of two builds, in which a site has another line and its file another folder.
//! So a zone's sites are grouped by function and file name, and a group's lines are then paired.

mod align;

use std::array;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use self::align::Line;
use crate::change::Pair;
use crate::summary::{Amounts, Figure, Measure, Place, Program, ROOT, Site, Zone};
use crate::text::names::{shorten, shorten_path, width};
use crate::text::units::{count, size};

/// A change in an estimate counts once it is this many standard errors.
const SIGNIFICANT: f64 = 2.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Grew,
    Shrank,
}

impl Direction {
    /// How far a value went this way.
    fn distance(self, old: u64, new: u64) -> u64 {
        if self == Self::Grew { new.saturating_sub(old) } else { old.saturating_sub(new) }
    }
}

/// A site of either side or of both.
pub struct SiteChange<'a> {
    pub zone: &'a str,
    /// Where it is now, or where it was if it is gone.
    pub place: &'a Place,
    site: &'a Site,
    old: Amounts,
    pub new: Amounts,
    /// The sampling interval of the side that has the longer one.
    interval: u64,
    /// For each measure, the exact figure that includes it, before and after.
    exact: [[u64; 2]; Measure::ALL.len()],
}

/// All sites of a program. Empty unless both sides have stacks.
pub fn compare<'a>(program: &Pair<'a, Program>) -> Vec<SiteChange<'a>> {
    let sides = [program.old, program.new];
    let [Some(old), Some(new)] = sides.map(|side| side?.sampling_interval) else {
        return Vec::new();
    };
    let interval = old.max(new);
    let value = |zone: Option<&Zone>, figure| zone.map_or(0, |zone| zone.figures.value(figure));
    let peak = sides.map(|side| value(side.and_then(|side| side.zones.get(ROOT)), Figure::Max));
    let mut changes = Vec::new();
    for zone in program.zones() {
        let sides = [zone.old, zone.new];
        let both = |figure| sides.map(|zone| value(zone, figure));
        let exact = [both(Figure::Current), peak, both(Figure::Total), both(Figure::Blocks)];
        for pair in groups(sides).values().flat_map(|[old, new]| align::pair(old, new)) {
            let Some((place, site)) = pair[1].or(pair[0]) else { continue };
            let [old, new] = [0, 1].map(|side| match (pair[side], sides[side]) {
                (Some((_, site)), _) => site.amounts,
                // A baseline may have left it out, so it changed only as far as it is larger than those.
                (None, Some(zone)) => {
                    array::from_fn(|at| zone.sites.unlisted[at].min(site.amounts[at]))
                }
                (None, None) => Amounts::default(),
            });
            changes.push(SiteChange { zone: zone.name, place, site, old, new, interval, exact });
        }
    }
    changes
}

/// A function and the name of its file.
type Group<'a> = (&'a str, Option<&'a str>);

/// The old and the new lines of each function, in order.
fn groups<'a>(sides: [Option<&'a Zone>; 2]) -> BTreeMap<Group<'a>, [Vec<Line<'a>>; 2]> {
    let mut groups = BTreeMap::<_, [Vec<_>; 2]>::new();
    for (side, zone) in sides.into_iter().enumerate() {
        for (place, site) in zone.iter().flat_map(|zone| &zone.sites.listed) {
            let file_name = place.file.as_deref().and_then(|file| file.rsplit(['/', '\\']).next());
            groups.entry((&*place.function, file_name)).or_default()[side].push((place, site));
        }
    }
    groups
}

/// The sites that went `direction` in a measure, the surest and largest change first.
pub fn ranked<'s, 'a>(
    sites: impl IntoIterator<Item = &'s SiteChange<'a>>,
    measure: Measure,
    direction: Direction,
) -> Vec<&'s SiteChange<'a>> {
    let changed = sites.into_iter().map(|site| (site.at_least(measure, direction), site));
    let mut changed: Vec<_> = changed.filter(|(amount, _)| *amount > 0).collect();
    changed.sort_by_key(|(amount, _)| Reverse(*amount));
    changed.into_iter().map(|(_, site)| site).collect()
}

impl<'a> SiteChange<'a> {
    pub fn is_estimate(&self) -> bool {
        self.interval > 0
    }

    pub fn amount(&self, measure: Measure, direction: Direction) -> u64 {
        direction.distance(self.old[measure as usize], self.new[measure as usize])
    }

    /// The part of the change that sampling can't account for.
    fn at_least(&self, measure: Measure, direction: Direction) -> u64 {
        let amount = self.amount(measure, direction);
        if !self.is_estimate() {
            return amount;
        }
        // Where the zone's exact figure didn't go this way, an estimate did by chance.
        let [before, after] = self.exact[measure as usize];
        if direction.distance(before, after) == 0 {
            return 0;
        }
        let sum = |measure| self.old[measure as usize] as f64 + self.new[measure as usize] as f64;
        let block = (sum(Measure::Total) / sum(Measure::Blocks).max(1.0)).max(1.0);
        // A block is sampled with the chance p = 1 - exp(-block / interval) and weighs 1 / p, so it
        // adds (1 - p) / p to the variance of a count of blocks.
        let variance = 1.0 / (block / self.interval as f64).exp_m1();
        let unit = if measure == Measure::Blocks { 1.0 } else { block };
        amount.saturating_sub((SIGNIFICANT * (sum(measure) * unit * variance).sqrt()) as u64)
    }

    /// Such as `total +1.5 KiB, blocks +20`.
    pub fn amounts(&self, direction: Direction) -> String {
        let sign = if direction == Direction::Grew { "+" } else { "-" };
        let changed = Measure::ALL.into_iter().filter(|&it| self.at_least(it, direction) > 0);
        let texts = changed.map(|measure| text(measure, sign, self.amount(measure, direction)));
        texts.collect::<Vec<_>>().join(", ")
    }

    /// The sites inside dependencies that it calls, largest in `measure` first.
    pub fn inside(&self, measure: Measure) -> Vec<(&'a Place, u64)> {
        let amounts = self.site.inside.iter().map(|(place, all)| (place, all[measure as usize]));
        let mut inside: Vec<_> = amounts.filter(|(_, amount)| *amount > 0).collect();
        inside.sort_by_key(|(_, amount)| Reverse(*amount));
        inside
    }
}

/// An amount with its measure's name.
pub fn text(measure: Measure, sign: &str, amount: u64) -> String {
    match measure {
        Measure::Live => format!("live {sign}{}", size(amount)),
        Measure::AtPeak => format!("at peak {sign}{}", size(amount)),
        Measure::Total => format!("total {sign}{}", size(amount)),
        Measure::Blocks => format!("blocks {sign}{}", count(amount)),
    }
}

/// `file:line`, if the file is known.
pub fn line(place: &Place) -> Option<String> {
    let line = place.line.map_or(String::new(), |line| format!(":{line}"));
    Some(place.file.clone()? + &line)
}

/// `function (file:line)`, within `room` columns.
pub fn name(place: &Place, room: usize) -> String {
    let Some(line) = line(place) else {
        return shorten(&place.function, room);
    };
    let room = room - " ()".len();
    let line = shorten_path(&line, room.saturating_sub(width(&place.function)).max(room / 2));
    format!("{} ({line})", shorten(&place.function, room - width(&line)))
}
