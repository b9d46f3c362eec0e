use super::*;
use crate::analysis::figures::stacks::FrameFields;
use crate::analysis::figures::{Frame, StackRow};

fn frame(function: &str, place: Option<(&str, u32)>) -> Frame {
    let file = place.map(|(file, _)| file.to_owned());
    let (function, line) = (Some(function.to_owned()), place.map(|(_, line)| line));
    Frame::new(FrameFields { function, file, line, ..FrameFields::default() })
}

fn stacks(rows: Vec<StackRow>, samples: u64, exact: bool) -> Stacks {
    Stacks { rows, samples, dropped: 0, exact, failed: Vec::new() }
}

/// Blocks of 1 KiB: `live` now and at the peak, and `temporary` more.
fn row(zone: &str, site: Frame, live: u64, temporary: u64) -> StackRow {
    let blocks = |blocks| Count { blocks, bytes: blocks << 10 };
    StackRow {
        zone: zone.to_owned(),
        frames: vec![frame("alloc::raw_vec::finish_grow", None), site],
        live: blocks(live),
        at_peak: blocks(live),
        total: blocks(live + temporary),
        temporary: blocks(temporary),
        growing: false,
    }
}

#[test]
fn rows_of_one_line_are_one_site_under_their_zone() {
    let push = |function| frame(function, Some(("/home/app/src/list.rs", 12)));
    let rows = vec![
        row("/", frame("app::main", Some(("/home/app/src/main.rs", 3))), 1, 0),
        row("/parse", frame("app::lex", Some(("/home/app/src/lex.rs", 7))), 0, 2000),
        row("/parse", push("push<u8>"), 2, 0),
        StackRow { growing: true, ..row("/parse", push("push<u16>"), 3, 0) },
        StackRow { frames: Vec::new(), ..row("/parse", push(""), 4, 0) },
    ];
    let expected = "\
Call stacks, estimated (~) from 90 samples
 at peak   current     total  line                function
/parse
~5.0 KiB  ~5.0 KiB  ~5.0 KiB  app/src/list.rs:12  push<u8>
~4.0 KiB  ~4.0 KiB  ~4.0 KiB  (no frames)
     0 B       0 B  ~2.0 MiB  app/src/lex.rs:7    app::lex
(no zone)
~1.0 KiB  ~1.0 KiB  ~1.0 KiB  app/src/main.rs:3   app::main

The most temporary blocks, freed before their thread allocated another:
temporary  of blocks  line              function
/parse
   ~2,000     ~2,000  app/src/lex.rs:7  app::lex

Leak suspects, which kept growing up to the last generation's end:
 at peak   current  blocks  line                function
/parse
~5.0 KiB  ~5.0 KiB      ~5  app/src/list.rs:12  push<u8>

Past the limit of distinct stacks: 4 samples without frames.";
    assert_eq!(Stacks { dropped: 4, ..stacks(rows, 90, false) }.to_string(), expected);
}

#[test]
fn the_zone_that_held_most_leads_even_with_smaller_sites() {
    let site = |zone, function, live| row(zone, frame(function, None), live, 0);
    let rows = vec![site("/one", "f", 3), site("/many", "g", 2), site("/many", "h", 2)];
    let text = stacks(rows, 7, true).to_string();
    let zones: Vec<_> = text.lines().filter(|line| line.starts_with('/')).collect();
    assert_eq!(zones, ["/many", "/one"]);
}

#[test]
fn without_lines_it_shows_functions_and_says_how_to_get_lines() {
    let rows = (1..=25).map(|n| row("/", frame(&format!("app::f{n}"), None), n, 0)).collect();
    let text = stacks(rows, 210, true).to_string();
    assert!(text.contains("20.0 KiB  app::f20\n") && !text.contains('~'), "{text}");
    assert!(text.contains("15.0 KiB  (5 more)\n"), "{text}");
    assert!(text.ends_with(NO_LINES.trim_end()), "{text}");
}

/// A row of `/` in which a line of the program called a line of `bytes`.
fn calling(own_line: u32, their_line: u32, live: u64) -> StackRow {
    let theirs = frame("reserve", Some(("bytes-1.9.0/src/lib.rs", their_line)));
    let mut own = frame("app::fill", Some(("src/db.rs", own_line)));
    own.own = true;
    let mut row = row("/", theirs, live, 0);
    row.frames.push(own);
    row
}

fn table(stacks: &Stacks, top: usize, sort: Sort) -> String {
    let mut out = String::new();
    write(&mut out, stacks, Layout { top: Some(top), sort: Some(sort) });
    out
}

#[test]
fn the_programs_lines_lead_and_what_is_left_out_is_added_up() {
    let mut rows = vec![calling(5, 70, 20), calling(9, 70, 30), calling(14, 70, 10)];
    rows.extend([calling(5, 80, 25), calling(5, 81, 10), calling(5, 82, 5)]);
    let expected = "\
Call stacks of all 100 blocks
 at peak   current     total  line                         function
(no zone)
60.0 KiB  60.0 KiB  60.0 KiB  src/db.rs:5                  app::fill
25.0 KiB  25.0 KiB  25.0 KiB  └ bytes-1.9.0/src/lib.rs:80  reserve
35.0 KiB  35.0 KiB  35.0 KiB  └ (3 more)
30.0 KiB  30.0 KiB  30.0 KiB  src/db.rs:9                  app::fill
30.0 KiB  30.0 KiB  30.0 KiB  └ bytes-1.9.0/src/lib.rs:70  reserve
10.0 KiB  10.0 KiB  10.0 KiB  (1 more)
Left out: 1 site with 10.0 KiB at the peak (10.0%).
For more: heapzones show REPORT.json --top N --sort at-peak|current|total|blocks
";
    let stacks = stacks(rows, 100, true);
    assert_eq!(table(&stacks, 2, Sort::AtPeak), expected);
    assert!(!table(&stacks, 6, Sort::AtPeak).contains("more"));
}

#[test]
fn another_figure_chooses_other_sites() {
    let rows = vec![row("/a", frame("kept", None), 9, 0), row("/b", frame("churn", None), 1, 30)];
    let text = table(&stacks(rows, 40, true), 1, Sort::Blocks);
    assert!(text.contains(" 31  churn\n") && !text.contains("kept"), "{text}");
    assert!(text.contains("Left out: 1 site with 9 blocks (22.5%)."), "{text}");
}

#[test]
fn long_names_and_huge_figures_fit() {
    let name = "解析\x1b[2J\n".repeat(100);
    let many = Count { blocks: u64::MAX, bytes: u64::MAX };
    let row = StackRow {
        zone: format!("/{name}"),
        frames: vec![frame(&name, Some((&name, u32::MAX)))],
        live: many,
        at_peak: many,
        total: many,
        temporary: many,
        growing: true,
    };
    let stacks = Stacks { dropped: 1, ..stacks(vec![row; 2], u64::MAX, false) };
    super::super::tests::assert_fits(&stacks.to_string());
}
