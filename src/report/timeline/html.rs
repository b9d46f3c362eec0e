//! The HTML report: the page's files, with the figures set into them.

use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde_json::ser::Formatter;

use super::view::View;
use crate::analysis::snapshot::Snapshot;
use crate::runtime::library;

const PAGE: &str = include_str!("page/index.html");
const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("page/common.js"),
    include_str!("page/table.js"),
    include_str!("page/chart.js"),
    include_str!("page/sections.js"),
);

impl Snapshot {
    /// Writes a page that needs no network: who held the memory at the peak, the tree of zones,
    /// and the phases. A `Timeline` writes the same page with a chart and the census.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_html(&self, out: impl Write) -> io::Result<()> {
        library(|| write(&View::of(self), out))
    }
}

pub(super) fn write(view: &View, out: impl Write) -> io::Result<()> {
    let (head, tail) = PAGE.split_once("{{data}}").expect("the page has a place for its data");
    let mut out = BufWriter::new(out);
    out.write_all(head.replace("{{style}}", STYLE).as_bytes())?;
    view.serialize(&mut serde_json::Serializer::with_formatter(&mut out, InScript))?;
    out.write_all(tail.replace("{{script}}", SCRIPT).as_bytes())?;
    out.flush()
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
