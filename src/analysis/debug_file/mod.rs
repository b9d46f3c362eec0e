//! Functions, files and lines from an ELF file, for the running process and for the command.

mod folders;
#[cfg(feature = "cli")]
mod saved;

use std::error::Error;
use std::fs::File;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use memmap2::Mmap;
use object::{Object, ObjectSection};

#[cfg(feature = "stacks")]
pub(crate) use self::folders::folder_of_heapzones;
#[cfg(feature = "cli")]
pub use self::saved::Symbolizer;
use crate::analysis::figures::Frame;
use crate::analysis::figures::stacks::FrameFields;
use crate::analysis::figures::stacks::source::Folders;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Where distributions install debug files.
const SYSTEM_FOLDER: &str = "/usr/lib/debug";

/// A binary or its separate debug file. Only its headers have been read.
#[derive(Debug)]
pub struct DebugFile {
    path: PathBuf,
    build_id: Option<String>,
    has_lines: bool,
    /// The size of its symbols and debug information, uncompressed.
    #[cfg_attr(not(feature = "stacks"), expect(dead_code, reason = "the command has no host"))]
    debug_bytes: u64,
    /// The name of its separate debug file, from `.gnu_debuglink`.
    link: Option<PathBuf>,
    /// The file that `dwz` moved shared debug information to, from `.gnu_debugaltlink`.
    supplement: Option<PathBuf>,
}

/// One function at an address, as debug information gives it.
pub(crate) struct Symbol {
    pub(crate) function: Option<String>,
    pub(crate) file: Option<String>,
    pub(crate) line: Option<u32>,
}

impl DebugFile {
    /// Opens a file, or if it has no lines, its separate debug file where GDB would find one.
    ///
    /// # Errors
    ///
    /// If it can't be read, or is no object file.
    pub fn open(path: &Path) -> Result<Self> {
        let file = Self::read_headers(path)?;
        if file.has_lines {
            return Ok(file);
        }
        let mut others = file.separate_paths().into_iter().flat_map(|it| Self::read_headers(&it));
        Ok(others.find(|it| it.has_lines && it.build_id == file.build_id).unwrap_or(file))
    }

    /// Its GNU build id, in hexadecimal.
    pub fn build_id(&self) -> Option<&str> {
        self.build_id.as_deref()
    }

    /// Whether it has debug information, and not only symbols.
    #[cfg(feature = "cli")]
    pub fn has_lines(&self) -> bool {
        self.has_lines
    }

    /// An upper estimate of the memory that [`Self::frames`] takes: the file's pages, and
    /// addr2line's tables for the compilation units that it visits.
    #[cfg(feature = "stacks")]
    pub(crate) fn bytes_to_read(&self) -> u64 {
        let package = self.path.with_added_extension("dwp").metadata().map_or(0, |it| it.len());
        self.debug_bytes.saturating_add(package).saturating_mul(3).saturating_add(1 << 20)
    }

    /// For each raw frame of this file's module, a frame for each function at its address.
    pub(crate) fn frames(&self, raw: &[FrameFields]) -> Result<Vec<Vec<Frame>>> {
        let (workspace, anchor) = {
            let bytes = map(&self.path)?;
            let object = object::File::parse(&*bytes)?;
            if object.build_id()?.map(hex) != self.build_id {
                return Err("the file has been replaced by that of another build".into());
            }
            (folders::workspace(&object), folders::anchor(&object))
        };
        let loader = Loader::new_with_sup(&self.path, self.supplement.as_ref())?;
        let anchor = anchor.and_then(|address| symbols_at(&loader, address).ok()?.pop());
        let folders =
            Folders { workspace, heapzones: anchor.and_then(folders::folder_of_heapzones) };
        let frames = |raw: &FrameFields| {
            Ok(named_frames(raw, symbols_at(&loader, raw.address.unwrap_or(0))?, &folders))
        };
        raw.iter().map(frames).collect()
    }

