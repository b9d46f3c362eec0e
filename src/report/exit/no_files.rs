//! Stands in for `files` without the feature `reports`: the list is always empty.

use super::plan::{Format, Served, lacks_feature};
use crate::analysis::report::Report;

#[derive(Debug, Default)]
pub(super) struct Files;

pub(super) struct Reading(Report);

impl Files {
    pub(super) fn is_empty(&self) -> bool {
        true
    }

    pub(super) fn add(&mut self, _: Format, _path: &str) -> Served {
        lacks_feature("reports")
    }

    pub(super) fn read(&self, read: impl FnOnce() -> Report) -> Reading {
        Reading(read())
    }

    pub(super) fn begin(&self, _: &Reading) {}

    pub(super) fn save(&self, _: &Reading) -> bool {
        true
    }

    pub(super) fn send(&self, _: &Reading) -> bool {
        true
    }
}

impl Reading {
    pub(super) fn report(&self) -> &Report {
        &self.0
    }
}
