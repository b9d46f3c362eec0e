//! Adapters for other crates, each behind its feature.

#[cfg(feature = "axum")]
mod axum;
#[cfg(feature = "jemalloc")]
mod jemalloc;
#[cfg(feature = "mimalloc")]
mod mimalloc;
#[cfg(feature = "rayon")]
mod rayon;
#[cfg(feature = "tracing")]
mod tracing;

#[cfg(feature = "axum")]
pub use axum::{MemoryLayer, routes};
#[cfg(feature = "rayon")]
pub use rayon::{ParInContext, ZoneParallelExt};
#[cfg(feature = "tracing")]
pub use tracing::ZoneLayer;
