//! Every call into the operating system.
