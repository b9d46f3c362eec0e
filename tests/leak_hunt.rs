//! The leak_hunt example, with its allocator.

#[path = "../examples/leak_hunt.rs"]
#[allow(dead_code, reason = "its main is not called")]
mod example;

#[test]
fn the_census_names_the_leak_and_neither_the_cache_nor_the_churn() {
    let (_service, census) = example::serve();
    let rows = || census.kinds.iter().filter(|row| row.zone == "/service");
    let suspects: Vec<_> =
        rows().filter(|row| row.growing).map(|row| row.kind.as_deref()).collect();
    assert_eq!(suspects, [Some("session")]);

    let row = |kind| rows().find(|row| row.kind.as_deref() == Some(kind)).unwrap();
    assert_eq!(row("session").live.blocks, 20 * 1000 / 100);
    assert!(row("page").live_by_age[7].bytes > row("session").live.bytes);
    assert_eq!((row("response").live.blocks, row("response").total.blocks), (0, 20_000));
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn freeing_every_second_block_shows_in_the_free_lists() {
    let holes = || {
        let lists = example::ALLOC.footprint().heap.unwrap().free_lists;
        lists.iter().map(|list| list.free.blocks).sum::<u64>()
    };
    let mut blocks: Vec<_> = (0..20_000).map(|_| vec![1u8; 600]).collect();
    if example::ALLOC.footprint().heap.is_none_or(|heap| heap.in_use < 20_000 * 600) {
        eprintln!("skipped: a sanitizer has replaced glibc's malloc");
        return;
    }
    let before = holes();
    blocks.iter_mut().step_by(2).for_each(|block| *block = Vec::new());
    // A few stay in the thread's cache or merge with a neighbour.
    assert!(holes() > before + 9000);
}
