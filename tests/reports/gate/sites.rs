//! The sites that `diff` and a failing `check` name.

use serde_json::{Value, json};

use super::{CHECK, failures};
use crate::command::Folder;
use crate::samples::{assert_inert, flat, names};

/// A zone, a function, a line, and the KiB that it allocated in one block and freed.
type Site<'a> = (&'a str, &'a str, u32, u64);

/// A report of a program that was built in `folder`.
pub fn built_in(folder: &str, exact: bool, sites: &[Site]) -> Value {
    let bytes = |zone| sites.iter().filter(|site| site.0 == zone).map(|site| site.3 << 10).sum();
    let mut report = flat([("a", bytes("/a")), ("b", bytes("/b"))]);
    let frames = sites.iter().map(|(_, function, line, _)| {
        json!({"function": function, "file": format!("{folder}/main.rs"), "line": line})
    });
    let rows = sites.iter().enumerate().map(|(frame, (zone, .., kib))| {
        let none = json!({"blocks": 0, "bytes": 0});
        json!({
            "zone": zone, "frames": [frame], "total": {"blocks": 1, "bytes": kib << 10},
            "live": none, "at_peak": none, "temporary": none, "growing": false,
        })
    });
    let (frames, rows) = (Value::from_iter(frames), Value::from_iter(rows));
    report["stacks"] =
        json!({"samples": 9, "dropped": 0, "exact": exact, "frames": frames, "rows": rows});
    report
}

/// The lines below the title, trimmed.
fn listed(output: &str) -> Vec<&str> {
    let lines = output.lines().skip_while(|line| !line.starts_with("Sites that grew")).skip(1);
    lines.map_while(|line| line.strip_prefix("  ")).map(str::trim).collect()
}

#[test]
fn lines_that_only_moved_are_not_blamed() {
    let old =
        [("/a", "f", 10, 300), ("/a", "f", 11, 200), ("/a", "f", 12, 100), ("/a", "g", 30, 8)];
    let moved = |(zone, function, line, kib): Site<'static>| (zone, function, line + 1, kib);
    for (new, expected) in [
        (old.map(moved).to_vec(), &[][..]),
        // A new line takes the place of the first.
        (
            [&[("/a", "f", 10, 400)][..], &old.map(moved)].concat(),
            &["f (ci/main.rs:10)", "total +400.0 KiB, blocks +1 in /a"],
        ),
        (
            vec![old[0], ("/a", "f", 14, 250), ("/a", "f", 15, 100)],
            &["f (ci/main.rs:14)", "total +50.0 KiB in /a"],
        ),
        // The same build, later.
        (
            vec![old[0], old[1], ("/a", "f", 12, 900), ("/a", "f", 13, 1), old[3]],
            &[
                "f (ci/main.rs:12)",
                "total +800.0 KiB in /a",
                "f (ci/main.rs:13)",
                "total +1.0 KiB, blocks +1 in /a",
            ],
        ),
    ] {
        let folder = Folder::with(&built_in(r"C:\me", true, &old), &built_in("ci", true, &new));
        assert_eq!(listed(&folder.run("diff old.json new.json").stdout), expected);
    }
}

#[test]
fn a_failure_names_the_sites_of_the_zones_that_failed() {
    let old = built_in("src", true, &[("/a", "f", 1, 10), ("/b", "g", 2, 9000)]);
    let new = built_in("/ci/app/src", true, &[("/a", "f", 1, 20), ("/b", "g", 2, 9100)]);
    let folder = Folder::with(&old, &new);
    let outcome = folder.run(CHECK);
    let expected =
        "/a: max grew from 10.0 KiB to 20.0 KiB (+10.0 KiB, +100.0%), at app/src/main.rs:1";
    assert_eq!(failures(&outcome), [expected]);
    assert!(outcome.stdout.contains("\n  f (app/src/main.rs:1): total +10.0 KiB\n"), "{outcome:?}");
    let passed = folder.run(&format!("{CHECK} --tolerance 100%"));
    assert!(passed.status == 0 && !passed.stdout.contains("main.rs"), "{passed:?}");
}

#[test]
fn estimates_are_listed_only_where_the_zone_grew() {
    let old = [("/a", "f", 1, 10), ("/a", "g", 2, 10), ("/b", "h", 3, 10)];
    let new = [("/a", "f", 1, 12), ("/a", "g", 2, 8), ("/b", "h", 3, 11)];
    let folder = Folder::with(&built_in("src", false, &old), &built_in("src", false, &new));
    let diff = folder.run("diff old.json new.json").stdout;
    assert!(diff.contains("estimated from samples"), "{diff}");
    assert_eq!(listed(&diff), ["h (src/main.rs:3)", "total +1.0 KiB in /b"]);
    let markdown = folder.run("diff old.json new.json -f md").stdout;
    assert!(markdown.ends_with("\n- `h (src/main.rs:3)`: total +1.0 KiB in `/b`\n"), "{markdown}");
}

