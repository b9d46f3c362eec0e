//! From the compiler's path of a source file to one that is the same on every machine.

use crate::text::names::from_package;

/// A source file as a frame records it.
#[derive(Debug, PartialEq)]
pub(crate) struct Source {
    pub(crate) file: String,
    /// Whether it is in one of the program's own crates.
    pub(crate) own: bool,
}

/// What is known of the folders that a module was built in, as its debug information spells them.
#[derive(Debug, Default)]
pub(crate) struct Folders {
    /// The root of the program's Cargo workspace.
    pub(crate) workspace: Option<String>,
    /// The root of the heapzones package, which may have any name.
    pub(crate) heapzones: Option<String>,
}

impl Folders {
    pub(crate) fn source(&self, path: &str) -> Source {
        let parts = components(path);
        let below = |folder: &Option<String>| {
            let folder = components(folder.as_ref()?);
            parts.starts_with(&folder).then(|| &parts[folder.len()..])
        };
        let foreign = |file| Source { file, own: false };

        if let Some(inside @ ["src", ..]) = below(&self.heapzones) {
            return foreign(format!("heapzones/{}", inside.join("/")));
        }
        // `--remap-path-prefix` can leave the workspace an empty path, which is a prefix of all.
        let in_workspace = below(&self.workspace).filter(|rest| !is_absolute(rest));
        let is_remapped = !is_absolute(&parts);
        if let Some(file) = in_toolchain(&parts) {
            return foreign(file);
        }
        if let Some(file) = in_dependency(in_workspace.unwrap_or(&parts), is_remapped) {
            return foreign(file);
        }
        let file = match in_workspace {
            Some(rest) => rest.join("/"),
            None if is_remapped => parts.join("/"),
            None => in_unknown_folder(&parts),
        };
        Source { own: file.ends_with(".rs") && !is_in_heapzones(&file), file }
    }
}

/// The names in a path of any platform, with `.` and `..` resolved. A leading slash gives `""`.
fn components(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for (index, part) in path.split(['/', '\\']).enumerate() {
        match part {
            "" if index == 0 && !path.is_empty() => parts.push(part),
            "" | "." => {}
            ".." => drop(parts.pop_if(|last| !last.is_empty())),
            _ => parts.push(part),
        }
    }
    parts
}

fn is_absolute(parts: &[&str]) -> bool {
    parts.first().is_some_and(|first| first.is_empty() || first.ends_with(':'))
}

/// `library/alloc/src/vec/mod.rs`, for a file of the standard library.
fn in_toolchain(parts: &[&str]) -> Option<String> {
    if let ["", "rust", "deps", rest @ ..] = parts {
        return Some(format!("library/vendor/{}", rest.join("/")));
    }
    let starts_here = |at: &usize| match (&parts[..*at], &parts[*at..]) {
        ([], ["library", "std" | "alloc" | "core" | "vendor", ..]) => true,
        ([.., "rustc", _] | [.., "src", "rust"], ["library", ..]) => true,
        ([.., last], ["library", ..]) => is_package(last, "rustc"),
        _ => false,
    };
    (0..parts.len()).find(starts_here).map(|at| parts[at..].join("/"))
}

/// `bytes-1.9.0/src/bytes_mut.rs`, for a file that the program's authors can't change.
fn in_dependency(parts: &[&str], is_remapped: bool) -> Option<String> {
    let in_package = |folder: &str, rest: &[&str]| {
        let name = folder.rsplit_once('-').map_or(folder, |(name, _hash)| name);
        Some(format!("{name}/{}", rest.join("/")))
    };
    // Nix, Bazel and distributions keep packages in folders of their own naming.
    let is_store =
        |folder: &&str| ["registry", "vendor", "cargo"].iter().any(|it| folder.contains(it));
    (0..parts.len()).find_map(|at| match parts[at..] {
        ["git", "checkouts", repository, _revision, ref rest @ ..] => in_package(repository, rest),
        // What a build script generated.
        ["build", package, "out", ..] if package.contains('-') => {
            in_package(package, &parts[at + 2..])
        }
        ["vendor", _, "src", ..] => Some(parts[at + 1..].join("/")),
        [package, _, ..]
            if has_version(package) && (is_remapped || parts[..at].iter().any(is_store)) =>
        {
            Some(parts[at..].join("/"))
        }
        _ => None,
    })
}

/// A path dependency's file from its package's folder on, or any other file with its folder.
fn in_unknown_folder(parts: &[&str]) -> String {
    let path = parts[1..].join("/");
    match from_package(&path) {
        file if file.len() < path.len() => file.to_owned(),
        _ if parts.contains(&"src") => path,
        _ => parts[parts.len().saturating_sub(2).max(1)..].join("/"),
    }
}

