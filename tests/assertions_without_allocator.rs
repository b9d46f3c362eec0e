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