#[test]
fn any_function_or_file_stays_text() {
    for name in names().into_iter().chain(["x".repeat(500)]) {
        let new = built_in(&name, true, &[("/a", &name, 1, 10)]);
        let folder = Folder::with(&built_in("src", true, &[]), &new);
        let diff = folder.run("diff old.json new.json").stdout;
        assert_inert(&diff);
        assert!(listed(&diff).len() == 2 && listed(&diff)[0].chars().count() <= 98, "{diff}");
    }
}

#[test]
fn diff_lists_the_sites_that_shrank() {
    let old = built_in("src", true, &[("/a", "f", 1, 81_930), ("/b", "g", 2, 5)]);
    let new = built_in("src", true, &[("/a", "f", 7, 10)]);
    let diff = Folder::with(&old, &new).run("diff old.json new.json").stdout;
    let expected = "\nSites that shrank:\n  f (src/main.rs:7)\n    total -80.0 MiB in /a\n  \
                    g (src/main.rs:2)\n    total -5.0 KiB, blocks -1 in /b\n";
    assert!(diff.ends_with(expected) && !diff.contains("grew"), "{diff}");
}

#[test]
fn a_new_line_is_blamed_before_the_noise_of_a_large_one() {
    // One sample stands for 16 KiB, so the error of 100 MiB in small blocks is over 1 MiB.
    let sampled = |sites: &[Site], leaked: u64| {
        let mut report = built_in("src", false, sites);
        for (row, site) in sites.iter().enumerate() {
            report["stacks"]["rows"][row]["total"]["blocks"] = (site.3 * 16).into();
        }
        report["stacks"]["samples"] = 6500.into();
        report["zones"][1]["stats"]["total"] = ((102_400 + leaked) << 10).into();
        report
    };
    let old = sampled(&[("/a", "busy", 1, 102_400)], 0);
    let new = sampled(&[("/a", "busy", 1, 103_900), ("/a", "added", 2, 500)], 500);
    let outcome =
        Folder::with(&old, &new).run(&format!("{CHECK} --tolerance 0.1% --figures total"));
    assert!(failures(&outcome)[0].ends_with(", at src/main.rs:2"), "{outcome:?}");
    assert!(!outcome.stdout.contains("busy"), "{outcome:?}");
}

#[test]
fn the_users_own_line_leads_and_the_dependency_follows() {
    let calling = |kib| {
        let mut report = built_in("src", true, &[("/a", "app::fill", 9, kib)]);
        let frames = report["stacks"]["frames"].as_array_mut().unwrap();
        frames[0]["own"] = true.into();
        frames.push(
            json!({"function": "bytes::reserve", "file": "bytes-1.9.0/src/lib.rs", "line": 4}),
        );
        report["stacks"]["rows"][0]["frames"] = json!([1, 0]);
        report
    };
    let outcome = Folder::with(&calling(10), &calling(30)).run(CHECK);
    let expected = ", at src/main.rs:9\n  app::fill (src/main.rs:9): total +20.0 KiB\n    \
                    via bytes::reserve (bytes-1.9.0/src/lib.rs:4): total 30.0 KiB\n";
    assert!(outcome.stdout.contains(expected), "{outcome:?}");
}

#[test]
fn stacks_without_names_stay_apart() {
    let stripped = |first, second| {
        let mut report = built_in("src", true, &[("/a", "", 1, first), ("/a", "", 2, second)]);
        let frame = |address| json!({"module": 0, "address": address});
        report["stacks"]["modules"] = json!([{"name": "app", "build_id": "ab12"}]);
        report["stacks"]["frames"] = json!([frame(16), frame(32)]);
        report
    };
    let folder = Folder::with(&stripped(100, 100), &stripped(40, 300));
    let diff = folder.run("diff old.json new.json").stdout;
    assert!(listed(&diff)[0].starts_with("(raw stack "), "{diff}");
    assert!(diff.contains("total +200.0 KiB") && diff.contains("total -60.0 KiB"), "{diff}");
    for line in ["diff old.json new.json", CHECK] {
        folder.assert_error(&format!("{line} --debug-file old.json"), "build id ab12");
    }
}
