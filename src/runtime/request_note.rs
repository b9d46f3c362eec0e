//! What the scope of a request carries: where and since when it runs, and its stop signal.

use super::handles::ScopeName;
use crate::ledger::StopSignal;
use crate::os;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::task::Waker;
use std::time::Duration;

/// Whose limit stopped a request, or failed [`check_budget`](crate::check_budget).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The request's own limit.
    Own,
    /// The budget of any other scope, such as the request's tenant, or of a zone.
    Shared,
    /// The limit of the process, which the [`Governor`](crate::Governor) keeps.
    Process,
}

/// Why a request was stopped.
#[derive(Clone)]
pub(crate) struct Cause {
    pub(crate) reason: Reason,
    /// The name of the scope whose budget was passed, if it has one.
    pub(crate) scope: Option<Arc<ScopeName>>,
    pub(crate) limit: u64,
    /// The bytes that the account held when the stop was decided.
    pub(crate) current: u64,
}

pub(crate) struct RequestNote {
    /// Its mutex is taken only while a fork is delayed, so that no child finds it held.
    pub(crate) signal: StopSignal<Cause, Waker>,
    /// The id of the zone that the request runs in. Relaxed: it orders nothing.
    pub(crate) zone: AtomicU32,
    pub(crate) started: Duration,
}

impl RequestNote {
    pub(crate) fn new(zone: u32) -> Self {
        Self { signal: StopSignal::new(), zone: AtomicU32::new(zone), started: os::now() }
    }
}
