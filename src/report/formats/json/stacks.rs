//! Call stacks in JSON. They share most of their frames, so each frame stands once, in a table.
//!
//! The rows are most of a large report. They are written one at a time, with no copy of them all.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Not;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use super::field::{Field, Lines, line_each};
use super::schema::CountJson;
use crate::analysis::figures::stacks::FrameFields;
use crate::analysis::figures::stacks::source::Folders;
use crate::analysis::figures::{Frame, StackRow, Stacks};
use crate::report::formats::Numbering;

/// The stacks of a file that is being read, or of a report that is being written.
#[derive(Deserialize)]
#[serde(try_from = "Tables<Vec<FrameJson>, Vec<RowJson>>")]
pub(super) struct StacksJson<'a>(pub(super) Cow<'a, Stacks>);

#[derive(Serialize, Deserialize)]
#[serde(expecting = "call stacks")]
struct Tables<Frames, Rows> {
    samples: u64,
    dropped: u64,
    exact: bool,
    #[serde(default, serialize_with = "line_each")]
    modules: Vec<ModuleJson>,
    frames: Frames,
    rows: Rows,
    #[serde(default, skip_serializing_if = "Vec::is_empty", serialize_with = "line_each")]
    failed: Vec<RowJson>,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "a module")]
struct ModuleJson {
    name: Option<String>,
    build_id: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "a frame")]
struct FrameJson {
    function: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    /// Where an old report doesn't say, the file's path does.
    own: Option<bool>,
    #[serde(default, skip_serializing_if = "Not::not")]
    inlined: bool,
    /// An index into the table of modules.
    #[serde(skip_serializing_if = "Option::is_none")]
    module: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "a stack's row")]
struct RowJson {
    zone: String,
    /// Indexes into the table of frames.
    frames: Box<[usize]>,
    live: CountJson,
    at_peak: CountJson,
    total: CountJson,
    temporary: CountJson,
    growing: bool,
}

impl Serialize for StacksJson<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let stacks = &*self.0;
        let (mut frames, mut frame_numbers) = (Vec::new(), FrameNumbering::default());
        let (mut modules, mut module_numbers) = (Vec::new(), Numbering::default());
        for frame in stacks.rows.iter().chain(&stacks.failed).flat_map(|row| &row.frames) {
            frame_numbers.number(frame, || {
                let key = (frame.module.as_deref(), frame.build_id.as_deref());
                let (name, build_id) = (key.0.map(str::to_owned), key.1.map(str::to_owned));
                let add = || modules.push(ModuleJson { name, build_id });
                frames
                    .push((frame, (key != (None, None)).then(|| module_numbers.number(key, add))));
            });
        }
        let frames = frames.iter().map(|&(frame, module)| {
            let FrameFields { function, file, line, own, inlined, address, .. } = (**frame).clone();
            FrameJson { function, file, line, own: Some(own), inlined, module, address }
        });
        let row = |row: &StackRow| RowJson {
            zone: row.zone.clone(),
            frames: row.frames.iter().map(|frame| frame_numbers.of(frame)).collect(),
            live: row.live.to_json(),
            at_peak: row.at_peak.to_json(),
            total: row.total.to_json(),
            temporary: row.temporary.to_json(),
            growing: row.growing,
        };
        let (rows, failed) =
            (Lines(stacks.rows.iter().map(row)), stacks.failed.iter().map(row).collect());
        let Stacks { samples, dropped, exact, .. } = *stacks;
        Tables { samples, dropped, exact, modules, frames: Lines(frames), rows, failed }
            .serialize(out)
    }
}

/// Numbers distinct frames. Their text is hashed once, and then they are known by their pointer.
#[derive(Default)]
struct FrameNumbering<'a> {
    by_pointer: HashMap<*const FrameFields, usize>,
    by_value: Numbering<&'a FrameFields>,
}

impl<'a> FrameNumbering<'a> {
    fn number(&mut self, frame: &'a FrameFields, if_new: impl FnOnce()) {
        self.by_pointer.entry(frame).or_insert_with(|| self.by_value.number(frame, if_new));
    }

    fn of(&self, frame: &FrameFields) -> usize {
        self.by_pointer[&std::ptr::from_ref(frame)]
    }
}

impl TryFrom<Tables<Vec<FrameJson>, Vec<RowJson>>> for StacksJson<'_> {
    type Error = String;

    fn try_from(json: Tables<Vec<FrameJson>, Vec<RowJson>>) -> Result<Self, String> {
        let shared = |it: ModuleJson| (it.name.map(Arc::from), it.build_id.map(Arc::from));
        let modules: Vec<_> = json.modules.into_iter().map(shared).collect();
        let frame = |json: FrameJson| {
            let FrameJson { function, file, line, own, inlined, module, address } = json;
            let module = module.map(|index| entry(&modules, index, "a frame names module"));
            let (module, build_id) = module.transpose()?.unwrap_or_default();
            let by_path = || file.as_ref().is_some_and(|it| Folders::default().source(it).own);
            let own = own.unwrap_or_else(by_path);
            let fields =
                FrameFields { function, file, line, own, inlined, module, build_id, address };
            Ok(Frame::new(fields))
        };
        let table = json.frames.into_iter().map(frame).collect::<Result<Vec<_>, String>>()?;
        let row = |row: RowJson| {
            let mut frames = Vec::with_capacity(row.frames.len());
            for index in row.frames {
                frames.push(entry(&table, index, "a stack names frame")?);
            }
            Ok(StackRow {
                zone: row.zone,
                frames,
                live: Field::from_json(row.live),
                at_peak: Field::from_json(row.at_peak),
                total: Field::from_json(row.total),
                temporary: Field::from_json(row.temporary),
                growing: row.growing,
            })
        };
        let rows = json.rows.into_iter().map(row).collect::<Result<_, String>>()?;
        let failed = json.failed.into_iter().map(row).collect::<Result<_, String>>()?;
        let Tables { samples, dropped, exact, .. } = json;
        Ok(Self(Cow::Owned(Stacks { rows, samples, dropped, exact, failed })))
    }
}

fn entry<T: Clone>(table: &[T], index: usize, what: &str) -> Result<T, String> {
    let entry = table.get(index).cloned();
    entry.ok_or_else(|| format!("{what} {index}, and the table has only {}", table.len()))
}
