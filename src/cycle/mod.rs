//! Allocation-throughput windows.
