//! Reads what glibc's `malloc_info` writes.
//!
//! The text has one element a line and numbers for values. Each `<heap>` is an arena with its
//! free lists, and the sums over all arenas follow the last one.

use std::collections::BTreeMap;

use super::{FreeList, HeapStats};
use crate::ledger::Count;

/// `None` if the text is incomplete, of an unknown version, or describes an unused allocator.
pub(super) fn parse(xml: &str) -> Option<HeapStats> {
    let body = xml.trim().strip_prefix(r#"<malloc version="1">"#)?;
    let (arenas, sums) = body.strip_suffix("</malloc>")?.rsplit_once("</heap>")?;

    let mut lists = BTreeMap::<_, Count>::new();
    let mut flag_bytes = 0_u64;
    for line in arenas.lines().map(str::trim) {
        if line.starts_with("<size ") || line.starts_with("<unsorted ") {
            let (list, flags) = free_list(line)?;
            let merged = lists.entry((list.min_size, list.max_size)).or_default();
            merged.blocks = merged.blocks.checked_add(list.free.blocks)?;
            merged.bytes = merged.bytes.checked_add(list.free.bytes)?;
            flag_bytes = flag_bytes.checked_add(flags)?;
        }
    }

    let sum = |element| number(sums.lines().find(|line| line.contains(element))?, "size");
    let free = sum(r#"<total type="fast""#)?
        .checked_add(sum(r#"<total type="rest""#)?)?
        .checked_sub(flag_bytes)?;
    let held = sum(r#"<system type="current""#)?.checked_add(sum(r#"<total type="mmap""#)?)?;
    (held > 0).then(|| HeapStats {
        in_use: held.saturating_sub(free),
        free,
        free_lists: lists
            .into_iter()
            .map(|((min_size, max_size), free)| FreeList { min_size, max_size, free })
            .collect(),
        ..HeapStats::default()
    })
}

/// One bin, and the bytes by which glibc overstates it.
///
/// Outside the fast bins it adds up size fields with their lowest bit, a flag that is set in every
/// free block. That shows as an odd upper size.
fn free_list(line: &str) -> Option<(FreeList, u64)> {
    let (from, to) = (number(line, "from")?, number(line, "to")?);
    let blocks = number(line, "count")?;
    let flag = to % 2;
    let bytes = number(line, "total")?.checked_sub(flag * blocks)?;
    let max_size = to - flag;
    // A fast bin's range is that of the requests which it serves. Its blocks are all of one size.
    let all_alike = max_size.checked_mul(blocks) == Some(bytes);
    let min_size = if all_alike { max_size } else { from.checked_sub(flag)? };
    let free = Count { blocks, bytes };
    Some((FreeList { min_size, max_size, free }, flag * blocks))
}

fn number(line: &str, attribute: &str) -> Option<u64> {
    line.split_whitespace().find_map(|word| {
        let value = word.strip_prefix(attribute)?.strip_prefix("=\"")?;
        value.split_once('"')?.0.parse().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    // From glibc 2.36 on x86-64. In each arena a C program took 100 blocks of 40 bytes and 100 of
    // 200, 400 or 600, and freed every second one: 7 of each 50 stayed in the thread's cache.
    // It also held 1 MiB. The expected totals are those that `mallinfo2` gave at the same moment.
    const ONE_ARENA: &str = include_str!("samples/one-arena.xml");
    const THREE_ARENAS: &str = include_str!("samples/three-arenas.xml");
    const MAPPED: u64 = 1_052_672;

    #[test]
    fn one_arena_agrees_with_mallinfo2() {
        let heap = parse(ONE_ARENA).unwrap();
        assert_eq!((heap.in_use, heap.free), (19_264 + MAPPED, 115_904));
        assert_eq!(heap.free_lists, [(48, 43), (208, 43)].map(FreeList::uniform));
    }

    #[test]
    fn arenas_are_added_up_and_their_lists_merged() {
        let heap = parse(THREE_ARENAS).unwrap();
        assert_eq!((heap.in_use, heap.free), (89_504 + MAPPED, 316_000));
        let lists = [(48, 3 * 43), (208, 43), (416, 43), (608, 43)].map(FreeList::uniform);
        assert_eq!(heap.free_lists, lists);
    }

    #[test]
    fn a_bin_of_mixed_sizes_keeps_its_range() {
        let (list, _) =
            free_list(r#"<unsorted from="33" to="4097" total="4130" count="2"/>"#).unwrap();
        assert_eq!((list.min_size, list.max_size, list.free.bytes), (32, 4096, 32 + 4096));
    }

    #[test]
    fn text_cut_off_anywhere_is_unknown() {
        for end in 0..THREE_ARENAS.trim_end().len() {
            assert_eq!(parse(&THREE_ARENAS[..end]), None, "cut at {end}");
        }
    }

    #[test]
    fn text_that_makes_no_sense_is_unknown() {
        for (good, bad) in [
            (r#"version="1""#, r#"version="2""#),
            (r#"count="43""#, r#"count="many""#),
            (r#"count="43""#, r#"count="18446744073709551615""#),
            (r#"<total type="mmap""#, "<other"),
        ] {
            assert_eq!(parse(&ONE_ARENA.replace(good, bad)), None, "{bad}");
        }
    }

    #[test]
    fn an_allocator_that_was_never_used_is_unknown() {
        let unused = ONE_ARENA.replace("135168", "0").replace("1052672", "0");
        assert_eq!(parse(&unused), None);
    }
}
