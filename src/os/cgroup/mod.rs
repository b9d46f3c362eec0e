//! The memory limit of a Linux container, from the files of its control group.
//!
//! The formats are those of the kernel's `cgroup-v2.rst`, `cgroup-v1/memory.rst` and `proc.rst`.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::{fmt, fs};

/// The names that differ between the two versions of cgroups.
#[derive(Debug, PartialEq)]
struct Version {
    limit: &'static str,
    usage: &'static str,
    /// The keys in `memory.stat` of the file cache, with descendants. They leave out shared memory
    /// and tmpfs, which the kernel can't drop.
    cache: [&'static str; 2],
}

const V1: Version = Version {
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    cache: ["total_active_file", "total_inactive_file"],
};

const V2: Version = Version {
    limit: "memory.max",
    usage: "memory.current",
    cache: ["active_file", "inactive_file"],
};

/// Version 1 writes "no limit" as the largest multiple of the page size below 2^63.
const NO_LIMIT: u64 = 1 << 62;

/// The cgroup that has the lowest memory limit, of the process's own and those above it.
#[derive(Debug)]
pub(crate) struct Cgroup {
    pub(crate) limit: u64,
    folder: PathBuf,
    version: &'static Version,
}

impl Cgroup {
    /// `None` if no cgroup limits the process. An error names the file that could not be read.
    pub(crate) fn limiting() -> io::Result<Option<Self>> {
        let has_cgroups = cfg!(all(target_os = "linux", not(miri)));
        if has_cgroups { Self::limiting_under(Path::new("/")) } else { Ok(None) }
    }

    fn limiting_under(root: &Path) -> io::Result<Option<Self>> {
        let memberships = read_if_present(&root.join("proc/self/cgroup"))?.unwrap_or_default();
        let Some((version, path)) = memory_cgroup(&memberships) else { return Ok(None) };
        let mounts = read_if_present(&root.join("proc/self/mountinfo"))?.unwrap_or_default();
        // A later mount hides an earlier one at the same place.
        let mut found = mounts.lines().rev().filter_map(|line| locate(line, version, path));
        let Some((mount_point, below)) = found.next() else { return Ok(None) };
        let top = root.join(mount_point.trim_start_matches('/'));

        let mut lowest: Option<Self> = None;
        for folder in below.ancestors().map(|below| top.join(below)) {
            let mut limit = limit_in(&folder, version)?;
            if *version == V1 && folder == top {
                // A container doesn't see the cgroups above its own, but version 1 tells their limit.
                let stat = read_if_present(&folder.join("memory.stat"))?.unwrap_or_default();
                limit = limit.min(stat_value(&stat, "hierarchical_memory_limit").unwrap_or(limit));
            }
            // Of two with the same limit, the outer one reaches it first.
            if limit < NO_LIMIT && lowest.as_ref().is_none_or(|lowest| limit <= lowest.limit) {
                lowest = Some(Self { limit, folder, version });
            }
        }
        Ok(lowest)
    }

    /// The bytes that the cgroup uses, less the file cache, which the kernel drops before it kills.
    pub(crate) fn usage(&self) -> io::Result<u64> {
        let (usage, stat) = (self.folder.join(self.version.usage), self.folder.join("memory.stat"));
        let total = bytes_in(&usage, &read(&usage)?)?;
        let text = read(&stat)?;
        let value =
            |key| stat_value(&text, key).ok_or_else(|| invalid(&stat, format_args!("no {key}")));
        let [active, inactive] = self.version.cache.map(value);
        Ok(total.saturating_sub(active?).saturating_sub(inactive?))
    }
}

/// The process's path in the hierarchy that has the memory controller, from lines of the form
/// `ID:CONTROLLERS:PATH`. A controller that version 1 has taken is not in version 2.
fn memory_cgroup(memberships: &str) -> Option<(&'static Version, &str)> {
    let entries = || memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    let v1 =
        entries().find(|(controllers, _)| has_memory(controllers)).map(|(_, path)| (&V1, path));
    v1.or_else(|| {
        entries().find(|(controllers, _)| controllers.is_empty()).map(|(_, path)| (&V2, path))
    })
}

fn has_memory(list: &str) -> bool {
    list.split(',').any(|item| item == "memory")
}

/// If a line of `mountinfo` mounts the cgroup at `path`: the mount point, and the way from there.
fn locate<'a>(line: &str, version: &Version, path: &'a str) -> Option<(String, &'a Path)> {
    let (mount, file_system) = line.split_once(" - ")?;
    let (mut mount, mut file_system) = (mount.split(' ').skip(3), file_system.split(' '));
    let (mounted, mount_point) = (unescape(mount.next()?), unescape(mount.next()?));
    let is_hierarchy = match file_system.next()? {
        "cgroup2" => *version == V2,
        "cgroup" => *version == V1 && has_memory(file_system.next_back()?),
        _ => false,
    };
    let below = Path::new(path).strip_prefix(mounted).ok()?;
    // A path outside the process's cgroup namespace starts with `..`.
    let is_inside = !below.components().any(|part| part == Component::ParentDir);
    (is_hierarchy && is_inside).then_some((mount_point, below))
}

/// `mountinfo` writes these four characters in octal.
fn unescape(field: &str) -> String {
    let escapes = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")];
    escapes.iter().fold(field.to_owned(), |field, (escape, plain)| field.replace(escape, plain))
}

/// A cgroup has no such file if it is the root, or if its parent has not enabled the controller.
fn limit_in(folder: &Path, version: &Version) -> io::Result<u64> {
    let path = folder.join(version.limit);
    match read_if_present(&path)? {
        Some(text) if text.trim() != "max" => bytes_in(&path, &text),
        _ => Ok(NO_LIMIT),
    }
}

fn stat_value(stat: &str, key: &str) -> Option<u64> {
    let mut entries = stat.lines().filter_map(|line| line.split_once(' '));
    entries.find(|(name, _)| *name == key)?.1.parse().ok()
}

fn bytes_in(path: &Path, text: &str) -> io::Result<u64> {
    text.trim()
        .parse()
        .map_err(|_| invalid(path, format_args!("{:?}, not a number of bytes", text.trim())))
}

fn invalid(path: &Path, content: fmt::Arguments) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("{} has {content}", path.display()))
}

/// Other file systems' mount points need not be UTF-8.
fn read(path: &Path) -> io::Result<String> {
    let named = |error: io::Error| {
        io::Error::new(error.kind(), format!("cannot read {}: {error}", path.display()))
    };
    fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).map_err(named)
}

fn read_if_present(path: &Path) -> io::Result<Option<String>> {
    match read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}

#[cfg(all(test, unix))]
mod tests;
