//! Finds the folders that a module was built in.

use std::borrow::Cow;

use addr2line::gimli::{self, DwarfSections, EndianSlice, RunTimeEndian, SectionId};
use object::{Object, ObjectSection, ObjectSymbol};

use super::Symbol;

/// The root of the Cargo workspace that built the module.
///
/// Cargo compiles a workspace's members in its root, by relative paths, and all other packages by
/// absolute ones. A skeleton unit of split DWARF has no path, but the linked crate's units are first.
pub(super) fn workspace(object: &object::File) -> Option<String> {
    let sections = DwarfSections::load(|id| match object.section_by_name(id.name()) {
        // The largest of the others would be decompressed for nothing.
        Some(_) if matches!(id, SectionId::DebugLoc | SectionId::DebugRanges) => Ok(Cow::default()),
        Some(section) => section.uncompressed_data(),
        None => Ok(Cow::default()),
    });
    let sections = sections.ok()?;
    let endian = if object.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let dwarf: gimli::Dwarf<_> = sections.borrow(|section| EndianSlice::new(section, endian));
    let mut headers = dwarf.units();
    while let Some(header) = headers.next().ok()? {
        let Ok(unit) = dwarf.unit(header) else { continue };
        let is_member = match unit.name.map(|name| name.to_string_lossy()) {
            // rustc names a unit by its crate's root file, `/@/` and the codegen unit.
            Some(name) => name.contains("/@/") && !name.starts_with(['/', '\\']) && !is_std(&name),
            None => unit.dwo_id.is_some(),
        };
        if is_member {
            return Some(unit.comp_dir.map_or(String::new(), |it| it.to_string_lossy().into()));
        }
    }
    None
}

fn is_std(unit_name: &str) -> bool {
    unit_name.starts_with("library/")
}

/// The address of `Trace::capture`, which is in every module that takes stacks and never inlined.
pub(super) fn anchor(object: &object::File) -> Option<u64> {
    // Both of Rust's mangling schemes put a name's length before it.
    let is_anchor = |name: &str| name.contains("5Trace7capture") && name.contains("9heapzones");
    object.symbols().find(|symbol| symbol.name().is_ok_and(is_anchor)).map(|it| it.address())
}

/// The root of the heapzones package, from the outermost function at the [`anchor`]. `None` if the
/// paths were remapped to nothing, so that they look like the program's own.
pub(crate) fn folder_of_heapzones(anchor: Symbol) -> Option<String> {
    let file = anchor.file?.replace('\\', "/");
    let folder = file.strip_suffix("src/os/unwind/mod.rs")?;
    (!matches!(folder, "" | "./")).then(|| folder.to_owned())
}
