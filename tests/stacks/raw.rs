//! Reports without names, and the names that the command finds for them.

use crate::{block, child, rows_of, sampled};
use heapzones::{Report, Sampling, Zone, raw_report};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::{env, fs};

/// Keeps blocks from two lines, and returns the second.
fn work() -> u32 {
    let _zone = Zone::named("work").enter();
    std::mem::forget(block!(100));
    (std::mem::forget(block!(5000)), line!()).1
}

fn show(report: &Report, args: &[&OsStr]) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    report.write_json(&file).unwrap();
    let mut command = child::program(env!("CARGO_BIN_EXE_heapzones"));
    command.arg("show").arg(file.path()).args(args).output().unwrap()
}

fn with_debug_file(report: &Report, path: &Path) -> Output {
    show(report, &["--format=json".as_ref(), "--debug-file".as_ref(), path.as_ref()])
}

fn build_id(report: &Report) -> String {
    let rows = rows_of(report.stacks.as_ref().unwrap(), "/work");
    rows[0].frames[0].build_id.as_deref().unwrap().to_owned()
}

fn this_program() -> PathBuf {
    env::current_exe().unwrap()
}

#[test]
fn a_failed_allocation_names_its_line_at_once() {
    let (fail, line) = (|| Vec::<u8>::new().try_reserve_exact(2048).is_err(), line!());
    if child::is_child() {
        let (_report, zone) = (heapzones::report_on_exit(), Zone::named("work"));
        zone.set_hard_budget(Some(1000));
        return assert!(zone.run(fail));
    }
    let output = child::this_test().env("HEAPZONES", "stacks").output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(stderr.contains(&format!("allocation was at tests/stacks/raw.rs:{line} ")), "{stderr}");
}

#[test]
fn a_raw_report_keeps_its_stacks_apart_and_says_how_to_name_them() {
    sampled(Sampling::All, || {
        work();
        // Names that are known already stay out of it too.
        heapzones::stacks();
        let report = raw_report();
        let rows = rows_of(report.stacks.as_ref().unwrap(), "/work");
        assert_eq!(Vec::from_iter(rows.iter().map(|row| row.live.bytes)), [5000, 100]);
        let mut frames = rows.iter().flat_map(|row| &row.frames);
        assert!(
            frames.all(|it| it.address.is_some() && it.function.is_none() && it.file.is_none())
        );

        let table = report.to_string();
        let sizes = table.lines().filter(|line| line.contains("(raw stack "));
        assert_eq!(sizes.filter(|it| it.contains("4.9 KiB") || it.contains(" 100 B")).count(), 2);
        assert!(table.contains("--debug-file") && table.contains(&build_id(&report)), "{table}");
    });
}

#[test]
fn the_command_finds_what_the_process_would_have() {
    sampled(Sampling::All, || {
        let line = work();
        let (raw, named) = (raw_report(), heapzones::stacks());
        let lines = |stacks| {
            let frames = rows_of(stacks, "/work").into_iter().flat_map(|row| &row.frames);
            let frames = frames.filter(|frame| frame.build_id.as_deref() == Some(&build_id(&raw)));
            Vec::from_iter(frames.map(|it| (it.function.clone(), it.file.clone(), it.line, it.own)))
        };
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("ab")).unwrap();
        fs::write(folder.path().join("README"), "not a binary").unwrap();
        std::os::unix::fs::symlink(this_program(), folder.path().join("ab/cd.debug")).unwrap();
        let output = with_debug_file(&raw, folder.path());
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        let found = Report::read_json(&*output.stdout).unwrap().stacks.unwrap();
        assert_eq!(lines(&found), lines(&named));
        let larger = found.rows.iter().find(|row| row.zone == "/work" && row.live.bytes == 5000);
        let site = larger.unwrap().own_site().unwrap();
        assert_eq!((site.file.as_deref(), site.line), (Some("tests/stacks/raw.rs"), Some(line)));
    });
}

#[test]
fn a_debug_file_of_no_use_gets_a_message_with_the_build_id() {
    sampled(Sampling::All, || {
        work();
        let (report, folder) = (raw_report(), tempfile::tempdir().unwrap());
        let cut = folder.path().join("cut");
        fs::write(&cut, &fs::read(this_program()).unwrap()[..100_000]).unwrap();
        for (path, status, cause) in [
            (Path::new(env!("CARGO_BIN_EXE_heapzones")), 2, "of another build"),
            (&cut, 2, "cannot read it"),
            (&folder.path().join("missing"), 2, "No such file"),
            (folder.path(), 0, "no debug information was found"),
        ] {
            let output = with_debug_file(&report, path);
            let message = String::from_utf8(output.stderr).unwrap();
            assert!(message.contains(cause) && message.contains(&build_id(&report)), "{message}");
            assert_eq!(output.status.code(), Some(status));
        }
    });
}
