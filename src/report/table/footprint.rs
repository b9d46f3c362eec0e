//! A footprint as text.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter, Write};

use crate::analysis::footprint::{Footprint, FreeList, HeapStats};
use crate::text::units::{count, size};

impl Display for Footprint {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        // What `out` allocates is its owner's, so it is written to outside.
        let text = crate::runtime::library(|| {
            let mut text = String::new();
            write_sum(&mut text, self)?;
            if let Some(heap) = &self.heap {
                write_free_lists(&mut text, heap)?;
            }
            Ok(text)
        })?;
        out.write_str(&text)
    }
}

/// Each row is added to those above it or taken from them, and a row marked `=` is their sum.
fn write_sum(out: &mut String, footprint: &Footprint) -> fmt::Result {
    let heap = footprint.heap.as_ref();
    let mut sum = 0;
    // Every live block has a tag.
    if footprint.tags == 0 && !crate::allocator::is_installed() {
        writeln!(out, "heapzones is not installed, so the program's own bytes are unknown")?;
    } else {
        let rounding = heap.and_then(|heap| heap.most_for_tags).map_or(String::new(), |most| {
            format!("at most {} with rounding to size classes", size(most.max(footprint.tags)))
        });
        let mut add = |sign, name, bytes: u64, note| {
            sum += if sign == '-' { -i128::from(bytes) } else { bytes.into() };
            write_row(out, sign, name, Some(bytes.into()), note)
        };
        add(' ', "requested", footprint.requested, "")?;
        if footprint.charged > 0 {
            add('-', "charged", footprint.charged, "outside the allocator")?;
        }
        add('+', "tags", footprint.tags, &rounding)?;
        add('+', "heapzones' own", footprint.overhead, "")?;
        add('+', "uncounted", footprint.uncounted, "")?;
    }

    let in_use = heap.map(|heap| i128::from(heap.in_use));
    let free = heap.map(|heap| i128::from(heap.free));
    let padding_is_free = heap.is_some_and(|heap| heap.padding_is_free);
    if !padding_is_free {
        write_row(out, '+', "padding and C blocks", in_use.map(|in_use| in_use - sum), "")?;
    }
    write_row(out, '=', "in use in the allocator", in_use, "")?;
    let note = if padding_is_free { "with the padding and C blocks" } else { "" };
    write_row(out, '+', "free in the allocator", free, note)?;

    let files = footprint.file_backed.map(i128::from);
    if files.is_some() {
        write_row(out, '+', "file-backed", files, "code, mapped files and shared memory")?;
    }

    let explained = in_use.unwrap_or(sum) + free.unwrap_or(0) + files.unwrap_or(0);
    let resident = footprint.resident.map(i128::from);
    let rest = resident.map(|resident| resident - explained);
    let others =
        if files.is_some() { "stacks and anonymous mappings" } else { "code, stacks and mappings" };
    let causes = match rest {
        None => String::new(),
        Some(..0) => "pages that are untouched, given back or swapped out".to_owned(),
        Some(_) if heap.is_none() => format!("the unknown rows, {others}"),
        Some(_) if footprint.charged > 0 => format!("resident charges, {others}"),
        Some(_) => others.to_owned(),
    };
    write_row(out, '+', "unexplained", rest, &causes)?;
    write_row(out, '=', "resident", resident, "")
}

fn write_row(
    out: &mut String,
    sign: char,
    name: &str,
    bytes: Option<i128>,
    note: &str,
) -> fmt::Result {
    let figure = bytes.map_or("unknown".to_owned(), |bytes| {
        let magnitude = size(bytes.unsigned_abs().try_into().unwrap_or(u64::MAX));
        format!("{}{magnitude}", if bytes < 0 { "-" } else { "" })
    });
    let line = format!("{sign} {name:<24}{figure:>12}  {note}");
    writeln!(out, "{}", line.trim_end())
}