fn is_in_heapzones(file: &str) -> bool {
    file.split_once("/src/").is_some_and(|(package, _)| is_package(package, "heapzones"))
}

/// Whether the folder is `name`, or `name` with a version.
pub(super) fn is_package(folder: &str, name: &str) -> bool {
    let rest = folder.strip_prefix(name);
    rest.is_some_and(|rest| rest.is_empty() || rest.strip_prefix('-').is_some_and(is_version))
}

fn has_version(folder: &str) -> bool {
    folder.match_indices('-').any(|(at, _)| is_version(&folder[at + 1..]))
}

fn is_version(text: &str) -> bool {
    let numbers: Vec<_> = text.split(['-', '+']).next().unwrap_or(text).split('.').collect();
    numbers.len() == 3 && numbers.iter().all(|number| number.parse::<u64>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(workspace: Option<&str>, cases: &[(&str, &str, bool)]) {
        let heapzones = Some("/home/me/fork".to_owned());
        let folders = Folders { workspace: workspace.map(str::to_owned), heapzones };
        for &(path, file, own) in cases {
            assert_eq!(folders.source(path), Source { file: file.to_owned(), own }, "{path}");
        }
    }

    #[test]
    fn the_programs_files_are_relative_to_its_workspace() {
        let cases = [
            ("/ci/cargo/app-1.0.0/src/db.rs", "src/db.rs", true),
            ("/ci/cargo/app-1.0.0/crates/a/src/../../b/src/lib.rs", "crates/b/src/lib.rs", true),
            ("/ci/cargo/app-1.0.0/library/core/src/lib.rs", "library/core/src/lib.rs", true),
            ("/ci/cargo/app-1.0.0/src/vendor/mod.rs", "src/vendor/mod.rs", true),
            ("/home/me/parser-0.2.0/src/lib.rs", "parser-0.2.0/src/lib.rs", true),
            ("/home/me/fork/examples/cache.rs", "fork/examples/cache.rs", true),
            ("/home/me/scripts/tool.rs", "scripts/tool.rs", true),
        ];
        check(Some("/ci/cargo/app-1.0.0"), &cases);
        check(Some(r"C:\app"), &[(r"C:\app\src\db.rs", "src/db.rs", true)]);
        check(None, &[("/home/me/app/src/db.rs", "app/src/db.rs", true)]);
    }

    #[test]
    fn other_files_start_at_their_package() {
        let bytes = "bytes-1.9.0/src/bytes_mut.rs";
        let cases = [
            ("/home/me/.cargo/registry/src/index-1949/bytes-1.9.0/src/bytes_mut.rs", bytes),
            ("/app/.cargo/registry/src/index-1949/bytes-1.9.0/src/bytes_mut.rs", bytes),
            ("/nix/store/a1-vendor-cargo-deps/c1/bytes-1.9.0/src/bytes_mut.rs", bytes),
            ("/app/vendor/bytes/src/bytes_mut.rs", "bytes/src/bytes_mut.rs"),
            ("/c/git/checkouts/arrow-rs-58a2/f00ba12/csv/src/lib.rs", "arrow-rs/csv/src/lib.rs"),
            ("/app/target/release/build/my-proto-58a2/out/api.rs", "my-proto/out/api.rs"),
            ("/rustc/5980/library/alloc/src/vec/mod.rs", "library/alloc/src/vec/mod.rs"),
            ("/rustc/5980/library/std/src/../../backtrace/src/a.rs", "library/backtrace/src/a.rs"),
            ("/rust/deps/gimli-0.32.0/src/lib.rs", "library/vendor/gimli-0.32.0/src/lib.rs"),
            ("/home/me/fork/src/handles/zone.rs", "heapzones/src/handles/zone.rs"),
            ("./nptl/../sysdeps/unix/clone3.S", "sysdeps/unix/clone3.S"),
            ("/usr/include/c++/12/bits/vector.h", "bits/vector.h"),
        ];
        check(Some("/app"), &cases.map(|(path, file)| (path, file, false)));
    }

    #[test]
    fn remapped_paths_still_tell_whose_they_are() {
        let cases = [
            ("./src/db.rs", "src/db.rs", true),
            ("bytes-1.9.0/src/lib.rs", "bytes-1.9.0/src/lib.rs", false),
            ("/cargo/registry/25cd/bytes-1.9.0/src/lib.rs", "bytes-1.9.0/src/lib.rs", false),
        ];
        check(Some("."), &cases);
    }
}
