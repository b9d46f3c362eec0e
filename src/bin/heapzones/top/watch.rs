//! What is known of the program: its latest report, and what the earlier ones add to it.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, SystemTime};

use heapzones::{Ending, Report};

use super::sheet::{HISTORY, Past, Sheet};
use super::source::Reading;
use super::views::View;
use crate::Result;

pub struct Watch {
    /// The source's name.
    pub name: String,
    pub latest: Option<Reading>,
    /// Why the last look at the source gave nothing. The figures from before it stay.
    pub problem: Option<String>,
    /// When the first reading of a restarted program was taken.
    pub restarted: Option<SystemTime>,
    /// When each reading in the histories was taken.
    times: VecDeque<SystemTime>,
    sheets: [Sheet; View::TABS.len()],
}

impl Watch {
    pub fn new(name: String) -> Self {
        let (times, sheets) = Default::default();
        Self { name, latest: None, problem: None, restarted: None, times, sheets }
    }

    pub fn update(&mut self, news: Result<Reading>) {
        self.problem = news.as_ref().err().cloned();
        let Ok(reading) = news else { return };
        let mut elapsed = None;
        match &self.latest {
            Some(old) if old.taken == reading.taken && old.report == reading.report => return,
            Some(old) if is_another_process(&old.report, &reading.report) => {
                (self.times, self.sheets) = Default::default();
                self.restarted = Some(reading.taken);
            }
            Some(old) => elapsed = reading.taken.duration_since(old.taken).ok(),
            None => {}
        }
        if self.times.len() == HISTORY {
            self.times.pop_front();
        }
        self.times.push_back(reading.taken);
        for (view, sheet) in View::TABS.into_iter().zip(&mut self.sheets) {
            *sheet = view.sheet(&reading.report, &mut Past::new(std::mem::take(sheet), elapsed));
        }
        self.latest = Some(reading);
    }

    pub fn report(&self) -> Option<&Report> {
        self.latest.as_ref().map(|reading| &reading.report)
    }

    pub fn sheet(&self, view: View) -> &Sheet {
        &self.sheets[view as usize]
    }

    /// The time that the last so many readings cover.
    pub fn span(&self, readings: usize) -> Option<Duration> {
        let first = self.times.get(self.times.len().saturating_sub(readings))?;
        self.times.back()?.duration_since(*first).ok().filter(|span| !span.is_zero())
    }
}

/// Reports don't name their process. But one process never loses a zone, lowers a total or goes
/// on after its end.
fn is_another_process(old: &Report, new: &Report) -> bool {
    let zones = new.snapshot.zones.iter();
    let totals: HashMap<_, _> = zones.map(|zone| (&zone.path, zone.stats.total)).collect();
    let mut zones = old.snapshot.zones.iter();
    (has_ended(old) && old != new)
        || zones.any(|zone| totals.get(&zone.path).is_none_or(|total| *total < zone.stats.total))
}

pub fn has_ended(report: &Report) -> bool {
    report.ended.is_some_and(|ending| ending != Ending::Running)
}
