//! The census, for the page.

use serde::Serialize;

use crate::analysis::figures::Census;
use crate::ledger::Count;
use crate::text::names::printable;

#[derive(Serialize)]
pub(super) struct CensusView {
    generation: u64,
    kinds: Vec<KindView>,
    sizes: Vec<SizeView>,
}

#[derive(Serialize)]
struct KindView {
    #[serde(flatten)]
    amounts: Amounts,
    kind: Option<String>,
    ages: [u64; 8],
    growing: bool,
}

#[derive(Serialize)]
struct SizeView {
    #[serde(flatten)]
    amounts: Amounts,
    min_size: u64,
}

#[derive(Serialize)]
struct Amounts {
    zone: String,
    live: u64,
    live_blocks: u64,
    total: u64,
    total_blocks: u64,
}

impl CensusView {
    pub(super) fn of(census: &Census) -> Self {
        let amounts = |zone: &str, live: Count, total: Count| Amounts {
            zone: printable(zone),
            live: live.bytes,
            live_blocks: live.blocks,
            total: total.bytes,
            total_blocks: total.blocks,
        };
        let kinds = census.kinds.iter().map(|row| KindView {
            amounts: amounts(&row.zone, row.live, row.total),
            kind: row.kind.as_deref().map(printable),
            ages: row.live_by_age.map(|count| count.bytes),
            growing: row.growing,
        });
        let sizes = census.sizes.iter().map(|row| SizeView {
            amounts: amounts(&row.zone, row.live, row.total),
            min_size: row.min_size,
        });
        Self { generation: census.generation, kinds: kinds.collect(), sizes: sizes.collect() }
    }
}
