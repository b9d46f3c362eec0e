//! What each item of `HEAPZONES` prints.

use crate::host::{Host, STATUS, rows, tables, warnings};
use crate::{work, works_and_returns};

#[test]
fn a_list_without_a_file_prints_the_table() {
    let host = Host::of(works_and_returns);
    let unset = host.start("", |command| _ = command.env_remove("HEAPZONES"));
    assert_eq!(tables(&unset.end().with_status(STATUS).stderr), 1);
    for items in ["", " , ", "table", " Table ,table", "1", "true", "ON", "\"yes\"", "census=0"] {
        let stderr = host.stderr(items);
        assert_eq!((tables(&stderr), warnings(&stderr).len()), (1, 0), "{items}: {stderr}");
    }
    assert!(host.files().is_empty());
}

#[test]
fn off_prints_nothing() {
    let host = Host::of(works_and_returns);
    for items in ["off", "0", "False", "no", "table,census,off"] {
        assert_eq!(host.stderr(items), "");
    }
}

#[test]
fn disabled_prints_and_writes_nothing() {
    let host = Host::of(works_and_returns);
    assert_eq!(host.stderr("table,json=a.json,mistake,disabled"), "");
    assert!(host.files().is_empty());
    assert_eq!(tables(&host.stderr("disabled=no")), 1);
}

#[cfg(all(feature = "reports", target_os = "linux"))]
#[test]
fn a_program_with_more_privileges_than_its_caller_ignores_the_list() {
    use std::os::unix::process::CommandExt;

    let host = Host::of(works_and_returns);
    // SAFETY: `geteuid` has no preconditions.
    if unsafe { libc::geteuid() } != 0 || !crate::child::is_native() {
        return eprintln!("not run: only root can start a program with two group ids");
    }
    // The kernel marks it as it does a set-group-id program.
    // SAFETY: `setegid` is async-signal-safe, as the new process has one thread.
    let adjust = |command: &mut std::process::Command| unsafe {
        command.pre_exec(|| match libc::setegid(65534) {
            0 => Ok(()),
            _ => Err(std::io::Error::last_os_error()),
        });
    };
    let stderr = host.start("json=a.json", adjust).end().with_status(STATUS).stderr;
    assert_eq!((tables(&stderr), host.files().len()), (1, 0), "{stderr}");
}

#[test]
fn the_census_comes_with_the_table_and_the_resident_size() {
    let host = Host::of(works_and_returns);
    for items in ["census", "census=1", "census table", "census,x"] {
        let stderr = host.stderr(items);
        for row in ["2-4 MiB 0 B 0 3.0 MiB 1", "Page 0 B 0 3.0 MiB 1"] {
            assert_eq!(rows(&stderr).iter().filter(|found| *found == row).count(), 1, "{stderr}");
        }
        assert!(stderr.contains("Process resident size: "), "{stderr}");
        assert_eq!(tables(&stderr), 1, "{stderr}");
    }
}

#[test]
fn each_mistake_gets_one_line_at_the_start_and_the_table_is_still_printed() {
    let host = Host::of(|_| {
        let _report = heapzones::report_on_exit();
        eprintln!("started");
        work();
    });
    let mistakes =
        ["tabel", "json", "table=x", "every=0", "stacks=many", "seed=x", "html=\"a", "pprof=."];
    for items in mistakes.iter().map(|one| vec![*one]).chain([mistakes.to_vec()]) {
        let stderr = host.stderr(&items.join(","));
        let (start, end) = stderr.split_once("started\n").unwrap();
        assert_eq!(warnings(start).len(), items.len(), "{stderr}");
        for (line, item) in warnings(start).iter().zip(&items) {
            assert!(line.contains(&format!("\"{item}\"")), "{stderr}");
        }
        assert_eq!((tables(end), warnings(end).len()), (1, 0), "{stderr}");
    }
    assert!(host.stderr("a\x1b[2J").contains(r"a\u{1b}[2J"));
    assert!(warnings(&host.stderr("every=5s"))[0].contains("needs a file"));
    assert!(host.files().is_empty());
}

#[cfg(unix)]
#[test]
fn an_item_that_is_not_utf8_spoils_only_itself() {
    use std::os::unix::ffi::OsStrExt;

    let host = Host::of(works_and_returns);
    let items = std::ffi::OsStr::from_bytes(b"json=gr\xf6\xdfe,census");
    let stderr = host.start("", |command| _ = command.env("HEAPZONES", items)).end().stderr;
    assert!(warnings(&stderr)[0].contains("not UTF-8") && stderr.contains("Page"), "{stderr}");
    assert!(host.files().is_empty());
}

#[cfg(not(all(feature = "reports", feature = "stacks")))]
#[test]
fn an_item_names_the_feature_that_it_needs() {
    let host = Host::of(works_and_returns);
    let cases = [
        (cfg!(feature = "reports"), "json=a.json", "feature \"reports\""),
        (cfg!(feature = "stacks"), "stacks=all", "feature \"stacks\""),
    ];
    for (_, items, feature) in cases.into_iter().filter(|(is_built, ..)| !is_built) {
        let stderr = host.stderr(items);
        assert!(matches!(warnings(&stderr)[..], [line] if line.contains(feature)), "{stderr}");
        assert_eq!((tables(&stderr), host.files().len()), (1, 0));
    }
}

#[test]
fn the_suspects_of_the_last_generation_are_named_though_main_dropped_them() {
    let host = Host::of(|case| {
        let _report = heapzones::report_on_exit();
        let mut kept = Vec::with_capacity(20);
        for _ in 0..20 {
            kept.push(heapzones::Zone::named("session").run(|| crate::block(1000)));
            if case == "tidy" {
                kept.clear();
            }
            heapzones::end_generation();
        }
    });
    let names_it = |stderr: String| {
        let suspects =
            stderr.to_lowercase().split_once("leak suspect").map(|(_, rest)| rest.to_owned());
        suspects.is_some_and(|suspects| suspects.contains("/session"))
    };
    assert!(names_it(host.stderr("census")));
    assert!(!names_it(host.case("tidy").stderr("census")));
    #[cfg(feature = "reports")]
    {
        host.stderr("census,html=a.html,json=a.json");
        let kinds = host.report("a.json").census.unwrap().kinds;
        let suspects: Vec<_> =
            kinds.iter().filter(|row| row.growing).map(|row| &row.zone).collect();
        assert_eq!(suspects, ["/session"]);
    }
}

#[cfg(all(feature = "reports", feature = "stacks"))]
#[test]
fn a_seed_makes_every_run_sample_the_same_blocks() {
    fn allocate(zone: &str) {
        let _zone = heapzones::zone(zone);
        let kept: Vec<_> = (0..5000).map(|index| crate::block(8 + index % 700)).collect();
        drop(kept);
    }
    let host = Host::of(|_| {
        let _report = heapzones::report_on_exit();
        allocate("main");
        std::thread::spawn(|| allocate("worker")).join().unwrap();
    });
    let estimates = |seed: &str| {
        host.stderr(&format!("stacks,{seed},json=a.json"));
        let rows = host.report("a.json").stacks.unwrap().rows;
        ["/main", "/worker"].map(|zone| {
            let rows = rows.iter().filter(|row| row.zone == zone);
            rows.map(|row| (row.total, row.at_peak)).collect::<Vec<_>>()
        })
    };
    let first = estimates("seed=1");
    assert_eq!(estimates("seed=1"), first);
    assert_eq!(estimates("seed=1"), first);
    assert_ne!(estimates("seed=2"), first);
    assert_ne!(estimates(""), estimates(""));
}
