//! Which input a run is blamed on.

use std::any::Any;
use std::ops::Range;
use std::thread;

use heapzones::{PhaseStats, Zone, ZoneContext, phase};

use crate::child::in_child;
use crate::{TAG_PAGES, alone, block, overhead, stats};

fn rows(stats: &PhaseStats) -> Vec<(&str, [u64; 4])> {
    stats.inputs.iter().map(|i| (&*i.label, [i.runs, i.demand, i.total, i.total_blocks])).collect()
}

#[test]
fn runs_are_added_up_by_label_in_order_of_first_appearance() {
    let _alone = alone();
    for (label, bytes) in [("z", 10), ("a", 500), ("z", 30), ("", 1), ("z", 20)] {
        thread::scope(|threads| {
            threads.spawn(|| phase("by label").label("draft").label(label).run(|| block(bytes)));
        });
    }
    phase("by label").run(|| block(7));
    let stats = stats("by label");
    assert_eq!(rows(&stats), [("z", [3, 30, 60, 3]), ("a", [1, 500, 500, 1]), ("", [1, 1, 1, 1])]);
    assert_eq!((stats.runs, stats.inputs_left_out), (6, 0));
}

#[test]
fn a_pass_hook_takes_the_outer_label_and_is_not_charged_for_its_box() {
    fn start_pass(name: &str) -> Box<dyn Any> {
        let run = phase(name);
        heapzones::uncounted(|| Box::new(run))
    }
    let _alone = alone();
    for (file, bytes) in [("a.rs", 100), ("b.rs", 300)] {
        let _file = phase("hooked").label(file);
        let _outer = start_pass("optimise");
        let _inner = start_pass("inline");
        drop(block(bytes));
    }
    let stats = Zone::named("hooked").child("optimise").child("inline").phase_stats().unwrap();
    assert_eq!(stats.worst[0].label.as_deref(), Some("b.rs"));
    assert_eq!(rows(&stats), [("a.rs", [1, 100, 100, 1]), ("b.rs", [1, 300, 300, 1])]);
}

#[test]
fn the_nearest_label_comes_through_a_context_and_plain_scopes() {
    let _alone = alone();
    let context = phase("crate")
        .label("far")
        .run(|| phase("file").label("near").run(|| heapzones::measure(ZoneContext::current).0));
    let labels = thread::spawn(move || {
        let _context = context.enter();
        [phase("item").finish().label, phase("item").label("own").finish().label]
    });
    assert_eq!(labels.join().unwrap(), ["near", "own"].map(|label| Some(label.to_owned())));
    assert_eq!(phase("item").finish().label, None);
}

#[test]
fn labels_past_the_limit_are_counted_and_take_no_memory() {
    in_child(|| {
        let run = |zone: usize, labels: Range<usize>| {
            labels.for_each(|label| drop(phase(&zone.to_string()).label(label)));
        };
        let runs = |zone: usize, labels: Range<usize>| {
            run(zone, labels);
            let stats = stats(&zone.to_string());
            (stats.inputs.len(), stats.inputs_left_out)
        };
        assert_eq!(runs(0, 0..65_000), (65_000, 0));
        assert_eq!(runs(1, 0..542), (536, 6));
        let full = overhead();
        run(1, 535..10_535);
        let later = overhead();
        assert!(later < full + TAG_PAGES, "{full} grew to {later}");
        assert_eq!(runs(1, 10_535..10_536), (536, 10_006));
        let last = stats("1").inputs.pop().unwrap();
        assert_eq!((&*last.label, last.runs), ("535", 2));
        assert_eq!(runs(2, 0..100), (0, 100));
    });
}

#[test]
fn threads_that_race_for_a_label_share_its_row() {
    let _alone = alone();
    thread::scope(|threads| {
        for _ in 0..8 {
            threads
                .spawn(|| (0..1100).for_each(|n| drop(phase("raced").label(n).run(|| block(5)))));
        }
    });
    let stats = stats("raced");
    assert_eq!((stats.inputs.len(), stats.inputs_left_out), (1100, 0));
    assert!(rows(&stats).iter().all(|(_, figures)| *figures == [8, 5, 40, 8]));
}
