//! Zones and guards on one thread.

use crate::{block, triple};
use heapzones::{Charge, Zone, is_installed, measure, snapshot, uncounted, zone};
use std::panic::catch_unwind;

#[test]
fn a_peak_smaller_than_any_batch_is_seen() {
    let zone = Zone::named("small peak");
    zone.run(|| drop(block(1000)));
    assert_eq!(triple(zone), (0, 1000, 1000));
    assert!(is_installed());
}

#[test]
fn guards_drop_in_any_order() {
    let (a, b) = (Zone::named("order a"), Zone::named("order b"));
    let (in_a, in_b) = (a.enter(), b.enter());
    drop(in_a);
    let _first = block(100);
    drop(in_b);
    let _second = block(200);
    assert_eq!((a.stats().total, b.stats().total), (0, 100));
    assert_eq!(Zone::current(), Zone::root());
}

#[test]
fn the_newest_of_many_guards_decides() {
    let parent = Zone::named("many guards");
    let zones: Vec<_> = (0..100).map(|index| parent.child(&index.to_string())).collect();
    let mut guards: Vec<_> = zones.iter().map(|&zone| (zone, zone.enter())).collect();
    while let Some(&(newest, _)) = guards.last() {
        assert_eq!(Zone::current(), newest);
        drop(guards.remove(37 * guards.len() % 101 % guards.len()));
    }
    assert_eq!(Zone::current(), Zone::root());
}

/// Every sequence of seven steps. Only an allocation looks at the guards.
#[test]
fn a_block_goes_to_the_newest_live_guard_whatever_came_and_went_before() {
    let outer = Zone::named("any sequence");
    let zones = [0, 1, 2, 3, 4, 5, 6].map(|step| outer.child(&step.to_string()));
    let (mut guards, mut expected) = (Vec::with_capacity(7), [0; 7]);
    for sequence in 0..4_usize.pow(7) {
        for (step, zone) in zones.iter().enumerate() {
            match (sequence >> (2 * step)) % 4 {
                0 => guards.push((step, zone.enter())),
                1 => drop(guards.pop()),
                2 if !guards.is_empty() => drop(guards.remove(0)),
                _ => {
                    drop(block(1));
                    guards.last().inspect(|&&(newest, _)| expected[newest] += 1);
                }
            }
        }
        guards.clear();
    }
    assert_eq!(zones.map(|zone| zone.stats().total), expected);
}

#[test]
fn unwinding_leaves_and_forgetting_stays() {
    let zone = Zone::named("unwound");
    assert!(catch_unwind(|| zone.run(|| std::panic::resume_unwind(Box::new(())))).is_err());
    assert_eq!(Zone::current(), Zone::root());

    let forgetful = std::thread::spawn(move || {
        std::mem::forget(zone.enter());
        Zone::current()
    });
    assert_eq!(forgetful.join().unwrap(), zone);
    assert_eq!(std::thread::spawn(Zone::current).join().unwrap(), Zone::root());
}

#[test]
fn a_realloc_moves_the_block_to_the_current_zone() {
    let parent = Zone::named("realloc");
    let (a, b) = (parent.child("a"), parent.child("b"));
    let mut buffer = a.run(|| block(100));
    b.run(|| buffer.reserve_exact(300));
    assert_eq!(triple(a), (0, 100, 100));
    assert_eq!(triple(b), (300, 300, 300));
    assert_eq!(triple(parent), (300, 300, 400));
    assert_eq!((parent.stats().current_blocks, parent.stats().total_blocks), (1, 2));
}

#[test]
fn a_parents_peak_is_its_own_while_one_child_replaces_another() {
    let parent = Zone::named("lowering");
    let (ast, ir) = (parent.child("ast"), parent.child("ir"));
    let mut nodes = Vec::with_capacity(1000);
    ast.run(|| nodes.extend((0..1000).map(|_| block(100))));
    ir.run(|| nodes.iter_mut().for_each(|node| *node = block(60)));
    assert_eq!(triple(ir), (60_000, 60_000, 60_000));
    assert_eq!(triple(parent), (60_000, 100_060, 160_000));
}

#[test]
fn a_namesake_from_another_call_site_is_not_recursion() {
    fn library_parse() -> String {
        let _parse = zone("namesake");
        Zone::current().path()
    }
    // This call site has entered the top-level zone before, but is not what entered it below.
    assert_eq!(library_parse(), "/namesake");
    let _programs = zone("namesake");
    let _compile = zone("compile");
    assert_eq!(library_parse(), "/namesake/compile/namesake");
    let _run = heapzones::phase("namesake");
    assert_eq!(Zone::current().path(), "/namesake/compile/namesake");
}

