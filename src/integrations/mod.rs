//! Adapters for other crates, each behind its feature.

#[cfg(feature = "rayon")]
mod rayon;
#[cfg(feature = "tracing")]
mod tracing;

#[cfg(feature = "rayon")]
pub use rayon::{ParInContext, ZoneParallelExt};
#[cfg(feature = "tracing")]
pub use tracing::ZoneLayer;
