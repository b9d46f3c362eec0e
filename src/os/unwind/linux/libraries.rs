//! The unwind tables of the program and its libraries, from the loader.

use framehop::{ExplicitModuleSectionInfo, Module};
use gimli::{BaseAddresses, EhFrameHdr, NativeEndian};
use libc::{Elf64_Phdr, dl_phdr_info};
use std::borrow::Cow;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::slice;

pub(super) type Table = Cow<'static, [u8]>;

/// How many libraries have ever been loaded and unloaded.
pub(super) fn changes() -> [u64; 2] {
    let mut changes = [0; 2];
    for_each(|library| changes = [library.dlpi_adds, library.dlpi_subs]);
    changes
}

/// Each library that has unwind tables.
pub(super) fn all() -> Vec<Module<Table>> {
    let mut modules = Vec::new();
    // SAFETY: the loader keeps a library mapped during the call for it.
    for_each(|library| modules.extend(unsafe { module(library) }));
    modules
}

fn for_each<F: FnMut(&dl_phdr_info)>(mut visit: F) {
    unsafe extern "C" fn call<F: FnMut(&dl_phdr_info)>(
        library: *mut dl_phdr_info,
        _size: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid record, and the pointer to `F` that it was given.
        unsafe { (*visit.cast::<F>())(&*library) };
        0
    }
    // SAFETY: `call` gets the type of closure that it expects, which outlives the iteration.
    unsafe { libc::dl_iterate_phdr(Some(call::<F>), (&raw mut visit).cast()) };
}

/// Any library but the one that holds this code may be unloaded while its tables are being read,
/// so they are copied.
///
/// # Safety
///
/// The library is loaded, and stays so during the call.
unsafe fn module(library: &dl_phdr_info) -> Option<Module<Table>> {
    if library.dlpi_phdr.is_null() {
        return None;
    }
    // SAFETY: the loader's record points at this many headers.
    let headers = unsafe { slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into()) };
    let span = |header: &Elf64_Phdr| {
        let start = library.dlpi_addr.wrapping_add(header.p_vaddr);
        start..start + header.p_memsz
    };
    let segments = || headers.iter().filter(|header| header.p_type == libc::PT_LOAD).map(span);
    let whole = segments().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))?;
    let is_ours = whole.contains(&(all as *const () as u64));
    let table = |range: &Range<u64>| {
        segments().find(|it| it.start <= range.start && range.end <= it.end)?;
        let length = (range.end - range.start) as usize;
        // SAFETY: the range is inside a loaded segment, which nobody writes to. The slice outlives
        // this call only if the segment is mapped for as long as this code is.
        let bytes = unsafe { slice::from_raw_parts(range.start as *const u8, length) };
        Some(if is_ours { Cow::Borrowed(bytes) } else { Cow::Owned(bytes.to_vec()) })
    };

    let index_at = span(headers.iter().find(|header| header.p_type == libc::PT_GNU_EH_FRAME)?);
    let index = table(&index_at)?;
    let bases = BaseAddresses::default().set_eh_frame_hdr(index_at.start);
    let parsed = EhFrameHdr::new(&index, NativeEndian).parse(&bases, 8).ok()?;
    parsed.table()?;
    // No header gives the length of `.eh_frame`, but little follows it in its segment.
    let start = parsed.eh_frame_ptr().direct().ok()?;
    let frames_at = start..segments().find(|segment| segment.contains(&start))?.end;

    // All addresses are given as they are in memory, so the library's base is the same in both.
    let sections = ExplicitModuleSectionInfo {
        base_svma: whole.start,
        eh_frame: Some(table(&frames_at)?),
        eh_frame_svma: Some(frames_at),
        eh_frame_hdr: Some(index),
        eh_frame_hdr_svma: Some(index_at),
        ..Default::default()
    };
    Some(Module::new(String::new(), whole.clone(), whole.start, sections))
}