#[test]
fn mutual_recursion_folds_on_one_thread_and_across_threads() {
    fn descend(depth: u32, hop: fn(u32) -> String) -> String {
        let _expression = zone("expression");
        let _statement = heapzones::phase("statement");
        if depth == 0 { Zone::current().path() } else { hop(depth - 1) }
    }
    fn here(depth: u32) -> String {
        descend(depth, here)
    }
    fn elsewhere(depth: u32) -> String {
        std::thread::spawn(heapzones::carry(move || descend(depth, elsewhere))).join().unwrap()
    }
    assert_eq!(here(100), "/expression/statement");
    assert_eq!(elsewhere(10), "/expression/statement");
}

#[test]
fn recursion_folds_into_one_row() {
    fn descend(levels: u32) {
        let _zone = zone("recursive");
        let _kept = block(100);
        if levels > 1 {
            let _between = zone("between");
            descend(levels - 1);
        }
    }
    descend(1000);
    let snapshot = snapshot();
    assert_eq!(snapshot.zones.iter().filter(|row| row.name == "recursive").count(), 1);
    assert_eq!(triple(Zone::named("recursive")), (0, 100_000, 100_000));
}

#[test]
fn any_text_is_a_name() {
    let parent = Zone::named("names");
    assert_eq!(parent.child("a/b\\c").path(), r"/names/a\/b\\c");
    assert_ne!(parent.child("a/b"), parent.child("a").child("b"));
    assert_eq!(parent.child(""), parent.child("(unnamed)"));
    assert_eq!(parent.child("names").path(), "/names/names");
    assert_eq!(parent.child("名\n").name(), "名\n");
    assert_eq!((Zone::root().name(), &*Zone::root().path()), ("", "/"));
    // The same at both ends and in length, which is all that the thread's cache hashes.
    for middle in ["a", "b", "c", "a"] {
        let name = format!("12345678{middle}12345678");
        assert_eq!(parent.child(&name).name(), name);
    }
}

#[test]
fn a_snapshot_lists_zones_depth_first_in_order_of_creation() {
    let top = Zone::named("tree");
    let (z, a) = (top.child("z"), top.child("a"));
    let _kept = (z.child("y").run(|| block(10)), a.run(|| block(20)), top.run(|| block(40)));
    let snapshot = snapshot();
    let rows = snapshot.zones.iter().skip_while(|row| row.path != "/tree").take(4);
    let rows: Vec<_> =
        rows.map(|row| (&*row.path, row.depth, row.stats.current, row.own_current)).collect();
    let expected = [
        ("/tree", 1, 70, 40),
        ("/tree/z", 2, 10, 0),
        ("/tree/z/y", 3, 10, 10),
        ("/tree/a", 2, 20, 20),
    ];
    assert_eq!(rows, expected);
    assert_eq!(
        snapshot.zones.iter().map(|row| row.own_at_peak).sum::<u64>(),
        snapshot.zones[0].at_peak
    );
}

#[test]
fn uncounted_blocks_belong_to_nobody_and_counted_ones_are_still_credited() {
    let zone = Zone::named("uncounted");
    let counted = zone.run(|| block(100));
    let ((), stats) = measure(|| {
        let hidden = uncounted(|| {
            drop(counted);
            zone.run(|| block(1 << 20))
        });
        assert!(snapshot().uncounted >= 1 << 20);
        drop(hidden);
    });
    assert_eq!(triple(zone), (0, 100, 100));
    assert_eq!((stats.total, stats.net, stats.max_net), (0, -100, 0));
}

#[test]
fn what_follows_a_long_run_of_another_zones_frees_is_the_current_zones() {
    let parent = Zone::named("long run");
    let (tree, work) = (parent.child("tree"), parent.child("work"));
    let mut nodes = Vec::with_capacity(6000);
    tree.run(|| nodes.extend((0..6000).map(|_| block(100))));
    work.run(|| {
        nodes.truncate(4000);
        let mut kept = block(10);
        nodes.truncate(2000);
        kept.reserve_exact(20 - kept.len());
        nodes.clear();
        assert_eq!(Zone::current(), work);
        let _charge = Charge::new(5);
        assert_eq!(triple(work), (25, 25, 35));
    });
    assert_eq!(triple(tree), (0, 600_000, 600_000));
    assert_eq!(triple(parent), (0, 600_000, 600_035));
}