    /// Opens this very file.
    pub(crate) fn read_headers(path: &Path) -> Result<Self> {
        let bytes = map(path)?;
        let object = object::File::parse(&*bytes)?;
        let is_read = |name: &str| {
            [".debug_", ".zdebug_", ".symtab", ".dynsym"].iter().any(|it| name.starts_with(it))
        };
        let sections = object.sections().filter(|section| section.name().is_ok_and(is_read));
        let sizes = sections.flat_map(|section| section.compressed_file_range());
        let to_path = |name: &[u8]| PathBuf::from(&*String::from_utf8_lossy(name));
        let supplement =
            object.gnu_debugaltlink()?.map(|(name, _)| folder_of(path).join(to_path(name)));
        Ok(Self {
            path: path.to_owned(),
            build_id: object.build_id()?.map(hex),
            has_lines: object.has_debug_symbols(),
            debug_bytes: sizes.fold(0, |sum, range| sum.saturating_add(range.uncompressed_size)),
            link: object.gnu_debuglink()?.map(|(name, _)| to_path(name)),
            supplement: supplement.filter(|path| path.is_file()),
        })
    }

    fn separate_paths(&self) -> Vec<PathBuf> {
        let (system, folder) = (Path::new(SYSTEM_FOLDER), folder_of(&self.path));
        let by_id = self.build_id().and_then(|id| id.split_at_checked(2));
        let by_id =
            by_id.map(|(start, rest)| system.join(format!(".build-id/{start}/{rest}.debug")));
        let mirror = system.join(folder.strip_prefix("/").unwrap_or(&folder));
        let folders = [folder.join(".debug"), folder, mirror];
        let by_name = self.link.iter().flat_map(|name| folders.iter().map(move |it| it.join(name)));
        by_id.into_iter().chain(by_name).collect()
    }
}

/// The folder that a file is really in, whatever links lead to it.
fn folder_of(path: &Path) -> PathBuf {
    let mut folder = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    folder.pop();
    folder
}

fn map(path: &Path) -> Result<Mmap> {
    // Opening a pipe would wait for its writer.
    if !path.metadata()?.is_file() {
        return Err("not a regular file".into());
    }
    // SAFETY: the bytes are only read. Like every debugger, and like the loader itself, this relies
    // on binaries being replaced by a rename, and not rewritten in place while they are open.
    Ok(unsafe { Mmap::map(&File::open(path)?) }?)
}

/// The functions at an address, innermost first.
fn symbols_at(loader: &Loader, address: u64) -> Result<Vec<Symbol>> {
    let from_symbol_table =
        || loader.find_symbol(address).map(|it| addr2line::demangle_auto(it.into(), None).into());
    let mut symbols = Vec::new();
    let mut frames = loader.find_frames(address)?;
    while let Some(frame) = frames.next()? {
        let function = frame.function.map(|name| name.demangle().map(String::from)).transpose()?;
        let (file, line) = frame.location.map_or((None, None), |it| (it.file, it.line));
        let function = function.or_else(from_symbol_table);
        symbols.push(Symbol { function, file: file.map(str::to_owned), line });
    }
    if symbols.is_empty() {
        symbols.push(Symbol { function: from_symbol_table(), file: None, line: None });
    }
    Ok(symbols)
}

/// A frame for each of the functions at a raw frame's address, or that frame if there are none.
pub(crate) fn named_frames(
    raw: &FrameFields,
    symbols: Vec<Symbol>,
    folders: &Folders,
) -> Vec<Frame> {
    let Some(outermost) = symbols.len().checked_sub(1) else {
        return vec![Frame::new(raw.clone())];
    };
    let frame = |(index, Symbol { function, file, line })| {
        let source = file.map(|file| folders.source(&file));
        let own = source.as_ref().is_some_and(|source| source.own);
        let (file, inlined) = (source.map(|source| source.file), index < outermost);
        Frame::new(FrameFields { function, file, line, own, inlined, ..raw.clone() })
    };
    symbols.into_iter().enumerate().map(frame).collect()
}

/// A build id as tools print it.
pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
