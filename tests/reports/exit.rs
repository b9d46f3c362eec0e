//! The exit guard is tested in `tests/endings`.
