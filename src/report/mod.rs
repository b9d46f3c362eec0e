//! Figures as text and files.

#[cfg(feature = "reports")]
mod formats;
mod grid;
mod table;
pub(crate) mod text;
#[cfg(feature = "reports")]
mod timeline;
pub(crate) mod units;

fn library<R>(f: impl FnOnce() -> R) -> R {
    f()
}
