//! Adapters for other crates, each behind its feature.
