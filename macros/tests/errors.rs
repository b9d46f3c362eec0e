//! Each wrong use gets one error, at the user's token, that says what to write.
//!
//! They share one file, so that the test runs the compiler once. `TRYBUILD=overwrite` rewrites the
//! expected output.

#[test]
fn wrong_uses_say_what_to_write() {
    trybuild::TestCases::new().compile_fail("tests/errors/wrong_uses.rs");
}
