//! Without the allocator, an assertion cannot know, so it must not pass.

#[test]
#[should_panic(expected = "#[global_allocator]")]
fn assert_no_alloc_fails_with_advice() {
    heapzones::assert_no_alloc(|| ());
}

#[test]
#[should_panic(expected = "#[global_allocator]")]
fn assert_max_bytes_fails_with_advice() {
    heapzones::assert_max_bytes(u64::MAX, || ());
}

#[test]
fn a_governor_says_that_it_needs_the_allocator() {
    let error = heapzones::Governor::with_limit(1 << 30).unwrap_err();
    assert!(error.to_string().contains("#[global_allocator]"), "{error}");
}
