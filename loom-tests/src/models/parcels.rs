//! Adoption, beside everything else that can happen to a parcel.

use super::{World, assert_among, explore, live};
use crate::explore::{race, race_of_three};
use crate::fake_thread::{Block, FakeThread};
use crate::ledger::base::counter::same;
use crate::ledger::counters::lot::Lot;
use crate::ledger::{Amount, Parcel, Place, Scope};
use crate::sync::{AtomicBool, Ordering::Relaxed};

/// A parcel with blocks of 10 and 20 bytes, which `maker` allocated in `a`; and a thread in `b`.
struct Sent {
    world: World,
    parcel: &'static Parcel,
    blocks: [Block; 2],
    maker: &'static FakeThread,
    adopter: &'static FakeThread,
}

impl Sent {
    /// The maker is still inside.
    fn open(world: World, scope: impl FnOnce(&FakeThread) -> Option<&'static Scope>) -> Self {
        let [maker, adopter] = [world.a, world.b].map(|zone| world.thread_in(zone));
        let parcel = maker.add_parcel();
        maker.go_to(world.a, Place { kind: 0, scope: scope(maker), parcel: Some(parcel) });
        Self { world, parcel, blocks: [10, 20].map(|size| maker.allocate(size)), maker, adopter }
    }

    fn new(world: World) -> Self {
        let sent = Self::open(world, |_| None);
        sent.leave();
        sent
    }

    fn leave(&self) {
        self.maker.go(self.world.a, 0, None);
    }

    fn adopt(&self, thread: &FakeThread) {
        thread.writer().adopt(self.parcel).unwrap();
    }

    fn bytes(&self) -> u64 {
        self.adopter.writer().parcel_bytes(self.parcel)
    }

    /// What `a` and `b` hold.
    fn held(&self) -> [(u64, u64); 2] {
        [self.world.a, self.world.b].map(|zone| self.world.live(zone))
    }

    fn end(&self, blocks: &[Block], others: &[&FakeThread]) {
        blocks.iter().for_each(|&block| self.adopter.free(block));
        assert_eq!(self.bytes(), 0);
        self.maker.release_parcel(self.parcel);
        self.world.assert_nothing_is_left(&[&[self.maker, self.adopter], others].concat());
    }
}

/// The booker has counted the change, and the sealer has started a new round.
#[test]
fn of_a_booking_and_a_seal_the_later_sees_what_came_before_the_earlier() {
    for looks_first in [false, true] {
        explore(2, move |_| {
            let (lot, change) = (Lot::new(), Amount::block(10));
            let [is_counted, is_new_round] = [false; 2].map(AtomicBool::new);
            let book = || {
                assert!(!(looks_first && lot.is_sealed()) || is_new_round.load(Relaxed));
                is_counted.store(true, Relaxed);
                let late = lot.book(change);
                assert!(late == Amount::ZERO || is_new_round.load(Relaxed));
                late
            };
            let seal = || {
                is_new_round.store(true, Relaxed);
                let taken = lot.seal();
                assert!(taken == Amount::ZERO || is_counted.load(Relaxed));
                taken
            };
            let (late, taken) = race(book, seal);
            assert_eq!(late + taken, change);
        });
    }
}

#[test]
fn a_free_beside_an_adoption_is_credited_once() {
    for is_stranded in [false, true] {
        explore(2, move |world| {
            let sent @ Sent { maker, blocks: [block, kept], .. } = Sent::new(world);
            let free =
                || if is_stranded { maker.free_by_fallback(block) } else { maker.free(block) };
            race(free, || sent.adopt(sent.adopter));
            assert_eq!((sent.held(), sent.bytes()), ([(0, 0), (20, 1)], 20));
            assert_eq!(world.stats(world.parent).max, 30);
            sent.end(&[kept], &[]);
        });
    }
}

#[test]
fn a_free_follows_a_parcel_that_is_adopted_again() {
    explore(2, |world| {
        let sent = Sent::new(world);
        let third = world.thread_in(world.root);
        sent.adopt(third);
        race(|| sent.maker.free(sent.blocks[0]), || sent.adopt(sent.adopter));
        assert_eq!((sent.held(), world.live(world.root)), ([(0, 0), (20, 1)], (20, 1)));
        sent.end(&sent.blocks[1..], &[third]);
    });
}

#[test]
fn of_two_adopters_one_gets_everything() {
    explore(2, |world| {
        let sent = Sent::new(world);
        let third = world.thread_in(world.root);
        race(|| sent.adopt(third), || sent.adopt(sent.adopter));
        assert_among(sent.held(), &[[(0, 0), (30, 2)], [(0, 0); 2]]);
        assert_eq!((world.live(world.root), world.stats(world.root).max), ((30, 2), 30));
        assert_among(world.stats(world.b).max, &[0, 30]);
        assert_eq!(world.stats(world.parent).max, 30);
        sent.end(&sent.blocks, &[third]);
    });
}

#[test]
fn a_free_beside_two_adoptions_is_credited_once() {
    explore(1, |world| {
        let sent = Sent::new(world);
        let third = world.thread_in(world.root);
        let free = || sent.maker.free(sent.blocks[0]);
        race_of_three(free, || sent.adopt(third), || sent.adopt(sent.adopter));
        assert_among(sent.held(), &[[(0, 0), (20, 1)], [(0, 0); 2]]);
        sent.end(&sent.blocks[1..], &[third]);
    });
}

