//! The HTML report: the page's files, with the figures set into them.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Formatter;

use super::view::View;
use crate::analysis::report::Report;
use crate::analysis::snapshot::Snapshot;
use crate::report::formats::stream;

const PAGE: &str = include_str!("page/index.html");
const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("page/common.js"),
    include_str!("page/names.js"),
    include_str!("page/table.js"),
    include_str!("page/chart.js"),
    include_str!("page/zones.js"),
    include_str!("page/phases.js"),
    include_str!("page/census.js"),
    include_str!("page/lists.js"),
    include_str!("page/requests.js"),
    include_str!("page/sites.js"),
    include_str!("page/flame-tree.js"),
    include_str!("page/flame-layout.js"),
    include_str!("page/flame.js"),
    include_str!("page/main.js"),
);

impl Report {
    /// Writes a page that needs no network: who held the memory at the peak, a flame graph, and a
    /// table for each part of the report. A `Timeline` writes the same page with a chart.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_html(&self, out: impl Write) -> io::Result<()> {
        stream(out, |out| encode(&View::of_report(self), out))
    }
}

impl Snapshot {
    /// Writes the page of [`Report::write_html`], without the census and the call stacks.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_html(&self, out: impl Write) -> io::Result<()> {
        stream(out, |out| encode(&View::of(self), out))
    }
}

pub(super) fn encode(view: &View, out: &mut dyn Write) -> io::Result<()> {
    let (head, tail) = PAGE.split_once("{{data}}").expect("the page has a place for its data");
    out.write_all(head.replace("{{style}}", STYLE).as_bytes())?;
    view.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, InScript))?;
    out.write_all(tail.replace("{{script}}", SCRIPT).as_bytes())
}

/// JSON for the inside of a `<script>` element, which only a `<` can end or confuse.
struct InScript;

impl Formatter for InScript {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        out.write_all(fragment.replace('<', r"\u003c").as_bytes())
    }
}
