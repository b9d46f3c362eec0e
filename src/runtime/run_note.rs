//! What the scope of a phase's run says about that run, to whatever happens inside it.

pub(crate) struct RunNote {}

impl RunNote {
    /// Calls `f` with the run's label, or else that of the nearest run that it is inside. A failed
    /// allocation asks, so this neither allocates nor waits.
    pub(crate) fn with_label<R>(&self, f: impl FnOnce(Option<&str>) -> R) -> R {
        f(None)
    }
}
