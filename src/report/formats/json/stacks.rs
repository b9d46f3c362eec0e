//! Call stacks in JSON. They share most of their frames, so each frame stands once, in a table.

use serde::{Deserialize, Serialize};

use super::field::{Field, line_each};
use super::schema::{CountJson, FrameJson};
use crate::analysis::figures::{Frame, StackRow, Stacks};
use crate::report::formats::{Numbering, identity};

/// Reading gives each row its own copy of its frames, so a small file could ask for any amount.
const MAX_FRAME_BYTES: u64 = 8 << 30;

#[derive(Serialize, Deserialize)]
#[serde(expecting = "call stacks")]
pub(super) struct StacksJson {
    samples: u64,
    dropped: u64,
    exact: bool,
    #[serde(serialize_with = "line_each")]
    frames: Vec<FrameJson>,
    #[serde(serialize_with = "line_each")]
    rows: Vec<RowJson>,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "a stack's row")]
struct RowJson {
    zone: String,
    /// Places in the table of frames.
    frames: Vec<usize>,
    live: CountJson,
    at_peak: CountJson,
    total: CountJson,
    temporary: CountJson,
    growing: bool,
}

impl From<&Stacks> for StacksJson {
    fn from(stacks: &Stacks) -> Self {
        let (mut places, mut frames) = (Numbering::default(), Vec::new());
        let rows = stacks.rows.iter().map(|row| RowJson {
            zone: row.zone.clone(),
            frames: (row.frames.iter())
                .map(|frame| places.number(identity(frame), || frames.push(frame.to_json())))
                .collect(),
            live: row.live.to_json(),
            at_peak: row.at_peak.to_json(),
            total: row.total.to_json(),
            temporary: row.temporary.to_json(),
            growing: row.growing,
        });
        let rows = rows.collect();
        Self { samples: stacks.samples, dropped: stacks.dropped, exact: stacks.exact, frames, rows }
    }
}

impl TryFrom<StacksJson> for Stacks {
    type Error = String;

    fn try_from(json: StacksJson) -> Result<Self, String> {
        let frames: Vec<Frame> = Field::from_json(json.frames);
        let mut bytes = 0;
        for place in json.rows.iter().flat_map(|row| &row.frames) {
            let frame = frames.get(*place).ok_or_else(|| {
                format!("a stack names frame {place}, and the table has only {}", frames.len())
            })?;
            let texts = frame.function.iter().chain(&frame.file).map(String::len);
            bytes += (size_of::<Frame>() + texts.sum::<usize>()) as u64;
        }
        if bytes > MAX_FRAME_BYTES {
            return Err(format!("its stacks would take more than {} GiB", MAX_FRAME_BYTES >> 30));
        }
        let rows = json.rows.into_iter().map(|row| StackRow {
            zone: row.zone,
            frames: row.frames.iter().map(|place| frames[*place].clone()).collect(),
            live: Field::from_json(row.live),
            at_peak: Field::from_json(row.at_peak),
            total: Field::from_json(row.total),
            temporary: Field::from_json(row.temporary),
            growing: row.growing,
        });
        let rows = rows.collect();
        Ok(Self { rows, samples: json.samples, dropped: json.dropped, exact: json.exact })
    }
}
