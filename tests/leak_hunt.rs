//! The leak_hunt example, with its allocator.

#![cfg(all(feature = "stacks", feature = "reports"))]

#[path = "../examples/leak_hunt.rs"]
#[allow(dead_code, reason = "its main is not called")]
mod example;

#[tokio::test]
#[cfg_attr(not(debug_assertions), ignore = "an optimised build has no lines")]
async fn the_suspects_are_the_three_leaks_and_neither_the_cache_nor_the_churn() {
    let _service = example::serve().await;
    let source: Vec<_> = include_str!("../examples/leak_hunt.rs").lines().collect();
    let stacks = heapzones::stacks();
    let mut lines = std::collections::BTreeSet::new();
    for row in stacks.rows.iter().filter(|row| row.zone == "/service" && row.growing) {
        let site = row.site().unwrap();
        // The tasks themselves are allocated in tokio.
        if !site.file.as_ref().unwrap().contains("tokio") {
            lines.insert(source[site.line.unwrap() as usize - 1].trim());
        }
    }
    let starts: Vec<_> = lines.into_iter().map(|line| line.split('(').next().unwrap()).collect();
    let leaks = ["let buffer = black_box", "let session = Arc::new", "self.last_seen.insert"];
    assert_eq!(starts, leaks, "{stacks}");
}
