//! The `heapzones` command.

fn main() {}
