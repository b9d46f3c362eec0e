//! `report_on_exit` and `HEAPZONES`, in a child process.

use std::hint::black_box;
use std::process::Command;
use std::{env, fs};

use heapzones::{Kind, Zone};
use tempfile::TempDir;

use crate::support::{Outcome, program, words};

const STATUS: i32 = 42;

/// The row of the zone in `host`, after its share and bar.
const FIGURES: &str = "0 B 3.0 MiB 3.0 MiB 1";

/// The program that the tests below run.
#[test]
#[ignore = "runs as the child process of other tests"]
fn host() {
    let Ok(ending) = env::var("HOST_ENDING") else {
        return;
    };
    let report = heapzones::report_on_exit();
    Zone::named("work").run(|| Kind::named("Page").run(|| drop(black_box(vec![0u8; 3 << 20]))));
    match ending.as_str() {
        "panic" => panic!("the host's own failure"),
        "chdir" => env::set_current_dir("inner").unwrap(),
        _ => {}
    }
    drop(report);
    std::process::exit(STATUS);
}

fn command(folder: &TempDir, variable: &str) -> Command {
    let mut command = program(env::current_exe().unwrap());
    command.args(["exit::host", "--exact", "--ignored"]).current_dir(folder);
    command.env("HOST_ENDING", "return").env("HEAPZONES", variable);
    // Resolving a backtrace takes enough memory to move the peak.
    command.env("RUST_BACKTRACE", "0").env_remove("RUST_TEST_NOCAPTURE");
    command
}

#[track_caller]
fn stderr(command: &mut Command) -> String {
    let outcome = Outcome::from(command.output().unwrap());
    assert_eq!(outcome.status, STATUS, "{outcome:?}");
    outcome.stderr
}

fn has_table(stderr: &str) -> bool {
    words(stderr).iter().any(|row| row.starts_with("├─ work 3.0 MiB") && row.ends_with(FIGURES))
}

fn files(folder: &TempDir) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn the_table_is_the_default() {
    let folder = TempDir::new().unwrap();
    assert!(has_table(&stderr(command(&folder, "").env_remove("HEAPZONES"))));
    for variable in ["", " , ", "table", " Table ,table"] {
        let stderr = stderr(&mut command(&folder, variable));
        assert!(has_table(&stderr) && stderr.matches("(process)").count() == 1, "{stderr}");
    }
    assert!(files(&folder).is_empty());
}

#[test]
fn off_prints_nothing() {
    for variable in ["off", "table,census,off"] {
        assert_eq!(stderr(&mut command(&TempDir::new().unwrap(), variable)), "");
    }
}

#[test]
fn census_is_switched_on_and_printed_with_the_resident_size() {
    for (variable, with_table) in [("census", false), ("census,table", true)] {
        let stderr = stderr(&mut command(&TempDir::new().unwrap(), variable));
        let rows = words(&stderr);
        for row in ["2-4 MiB 0 B 0 3.0 MiB 1", "Page 0 B 0 3.0 MiB 1"] {
            assert!(rows.iter().any(|found| found == row), "{stderr}");
        }
        assert!(stderr.contains("resident size: "), "{stderr}");
        assert_eq!(has_table(&stderr), with_table);
    }
}

#[test]
fn each_bad_item_gets_one_line_and_the_rest_are_served() {
    let variable = "tabel,json,table=x,a\nb,pprof=no/folder,table";
    let stderr = stderr(&mut command(&TempDir::new().unwrap(), variable));
    let lines: Vec<_> = stderr.lines().collect();
    for (line, item) in lines.iter().zip(["tabel", "json", "table=x", r"a\nb", "no/folder"]) {
        assert!(line.starts_with("heapzones: ") && line.contains(item), "{stderr}");
    }
    assert!(lines[5].starts_with("Peak heap") && has_table(&stderr), "{stderr}");
}

#[test]
fn the_report_survives_a_panic() {
    let folder = TempDir::new().unwrap();
    let outcome = Outcome::from(command(&folder, "").env("HOST_ENDING", "panic").output().unwrap());
    assert!(outcome.stdout.contains("the host's own failure"));
    assert!(outcome.status == 101 && has_table(&outcome.stderr), "{outcome:?}");
}

#[test]
fn a_closed_stderr_leaves_the_status_alone() {
    let closed = std::io::pipe().unwrap().1;
    stderr(command(&TempDir::new().unwrap(), "table,census,bad").stderr(closed));
}

#[cfg(not(feature = "reports"))]
#[test]
fn a_file_names_the_feature_that_it_needs() {
    let folder = TempDir::new().unwrap();
    let stderr = stderr(&mut command(&folder, "json=a.json"));
    assert!(stderr.lines().count() == 1 && stderr.contains("\"reports\""), "{stderr}");
    assert!(files(&folder).is_empty());
}

#[cfg(feature = "reports")]
#[test]
fn every_format_is_written() {
    let folder = TempDir::new().unwrap();
    let variable = "json=a,html=b,trace=c,pprof=d,folded=e,openmetrics=f=g";
    assert_eq!(stderr(&mut command(&folder, variable)), "");
    assert_eq!(files(&folder), ["a", "b", "c", "d", "e", "f=g"]);
    let read = |name| fs::read(folder.path().join(name)).unwrap();
    let text = |name| String::from_utf8(read(name)).unwrap();
    let report = heapzones::Snapshot::read_json(&read("a")[..]).unwrap();
    assert_eq!(report.get("/work").unwrap().stats.max, 3 << 20);
    assert!(text("b").contains("<html") && text("b").contains("work"));
    assert!(text("c").contains("traceEvents"));
    assert!(read("d").starts_with(b"\x1f\x8b"));
    assert!(text("e").ends_with("work 3145728\n"));
    assert!(text("f=g").contains("heapzones_max_bytes{zone=\"/work\"} 3145728\n"));
}

#[cfg(feature = "reports")]
#[test]
fn a_path_has_the_process_id_and_starts_where_the_program_did() {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("inner")).unwrap();
    let mut command = command(&folder, "off,json=run-%p.json");
    command.env("HOST_ENDING", "chdir").stdout(std::process::Stdio::null());
    let mut child = command.spawn().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(STATUS));
    assert_eq!(files(&folder), ["inner", &format!("run-{}.json", child.id())]);
}

#[cfg(all(feature = "reports", target_os = "linux"))]
#[test]
fn a_report_to_redirected_output_is_added_to_it() {
    let folder = TempDir::new().unwrap();
    let log = fs::File::create(folder.path().join("log")).unwrap();
    stderr(command(&folder, "folded=/dev/stdout").stdout(log));
    let log = fs::read_to_string(folder.path().join("log")).unwrap();
    assert!(log.contains("running 1 test") && log.ends_with("work 3145728\n"), "{log}");
}
