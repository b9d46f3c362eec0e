//! The platform's own unwinder, through the `backtrace` crate.

pub(super) fn walk(mut visit: impl FnMut(usize) -> bool) {
    let visit = |frame: &backtrace::Frame| frame.ip().is_null() || visit(frame.ip().addr());
    if cfg!(all(windows, target_pointer_width = "32")) {
        backtrace::trace(visit);
    } else {
        // The crate's lock would make allocations wait for whoever is resolving names.
        // SAFETY: only dbghelp needs that lock, and only 32-bit Windows unwinds with dbghelp.
        unsafe { backtrace::trace_unsynchronized(visit) }
    }
}

/// The platform's unwinder finds them by itself.
pub(crate) fn find_libraries() {}
