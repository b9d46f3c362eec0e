//! Sampled call stacks: which line holds the memory.
