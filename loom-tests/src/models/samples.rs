//! The rows and records of sampled blocks. In the models a chunk has two records.

use super::keep;
use crate::explore::{explore, race};
use crate::ledger::base::memory::Memory;
use crate::ledger::samples::{Sample, Samples, Source};
use crate::ledger::{Amount, Tag};

#[derive(Clone, Copy)]
struct Table(&'static Samples, &'static Memory);

impl Table {
    fn new() -> Self {
        Self(keep(Samples::new()), keep(Memory::new()))
    }

    /// A block's tag is its size.
    fn take(self, stack: usize, size: i64, peak: i64) -> u32 {
        let source = Source { zone: 0, addresses: &[stack], hash: stack as u64 };
        let weight = Amount { bytes: size, blocks: 1 };
        let sample = Sample { tag: Tag(size as u64), weight, size, moment: 0 };
        self.0.take(self.1, source, sample, peak).unwrap()
    }

    fn release(self, number: u32, peak: i64) -> u64 {
        self.0.release(number, 0, peak).unwrap().0
    }

    /// The bytes of all rows: live, at the peak and in total.
    fn bytes(self, peak: i64) -> [u64; 3] {
        self.0.rows().map(|row| row.read(peak)).fold([0; 3], |[live, at_peak, total], row| {
            [live + row.live.bytes, at_peak + row.at_peak.bytes, total + row.total.bytes]
        })
    }
}

#[test]
fn racing_first_samples_are_both_kept() {
    explore(2, || {
        let table = Table::new();
        let (one, other) = race(move || table.take(1, 10, 0), move || table.take(1, 20, 0));
        assert_eq!(table.bytes(1), [30, 30, 30]);
        assert_eq!([table.release(one, 1), table.release(other, 1)], [10, 20]);
        assert_eq!(table.bytes(1), [0, 30, 30]);
    });
}

#[test]
fn the_last_row_goes_to_one_stack_and_the_other_loses_only_its_frames() {
    explore(2, || {
        let table = Table::new();
        table.take(1, 1, 0);
        race(move || table.take(2, 10, 0), move || table.take(3, 20, 0));
        assert_eq!(table.0.rows().filter(|row| row.addresses.is_empty()).count(), 1);
        assert_eq!((table.0.dropped(), table.bytes(1)), (1, [31; 3]));
    });
}

#[test]
fn racing_changes_after_a_peak_save_what_was_held_before_both() {
    explore(3, || {
        let table = Table::new();
        let first = table.take(1, 10, 0);
        race(move || table.release(first, 1), move || table.take(1, 5, 1));
        assert_eq!(table.bytes(1), [5, 10, 15]);
    });
}

#[test]
fn a_reader_finds_what_was_held_at_the_peak_while_that_is_being_saved() {
    explore(3, || {
        let table = Table::new();
        table.take(1, 10, 0);
        let row = table.0.rows().next().unwrap();
        let (_, found) = race(|| table.take(1, 5, 1), || row.read(1));
        assert_eq!((found.at_peak.bytes, found.at_peak.blocks), (10, 1));
        assert!(found.live.bytes <= found.total.bytes && found.live.blocks <= found.total.blocks);
    });
}

#[test]
fn an_unused_record_goes_to_one_thread_even_if_it_has_left_the_top_and_come_back() {
    explore(2, || {
        let table = Table::new();
        for number in [table.take(1, 1, 0), table.take(1, 1, 0)] {
            table.release(number, 0);
        }
        let shuffle = move || {
            let [top, below] = [2, 3].map(|size| table.take(1, size, 0));
            table.release(top, 0);
            below
        };
        let (one, other) = race(move || table.take(1, 4, 0), shuffle);
        let last = table.take(1, 5, 0);
        assert_eq!([one, other, last].map(|number| table.release(number, 0)), [4, 3, 5]);
    });
}

#[test]
fn a_record_is_reused_only_after_its_release_is_done() {
    explore(2, || {
        let table = Table::new();
        let first = table.take(1, 10, 0);
        let (tag, second) = race(move || table.release(first, 0), move || table.take(1, 20, 0));
        assert_eq!([tag, table.release(second, 0)], [10, 20]);
    });
}

#[test]
fn a_reused_record_lends_its_bytes_to_no_old_block() {
    for stack in [1, 2] {
        explore(2, move || age_beside_reuse(stack));
    }
}

/// An old block of stack 1 is replaced by a new one of `stack` while a generation ends.
fn age_beside_reuse(stack: usize) {
    let table = Table::new();
    table.release(table.take(2, 1, 0), 0);
    let old = table.take(1, 10, 0);
    table.0.end_generation(|_, _, _| {});
    let replace = move || {
        table.release(old, 0);
        table.take(stack, 20, 0);
    };
    let check = move || {
        table.0.end_generation(|row, sample, age| {
            let found = (row.addresses[0], sample.weight.bytes, age);
            assert!(found == (1, 10, 1) || (found.0, age) == (stack, 0), "{found:?}");
        });
    };
    race(replace, check);
}
