//! Finding one's way by keyboard.

use serde_json::{Value, json};

use crate::pty::{DOWN, END, ENTER, ESCAPE, LEFT, RIGHT, Top, UP};
use crate::saved::{Saved, running};

fn browse(report: &Value, test: impl FnOnce(&mut Top)) {
    let saved = Saved::new(report);
    let mut top = Top::start(&saved.path);
    test(top.shows(&["(process)", "q quit"]));
    assert!(top.press("q").ends().success());
}

#[test]
fn each_view_has_its_key() {
    browse(&running(), |top| {
        top.press("2").shows(&["/acme 78.1 KiB", "/acme/query 39.1 KiB", "/globex 8.8 KiB"]);
        top.press("3").shows(&["main #1", "thread #2"]);
        top.press("\t").shows(&["/compile src/main.rs 2.5 s 29.3 KiB"]);
        top.press("\t").shows(&["src/serve.rs:19 (growing) app::remember", "from 310 samples"]);
        top.press("6").shows(&["syntax 1000 B"]);
        top.press("\t").shows(&["No request is in flight"]);
        top.press("\t").shows(&["(process)"]);
    });
}

#[test]
fn an_empty_view_says_how_to_fill_it() {
    let mut report = running();
    (report["stacks"], report["scopes"]) = (Value::Null, json!([]));
    browse(&report, |top| {
        top.press("5").shows(&["No call stacks"]).press("sS\rjh");
        top.press("2").shows(&["StatsScope::named"]);
    });
}

#[test]
fn siblings_are_sorted_by_any_column_and_stay_a_tree() {
    browse(&running(), |top| {
        top.shows(&["current▼", "├─ GET", "├─ compile", "│ ├─ parse", "└─ (no zone)"]);
        top.press("s").shows(&["max▼", "├─ compile", "│ ├─ parse", "├─ GET", "└─ (no zone)"]);
        top.press("r").shows(&["max▲", "├─ (no zone)", "├─ GET", "└─ compile", "└─ parse"]);
        top.press("SS").shows(&["zone▲", "├─ (no zone)", "├─ compile", "└─ GET"]);
        // The chosen column stays when others must go.
        top.press("S").shows(&["total▼"]).resize(30, 40);
        top.shows(&["zone current total▼", "(process) 120.1 KiB 1.2 MiB"]);
    });
}

#[test]
fn the_filter_takes_names_as_they_are_typed_and_keeps_ancestors() {
    browse(&running(), |top| {
        top.press("/PARSE ").shows(&["(process)", "└─ compile", "└─ parse", "1/3"]);
        top.press("q").shows(&["Nothing matches", "filter: PARSE q"]);
        top.press(ESCAPE).shows(&["1/6"]);
        top.press("/get /索引x\x7f\r").shows(&["└─ GET /索引", "q quit", "1/2"]);
        top.press(ESCAPE).shows(&["1/6"]);
    });
}

#[test]
fn zones_fold_and_unfold() {
    browse(&running(), |top| {
        top.press(&DOWN.repeat(3)).shows(&["4/6"]).press(LEFT).shows(&["3/6"]);
        top.press(LEFT).shows(&["compile [+]", "3/4"]);
        top.press(RIGHT).shows(&["parse", "3/6"]).press(UP).shows(&["2/6"]);
    });
}

#[test]
fn enter_leads_from_a_zone_to_its_lines_and_their_callers() {
    browse(&running(), |top| {
        top.press("jj\r").shows(&["in /compile", "├─ parse", "1/3"]).hides("GET");
        top.press(ENTER).shows(&["src/parse.rs:42", "src/parse.rs:57", "1/2"]).hides("serve.rs");
        top.press(ENTER).shows(&[
            "stack 1 of 1 ~11.7 KiB",
            "finish_grow",
            "app::parse",
            "main.rs:7",
        ]);
        top.press(ESCAPE).shows(&["src/parse.rs:57"]).press(ESCAPE).shows(&["├─ parse", "1/3"]);
        top.press(ESCAPE).shows(&["GET", "3/6"]);
        top.press(END).press(ENTER).shows(&["in (no zone)", "(no frames)", "1/1"]);
    });
}

#[test]
fn a_long_deep_tree_scrolls_and_any_size_of_screen_will_do() {
    let mut report = running();
    let mut zones = vec![report["zones"][0].clone()];
    let mut path = String::new();
    for depth in 1..=60 {
        let mut zone = report["zones"][3].clone();
        path += &format!("/level{depth}");
        (zone["name"], zone["path"]) = (json!(format!("level{depth}")), json!(path));
        zone["depth"] = depth.into();
        zones.push(zone);
    }
    report["zones"] = zones.into();
    browse(&report, |top| {
        top.press(&"j".repeat(60)).shows(&["[60] level60 87.9 KiB", "61/121"]).hides("(process)");
        for (rows, columns) in [(2, 3), (3, 80), (40, 9), (8, 30), (70, 300)] {
            top.resize(rows, columns);
            // The cursor shows that the keys before the filter's have been served.
            top.press("5\r2?x1/").wait_until("a cursor", |top| top.has_cursor());
            top.press(ENTER).wait_until("no cursor", |top| !top.has_cursor());
        }
        top.press("g").shows(&["(process)", "1/121"]);
    });
}
