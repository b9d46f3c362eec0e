//! Whose code a frame is.
//!
//! The answer depends on the frame alone, so a saved report reads the same on any machine.

use super::FrameFields;
use super::source::is_package;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Origin {
    /// The program, or a library that it chose.
    Host,
    /// The standard library; hashbrown, allocator-api2 and backtrace, which are copies of its
    /// parts; and the code that starts a thread or unwinds a stack.
    Standard,
    /// heapzones.
    Heapzones,
    /// `__rust_alloc` and its kin, which seem to be in the file that names the global allocator.
    Shim,
    /// It has neither a file nor a name.
    Unknown,
}

const PARTS_OF_STD: [&str; 3] = ["hashbrown", "allocator-api2", "backtrace"];

impl Origin {
    /// Inlined frames often have no crate in their name, so the file decides if there is one.
    pub(super) fn of(frame: &FrameFields) -> Self {
        match (frame.file.as_deref(), frame.function.as_deref()) {
            (_, Some(name)) if is_shim(name) => Self::Shim,
            _ if frame.own => Self::Host,
            (file, Some(name)) if is_runtime(name, file) => Self::Standard,
            (Some(file), _) => Self::of_file(file),
            (None, Some(name)) => Self::of_function(name),
            (None, None) => Self::Unknown,
        }
    }

    fn of_file(file: &str) -> Self {
        let folders: Vec<_> = file.split(['/', '\\']).collect();
        let origin = |end| match folders[..end] {
            ["library", _] => Some(Self::Standard),
            [ref toolchain @ .., "library", _] => is_toolchain(toolchain).then_some(Self::Standard),
            // The crates that std itself is built from.
            ["", "rust", "deps"] => Some(Self::Standard),
            [.., package, "src"] if PARTS_OF_STD.iter().any(|name| is_package(package, name)) => {
                Some(Self::Standard)
            }
            [.., package, "src"] if is_package(package, "heapzones") => Some(Self::Heapzones),
            _ => None,
        };
        (1..folders.len()).find_map(origin).unwrap_or(Self::Host)
    }

    /// `<Type as Trait>::method` is the host's if the type or the trait is.
    fn of_function(name: &str) -> Self {
        let Some(qualified) = name.strip_prefix('<') else {
            return Self::of_path(name).unwrap_or(Self::Host);
        };
        let origins = [Some(qualified), trait_of(qualified)].map(|path| Self::of_path(path?));
        let found =
            [Self::Host, Self::Heapzones].into_iter().find(|&it| origins.contains(&Some(it)));
        found.unwrap_or(Self::Standard)
    }

    /// `None` for what starts with no crate: a C function, a primitive type or a parameter.
    fn of_path(path: &str) -> Option<Self> {
        let path = path.trim_start_matches(['&', '*', '<']);
        let path = ["mut ", "const ", "dyn "]
            .iter()
            .fold(path, |path, word| path.strip_prefix(word).unwrap_or(path));
        match path.split_once("::")?.0 {
            "std" | "alloc" | "core" | "hashbrown" | "allocator_api2" | "backtrace" => {
                Some(Self::Standard)
            }
            "heapzones" => Some(Self::Heapzones),
            name => name.chars().all(|c| c.is_alphanumeric() || c == '_').then_some(Self::Host),
        }
    }
}

fn is_shim(name: &str) -> bool {
    let name = name.rsplit("::").next().unwrap_or(name);
    let verb = name.strip_prefix("__rust_").or_else(|| name.strip_prefix("__rg_"));
    matches!(verb, Some("alloc" | "alloc_zeroed" | "realloc" | "dealloc"))
}

/// Whether it is what starts a program or a thread, catches a panic, or walks a stack for std's
/// `Backtrace`. Nobody can change such a frame.
fn is_runtime(name: &str, file: Option<&str>) -> bool {
    let name = name.strip_prefix("__GI_").unwrap_or(name).trim_start_matches('_');
    let starts = matches!(
        name,
        "start"
            | "start_thread"
            | "clone"
            | "clone3"
            | "thread_start"
            | "pthread_start"
            | "BaseThreadInitThunk"
            | "RtlUserThreadStart"
    );
    // An inlined Rust function has as bare a name.
    let is_rust = file.is_some_and(|file| file.ends_with(".rs"));
    name == "rust_try"
        || !is_rust && (starts || name.starts_with("libc_start_") || name.starts_with("Unwind_"))
}

