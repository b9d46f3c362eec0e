//! The message of a budget that was passed.

use std::fmt;

use crate::handles::budget::OverBudget;
use crate::runtime::library;
use crate::runtime::request_note::Reason;
use crate::text::names::printable;
use crate::text::units::{count, size};

impl fmt::Display for OverBudget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The caller may well be at a hard budget.
        let message = library(|| {
            let account = match (self.zone, &self.scope) {
                (Some(zone), _) => format!("zone {}", printable(&zone.path())),
                (None, Some(path)) => format!("scope {}", printable(path)),
                (None, None) if self.reason == Reason::Process => "the process".to_owned(),
                (None, None) => "a scope".to_owned(),
            };
            let (mut limit, mut current) = (size(self.limit), size(self.current));
            if limit == current {
                (limit, current) = (count(self.limit) + " B", count(self.current) + " B");
            }
            format!("{account} holds {current}, over its memory budget of {limit}")
        });
        f.write_str(&message)
    }
}

impl std::error::Error for OverBudget {}
