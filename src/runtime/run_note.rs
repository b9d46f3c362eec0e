//! What the scope of a phase's run says about that run, to whatever happens inside it.

use super::local::reuse_or_allocate;
use std::sync::{Arc, PoisonError, RwLock};

pub(crate) struct RunNote {
    /// At first the outer run's. Only the run's own thread replaces it, and a reader that meets
    /// that moment goes without.
    label: RwLock<Option<Arc<str>>>,
}

impl RunNote {
    /// For a run inside `outer`, which may be on any thread. It takes the memory of `spare`, if
    /// nobody else still has that.
    pub(crate) fn new(outer: Option<&Self>, spare: Option<Arc<Self>>) -> Arc<Self> {
        reuse_or_allocate(spare, Self { label: RwLock::new(outer.and_then(Self::label)) })
    }

    pub(crate) fn set_label(&self, label: Arc<str>) {
        *self.label.write().unwrap_or_else(PoisonError::into_inner) = Some(label);
    }

    /// The run's label, or else that of the nearest run that it is inside. A failed allocation
    /// asks, so this neither allocates nor waits.
    pub(crate) fn label(&self) -> Option<Arc<str>> {
        self.label.try_read().ok()?.clone()
    }
}
