//! The sweep: a workload for every combination of the values on six axes.

use crate::Result;
use crate::contestants::contestant;
use crate::figures::Figures;
use crate::plan::Case;
use crate::workloads::{Group, Unit, Workload};

pub struct Axis {
    pub name: &'static str,
    /// The values that run unless others are asked for.
    pub values: &'static [&'static str],
    allows: fn(&str) -> bool,
}

pub const AXES: [Axis; 6] = [
    Axis { name: "owners", values: &["1", "8", "64", "1000"], allows: is_count },
    Axis { name: "depth", values: &["1", "2", "8"], allows: is_count },
    Axis {
        name: "size",
        values: &["8", "16-255", "1024-8192", "8193-65536", "1048576"],
        allows: is_size,
    },
    Axis { name: "steps", values: &["4", "64"], allows: is_count },
    Axis {
        name: "scopes",
        values: &["none", "one", "each"],
        allows: |value| matches!(value, "none" | "one" | "each"),
    },
    Axis {
        name: "freer",
        values: &["same", "other"],
        allows: |value| matches!(value, "same" | "other"),
    },
];

fn count(value: &str) -> Option<usize> {
    value.parse().ok().filter(|&count| count > 0)
}

fn is_count(value: &str) -> bool {
    count(value).is_some()
}

fn is_size(value: &str) -> bool {
    let (smallest, largest) = value.split_once('-').unwrap_or((value, value));
    is_count(smallest) && count(smallest) <= count(largest)
}

/// A value for each of [`AXES`].
#[derive(Clone, Copy)]
pub struct Point(pub [&'static str; 6]);

impl Point {
    /// As the command line would choose it.
    pub fn name(self) -> String {
        let pairs = AXES.iter().zip(self.0).map(|(axis, value)| format!("{}={value}", axis.name));
        pairs.collect::<Vec<_>>().join(" ")
    }

    pub fn is_at_depth_2(self) -> bool {
        self.0[1] == "2"
    }

    /// The same work for an allocator that has neither a tree nor scopes.
    pub fn flat(self) -> Self {
        let [owners, _, size, steps, _, freer] = self.0;
        Self([owners, "2", size, steps, "none", freer])
    }

    pub fn workload(self) -> Workload {
        let (name, flat) = (self.name().leak(), self.flat().name().leak());
        Workload { name, unit: Unit::Small, group: Group::Sweep, bare: Some(flat) }
    }
}

/// The chosen values on each of [`AXES`].
pub struct Sweep(pub [Vec<&'static str>; 6]);

impl Sweep {
    pub fn whole() -> Self {
        Self(AXES.map(|axis| axis.values.to_vec()))
    }

    /// Sets an axis to a list such as `8,1000`.
    pub fn choose(&mut self, name: &str, list: &'static str) -> Result<()> {
        let index = AXES.iter().position(|axis| axis.name == name);
        let index = index.ok_or_else(|| format!("the sweep has no axis named `{name}`"))?;
        let axis = &AXES[index];
        if let Some(value) = list.split(',').find(|value| !(axis.allows)(value)) {
            let example = axis.values.join(",");
            return Err(format!("{name} cannot be `{value}`; try {name}={example}"));
        }
        self.0[index] = list.split(',').collect();
        Ok(())
    }

    pub fn points(&self) -> Vec<Point> {
        let mut points = vec![Point([""; 6])];
        for (axis, values) in self.0.iter().enumerate() {
            let with = |mut point: Point, value| {
                point.0[axis] = value;
                point
            };
            let along = |point| values.iter().map(move |&value| with(point, value));
            points = points.into_iter().flat_map(along).collect();
        }
        points
    }
}

/// heapzones against another contestant over the same inner allocator.
pub struct Race {
    pub ours: &'static str,
    pub other: &'static str,
    pub label: &'static str,
    /// Whether the other has owners. They have no depth, so it is met at depth 2 only.
    pub rival: bool,
}

pub const RACES: [Race; 4] = [
    Race { ours: "heapzones", other: "system", label: "`System`", rival: false },
    Race {
        ours: "heapzones",
        other: "tracking-allocator",
        label: "tracking-allocator",
        rival: true,
    },
    Race { ours: "heapzones-mimalloc", other: "mimalloc", label: "mimalloc", rival: false },
    Race {
        ours: "heapzones-mimalloc",
        other: "tracking-mimalloc",
        label: "tracking-allocator, both over mimalloc",
        rival: true,
    },
];

/// How a race went at one point.
pub struct Outcome {
    pub point: Point,
    /// Ours, and then the other's.
    pub cases: [Case; 2],
    pub figures: [f64; 2],
}

impl Outcome {
    pub fn ratio(&self) -> f64 {
        self.figures[0] / self.figures[1]
    }
}

impl Race {
    pub fn at(&self, point: Point, figures: &Figures) -> Option<Outcome> {
        let case =
            |name, point: Point| Case { contestant: contestant(name), workload: point.workload() };
        let cases = [case(self.ours, point), case(self.other, point.flat())];
        Some(Outcome { point, cases, figures: [figures.of(&cases[0])?, figures.of(&cases[1])?] })
    }

    /// All the points that were measured, worst first.
    pub fn outcomes(&self, sweep: &Sweep, figures: &Figures) -> Vec<Outcome> {
        let points =
            sweep.points().into_iter().filter(|point| !self.rival || point.is_at_depth_2());
        let mut outcomes: Vec<_> = points.filter_map(|point| self.at(point, figures)).collect();
        outcomes.sort_by(|a, b| b.ratio().total_cmp(&a.ratio()));
        outcomes
    }
}
