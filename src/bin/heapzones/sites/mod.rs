//! The call sites that grew between two reports.
//!
//! The reports may be of two builds, in which a site has another line and its file another folder.
//! So sites are grouped by zone, function and file name, and a group's lines are then paired.

mod align;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use heapzones::{Report, StackRow, Stacks};

use crate::grid::PAGE;
use crate::text::names::{NO_ZONE, from_package, printable, shorten, shorten_path, width};
use crate::text::units::{count, size};

/// A figure of a site.
#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Live,
    AtPeak,
    Total,
    Blocks,
}

impl Measure {
    pub const ALL: [Self; 4] = [Self::Live, Self::AtPeak, Self::Total, Self::Blocks];

    fn growth(self, amount: u64) -> String {
        match self {
            Self::Live => format!("live +{}", size(amount)),
            Self::AtPeak => format!("at peak +{}", size(amount)),
            Self::Total => format!("total +{}", size(amount)),
            Self::Blocks => format!("blocks +{}", count(amount)),
        }
    }
}

/// A value for each [`Measure`].
type Amounts = [u64; Measure::ALL.len()];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Group<'a> {
    zone: &'a str,
    function: Option<&'a str>,
    file_name: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place<'a> {
    line: Option<u32>,
    file: Option<&'a str>,
}

/// A site of the new report, and how much it grew.
struct Site<'a> {
    group: Group<'a>,
    place: Place<'a>,
    growth: Amounts,
}

pub struct Sites<'a> {
    sites: Vec<Site<'a>>,
    is_exact: bool,
}

impl<'a> Sites<'a> {
    /// `None` unless both reports have stacks.
    pub fn compare(old: &'a Report, new: &'a Report) -> Option<Self> {
        let (old_stacks, new_stacks) = (old.stacks.as_ref()?, new.stacks.as_ref()?);
        let is_exact = old_stacks.exact && new_stacks.exact;
        let (old_zones, new_zones) = (own_amounts(old), own_amounts(new));
        let mut old_groups = groups(old_stacks);
        let mut sites = Vec::new();
        for (group, lines) in groups(new_stacks) {
            let of_zone = |zones: &HashMap<_, Amounts>| zones.get(group.zone).copied();
            let zone = of_zone(&new_zones).map(|new| growth(of_zone(&old_zones), new));
            let old_lines = old_groups.remove(&group).unwrap_or_default();
            let before = align::counterparts(&old_lines, &lines);
            for ((place, amounts), before) in lines.into_iter().zip(before) {
                let mut growth = growth(before, amounts);
                // A zone's figures are exact. Where one didn't grow, an estimate grew by chance.
                for (site, zone) in growth.iter_mut().zip(zone.into_iter().flatten()) {
                    *site = if is_exact || zone > 0 { *site } else { 0 };
                }
                sites.push(Site { group, place, growth });
            }
        }
        Some(Self { sites, is_exact })
    }

    /// For each measure, the `most` sites that grew most in it. `wanted` gives the measures that
    /// matter in a zone.
    pub fn most_grown<M: AsRef<[Measure]>>(self, most: usize, wanted: impl Fn(&str) -> M) -> Self {
        let mut chosen = Vec::new();
        let mut rest: Vec<_> = self.sites.into_iter().map(Some).collect();
        let mut ranked: [Vec<_>; Measure::ALL.len()] = Default::default();
        for (index, site) in rest.iter().flatten().enumerate() {
            for &measure in wanted(site.group.zone).as_ref() {
                ranked[measure as usize].push((Reverse(site.growth[measure as usize]), index));
            }
        }
        for mut ranking in ranked {
            ranking.sort_unstable();
            ranking.dedup();
            let top = ranking.into_iter().take(most).filter(|(Reverse(growth), _)| *growth > 0);
            chosen.extend(top.filter_map(|(_, index)| rest[index].take()));
        }
        Self { sites: chosen, ..self }
    }

    /// Two lines for each site. Empty without any.
    pub fn text(&self) -> String {
        self.list(|site| {
            let growth = format!("    {} in ", site.growths());
            let zone = shorten_path(&site.zone(), PAGE.saturating_sub(width(&growth)));
            format!("  {}\n{growth}{zone}\n", site.name(PAGE - 2))
        })
    }

    /// A list, in which `quote` makes names safe. Empty without any site.
    pub fn markdown(&self, quote: fn(&str) -> String) -> String {
        self.list(|site| {
            let (name, zone) = (quote(&site.name(2 * PAGE)), quote(&site.zone()));
            format!("- {name}: {} in {zone}\n", site.growths())
        })
    }

    fn list(&self, item: impl Fn(&Site) -> String) -> String {
        let title = match self.is_exact {
            _ if self.sites.is_empty() => return String::new(),
            true => "Sites that grew:\n",
            false => "Sites that grew, estimated from samples:\n",
        };
        self.sites.iter().map(item).fold(title.to_owned(), |out, item| out + &item)
    }
}

impl Site<'_> {
    /// `function (file:line)`, within `room` columns.
    fn name(&self, room: usize) -> String {
        let function = printable(self.group.function.unwrap_or("(unknown)"));
        let Some(file) = self.place.file else {
            return shorten(&function, room);
        };
        let line = self.place.line.map_or(String::new(), |line| format!(":{line}"));
        let room = room - " ()".len();
        let left = room.saturating_sub(width(&function)).max(room / 2);
        let place = shorten_path(&(printable(from_package(file)) + &line), left);
        format!("{} ({place})", shorten(&function, room - width(&place)))
    }

    fn zone(&self) -> String {
        if self.group.zone == "/" { NO_ZONE.to_owned() } else { printable(self.group.zone) }
    }

    fn growths(&self) -> String {
        let grown = Measure::ALL.into_iter().zip(self.growth).filter(|(_, amount)| *amount > 0);
        grown.map(|(measure, amount)| measure.growth(amount)).collect::<Vec<_>>().join(", ")
    }
}

fn growth(old: Option<Amounts>, new: Amounts) -> Amounts {
    std::array::from_fn(|at| new[at].saturating_sub(old.unwrap_or_default()[at]))
}

/// Each zone's exact figures. Its blocks include its descendants'.
fn own_amounts(report: &Report) -> HashMap<&str, Amounts> {
    let zones = report.snapshot.zones.iter();
    zones
        .map(|z| (&*z.path, [z.own_current, z.own_at_peak, z.own_total, z.stats.total_blocks]))
        .collect()
}

/// Adds up the stacks of each site. A group's sites are in order of line.
fn groups(stacks: &Stacks) -> BTreeMap<Group<'_>, Vec<(Place<'_>, Amounts)>> {
    let mut sites = BTreeMap::<_, Amounts>::new();
    for row in &stacks.rows {
        let amounts = [row.live.bytes, row.at_peak.bytes, row.total.bytes, row.total.blocks];
        for (sum, amount) in sites.entry(locate(row)).or_default().iter_mut().zip(amounts) {
            *sum = sum.saturating_add(amount);
        }
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for ((group, place), amounts) in sites {
        groups.entry(group).or_default().push((place, amounts));
    }
    groups
}

fn locate(row: &StackRow) -> (Group<'_>, Place<'_>) {
    let frame = row.site();
    let file = frame.and_then(|frame| frame.file.as_deref());
    let group = Group {
        zone: &row.zone,
        function: frame.and_then(|frame| frame.function.as_deref()),
        file_name: file.and_then(|file| file.rsplit(['/', '\\']).next()),
    };
    (group, Place { line: frame.and_then(|frame| frame.line), file })
}