/// Whether a `library` in these folders is Rust's, and not a folder of the host's by that name.
fn is_toolchain(folders: &[&str]) -> bool {
    match folders {
        [] => false,
        [.., "rustc", _] | [.., "src", "rust"] => true,
        [.., last] => is_package(last, "rustc"),
    }
}

/// What follows the `as` in `Type as Trait>::method`, and not one inside the type.
fn trait_of(qualified: &str) -> Option<&str> {
    let mut depth = 0;
    for (at, c) in qualified.char_indices() {
        match c {
            '<' => depth += 1,
            '>' if qualified[..at].ends_with('-') => {}
            '>' if depth == 0 => break,
            '>' => depth -= 1,
            ' ' if depth == 0 && qualified[at..].starts_with(" as ") => {
                return Some(&qualified[at + " as ".len()..]);
            }
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::Origin::{Heapzones, Host, Shim, Standard};
    use super::*;

    fn origin(function: &str, file: Option<&str>) -> Origin {
        let (function, file) = (Some(function.to_owned()), file.map(str::to_owned));
        Origin::of(&FrameFields { function, file, ..FrameFields::default() })
    }

    #[test]
    fn the_file_decides() {
        for (file, expected) in [
            ("/rustc/59807616e/library/alloc/src/raw_vec/mod.rs", Standard),
            (r"/rustc/59807616e\library\core\src\ops\function.rs", Standard),
            ("library/std/src/rt.rs", Standard),
            ("/opt/stable/lib/rustlib/src/rust/library/alloc/src/boxed.rs", Standard),
            ("/usr/src/rustc-1.93.0/library/std/src/rt.rs", Standard),
            ("/rust/deps/hashbrown-0.16.1/src/raw/mod.rs", Standard),
            ("/app/vendor/hashbrown/src/map.rs", Standard),
            ("/app/vendor/allocator-api2-0.2.21/src/stable/alloc/global.rs", Standard),
            (r"C:\cargo\heapzones-0.1.0\src\handles\zone.rs", Heapzones),
            ("heapzones/src/handles/zone.rs", Heapzones),
            ("/app/heapzones/examples/cache.rs", Host),
            ("/app/heapzones-demo/src/main.rs", Host),
            ("/app/library/core/src/lib.rs", Host),
            ("/app/core/src/alloc/std.rs", Host),
            ("src/main.rs", Host),
            ("", Host),
        ] {
            assert_eq!(origin("alloc::push", Some(file)), expected, "{file}");
        }
        assert_eq!(origin("__rustc::__rust_realloc", Some("src/main.rs")), Shim);
    }

    #[test]
    fn what_starts_a_thread_is_no_site_even_if_the_c_library_has_lines() {
        assert_eq!(origin("__libc_start_call_main", Some("./csu/start.h")), Standard);
        assert_eq!(origin("__GI___clone3", Some("../sysdeps/clone3.S")), Standard);
        assert_eq!(origin("start_thread", None), Standard);
        assert_eq!(origin("_Unwind_Backtrace", None), Standard);
        assert_eq!(origin("clone", Some("src/tree.rs")), Host);
    }

    #[test]
    fn without_a_file_the_name_does() {
        for (name, expected) in [
            ("alloc::raw_vec::RawVec<T,A>::grow_one", Standard),
            ("core::ptr::drop_in_place<app::Tree>", Standard),
            ("<alloc::vec::Vec<app::Item> as core::clone::Clone>::clone", Standard),
            ("<T as alloc::string::ToString>::to_string", Standard),
            ("<&mut W as core::fmt::Write>::write_str", Standard),
            ("<[app::Item]>::to_vec", Standard),
            ("<alloc::vec::Vec<<T as app::Tree>::Node>>::push", Standard),
            ("<heapzones::allocator::ZoneAlloc<A> as core::alloc::GlobalAlloc>::alloc", Heapzones),
            ("<app::Tree as core::clone::Clone>::clone", Host),
            ("<&mut app::Tree as core::fmt::Write>::write_str", Host),
            ("<alloc::boxed::Box<fn() -> u8> as app::Parse>::parse", Host),
            ("app::<impl core::fmt::Display for app::Tree>::fmt", Host),
            ("allocator::core::new", Host),
            ("sqlite3_step", Host),
            ("__rust_try", Standard),
            ("__rust_alloc_zeroed", Shim),
        ] {
            assert_eq!(origin(name, None), expected, "{name}");
        }
    }
}
