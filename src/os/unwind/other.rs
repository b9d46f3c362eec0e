//! The platform's own unwinder, through the `backtrace` crate.

pub(crate) const LISTS_LIBRARIES: bool = false;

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
pub(crate) fn find_libraries() -> Option<Vec<super::Library>> {
    None
}

/// `visit` gets a function's name, its file and its line.
pub(crate) fn resolve(
    address: usize,
    mut visit: impl FnMut(Option<String>, Option<String>, Option<u32>),
) {
    backtrace::resolve(std::ptr::without_provenance_mut(address), |symbol| {
        let file = symbol.filename().map(|file| file.to_string_lossy().into_owned());
        visit(symbol.name().map(|name| format!("{name:#}")), file, symbol.lineno());
    });
}