/// glibc has over a hundred lists, so those that span the same powers of two share a row.
fn write_free_lists(out: &mut String, heap: &HeapStats) -> fmt::Result {
    let mut rows = BTreeMap::new();
    for list in heap.free_lists.iter().filter(|list| list.free.blocks > 0) {
        let powers = (list.min_size.checked_ilog2(), list.max_size.checked_ilog2());
        let merge = |row: &mut FreeList| {
            row.min_size = row.min_size.min(list.min_size);
            row.max_size = row.max_size.max(list.max_size);
            row.free.blocks = row.free.blocks.saturating_add(list.free.blocks);
            row.free.bytes = row.free.bytes.saturating_add(list.free.bytes);
        };
        rows.entry(powers).and_modify(merge).or_insert(*list);
    }
    if rows.is_empty() {
        return Ok(());
    }

    writeln!(out, "\n{:<26}{:>12}{:>15}", "free blocks of", "bytes", "blocks")?;
    let mut unlisted = heap.free;
    for row in rows.values() {
        let mut sizes = size(row.min_size);
        if size(row.max_size) != sizes {
            write!(sizes, " to {}", size(row.max_size))?;
        }
        let (bytes, blocks) = (size(row.free.bytes), count(row.free.blocks));
        writeln!(out, "  {sizes:<24}{bytes:>12}{blocks:>15}")?;
        unlisted = unlisted.saturating_sub(row.free.bytes);
    }
    if unlisted > 0 {
        write_row(out, ' ', "in no list", Some(unlisted.into()), "")?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(heap: Option<HeapStats>, resident: Option<u64>) -> Vec<String> {
        printed_with_charges(0, heap, resident)
    }

    fn printed_with_charges(
        charged: u64,
        heap: Option<HeapStats>,
        resident: Option<u64>,
    ) -> Vec<String> {
        let footprint = Footprint {
            requested: 400 + charged,
            charged,
            tags: 80,
            overhead: 15,
            uncounted: 5,
            heap,
            resident,
            file_backed: None,
        };
        let squeeze = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
        footprint.to_string().lines().map(squeeze).collect()
    }

    fn heap(lists: &[(u64, u64)]) -> Option<HeapStats> {
        Some(HeapStats {
            in_use: 600,
            free: 300,
            free_lists: lists.iter().copied().map(FreeList::uniform).collect(),
            ..HeapStats::default()
        })
    }

    #[test]
    fn the_rows_add_up_to_the_resident_size() {
        assert_eq!(
            printed(heap(&[(32, 2), (48, 1), (64, 1), (128, 0)]), Some(1000)),
            [
                "requested 400 B",
                "+ tags 80 B",
                "+ heapzones' own 15 B",
                "+ uncounted 5 B",
                "+ padding and C blocks 100 B",
                "= in use in the allocator 600 B",
                "+ free in the allocator 300 B",
                "+ unexplained 100 B code, stacks and mappings",
                "= resident 1000 B",
                "",
                "free blocks of bytes blocks",
                "32 B to 48 B 112 B 3",
                "64 B 64 B 1",
                "in no list 124 B",
            ]
        );
    }

    #[test]
    fn charges_are_taken_out_before_the_allocators_rows() {
        let rows = printed_with_charges(250, heap(&[]), Some(1000));
        assert_eq!(rows[..2], ["requested 650 B", "- charged 250 B outside the allocator"]);
        assert_eq!(rows[5], "+ padding and C blocks 100 B");
        assert!(rows[8].starts_with("+ unexplained 100 B resident charges"));
    }

    #[test]
    fn what_an_allocator_knows_of_its_rounding_is_noted() {
        let heap = heap(&[]).map(|heap| HeapStats {
            padding_is_free: true,
            most_for_tags: Some(160),
            ..heap
        });
        let rows = printed(heap, Some(1000));
        assert_eq!(rows[1], "+ tags 80 B at most 160 B with rounding to size classes");
        assert!(rows[4].starts_with("= in use"));
        assert_eq!(rows[5], "+ free in the allocator 300 B with the padding and C blocks");
    }

    #[test]
    fn a_heap_larger_than_the_resident_size_leaves_a_negative_rest() {
        assert!(printed(heap(&[]), Some(700))[7].starts_with("+ unexplained -200 B pages"));
    }

    #[test]
    fn unknown_figures_are_never_zero() {
        let rows = printed(None, Some(1000));
        assert!(rows[4..7].iter().all(|row| row.ends_with(" unknown")));
        assert!(rows[7].starts_with("+ unexplained 500 B the unknown rows"));
        let rows = printed(heap(&[]), None);
        assert_eq!(rows[7..], ["+ unexplained unknown", "= resident unknown"]);
    }

    #[test]
    fn without_the_allocator_it_says_so() {
        let text = crate::allocator::ZoneAlloc::system().footprint().to_string();
        assert!(text.contains("not installed") && !text.contains("requested"), "{text}");
    }
}
