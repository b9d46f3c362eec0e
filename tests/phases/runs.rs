use std::panic::{catch_unwind, resume_unwind};

use heapzones::{Zone, phase};

use crate::{TAG_PAGES, alone, block, overhead, stats};

#[test]
fn runs_add_up_and_the_five_worst_are_kept() {
    let _alone = alone();
    assert_eq!(Zone::named("sums").phase_stats(), None);
    let sizes = [300, 700, 100, 700, 500, 200, 600];
    let mut time = std::time::Duration::ZERO;
    for (number, size) in sizes.into_iter().enumerate() {
        let phase = phase("sums").label(format_args!("#{number}")).size(size);
        let _kept = block(10);
        drop(block(size));
        time += phase.finish().time;
    }

    let stats = stats("sums");
    assert_eq!((stats.runs, stats.time), (7, time));
    assert_eq!((stats.total, stats.retained, stats.net), (3_170, 70, 70));
    assert_eq!((stats.max, stats.max_net), (710, 710));
    let labels: Vec<_> = stats.worst.iter().flat_map(|run| &run.label).collect();
    assert_eq!(labels, ["#1", "#3", "#6", "#4", "#0"]);
    assert_eq!(stats.worst[4].size, Some(300));

    let snapshot = heapzones::snapshot();
    assert_eq!(snapshot.get("/sums").unwrap().phase, Some(stats));
    assert_eq!(snapshot.get("/").unwrap().phase, None);
}

#[test]
fn a_phase_that_frees_its_input_grows_the_process_by_less_than_it_holds() {
    let _alone = alone();
    let input = block(1_000);
    let phase = phase("lower");
    drop(input);
    let _output = block(1_200);
    let stats = phase.finish().stats;
    assert_eq!((stats.max, stats.max_net, stats.net), (1_200, 200, 200));
}

#[test]
fn the_absolute_max_adds_what_was_live_before() {
    let _alone = alone();
    const MB: u64 = 1_000_000;
    let _held = block(30 * MB as usize);
    let phase = phase("absolute");
    drop(block(20 * MB as usize));
    // The test harness holds a little too.
    let absolute_max = phase.finish().absolute_max;
    assert!((50 * MB..51 * MB).contains(&absolute_max), "{absolute_max}");
    assert_eq!(stats("absolute").absolute_max, absolute_max);
}

#[test]
fn labels_and_figures_are_in_no_scope() {
    let _alone = alone();
    struct Wasteful;
    impl std::fmt::Display for Wasteful {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str(&"x".repeat(100))
        }
    }
    let ((), seen) = heapzones::measure(|| {
        for _ in 0..200 {
            let run = phase("silent").label(Wasteful).finish();
            assert_eq!(run.label.map(|label| label.len()), Some(100));
        }
        assert_eq!(stats("silent").runs, 200);
        assert_eq!(Zone::named("silent").estimate(1).unwrap().total, 0);
    });
    assert_eq!((seen.total, seen.net), (0, 0));
}

#[test]
fn recursion_is_one_run() {
    fn descend(depth: u64) {
        let phase = phase(["even", "odd"][depth as usize % 2]);
        let _held = block(100);
        if depth > 1 {
            descend(depth - 1);
        }
        assert_eq!(phase.finish().stats.max, 100 * depth);
    }
    let _alone = alone();
    descend(40);
    descend(2);
    let even = stats("even");
    assert_eq!((even.runs, even.total), (2, 4_200));
    let odd = Zone::named("even").child("odd").phase_stats().unwrap();
    assert_eq!((odd.runs, odd.total), (2, 4_000));
}

#[test]
fn phases_may_end_in_any_order() {
    let _alone = alone();
    let first = phase("first");
    let second = phase("second");
    drop(block(10));
    assert_eq!(first.finish().stats.total, 10);
    drop(block(5));
    assert_eq!(second.finish().stats.total, 15);
    assert_eq!(Zone::current(), Zone::root());

    let outer = phase("first");
    let inner = phase("first");
    drop(outer);
    drop(phase("first"));
    drop(inner);
    assert_eq!(stats("first").runs, 2);
    drop(phase("first"));
    assert_eq!(stats("first").runs, 3);
}

#[test]
fn a_run_that_unwinds_is_marked_and_is_the_worst_only_if_all_did() {
    struct CleanUp;
    impl Drop for CleanUp {
        fn drop(&mut self) {
            phase("clean up").label("whole").run(|| ());
        }
    }
    let _alone = alone();
    let fail = || {
        let _clean_up = CleanUp;
        phase("unwound").label("bad").run(|| {
            drop(block(1_000_000));
            resume_unwind(Box::new(()))
        })
    };
    let worst = |name| Vec::from_iter(stats(name).worst.into_iter().map(|r| (r.label, r.panicked)));
    let run = |label: &str, panicked| (Some(label.to_owned()), panicked);

    catch_unwind(fail).unwrap_err();
    assert_eq!(worst("unwound"), [run("bad", true)]);
    assert_eq!(worst("clean up"), [run("whole", false)]);

    drop(phase("unwound").label("good"));
    assert_eq!(worst("unwound"), [run("good", false), run("bad", true)]);
    let stats = stats("unwound");
    assert_eq!((stats.runs, stats.max, stats.demand), (2, 1_000_000, 1_000_000));
    assert_eq!(
        (stats.inputs.len(), &*stats.inputs[0].label, stats.inputs_left_out),
        (1, "good", 0)
    );
}

#[test]
fn very_deep_recursion_ends_in_either_order_on_a_small_stack() {
    let _alone = alone();
    let descend = |outermost_first: bool| {
        let mut runs = vec![phase("deep").label("a.rs")];
        runs.extend((1..10_000).map(|_| phase("deep")));
        assert_eq!(phase("leaf").finish().label.as_deref(), Some("a.rs"));
        if !outermost_first {
            runs.reverse();
        }
    };
    let small = std::thread::Builder::new().stack_size(128 << 10);
    small.spawn(move || [true, false].map(descend)).unwrap().join().unwrap();
    assert_eq!(stats("deep").runs, 2);
}

#[test]
fn an_endless_chain_of_overlapping_runs_leaves_memory_flat() {
    let _alone = alone();
    let mut current = phase("chain");
    let mut overhead_after = |runs| {
        (0..runs).for_each(|n| current = phase("chain").label(n));
        overhead()
    };
    let (warm, later) = (overhead_after(1000), overhead_after(10_000));
    assert!(later < warm + TAG_PAGES, "{warm} grew to {later}");
}

#[test]
fn an_estimate_prefers_runs_with_a_size() {
    let _alone = alone();
    let zone = Zone::named("guess");
    let max = |size| zone.estimate(size).map(|estimate| estimate.max);
    assert_eq!(max(1), None);

    phase("guess").run(|| block(1_000));
    phase("guess").run(|| block(3_000));
    assert_eq!(max(7), Some(2_000));

    let sized = phase("guess").size(10);
    drop(block(50));
    drop(block(30));
    let run = sized.finish();
    let estimate = zone.estimate(20).unwrap();
    assert_eq!((estimate.max, estimate.total), (100, 160));
    assert_eq!(estimate.time, 2 * run.time);
    assert_eq!(max(usize::MAX), Some((usize::MAX as u64).saturating_mul(5)));

    for _ in 0..10 {
        phase("guess").run(|| block(8));
    }
    assert_eq!(max(20), Some(8));
}
