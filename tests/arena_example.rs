//! The arena example, under its own allocator.

#[path = "../examples/arena.rs"]
#[allow(dead_code, reason = "its main is not called")]
mod example;

use std::fs;

#[test]
fn the_worst_input_does_not_depend_on_the_order_of_the_files() {
    let dir = tempfile::tempdir().unwrap();
    // Each call makes three nodes: two words and a pair of brackets.
    let calls = [("large.rs", 5300), ("medium.rs", 3500), ("small.rs", 10)];
    let files = calls.map(|(name, calls)| {
        fs::write(dir.path().join(name), "f(é);\n".repeat(calls)).unwrap();
        dir.path().join(name)
    });
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let zone = heapzones::Zone::named(&format!("{order:?}"));
        zone.run(|| example::parse_all(&order.map(|file| files[file].clone())));

        let stats = zone.child("parse").phase_stats().unwrap();
        let node = 4 * size_of::<usize>() as u64;
        for (run, (name, calls)) in stats.worst.iter().zip(calls) {
            assert!(run.label.as_ref().unwrap().ends_with(name), "{order:?}: {stats:?}");
            assert_eq!(run.stats.demand(), 3 * calls as u64 * node, "{order:?}: {name}");
        }
        assert_eq!(stats.worst.len(), 3);
    }
}