#[test]
fn a_common_ancestor_sees_nothing_of_an_adoption() {
    explore(2, |world| {
        let sent = Sent::new(world);
        let ((), stats) = race(|| sent.adopt(sent.adopter), || world.stats(world.parent));
        assert_eq!((stats.current, stats.current_blocks, stats.max, stats.total), (30, 2, 30, 30));
    });
}

#[test]
fn a_reader_finds_the_blocks_in_the_adopters_zone_at_most_once() {
    explore(2, |world| {
        let sent = Sent::new(world);
        let ((), stats) = race(|| sent.adopt(sent.adopter), || world.stats(world.b));
        assert_among((stats.current, stats.max), &[(0, 0), (0, 30), (30, 30)]);
    });
}

/// Bytes that no call has reported yet may be missing for the moment in which another books them.
#[test]
fn a_parcels_bytes_are_whole_during_an_adoption() {
    explore(2, |world| {
        let sent = Sent::open(world, |_| None);
        let third = world.thread_in(world.root);
        let first_round = sent.parcel.round.get();
        let read = || (same(sent.parcel.round.get(), first_round), sent.bytes());
        let ((), (is_early, bytes)) = race(|| sent.adopt(third), read);
        assert!(bytes == 30 || (is_early && bytes == 0), "{bytes}");
        assert_eq!((sent.held(), sent.bytes()), ([(0, 0); 2], 30));
    });
}

#[test]
fn a_parcel_is_adopted_while_its_maker_leaves_it() {
    explore(2, |world| {
        let sent = Sent::open(world, |_| None);
        race(|| sent.leave(), || sent.adopt(sent.adopter));
        assert_eq!((sent.held(), sent.bytes()), ([(0, 0), (30, 2)], 30));
        sent.end(&sent.blocks, &[]);
    });
}

/// What the maker does in that moment may reach the adopter only at the maker's next event.
#[test]
fn a_parcel_is_adopted_while_its_maker_works_in_it() {
    explore(2, |world| {
        let sent = Sent::open(world, |_| None);
        let work = || {
            sent.maker.free(sent.blocks[0]);
            sent.maker.allocate(4)
        };
        let (racing, ()) = race(work, || sent.adopt(sent.adopter));
        assert_eq!(world.live(world.parent), (24, 2));
        let later = sent.maker.allocate(1);
        assert_among(sent.held(), &[[(1, 1), (24, 2)], [(5, 2), (20, 1)]]);
        assert_eq!(sent.bytes(), 25);
        sent.leave();
        sent.end(&[sent.blocks[1], racing, later], &[]);
    });
}

#[test]
fn a_thread_that_enters_during_an_adoption_allocates_in_the_new_round() {
    explore(2, |world| {
        let sent = Sent::new(world);
        let inside = Place { parcel: Some(sent.parcel), ..Place::default() };
        race(|| sent.maker.go_to(world.a, inside), || sent.adopt(sent.adopter));
        let later = sent.maker.allocate(1);
        sent.leave();
        assert_eq!(sent.held(), [(1, 1), (30, 2)]);
        sent.end(&[sent.blocks[0], sent.blocks[1], later], &[]);
    });
}

#[test]
fn a_parcel_is_adopted_while_the_scope_that_made_it_ends() {
    explore(2, |world| {
        let third = world.thread_in(world.root);
        let outer = third.add_scope(None);
        third.finish();
        let sent = Sent::open(world, |maker| Some(maker.add_scope(Some(outer))));
        let request = sent.maker.writer().place().scope.unwrap();
        sent.leave();
        let cache = sent.adopter.add_scope(Some(outer));
        sent.adopter.go(world.b, 0, Some(cache));
        race(|| sent.maker.release(request), || sent.adopt(sent.adopter));
        assert_eq!([live(outer), live(cache)], [(30, 2); 2]);
        assert_eq!(outer.stats().max, 30);
        sent.adopter.go(world.b, 0, None);
        [cache, outer].into_iter().for_each(|scope| sent.adopter.release(scope));
        sent.end(&sent.blocks, &[]);
    });
}

#[test]
fn a_free_follows_its_block_while_the_adopters_scope_ends() {
    explore(2, |world| {
        let sent = Sent::new(world);
        let outer = sent.adopter.add_scope(None);
        let cache = sent.adopter.add_scope(Some(outer));
        sent.adopter.go(world.b, 0, Some(cache));
        let adopt_and_end = || {
            sent.adopt(sent.adopter);
            sent.adopter.go(world.b, 0, None);
            sent.adopter.release(cache);
        };
        race(|| sent.maker.free(sent.blocks[0]), adopt_and_end);
        assert_eq!((live(outer), sent.held()), ((20, 1), [(0, 0), (20, 1)]));
        assert_among(outer.stats().max, &[20, 30]);
        sent.adopter.release(outer);
        sent.end(&sent.blocks[1..], &[]);
    });
}

#[test]
fn the_last_block_and_the_last_handle_go_at_once() {
    explore(2, |world| {
        let sent = Sent::new(world);
        sent.adopt(sent.adopter);
        sent.adopter.free(sent.blocks[0]);
        let free = || {
            sent.maker.free(sent.blocks[1]);
            sent.maker.finish();
        };
        let release = || {
            sent.adopter.release_parcel(sent.parcel);
            sent.adopter.finish();
        };
        race(free, release);
        world.assert_nothing_is_left(&[]);
    });
}
