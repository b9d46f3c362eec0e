//! The program and its libraries, with their unwind tables, from the loader.

use crate::os::unwind::Library;
use framehop::{ExplicitModuleSectionInfo, Module};
use gimli::{BaseAddresses, EhFrameHdr, NativeEndian};
use libc::{Elf64_Phdr, dl_phdr_info};
use object::elf::{ELF_NOTE_GNU, FileHeader64, NT_GNU_BUILD_ID};
use object::read::elf::NoteIterator;
use std::borrow::Cow;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{env, slice};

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

/// Where each library is, and which file it came from.
pub(super) fn list() -> Vec<Library> {
    let mut libraries = Vec::new();
    // SAFETY: the loader keeps a library mapped during the call for it.
    for_each(|library| libraries.extend(unsafe { describe(library) }));
    // The first is the executable, for which the loader has no path.
    if let Some(program) = libraries.first_mut() {
        program.path = env::current_exe().unwrap_or_default();
        program.lasting_path = Some("/proc/self/exe".into());
    }
    libraries
}

/// # Safety
///
/// The library is loaded, and stays so during the call.
unsafe fn describe(library: &dl_phdr_info) -> Option<Library> {
    // SAFETY: passed on from the caller.
    let image = unsafe { Image::of(library) }?;
    let mut notes = image.headers.iter().filter(|header| header.p_type == libc::PT_NOTE);
    let build_id = notes.find_map(|header| {
        let endian = object::NativeEndian;
        let bytes = image.bytes(&image.span(header))?;
        let notes = NoteIterator::<FileHeader64<_>>::new(endian, header.p_align, bytes).ok()?;
        let mut notes = notes.map_while(Result::ok);
        notes.find(|note| note.name() == ELF_NOTE_GNU && note.n_type(endian) == NT_GNU_BUILD_ID)
    });
    // SAFETY: the loader's name for a library is null or a C string.
    let name = unsafe { library.dlpi_name.as_ref().map(|name| CStr::from_ptr(name)) };
    let whole = image.whole()?;
    Some(Library {
        span: whole.start as usize..whole.end as usize,
        bias: image.bias as usize,
        build_id: build_id.map(|note| note.desc().to_vec()),
        path: name.map_or_else(PathBuf::new, |name| OsStr::from_bytes(name.to_bytes()).into()),
        lasting_path: None,
    })
}

/// A library's segments in memory, which stay mapped for `'a`.
struct Image<'a> {
    bias: u64,
    headers: &'a [Elf64_Phdr],
}

impl<'a> Image<'a> {
    /// # Safety
    ///
    /// The library stays loaded for as long as the image, or a slice from it, is used.
    unsafe fn of(library: &dl_phdr_info) -> Option<Self> {
        let (first, count) = (library.dlpi_phdr, library.dlpi_phnum.into());
        // SAFETY: the loader's record points at this many headers.
        let headers = (!first.is_null()).then(|| unsafe { slice::from_raw_parts(first, count) })?;
        Some(Self { bias: library.dlpi_addr, headers })
    }

    fn span(&self, header: &Elf64_Phdr) -> Range<u64> {
        let start = self.bias.wrapping_add(header.p_vaddr);
        start..start + header.p_memsz
    }

    fn segments(&self) -> impl Iterator<Item = Range<u64>> {
        let loaded = self.headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
        loaded.map(|header| self.span(header))
    }

    fn whole(&self) -> Option<Range<u64>> {
        self.segments().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
    }

    /// The bytes of a read-only table, if it is inside a segment.
    fn bytes(&self, range: &Range<u64>) -> Option<&'a [u8]> {
        self.segments().find(|it| it.start <= range.start && range.end <= it.end)?;
        let length = (range.end - range.start) as usize;
        // SAFETY: the range is inside a loaded segment, and nobody writes to notes or unwind tables.
        Some(unsafe { slice::from_raw_parts(range.start as *const u8, length) })
    }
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
    // SAFETY: a slice outlives this call only if its library is loaded for as long as this code is.
    let image = unsafe { Image::<'static>::of(library) }?;
    let whole = image.whole()?;
    let is_ours = whole.contains(&(all as *const () as u64));
    let table = |range: &Range<u64>| {
        let bytes = image.bytes(range)?;
        Some(if is_ours { Cow::Borrowed(bytes) } else { Cow::Owned(bytes.to_vec()) })
    };

    let index_at = image.span(image.headers.iter().find(|it| it.p_type == libc::PT_GNU_EH_FRAME)?);
    let index = table(&index_at)?;
    let bases = BaseAddresses::default().set_eh_frame_hdr(index_at.start);
    let parsed = EhFrameHdr::new(&index, NativeEndian).parse(&bases, 8).ok()?;
    parsed.table()?;
    // No header gives the length of `.eh_frame`, but little follows it in its segment.
    let start = parsed.eh_frame_ptr().direct().ok()?;
    let frames_at = start..image.segments().find(|segment| segment.contains(&start))?.end;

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
