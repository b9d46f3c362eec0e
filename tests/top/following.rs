//! Following a file through a program's life.

use std::fs;

use serde_json::Value;

use crate::pty::{DOWN, Top};
use crate::saved::{Saved, running};

/// `report` after `/compile/parse` has allocated and kept so many more blocks of 1 KiB.
fn grown(mut report: Value, blocks: u64) -> Value {
    for zone in 0..3 {
        let stats = &mut report["zones"][zone]["stats"];
        for (figure, unit) in
            [("current", 1024), ("max", 1024), ("total", 1024), ("total_blocks", 1)]
        {
            stats[figure] = (stats[figure].as_u64().unwrap() + blocks * unit).into();
        }
    }
    report
}

#[test]
fn rates_and_histories_come_from_the_files_own_times() {
    let saved = Saved::missing();
    saved.write(&running(), 8);
    let mut top = Top::start(&saved.path);
    top.shows(&["parse 19.5 KiB ▁ 502.9 KiB - "]);
    // 8 MiB in 4 s, then 2 MiB in 4 s.
    saved.write(&grown(running(), 8192), 4);
    top.shows(&["allocating 2.0 MiB/s · 2,048 blocks/s", "parse 8.0 MiB ▁█ 8.5 MiB 2.0 MiB/s"]);
    saved.write(&grown(running(), 10_240), 0);
    top.shows(&[
        "parse 10.0 MiB ▁▇█ 10.5 MiB 512.0 KiB/s",
        "GET /索引 87.9 KiB ▁▁▁ 107.4 KiB 0 B/s",
    ]);
    top.shows(&["120.1 KiB to 10.1 MiB in the last 8 s"]);
}

#[test]
fn it_waits_for_the_file_and_outlives_the_program() {
    let saved = Saved::missing();
    let mut top = Top::start(&saved.path);
    top.shows(&["waiting for a report", "Still trying: no such file", "every=1s"]);

    saved.write(&grown(running(), 1024), 7200);
    top.shows(&["no news, figures 2 h old", "current 1.1 MiB"]).hides("Still trying");
    let mut last = grown(running(), 2048);
    last["ended"] = "signal 15".into();
    saved.write(&last, 7200);
    top.shows(&["ended by signal 15, figures 2 h old", "current 2.1 MiB"]);

    fs::write(&saved.path, r#"{"format": "heap"#).unwrap();
    top.shows(&["current 2.1 MiB", "Still trying: the report is cut off"]);
    fs::remove_file(&saved.path).unwrap();
    top.shows(&["current 2.1 MiB", "Still trying: no such file"]);

    // Its totals are higher than before, but the old program has ended.
    saved.write(&grown(running(), 4096), 0);
    top.shows(&["current 4.1 MiB", "restarted", "parse 4.0 MiB ▁ 4.5 MiB - "]);
}

#[test]
fn a_restart_after_a_kill_starts_the_history_again() {
    let saved = Saved::missing();
    saved.write(&grown(running(), 1024), 1);
    let mut top = Top::start(&saved.path);
    top.shows(&["current 1.1 MiB"]);
    saved.write(&running(), 0);
    top.shows(&["restarted", "parse 19.5 KiB ▁ 502.9 KiB - "]);
}

#[test]
fn the_selection_follows_its_row_and_a_pause_holds_the_figures() {
    let saved = Saved::missing();
    saved.write(&running(), 1);
    let mut top = Top::start(&saved.path);
    top.shows(&["(process)"]).press(DOWN).shows(&["/GET /索引 ─", "2/6"]);
    top.press("p").shows(&["paused, figures"]);
    saved.write(&grown(running(), 1024), 0);
    // The file is looked at several times before the age has risen twice.
    for _ in 0..2 {
        let status = top.screen().lines().next().unwrap().to_owned();
        top.hides(&status);
    }
    assert!(top.screen().contains("current 120.1 KiB"));
    top.press("p").shows(&["current 1.1 MiB", "/GET /索引 ─", "5/6"]);
}
