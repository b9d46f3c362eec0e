//! Baselines as people edit, merge and damage them.

use serde_json::Value;

use super::{add_runs, failures, tree};
use crate::command::Folder;

/// Never edit this file: it stands for the baselines that users have committed.
const V1: &str = include_str!("../../fixtures/baseline-v1.toml");

const CHECK: &str = "check new.json --baseline base.toml";

/// A run of the fixture's program, in which the small input allocated these bytes.
fn run(small: u64) -> Value {
    let zones =
        [("/", [2000, 950_000, 3_000_000, 300]), ("/parse", [0, 400_000, 400_000 + small, 200])];
    let mut report = tree(&zones);
    add_runs(&mut report, 1, &[("größe.rs", 400_000), ("small.rs", small)]);
    report
}

#[test]
fn an_edited_baseline_gives_the_same_verdict() {
    let folder = Folder::with(&run(10_000), &run(15_000));
    let (start, tables) = V1.split_once("\n\n").unwrap();
    let reordered: Vec<_> = tables.rsplit("\n\n").collect();
    let utf16 = V1.encode_utf16().flat_map(u16::to_le_bytes);
    let edits = [
        V1.to_owned(),
        V1.replace('\n', "\r\n"),
        V1.replace('\n', "\r"),
        V1.replace('\n', "  # why\n\n"),
        format!("\u{feff}{}", V1.trim_end()),
        format!("{start}\n{}", reordered.join("\n")),
        V1.replace("blocks = 200\ncurrent = 0", "current=0\n\tblocks = 200")
            .replace("000\n", "_000\n"),
    ];
    let edits = edits
        .map(String::into_bytes)
        .into_iter()
        .chain([[0xff, 0xfe].into_iter().chain(utf16).collect()]);
    for edited in edits {
        std::fs::write(folder.path().join("base.toml"), edited).unwrap();
        assert!(failures(&folder.run("check old.json --baseline base.toml")).is_empty());
        let expected =
            "/parse: input small.rs: demand grew from 9.8 KiB to 14.6 KiB (+4.9 KiB, +50.0%)";
        assert_eq!(failures(&folder.run(CHECK)), [expected]);
    }
}

#[test]
fn damage_is_named_with_its_line() {
    let folder = Folder::with(&run(10_000), &run(10_000));
    let conflict = "<<<<<<< HEAD\nblocks = 300\n=======\nblocks = 310\n>>>>>>> topic";
    for (from, to, cause) in [
        ("blocks = 300", conflict, "line 11: a merge left a conflict marker"),
        ("blocks = 300", "blocks = 300\nblocks = 310", "line 12: duplicate key"),
        ("threaded", "thraeded", "line 15: unknown field `thraeded`"),
        ("runs = 5", "runs = 5\ntolerance = 9", "line 5: unknown field `tolerance`"),
        ("line = 42", "lines = 42", "line 25: unknown field `lines`"),
        ("version = 1", "version = 2\nnovel = 1", "line 3: the baseline is of version 2"),
        ("version = 1", "", "neither a baseline nor a JSON report"),
        ("runs = 5", "runs = 0", "line 4: "),
        ("current = 2000", "current = -2000", "line 12: invalid value"),
        ("current = 2000", "current = 2.5", "line 12: invalid type"),
        ("current = 2000", "current = \"2 KB\"", "line 12: invalid type"),
        ("current = 2000", "current = 2,000", "line 12: "),
        ("current = 2000", "current = 99999999999999999999", "line 12: "),
        ("current = 2000\n", "", "line 10: missing field `current`"),
        ("[900000, 1000000]", "[1000000, 900000]", "line 13: expected [low, high]"),
        ("[900000, 1000000]", "[1, 2, 3]", "line 13: expected [low, high]"),
        ("runs = 2\n", "", "line 17: a phase must have both"),
        ("zones.\"/\"", "zones.root", "line 10: a zone's path must start with /"),
        ("zones.\"/\"", "zones.\"/other\"", "line 6: this program lacks the zone \"/\""),
        (V1, " \n", "the file is empty"),
    ] {
        folder.write("base.toml", &V1.replacen(from, to, 1));
        folder.assert_error(CHECK, cause);
    }
    let latin1: Vec<_> = V1.chars().map(|c| c as u8).collect();
    std::fs::write(folder.path().join("base.toml"), latin1).unwrap();
    folder.assert_error(CHECK, "base.toml: line 30: this is not UTF-8");
}

#[test]
fn another_target_is_noted_and_another_program_fails() {
    let folder = Folder::with(&run(10_000), &run(10_000));
    folder.write("base.toml", &V1.replace("x86_64-unknown-linux-gnu", "aarch64-apple-darwin"));
    let outcome = folder.run(CHECK);
    let note = "another target, aarch64-apple-darwin, and this run from x86_64-unknown-linux-gnu";
    assert!(outcome.status == 0 && outcome.stdout.contains(note), "{outcome:?}");

    folder.write("base.toml", &V1.replace("programs.app", "programs.tool"));
    assert_eq!(failures(&folder.run(CHECK)), ["tool: left no report"]);
}

#[test]
fn diff_takes_a_baseline_on_either_side() {
    let folder = Folder::with(&run(10_000), &run(15_000));
    folder.write("base.toml", V1);
    assert_eq!(folder.run("diff base.toml old.json").stdout, "No zone changed.\n");
    assert_eq!(folder.run("diff base.toml base.toml").stdout, "No zone changed.\n");
    assert!(folder.run("diff base.toml new.json").stdout.contains("+4.9 KiB"));
    assert!(folder.run("diff new.json base.toml").stdout.contains("-4.9 KiB"));
}
