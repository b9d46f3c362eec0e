//! Real programs, before and after a change for the worse, judged by the command.

use std::{env, thread};

use heapzones::phase;
use tempfile::TempDir;

use crate::arenas::parse_in_one_arena;
use crate::block;
use crate::support::{Outcome, program};

const VERSION: &str = "HEAPZONES_TEST_VERSION";
const MIB: usize = 1 << 20;

/// A folder with `old.json` and `new.json`.
struct Reports(TempDir);

/// Runs the calling test twice more, and there runs `workload` under the exit guard: first as it
/// was, then `is_worse`. In those processes the result is `None`.
fn before_and_after(workload: impl FnOnce(bool)) -> Option<Reports> {
    if let Ok(version) = env::var(VERSION) {
        let _report = heapzones::report_on_exit();
        workload(version == "new");
        return None;
    }
    let folder = TempDir::new().unwrap();
    for version in ["old", "new"] {
        let mut command = program(env::current_exe().unwrap());
        command.args([thread::current().name().unwrap(), "--exact"]).current_dir(&folder);
        command.env(VERSION, version).env("HEAPZONES", format!("json={version}.json"));
        let output = command.env("RUST_BACKTRACE", "1").output().unwrap();
        assert!(folder.path().join(format!("{version}.json")).exists(), "{output:?}");
    }
    Some(Reports(folder))
}

impl Reports {
    #[track_caller]
    fn expect(&self, line: &str, status: i32, texts: &[&str]) {
        let mut command = program(env!("CARGO_BIN_EXE_heapzones"));
        let outcome =
            Outcome::from(command.args(line.split(' ')).current_dir(&self.0).output().unwrap());
        let words =
            crate::support::words(&format!("{}{}", outcome.stdout, outcome.stderr)).join("\n");
        let has_all = texts.iter().all(|text| words.contains(text));
        assert!(outcome.status == status && has_all, "{line}: status {}\n{words}", outcome.status);
    }

    /// Only `--figures all` fails it. Without, the same words are a note.
    #[track_caller]
    fn expect_caught_by_all(&self, options: &str, finding: &str) {
        let check = format!("check new.json --baseline old.json {options}");
        self.expect(&check, 0, &[&format!("note: would fail with --figures all: {finding}")]);
        self.expect(&format!("{check} --figures all"), 1, &[&format!("FAIL {finding}")]);
    }
}

#[test]
fn a_leak_below_an_earlier_peak_fails() {
    let Some(reports) = before_and_after(|is_worse| {
        phase("start").run(|| drop(block(60 * MIB)));
        for _ in 0..50 {
            let answer = phase("request").run(|| block(MIB));
            if is_worse {
                answer.leak();
            }
        }
    }) else {
        return;
    };
    let options = "--tolerance 0% --max /request=2MiB";
    reports.expect_caught_by_all(options, "/request: current grew from 0 B to 50.0 MiB");
    reports.expect_caught_by_all(options, "/request: max is 50.0 MiB");
}

#[test]
fn the_same_bytes_in_many_blocks_fail() {
    let Some(reports) = before_and_after(|is_worse| {
        let blocks = if is_worse { 100_000 } else { 1 };
        let mut kept = heapzones::uncounted(|| Vec::with_capacity(blocks));
        phase("load").run(|| kept.extend((0..blocks).map(|_| block(800_000 / blocks))));
    }) else {
        return;
    };
    reports.expect_caught_by_all("--tolerance 5%", "/load: blocks grew from 1 to 100,000");
    reports.expect("diff old.json new.json", 0, &["/load blocks 1 100,000 +99,999"]);
}

fn compile(files: &[(&str, usize)]) {
    for (file, bytes) in files {
        phase("compile").label(file).run(|| drop(block(*bytes)));
    }
}

#[test]
fn a_small_input_that_grew_is_named() {
    let Some(reports) = before_and_after(|is_worse| {
        compile(&[
            ("big.rs", 10 * MIB),
            ("small.rs", if is_worse { 141 << 10 } else { 100 << 10 }),
        ]);
    }) else {
        return;
    };
    let finding = "/compile: input small.rs: demand grew from 100.0 KiB to 141.0 KiB";
    reports.expect_caught_by_all("--tolerance 5%", finding);
    reports.expect("diff old.json new.json", 0, &["/compile small.rs demand 100.0 KiB 141.0 KiB"]);
}

#[test]
fn inputs_that_were_not_run_are_named() {
    let Some(reports) = before_and_after(|is_worse| {
        compile(&[("a.rs", MIB), ("b.rs", MIB), ("c.rs", MIB)][..if is_worse { 1 } else { 3 }]);
    }) else {
        return;
    };
    reports.expect_caught_by_all("--tolerance 5%", "/compile: 2 inputs missing: b.rs, c.rs");
    reports.expect_caught_by_all("--tolerance 5%", "/compile: runs fell from 3 to 1");
}

#[test]
fn a_panic_is_no_pass_and_its_backtrace_makes_no_worst_input() {
    let Some(reports) = before_and_after(|is_worse| {
        compile(&[("first.rs", 1000)]);
        let _run = phase("compile").label("second.rs");
        assert!(!is_worse, "an internal compiler error");
    }) else {
        return;
    };
    reports.expect("check new.json --baseline old.json", 2, &["new.json: the program panicked"]);
    let texts =
        ["The program panicked.", " first.rs\n", "A run of /compile panicked on second.rs."];
    reports.expect("show new.json", 0, &texts);
}

#[test]
fn a_quarter_more_of_an_arena_is_a_regression() {
    let Some(reports) = before_and_after(|is_worse| {
        let more = |thousands| if is_worse { thousands + thousands / 4 } else { thousands };
        parse_in_one_arena("parse", &[("first", more(53_000)), ("second", more(35_000))]);
    }) else {
        return;
    };
    let failure =
        "FAIL /parse: demand grew from 50.5 MiB to 63.2 MiB (+12.6 MiB, +25.0%), on first";
    reports.expect("check new.json --baseline old.json", 1, &[failure]);
    reports.expect("diff old.json new.json", 0, &["demand 50.5 MiB 63.2 MiB +12.6 MiB +25.0%"]);
}
