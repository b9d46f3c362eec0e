//! The executable and the shared libraries that stacks pass through.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use crate::analysis::debug_file::{DebugFile, hex};
use crate::analysis::figures::stacks::FrameFields;
use crate::os::unwind::Library;

/// Every library that has been seen. One that was unloaded stays until another takes its place, as
/// samples may still name it.
#[derive(Clone)]
pub(super) struct Libraries(Vec<Arc<Known>>);

pub(super) struct Known {
    library: Library,
    name: Arc<str>,
    build_id: Option<Arc<str>>,
    /// When its file was written. Without a build id, only this tells that the file was replaced.
    modified: Option<SystemTime>,
}

impl Libraries {
    pub(super) const fn new() -> Self {
        Self(Vec::new())
    }

    /// Takes in the libraries that are loaded now. Returns whether one has taken another's place.
    pub(super) fn update(&mut self, loaded: Vec<Library>) -> bool {
        let mut has_replaced = false;
        for new in loaded {
            let is_same = |old: &Library| old.span == new.span && old.build_id == new.build_id;
            if self.0.iter().any(|old| is_same(&old.library)) {
                continue;
            }
            let overlaps = |old: &mut Arc<Known>| {
                old.library.span.start < new.span.end && new.span.start < old.library.span.end
            };
            has_replaced |= self.0.extract_if(.., overlaps).count() > 0;
            self.0.push(Arc::new(Known::new(new)));
        }
        has_replaced
    }

    /// The library that holds a return address.
    pub(super) fn at(&self, address: usize) -> Option<&Known> {
        self.0.iter().map(Arc::as_ref).find(|known| known.library.span.contains(&address))
    }

    /// The frame of a return address, without names.
    pub(super) fn raw_frame(&self, address: usize) -> FrameFields {
        let known = self.at(address);
        // The return address may belong to the next line, and the byte before it is in the call.
        let call = address.wrapping_sub(1).wrapping_sub(known.map_or(0, |it| it.library.bias));
        FrameFields {
            module: known.map(|known| known.name.clone()),
            build_id: known.and_then(|known| known.build_id.clone()),
            address: Some(call as u64),
            ..FrameFields::default()
        }
    }
}

impl Known {
    fn new(library: Library) -> Self {
        let name = library.path.file_name().unwrap_or_default().to_string_lossy();
        Self {
            // Linux adds this to the name of a file that has been removed or replaced.
            name: name.trim_end_matches(" (deleted)").into(),
            build_id: library.build_id.as_deref().map(|id| hex(id).into()),
            modified: modified(&library.path),
            library,
        }
    }

    /// The file that has this library's names, unless it is gone or is now of another build.
    pub(super) fn debug_file(&self) -> Option<DebugFile> {
        let Library { path, lasting_path, .. } = &self.library;
        let path = Some(path).filter(|it| self.build_id.is_some() || modified(it) == self.modified);
        // The C library's debug file, if one is installed, takes longer to decompress than the
        // program's takes to read, and holds no site.
        let is_ours = self.library.span.contains(&(modified as *const ()).addr());
        let open = if is_ours { DebugFile::open } else { DebugFile::read_headers };
        let mut files = path.into_iter().chain(lasting_path).flat_map(|it| open(it));
        files.find(|file| file.build_id() == self.build_id.as_deref())
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}
