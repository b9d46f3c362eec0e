//! jemalloc's account of itself, read through `mallctl`.

use std::ffi::CString;
use std::ptr;

use crate::analysis::footprint::{FreeList, HeapStats, InspectHeap};
use crate::ledger::Count;
use crate::runtime::library;

/// In the place of an arena's number, `MALLCTL_ARENAS_ALL` names the sum of all arenas.
const ALL_ARENAS: &str = "stats.arenas.4096";

/// Totals and the free blocks of each small size class. Needs the feature `jemalloc`.
///
/// `in_use` is jemalloc's `stats.allocated`, to which freed blocks in a thread's cache still belong.
/// `free` is the rest of `stats.resident`, and the muzzy pages: holes in slabs, freed pages that
/// jemalloc has kept, and its metadata. The call advances jemalloc's `epoch`.
impl InspectHeap for tikv_jemallocator::Jemalloc {
    fn inspect(&self) -> Option<HeapStats> {
        library(|| {
            refresh()?;
            let in_use = size("stats.allocated")?;
            let muzzy = size(&format!("{ALL_ARENAS}.pmuzzy"))? * size("arenas.page")?;
            // Saturating, since another thread may refresh the figures between two reads.
            let free = (size("stats.resident")? + muzzy).saturating_sub(in_use);
            let mut heap = HeapStats { in_use, free, ..HeapStats::default() };
            let mut classes = Vec::new();
            for bin in 0..read::<u32>("arenas.nbins")? {
                let (class, used, unused) = read_bin(bin)?;
                classes.push((class, used));
                if unused > 0 {
                    let free = Count { blocks: unused, bytes: unused * class };
                    heap.free_lists.push(FreeList { min_size: class, max_size: class, free });
                }
            }
            heap.most_for_tags = Some(most_for_tags(&classes));
            Some(heap)
        })
    }
}

/// The size of a bin's blocks, how many are in use, and how many more its slabs have room for.
fn read_bin(bin: u32) -> Option<(u64, u64, u64)> {
    let per_slab = u64::from(read::<u32>(&format!("arenas.bin.{bin}.nregs"))?);
    let room = per_slab * size(&format!("{ALL_ARENAS}.bins.{bin}.curslabs"))?;
    let used = size(&format!("{ALL_ARENAS}.bins.{bin}.curregs"))?;
    Some((size(&format!("arenas.bin.{bin}.size"))?, used, room.saturating_sub(used)))
}

/// What the tags cost if each has pushed its block out of the class below. `classes` has each
/// class's size and live blocks, smallest first. Only blocks under 1 KiB have a tag at their end.
fn most_for_tags(classes: &[(u64, u64)]) -> u64 {
    let steps = classes.iter().zip(classes.iter().skip(1));
    let reached = steps.take_while(|((below, _), _)| *below <= 1024);
    reached.map(|((below, _), (class, blocks))| (class - below) * blocks).sum()
}

/// jemalloc's statistics are a copy, which it renews when `epoch` is written.
fn refresh() -> Option<()> {
    let mut epoch = 1_u64;
    let (value, length) = ((&raw mut epoch).cast(), size_of::<u64>());
    // SAFETY: the name ends in a zero, and `value` points at `length` bytes.
    let status = unsafe {
        tikv_jemalloc_sys::mallctl(
            c"epoch".as_ptr(),
            ptr::null_mut(),
            ptr::null_mut(),
            value,
            length,
        )
    };
    (status == 0).then_some(())
}

fn size(name: &str) -> Option<u64> {
    read::<usize>(name).map(|size| size as u64)
}

/// A type for which any bytes are a value.
trait Integer: Default {}
impl Integer for u32 {}
impl Integer for usize {}

/// `None` if jemalloc was built without this figure, or if it has another size than `T`.
fn read<T: Integer>(name: &str) -> Option<T> {
    let name = CString::new(name).ok()?;
    let (mut value, mut length) = (T::default(), size_of::<T>());
    let place = (&raw mut value).cast();
    // SAFETY: the name ends in a zero. jemalloc writes at most `length` bytes, which `place` has.
    let status = unsafe {
        tikv_jemalloc_sys::mallctl(name.as_ptr(), place, &mut length, ptr::null_mut(), 0)
    };
    (status == 0).then_some(value)
}
