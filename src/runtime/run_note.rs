//! What the scope of a phase's run says about that run, to whatever happens inside it.

use std::iter::successors;
use std::sync::{Arc, PoisonError, RwLock};

pub(crate) struct RunNote {
    /// The nearest run that this one is inside, on any thread.
    outer: Option<Arc<RunNote>>,
    /// At first the outer run's. Only the run's own thread replaces it, and a reader that meets
    /// that moment goes without.
    label: RwLock<Option<Arc<str>>>,
}

impl RunNote {
    pub(crate) fn new(outer: Option<Arc<RunNote>>) -> Self {
        Self { label: RwLock::new(outer.as_deref().and_then(Self::label)), outer }
    }

    /// This run, and then those that it is inside, from the nearest outwards.
    pub(crate) fn outwards(&self) -> impl Iterator<Item = &Self> {
        successors(Some(self), |note| note.outer.as_deref())
    }

    pub(crate) fn set_label(&self, label: Arc<str>) {
        *self.label.write().unwrap_or_else(PoisonError::into_inner) = Some(label);
    }

    /// The run's label, or else that of the nearest run that it is inside.
    pub(crate) fn label(&self) -> Option<Arc<str>> {
        self.label.try_read().ok()?.clone()
    }

    /// Calls `f` with the [`label`](Self::label). A failed allocation asks, so this neither
    /// allocates, frees nor waits.
    pub(crate) fn with_label<R>(&self, f: impl FnOnce(Option<&str>) -> R) -> R {
        f(self.label.try_read().ok().as_deref().and_then(Option::as_deref))
    }
}

/// Frees the outer notes in a loop, since there may be more of them than the stack has frames.
impl Drop for RunNote {
    fn drop(&mut self) {
        let mut outer = self.outer.take();
        while let Some(mut note) = outer.and_then(Arc::into_inner) {
            outer = note.outer.take();
        }
    }
}
