//! One call in a stack, shared by all the rows that pass through it.

use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

use super::origin::Origin;
use super::source::Folders;
use crate::text::code::is_clone;

/// One call in a stack. Its fields are read as those of any struct, as in `frame.line`:
///
/// | Field | Type | Meaning |
/// |---|---|---|
/// | `function` | `Option<String>` | The function, demangled and without its hash |
/// | `file` | `Option<String>` | The source file: `src/db.rs`, `bytes-1.9.0/src/bytes_mut.rs` or `library/alloc/src/vec/mod.rs` |
/// | `line` | `Option<u32>` | The line in that file |
/// | `own` | `bool` | Whether the file is in the program's own crates: not std, a registry or a git dependency |
/// | `inlined` | `bool` | Whether the function was inlined into the next frame's, whose address it shares |
/// | `module` | `Option<Arc<str>>` | The file name of the executable or shared library |
/// | `build_id` | `Option<Arc<str>>` | That module's GNU build id, in hexadecimal |
/// | `address` | `Option<u64>` | An address inside the call instruction, as `addr2line` takes it for that module. Without a module, the address in memory. |
///
/// A `Frame` is a reference-counted pointer to those fields, so a row pays one word for each of its
/// frames. Assigning to a field copies them first.
#[derive(Clone)]
pub struct Frame(Arc<Shared>);

/// The fields of a [`Frame`], which documents them.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub struct FrameFields {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub own: bool,
    pub inlined: bool,
    pub module: Option<Arc<str>>,
    pub build_id: Option<Arc<str>>,
    pub address: Option<u64>,
}

#[derive(Clone)]
struct Shared {
    fields: FrameFields,
    derived: OnceLock<Derived>,
}

/// What follows from a frame's fields. It is cached, since thousands of rows ask about one frame.
#[derive(Clone, Copy)]
struct Derived {
    origin: Origin,
    is_clone: bool,
    fingerprint: u64,
}

impl Frame {
    #[cfg(any(feature = "stacks", feature = "reports", test))]
    pub(crate) fn new(fields: FrameFields) -> Self {
        Self(Arc::new(Shared { fields, derived: OnceLock::new() }))
    }

    pub(super) fn origin(&self) -> Origin {
        self.derived().origin
    }

    /// Whether the frame is known to be outside std, heapzones and the crates that count as std.
    pub(crate) fn is_hosts(&self) -> bool {
        self.origin() == Origin::Host
    }

    /// Whether the function is named `clone`. Its caller is the line that a person would change.
    pub(super) fn is_clone(&self) -> bool {
        self.derived().is_clone
    }

    /// Whether the frame has only an address.
    pub(crate) fn is_raw(&self) -> bool {
        self.address.is_some() && self.origin() == Origin::Unknown
    }

    /// A hash that frames share if they are the same line of the same function. Frames without a
    /// file must also have the same address, so that their lines can still be found.
    pub(crate) fn fingerprint(&self) -> u64 {
        self.derived().fingerprint
    }

    /// The function, or for a raw frame its module and address, as in `server+0x1a2b`.
    #[cfg(feature = "reports")]
    pub(crate) fn name(&self) -> Option<String> {
        let Some(address) = self.address.filter(|_| self.is_raw()) else {
            return self.function.clone();
        };
        let module = self.module.as_deref().map(|module| format!("{module}+"));
        Some(format!("{}{address:#x}", module.unwrap_or_default()))
    }

    /// The file as reports show it. Reports that were saved before frames had addresses hold the
    /// compiler's paths, which are shortened here.
    pub(crate) fn relative_file(&self) -> Option<String> {
        let file = self.file.as_deref()?;
        Some(match self.address {
            Some(_) => file.to_owned(),
            None => Folders::default().source(file).file,
        })
    }

    /// What makes two frames one site: the line, or the function if there is no line.
    ///
    /// The instances of a generic function have different names, and are one line to a person.
    pub(crate) fn place(&self) -> (Option<&str>, Option<u32>, Option<&str>) {
        let function = self.function.as_deref().filter(|_| self.line.is_none());
        (self.file.as_deref(), self.line, function)
    }

    fn derived(&self) -> Derived {
        *self.0.derived.get_or_init(|| Derived {
            origin: Origin::of(self),
            is_clone: self.function.as_deref().is_some_and(is_clone),
            fingerprint: match self.file {
                Some(_) => hash((&self.function, &self.file, self.line)),
                None => hash(&**self),
            },
        })
    }
}

impl Deref for Frame {
    type Target = FrameFields;

    fn deref(&self) -> &FrameFields {
        &self.0.fields
    }
}

impl DerefMut for Frame {
    fn deref_mut(&mut self) -> &mut FrameFields {
        let shared = Arc::make_mut(&mut self.0);
        shared.derived.take();
        &mut shared.fields
    }
}

impl PartialEq for Frame {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || **self == **other
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let FrameFields { function, file, line, own, inlined, module, build_id, address } = &**self;
        f.debug_struct("Frame")
            .field("function", function)
            .field("file", file)
            .field("line", line)
            .field("own", own)
            .field("inlined", inlined)
            .field("module", module)
            .field("build_id", build_id)
            .field("address", address)
            .finish()
    }
}

/// A hash that is the same in every run.
pub(crate) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
