//! How often each case runs, and in what order.

use crate::Result;
use crate::figures::Figures;
use crate::options::Options;
use crate::package::Package;
use crate::plan::Case;
use crate::sweep::{RACES, Sweep};
use crate::workloads::{Group, Unit};
use std::collections::{HashMap, HashSet};

/// The sweep has hundreds of points, so each gets a few short runs.
pub const SWEEP_ROUNDS: u32 = 4;
pub const SWEEP_MILLIS: u32 = 4;

pub fn count(package: &Package, cases: &[Case]) -> Result<Figures> {
    let mut figures = Figures::default();
    for case in cases {
        eprintln!("counting {case}");
        figures.add(case, package.instructions(case)?);
    }
    Ok(figures)
}

/// Each figure is the bare allocator's median time, multiplied by the median of the rounds' ratios.
pub fn pair(package: &Package, cases: &[Case], options: &Options) -> Result<Figures> {
    let pairs = cases.iter().filter_map(|&case| Some([case.bare()?, case]));
    let pairs: Vec<_> = pairs.filter(|[bare, case]| bare.key() != case.key()).collect();
    let (mut times, mut ratios) = (HashMap::<_, Vec<_>>::new(), vec![Vec::new(); pairs.len()]);
    for round in 0..options.rounds {
        eprintln!("round {} of {}", round + 1, options.rounds);
        for (pair, ratios) in pairs.iter().zip(&mut ratios) {
            let [bare, time] = package.together(pair, options.millis.saturating_mul(25))?;
            times.entry(pair[0].key()).or_default().push(bare);
            ratios.push(time / bare);
        }
    }
    let mut figures = Figures::default();
    for ([bare, case], ratios) in pairs.iter().zip(ratios) {
        let time = median(times[&bare.key()].clone());
        figures.add(bare, time);
        figures.add(case, time * median(ratios));
    }
    Ok(figures)
}

fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    f64::midpoint(figures[(figures.len() - 1) / 2], figures[figures.len() / 2])
}

pub fn time(package: &Package, cases: &[Case], options: &Options) -> Result<Figures> {
    let mut figures = Figures::default();
    let all_rounds = cases.iter().map(|case| rounds(case, options)).max().unwrap_or(0);
    for round in 0..all_rounds {
        eprintln!("round {} of {all_rounds}", round + 1);
        for case in cases {
            // A case with fewer rounds has them spread over the whole run.
            if (round * rounds(case, options)) % all_rounds < rounds(case, options) {
                figures.add(case, package.measure(case, millis(case, options))?);
            }
        }
    }
    if let Some(sweep) = &options.sweep {
        settle(package, sweep, options, &mut figures)?;
    }
    Ok(figures)
}

fn rounds(case: &Case, options: &Options) -> u32 {
    // Memory hardly varies, a pause takes long to prepare, and dhat is too slow for noise to matter.
    if matches!(case.workload.unit, Unit::Bytes | Unit::Pause) || case.contestant.optional {
        options.rounds.min(2)
    } else if case.workload.group == Group::Sweep {
        options.rounds.min(SWEEP_ROUNDS)
    } else {
        options.rounds
    }
}

fn millis(case: &Case, options: &Options) -> u32 {
    match (case.workload.group, case.workload.unit) {
        (Group::Sweep, _) => SWEEP_MILLIS,
        // An iteration of a compiler takes many milliseconds, and the best of a few is mostly noise.
        (_, Unit::Large | Unit::Input) => options.millis.saturating_mul(5),
        _ => options.millis,
    }
}

/// The worst of many short runs is often just the unluckiest. So the points that would be listed
/// get all the rounds, until no other takes their place.
fn settle(
    package: &Package,
    sweep: &Sweep,
    options: &Options,
    figures: &mut Figures,
) -> Result<()> {
    eprintln!("repeating the sweep's worst points");
    let mut settled = HashSet::new();
    loop {
        let worst = RACES
            .iter()
            .flat_map(|race| race.outcomes(sweep, figures).into_iter().take(options.worst));
        let unsettled = worst.filter(|result| settled.insert(result.cases.map(|case| case.key())));
        let cases: Vec<_> = unsettled.flat_map(|result| result.cases).collect();
        if cases.is_empty() {
            return Ok(());
        }
        for _ in SWEEP_ROUNDS..options.rounds {
            for case in &cases {
                figures.add(case, package.measure(case, SWEEP_MILLIS)?);
            }
        }
    }
}
