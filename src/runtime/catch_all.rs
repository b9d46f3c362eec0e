//! The handle that keeps a catch-all open.

use super::handles::ScopeHandle;
use super::statics::{LOCK, or_abort};
use super::thread::with_writer;
use crate::ledger::{CatchAll, ZoneRecord};

/// While it lives, other threads that are in no zone and no scope charge their blocks to its own.
pub(crate) struct OpenCatchAll(&'static CatchAll);

impl OpenCatchAll {
    pub(crate) fn new(zone: &'static ZoneRecord, scope: &ScopeHandle) -> Self {
        Self(or_abort(with_writer(|writer| {
            let _turn = LOCK.hold();
            writer.open_catch_all(zone, scope.record())
        })))
    }
}

impl Drop for OpenCatchAll {
    fn drop(&mut self) {
        with_writer(|writer| {
            let _turn = LOCK.hold();
            writer.close_catch_all(self.0);
        });
    }
}
