//! How much the tables show, and in which order.

use crate::report::sites::Figures;

/// The choices of `heapzones show`. `Display` uses the default.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    /// How many sites to list, and how many children of each zone. By default, 20 and all.
    pub top: Option<usize>,
    /// By default, sites go by their bytes at the peak, and zones in the order of their creation.
    pub sort: Option<Sort>,
}

/// The figure that puts zones and sites in order, largest first.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the command chooses"))]
pub enum Sort {
    /// Bytes held when the process was at its peak
    #[default]
    #[cfg_attr(feature = "cli", value(aliases = ["at_peak", "peak"]))]
    AtPeak,
    /// Bytes live at the time of the report
    #[cfg_attr(feature = "cli", value(alias = "live"))]
    Current,
    /// A zone's own highest level. Sites have none, and go by at-peak
    Max,
    /// Bytes ever allocated
    Total,
    /// Blocks ever allocated
    Blocks,
}

impl Sort {
    pub(super) fn of_site(self, figures: &Figures) -> u64 {
        match self {
            Self::AtPeak | Self::Max => figures.at_peak.bytes,
            Self::Current => figures.live.bytes,
            Self::Total => figures.total.bytes,
            Self::Blocks => figures.total.blocks,
        }
    }
}
