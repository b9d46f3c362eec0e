//! The command line.

use crate::Result;
use crate::contestants::CONTESTANTS;
use crate::sweep::{AXES, Sweep};
use crate::workloads::{Group, WORKLOADS, Workload};

/// How a figure is taken.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// The best sample of all rounds.
    Best,
    /// Processor time, on a core that is shared with the bare allocator's run.
    Paired,
    Instructions,
}

pub struct Options {
    /// Empty for all but the optional ones.
    pub contestants: Vec<&'static str>,
    workloads: Vec<&'static str>,
    pub sweep: Option<Sweep>,
    /// How many of the sweep's worst points are listed.
    pub worst: usize,
    pub rounds: u32,
    pub millis: u32,
    pub method: Method,
    pub build_only: bool,
}

impl Options {
    pub fn parse(args: &'static [String]) -> Result<Self> {
        let mut options = Self {
            contestants: Vec::new(),
            workloads: Vec::new(),
            sweep: None,
            worst: 3,
            rounds: 15,
            millis: 40,
            method: Method::Best,
            build_only: false,
        };
        let mut args = args.iter().map(String::as_str);
        while let Some(arg) = args.next() {
            match arg {
                "--bench" => {}
                "--instructions" => options.method = Method::Instructions,
                "--paired" => options.method = Method::Paired,
                "--build" => options.build_only = true,
                "--rounds" => options.rounds = positive(arg, args.next())?,
                "--millis" => options.millis = positive(arg, args.next())?,
                "--worst" => options.worst = positive(arg, args.next())? as usize,
                "six" => options.workloads.extend(group(Group::Plain)),
                "seven" => options.workloads.extend(group(Group::Mixed)),
                "blocks" => options.workloads.extend(group(Group::Blocks)),
                "sweep" => _ = options.sweep.get_or_insert_with(Sweep::whole),
                "all" => options.contestants.extend(contestants()),
                _ => {
                    if let Some(name) = contestants().find(|&name| name == arg) {
                        options.contestants.push(name);
                    } else if let Some(name) = workloads().find(|&name| name == arg) {
                        options.workloads.push(name);
                    } else if let Some((axis, list)) = arg.split_once('=') {
                        options.sweep.get_or_insert_with(Sweep::whole).choose(axis, list)?;
                    } else {
                        return Err(format!("unknown argument `{arg}`\n\n{}", help()));
                    }
                }
            }
        }
        if options.workloads.is_empty() && options.sweep.is_none() {
            options.workloads.extend(workloads());
            options.sweep = (options.method == Method::Best).then(Sweep::whole);
        }
        Ok(options)
    }

    pub fn workloads(&self) -> Vec<Workload> {
        let named = WORKLOADS.iter().filter(|workload| self.workloads.contains(&workload.name));
        let points = self.sweep.iter().flat_map(Sweep::points);
        let points = points.flat_map(|point| [point.flat().workload(), point.workload()]);
        named.copied().chain(points).collect()
    }
}

fn positive(option: &str, value: Option<&str>) -> Result<u32> {
    let number = value.and_then(|value| value.parse().ok());
    number.filter(|&number| number > 0).ok_or_else(|| format!("{option} needs a number above 0"))
}

fn contestants() -> impl Iterator<Item = &'static str> {
    CONTESTANTS.iter().map(|contestant| contestant.name)
}

fn workloads() -> impl Iterator<Item = &'static str> {
    WORKLOADS.iter().map(|workload| workload.name)
}

pub fn group(group: Group) -> impl Iterator<Item = &'static str> {
    WORKLOADS.iter().filter(move |workload| workload.group == group).map(|workload| workload.name)
}

pub fn help() -> String {
    format!(
        "Usage: cargo bench -- [CONTESTANT]... [WORKLOAD]... [AXIS=LIST]... [OPTION]...

Contestants: {}, or `all`
Workloads: {}, or the groups `six`, `seven`, `blocks` and `sweep`
Axes of the sweep: {}

Options:
  --rounds N      run each binary N times and keep its best (15)
  --millis N      take samples for N milliseconds a run (40)
  --worst N       list the sweep's N worst points (3)
  --instructions  count instructions with valgrind instead of timing
  --paired        time each compiler on one core together with its bare run
  --build         build what is needed, and run nothing
",
        contestants().collect::<Vec<_>>().join(" "),
        workloads().collect::<Vec<_>>().join(" "),
        AXES.map(|axis| format!("{}={}", axis.name, axis.values.join(","))).join(" "),
    )
}
