//! Why the process is bigger than its heap.
