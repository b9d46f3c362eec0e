//! Real programs, before and after a change for the worse, judged by the command.

use std::process::Command;
use std::{env, thread};

use heapzones::phase;
use tempfile::TempDir;

use crate::arenas::parse_in_one_arena;
use crate::block;
use crate::child::program;
use crate::support::Outcome;

const VERSION: &str = "HEAPZONES_TEST_VERSION";
const CHECK: &str = "check --baseline heapzones.toml";
const MIB: usize = 1 << 20;

/// A folder with a baseline of the calling test, and the item of `HEAPZONES` for its stacks.
struct Gate(TempDir, &'static str);

/// Records a baseline, for which the calling test runs again and there runs `workload` under the
/// exit guard. Its argument says whether to be worse. In those processes the result is `None`.
fn gate(workload: impl FnOnce(bool)) -> Option<Gate> {
    if let Ok(version) = env::var(VERSION) {
        let _report = heapzones::report_on_exit();
        workload(version == "new");
        return None;
    }
    // Finding sites in this large binary would take most of the time.
    let gate = Gate(TempDir::new().unwrap(), "stacks=off");
    gate.expect("baseline --runs 2", "old", 0, &[]);
    Some(gate)
}

impl Gate {
    /// Runs the command with this version of the workload. It must print the texts.
    #[track_caller]
    fn expect(&self, line: &str, version: &str, status: i32, texts: &[&str]) {
        let this_test = program(env::current_exe().unwrap());
        let mut command = program(env!("CARGO_BIN_EXE_heapzones"));
        command.args(line.split(' ')).arg("--").arg(this_test.get_program());
        command.args(this_test.get_args()).args([thread::current().name().unwrap(), "--exact"]);
        command.env(VERSION, version).env("HEAPZONES", self.1).current_dir(&self.0);
        let Outcome { status: found, stdout, stderr } = command.output().unwrap().into();
        let has_all = texts.iter().all(|text| stdout.contains(text) || stderr.contains(text));
        assert!(found == status && has_all, "{line}: status {found}\n{stdout}{stderr}");
    }

    /// The workload passes as it was. Once it is worse, this is the only finding.
    #[track_caller]
    fn catches(&self, finding: &str) {
        self.expect(CHECK, "old", 0, &["ok: "]);
        self.expect(CHECK, "new", 1, &["failed with 1 regression", &format!("\nFAIL {finding}")]);
    }
}

#[test]
fn a_leak_below_an_earlier_peak_fails() {
    let Some(gate) = gate(|is_worse| {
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
    gate.catches("/request: current grew from 0 B to 50.0 MiB");
    gate.expect("check --max /request=2MiB", "new", 1, &["FAIL /request: max is 50.0 MiB"]);
}

#[test]
fn the_same_bytes_in_many_blocks_fail() {
    let Some(gate) = gate(|is_worse| {
        let blocks = if is_worse { 100_000 } else { 1 };
        let mut kept = heapzones::uncounted(|| Vec::with_capacity(blocks));
        phase("load").run(|| kept.extend((0..blocks).map(|_| block(800_000 / blocks))));
    }) else {
        return;
    };
    gate.catches("/load: blocks grew from 1 to 100,000");
}

fn compile(files: &[(&str, usize)]) {
    for (file, bytes) in files {
        phase("compile").label(file).run(|| drop(block(*bytes)));
    }
}

#[test]
fn a_small_input_that_grew_is_named() {
    let Some(gate) = gate(|is_worse| {
        for n in 0..2000 {
            let bytes = if is_worse && n == 1500 { 100 * 1024 } else { 1024 };
            phase("compile").label(n).run(|| drop(block(if n == 0 { 10 * MIB } else { bytes })));
        }
    }) else {
        return;
    };
    gate.catches("/compile: input 1500: demand grew from 1.0 KiB to 100.0 KiB");
}

#[test]
fn inputs_that_were_not_run_are_named() {
    let Some(gate) = gate(|is_worse| {
        compile(&[("a.rs", MIB), ("b.rs", MIB), ("c.rs", MIB)][..if is_worse { 1 } else { 3 }]);
    }) else {
        return;
    };
    gate.catches("/compile: runs fell from 3 to 1 (-2, -66.7%), with 2 inputs missing: b.rs, c.rs");
}

#[test]
fn a_panic_is_no_pass_and_its_backtrace_makes_no_worst_input() {
    let Some(gate) = gate(|is_worse| {
        compile(&[("first.rs", 1000)]);
        let _run = phase("compile").label("second.rs");
        assert!(!is_worse, "an internal compiler error");
    }) else {
        return;
    };
    gate.expect(CHECK, "new", 2, &["failed (exit "]);

    let run = |command: &mut Command| Outcome::from(command.current_dir(&gate.0).output().unwrap());
    let mut this_test = program(env::current_exe().unwrap());
    this_test.args([thread::current().name().unwrap(), "--exact"]).env("RUST_BACKTRACE", "1");
    run(this_test.env(VERSION, "new").env("HEAPZONES", "json=new.json"));
    let table = run(program(env!("CARGO_BIN_EXE_heapzones")).args(["show", "new.json"])).stdout;
    for text in ["The program panicked.", " first.rs", "A run of /compile panicked on second.rs."] {
        assert!(table.contains(text), "no {text} in {table}");
    }
}

#[test]
fn a_quarter_more_of_an_arena_is_a_regression() {
    let Some(gate) = gate(|is_worse| {
        let more = |thousands| if is_worse { thousands + thousands / 4 } else { thousands };
        parse_in_one_arena("parse", &[("first", more(53_000)), ("second", more(35_000))]);
    }) else {
        return;
    };
    gate.catches(
        "/parse: demand grew from 50.5 MiB to 63.2 MiB (+12.6 MiB, +25.0%), most on first",
    );
}

#[cfg(all(feature = "stacks", target_os = "linux"))]
#[test]
fn an_extra_copy_is_named_by_its_line() {
    let line = line!() + 5;
    let Some(mut gate) = gate(|is_worse| {
        let _run = phase("load");
        let data = block(MIB);
        if is_worse {
            std::hint::black_box(vec![1u8; data.capacity()]);
        }
    }) else {
        return;
    };
    gate.1 = "";
    gate.expect("baseline --runs 1", "old", 0, &[]);
    let baseline = std::fs::read_to_string(gate.0.path().join("heapzones.toml")).unwrap();
    // Other processors get names from the backtrace crate, which doesn't tell the workspace's root.
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).file_name().unwrap().display();
    let knows_root = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
    let folder = if knows_root { "tests/phases".into() } else { format!("{root}/tests/phases") };
    assert!(baseline.contains(&format!("file = \"{folder}/main.rs\"")), "{baseline}");
    let place = format!(", at {folder}/gate.rs:{line}\n");
    gate.expect(CHECK, "new", 1, &["FAIL /load: max grew from 1.0 MiB to 2.0 MiB", &place]);
}
