//! The change of generation against a free.

use super::{Setting, explore, race};
use crate::ledger::{AGES, AgeReading};

/// Live and freed bytes by age.
fn read(setting: Setting) -> ([u64; AGES], [u64; AGES]) {
    let mut sum = AgeReading::default();
    setting.ledger.read_ages().for_each(|(_, _, part)| sum += part);
    let bytes = |by_age: [crate::ledger::Amount; AGES]| by_age.map(|amount| amount.total().bytes);
    (bytes(sum.live_by_age), bytes(sum.freed_by_age))
}

#[test]
fn a_free_takes_its_block_from_the_right_cohort_whichever_generation_it_sees() {
    explore(2, |setting| {
        setting.ledger.set_census(true);
        let [mut owner, mut remote] = [(); 2].map(|()| setting.thread_in(setting.a, None));
        let block = owner.allocate(10);
        setting.ledger.end_generation();
        owner.allocate(7);
        race(move || remote.free(block), move || setting.ledger.end_generation());
        let (live, freed) = read(setting);
        assert_eq!(live, [0, 7, 0]);
        assert!([[0, 10, 0], [0, 0, 10]].contains(&freed), "{freed:?}");
    });
}

/// The free makes its thread age the row, twice at most, while the reader is in it.
#[test]
fn a_reader_finds_no_block_in_transit_between_ages() {
    explore(1, |setting| {
        setting.ledger.set_census(true);
        let mut thread = setting.thread_in(setting.a, None);
        let blocks = [1, 2, 40].map(|size| thread.allocate(size));
        setting.ledger.end_generation();
        let end_and_read = move || {
            setting.ledger.end_generation();
            read(setting).0
        };
        let ((), live) =
            race(move || blocks[..2].iter().for_each(|&block| thread.free(block)), end_and_read);
        assert!([[0, 0, 43], [0, 0, 42], [0, 0, 40]].contains(&live), "{live:?}");
        assert_eq!(read(setting).0, [0, 0, 40]);
    });
}
