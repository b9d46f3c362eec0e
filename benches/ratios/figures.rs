//! What has been measured.

use crate::plan::Case;
use std::collections::HashMap;

/// The best figure of each contestant on each workload, by their names.
#[derive(Default)]
pub struct Figures(HashMap<&'static str, HashMap<&'static str, f64>>);

impl Figures {
    pub fn add(&mut self, case: &Case, figure: f64) {
        let (contestant, workload) = case.key();
        let best = self.0.entry(contestant).or_default().entry(workload).or_insert(figure);
        *best = best.min(figure);
    }

    pub fn get(&self, contestant: &str, workload: &str) -> Option<f64> {
        self.0.get(contestant)?.get(workload).copied()
    }

    pub fn of(&self, case: &Case) -> Option<f64> {
        self.get(case.contestant.name, case.workload.name)
    }
}
