//! The line that is named is one that the program's authors can change.

use crate::{block, rows_of, sampled};
use bytes::BytesMut;
use heapzones::{Sampling, StackRow, Zone, stacks};
use std::backtrace::Backtrace;
use std::collections::BTreeSet;
use std::hint::black_box;

fn own_line(row: &StackRow) -> u32 {
    let site = row.own_site().unwrap();
    assert!(site.own && site.file.as_ref().unwrap().ends_with("tests/stacks/own_sites.rs"));
    site.line.unwrap()
}

#[test]
fn each_line_that_fills_a_dependencys_buffer_leads_with_that_dependency_beneath() {
    sampled(Sampling::All, || {
        let zone = Zone::named("work").enter();
        let (_large, first) = (black_box(BytesMut::with_capacity(2048)), line!());
        let (_small, second) = (black_box(BytesMut::with_capacity(1024)), line!());
        drop(zone);

        let mut stacks = stacks();
        stacks.rows.retain(|row| row.zone == "/work");
        assert_eq!(Vec::from_iter(stacks.rows.iter().map(own_line)), [first, second]);
        let site = stacks.rows[0].site().unwrap();
        let (package, file) = site.file.as_ref().unwrap().split_once('/').unwrap();
        assert!(!site.own && package.starts_with("bytes-1.") && file == "src/bytes_mut.rs");

        let table = stacks.to_string();
        let lines: Vec<_> = table.lines().skip(3).collect();
        for (at, size, line) in [(0, "2.0 KiB", first), (2, "1.0 KiB", second)] {
            let is_own = lines[at].contains(&format!("own_sites.rs:{line}"));
            assert!(
                is_own && lines[at].contains(size) && lines[at + 1].contains("└ bytes"),
                "{table}"
            );
        }
    });
}

#[test]
fn the_caller_of_a_derived_clone_is_the_site() {
    #[derive(Clone)]
    struct Leaf(#[allow(dead_code)] String);
    #[derive(Clone)]
    struct Tree(#[allow(dead_code)] Vec<Leaf>);

    sampled(Sampling::All, || {
        let tree = Tree(vec![Leaf("a".to_owned()), Leaf("b".to_owned())]);
        let (_copy, line) = (Zone::named("work").run(|| black_box(tree.clone())), line!());
        let stacks = stacks();
        let rows = rows_of(&stacks, "/work");
        assert_eq!(rows.iter().map(|row| row.total.blocks).sum::<u64>(), 3);
        assert!(rows.iter().all(|row| own_line(row) == line && row.site() == row.own_site()));
    });
}

#[test]
fn the_unwinder_is_no_site() {
    sampled(Sampling::All, || {
        let (_trace, line) =
            (Zone::named("work").run(|| black_box(Backtrace::force_capture())), line!());
        let stacks = stacks();
        let sites = rows_of(&stacks, "/work").into_iter().map(|row| row.site().unwrap().line);
        assert_eq!(BTreeSet::from_iter(sites), [Some(line)].into());
    });
}

#[test]
fn no_frame_holds_an_absolute_path() {
    sampled(Sampling::All, || {
        let _block = Zone::named("work").run(|| block!(10));
        let stacks = stacks();
        let frames = stacks.rows.iter().flat_map(|row| &row.frames);
        let files: BTreeSet<_> = frames.filter_map(|frame| frame.file.as_deref()).collect();
        assert!(
            !files.iter().any(|file| file.starts_with('/') || file.contains([':', '\\'])),
            "{files:?}"
        );
        assert!(files.contains("library/alloc/src/vec/mod.rs"), "{files:?}");
        assert!(files.contains("heapzones/src/handles/zone.rs"), "{files:?}");
    });
}

#[test]
fn an_allocation_that_failed_has_its_site() {
    sampled(Sampling::Every(1 << 30), || {
        let zone = Zone::named("work");
        zone.set_hard_budget(Some(1000));
        let (result, line) = (zone.run(|| Vec::<u8>::new().try_reserve_exact(2048)), line!());
        assert!(result.is_err());
        let table = stacks().to_string();
        let (_, failed) = table.split_once("allocations that failed").unwrap();
        assert!(
            failed.contains("2.0 KiB") && failed.contains(&format!("own_sites.rs:{line}")),
            "{table}"
        );
    });
}
