//! The dhat crate as an oracle for call stacks. It is shown each request that we get while syn
//! parses and prints a file, and takes its stacks with the C runtime's unwinder.

#![cfg(feature = "stacks")]

use heapzones::{Sampling, ZoneAlloc, uncounted};
use serde_json::Value;
use std::alloc::{GlobalAlloc, Layout};
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

/// It has no `realloc`, since dhat leaves a reallocated block with its first stack.
struct Both(ZoneAlloc);

#[global_allocator]
static ALLOC: Both = Both(ZoneAlloc::system());

type Twins = HashMap<*mut u8, *mut u8>;

// dhat's block for each of ours, on the thread that is being compared.
thread_local!(static TWINS: RefCell<Option<&'static mut Twins>> = const { RefCell::new(None) });

fn with_twins(f: impl FnOnce(&mut Twins) -> Option<*mut u8>) {
    TWINS.with(|twins| {
        if let Ok(Some(twins)) = twins.try_borrow_mut().as_deref_mut() {
            uncounted(|| f(twins));
        }
    });
}

// SAFETY: both allocators get the caller's layout, and each gets back only its own blocks.
unsafe impl GlobalAlloc for Both {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: passed on from the caller.
        unsafe {
            let block = self.0.alloc(layout);
            with_twins(|twins| twins.insert(block, dhat::Alloc.alloc(layout)));
            block
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: passed on from the caller.
        unsafe {
            with_twins(|twins| twins.remove(&block).inspect(|&it| dhat::Alloc.dealloc(it, layout)));
            self.0.dealloc(block, layout);
        }
    }
}

/// The frames that a stack is promised to keep, with a line or without.
const DEPTH: usize = 128;

/// For each list of lines, the blocks and bytes in total, at the peak and live.
type Table = BTreeMap<Vec<String>, [u64; 6]>;

/// Only Rust's lines count: dhat also has the C library's, if its debug file is installed.
fn add<'a>(table: &mut Table, lines: impl Iterator<Item = (&'a str, u32)>, figures: [u64; 6]) {
    let name =
        |(path, line): (&str, _)| format!("{}:{line}", path.rsplit(['/', '\\']).next().unwrap());
    let lines = lines.filter(|&(path, line)| line > 0 && path.ends_with(".rs")).map(name).collect();
    let sums = table.entry(lines).or_default();
    sums.iter_mut().zip(figures).for_each(|(sum, figure)| *sum += figure);
}

fn ours() -> Table {
    let mut table = Table::new();
    for row in heapzones::stacks().rows.iter().filter(|row| row.zone == "/syn") {
        let lines =
            row.frames.iter().take(DEPTH).filter_map(|it| Some((it.file.as_deref()?, it.line?)));
        let figures = [row.total, row.at_peak, row.live].map(|it| [it.blocks, it.bytes]);
        add(&mut table, lines, figures.as_flattened().try_into().unwrap());
    }
    table
}

/// dhat writes a frame as `address: function (file:line:column)`.
fn theirs(profile: &Value) -> Table {
    let mut table = Table::new();
    for point in profile["pps"].as_array().unwrap() {
        let frames = point["fs"].as_array().unwrap().iter();
        let frames =
            frames.map(|it| profile["ftbl"][it.as_u64().unwrap() as usize].as_str().unwrap());
        let outside = frames.skip_while(|frame| !frame.contains("__rust_")).skip(1);
        let lines = outside.take(DEPTH).filter_map(|frame| {
            let mut place = frame.rsplit_once(" (")?.1.rsplitn(3, ':').skip(1);
            let line = place.next()?.parse().ok()?;
            Some((place.next()?, line))
        });
        let figures =
            ["tbk", "tb", "gbk", "gb", "ebk", "eb"].map(|key| point[key].as_u64().unwrap());
        add(&mut table, lines, figures);
    }
    table
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "an optimised build has no lines")]
fn every_stack_has_the_lines_and_the_figures_that_dhat_finds() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let profiler = dhat::Profiler::builder().file_name(file.path()).trim_backtraces(None).build();
    heapzones::set_sampling(Sampling::All);
    let twins = Box::leak(Box::default());
    let zone = heapzones::zone("syn");
    TWINS.set(Some(twins));
    let tree = syn::parse_file(include_str!("stacks_dhat.rs")).unwrap();
    drop(prettyplease::unparse(&tree));
    TWINS.take();
    drop(zone);
    heapzones::set_sampling(Sampling::Off);
    let ours = ours();
    drop(profiler);

    let theirs = theirs(&serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap());
    assert!(theirs.len() > 1000, "{}", theirs.len());
    for (lines, figures) in &theirs {
        let shared = |other: &&Vec<_>| lines.iter().zip(*other).take_while(|(a, b)| a == b).count();
        let nearest = || ours.keys().max_by_key(shared);
        assert_eq!(ours.get(lines), Some(figures), "{lines:?}\nour nearest: {:?}", nearest());
    }
    assert_eq!(ours.len(), theirs.len());
}
