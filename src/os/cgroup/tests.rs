//! Made-up folders, laid out as the kernel's documentation describes.

use super::*;
use tempfile::TempDir;

const MIB: u64 = 1 << 20;
const V2_MOUNT: &str = "\
22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw
30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate,memory_recursiveprot
";
const V1_NONE: &str = "9223372036854771712\n";

fn machine(cgroup: &str, mountinfo: &str, files: &[(&str, &str)]) -> TempDir {
    let root = TempDir::new().unwrap();
    let proc = [("proc/self/cgroup", cgroup), ("proc/self/mountinfo", mountinfo)];
    let cgroups = files.iter().map(|(path, text)| (format!("sys/fs/cgroup/{path}"), *text));
    for (path, text) in proc.map(|(path, text)| (path.to_owned(), text)).into_iter().chain(cgroups)
    {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    root
}

fn limiting(root: &TempDir) -> Option<Cgroup> {
    Cgroup::limiting_under(root.path()).unwrap()
}

fn limit(root: &TempDir) -> Option<u64> {
    limiting(root).map(|cgroup| cgroup.limit)
}

#[test]
fn version_2_in_a_namespace_of_its_own() {
    // `file` includes shared memory, which can't be dropped.
    let stat = "anon 5000\nfile 4000\nshmem 1000\ninactive_file 1800\nactive_file 1200\n";
    let files =
        [("memory.max", "524288000\n"), ("memory.current", "9500\n"), ("memory.stat", stat)];
    let root = machine("0::/\n", V2_MOUNT, &files);
    let cgroup = limiting(&root).unwrap();
    assert_eq!((cgroup.limit, cgroup.usage().unwrap()), (500 * MIB, 9500 - 1800 - 1200));
}

#[test]
fn the_lowest_of_nested_limits_counts_with_its_own_usage() {
    let stat = "active_file 0\ninactive_file 0\n";
    let files = [
        ("pods/memory.max", "8589934592\n"),
        ("pods/pod/memory.max", "268435456\n"),
        ("pods/pod/memory.current", "700\n"),
        ("pods/pod/memory.stat", stat),
        ("pods/pod/app/memory.max", "268435456\n"),
        ("pods/pod/app/memory.current", "300\n"),
        ("pods/pod/app/a:b/memory.max", "max\n"),
        ("pods/pod/app/a:b/no controller/cgroup.procs", ""),
        ("pods/other/memory.max", "4096\n"),
    ];
    let root = machine("0::/pods/pod/app/a:b/no controller\n", V2_MOUNT, &files);
    let cgroup = limiting(&root).unwrap();
    assert_eq!((cgroup.limit, cgroup.usage().unwrap()), (256 * MIB, 700));
}

#[test]
fn version_1_beside_version_2_with_only_the_containers_cgroup_mounted() {
    let cgroup =
        "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n1:name=systemd:/x\n0::/docker/abc\n";
    let mounts = "\
31 30 0:27 /docker/abc /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw
33 30 0:29 /docker/abc /sys/fs/cgroup/the\\040memory ro master:9 - cgroup cgroup rw,memory
34 30 0:30 /docker/abc /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu,cpuacct
";
    let stat = "active_file 1\nhierarchical_memory_limit 104857600\ntotal_inactive_file 30\ntotal_active_file 20\n";
    for own in ["104857600\n", "209715200\n", V1_NONE] {
        let files = [
            ("the memory/memory.limit_in_bytes", own),
            ("the memory/memory.usage_in_bytes", "450\n"),
            ("the memory/memory.stat", stat),
        ];
        let root = machine(cgroup, mounts, &files);
        let cgroup = limiting(&root).unwrap();
        assert_eq!((cgroup.limit, cgroup.usage().unwrap()), (100 * MIB, 400));
    }
}

#[test]
fn no_limit_is_none() {
    assert_eq!(limit(&TempDir::new().unwrap()), None);
    assert_eq!(limit(&machine("0::/a\n", V2_MOUNT, &[("a/memory.max", "max\n")])), None);
    assert_eq!(limit(&machine("0::/a\n", "", &[("a/memory.max", "4096\n")])), None);
    assert_eq!(limit(&machine("0::/../a\n", V2_MOUNT, &[("memory.max", "4096\n")])), None);
    let mount = "33 30 0:29 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n";
    let files =
        ["memory/memory.limit_in_bytes", "memory/a/memory.limit_in_bytes"].map(|it| (it, V1_NONE));
    assert_eq!(limit(&machine("4:memory:/a\n", mount, &files)), None);
}

#[test]
fn a_file_that_cannot_be_read_is_an_error_that_names_it() {
    let error = |files: &[(&str, &str)]| {
        let root = machine("0::/\n", V2_MOUNT, files);
        Cgroup::limiting_under(root.path())
            .and_then(|it| it.unwrap().usage())
            .unwrap_err()
            .to_string()
    };
    // Not even root can read a folder as a file.
    assert!(error(&[("memory.max/inside", "")]).contains("sys/fs/cgroup/memory.max: "));
    assert!(
        error(&[("memory.max", "1G\n")]).ends_with("memory.max has \"1G\", not a number of bytes")
    );
    assert!(error(&[("memory.max", "1\n")]).contains("memory.current: "));
    let files = [("memory.max", "1\n"), ("memory.current", "1\n"), ("memory.stat", "anon 1\n")];
    assert!(error(&files).ends_with("memory.stat has no active_file"));
}
