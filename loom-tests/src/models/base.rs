//! What the ledger is built from, each part alone. Loom checks every use of a [`ThreadCell`].

use super::keep;
use crate::explore::{explore, race};
use crate::ledger::base::append_list::AppendList;
use crate::ledger::base::counter::{ThreadCell, same};
use crate::ledger::base::memory::Memory;
use crate::ledger::base::ref_count::{RefCount, pin};
use crate::ledger::base::search::{Branches, each, insert};
use crate::ledger::base::slab::{Entry, LocalFreeList, Slab};
use crate::ledger::base::tag_table::TagTable;
use crate::ledger::{LARGE, Link, Lock, Pool, SparePages};
use crate::sync::{AtomicI64, Ordering::Relaxed};

fn add_one(count: &ThreadCell<u32>) {
    count.set(count.get() + 1);
}

#[test]
fn the_lock_lets_in_one_at_a_time() {
    explore(3, || {
        let (lock, count) = (Lock::new(), ThreadCell::new(0));
        let add = || {
            let _held = lock.hold();
            add_one(&count);
        };
        race(add, add);
        assert_eq!(count.get(), 2);
    });
}

#[test]
fn an_exchange_of_a_link_passes_on_all_that_came_before() {
    explore(2, || {
        let (holder, count) = (Link::null(), ThreadCell::new(0));
        let add = || {
            if holder.replace(None, Some(&())) {
                add_one(&count);
                holder.set(None);
            }
        };
        race(add, add);
    });
}

#[test]
fn whoever_displaces_a_record_from_a_link_finds_it_whole() {
    struct Node(Link<Node>);

    explore(2, || {
        let (swapped, pushed) = (Link::null(), Link::null());
        let displace = || {
            let node = keep(Node(Link::null()));
            pushed.push(node, &node.0);
            node.0.get().inspect(|older| _ = older.0.get());
            swapped.swap(Some(keep(ThreadCell::new(0)))).inspect(|older| add_one(older));
        };
        race(displace, displace);
    });
}

#[test]
fn a_lease_has_one_holder_at_a_time() {
    explore(3, || {
        let (pool, memory) = (Pool::new(), Memory::new());
        pool.add(&memory, ThreadCell::new(0)).unwrap().give_back();
        let visit = || {
            let lease =
                pool.reuse().unwrap_or_else(|| pool.add(&memory, ThreadCell::new(0)).unwrap());
            add_one(&lease.value);
            lease.give_back();
        };
        race(visit, visit);
        assert_eq!(pool.iter().map(ThreadCell::get).sum::<u32>(), 2);
    });
}

#[test]
fn racing_additions_to_a_pool_are_both_found() {
    explore(3, || {
        let (pool, memory) = (Pool::new(), Memory::new());
        let add = || {
            pool.add(&memory, ()).unwrap();
            pool.iter().count()
        };
        let (one, other) = race(add, add);
        assert_eq!((one.max(other), pool.iter().count()), (2, 2));
    });
}

/// A row has two places here. So they race for the first row's last, for a new row, and for its last.
#[test]
fn racing_additions_to_a_list_are_both_found() {
    for earlier in 1..=3 {
        explore(3, move || {
            let (append_list, memory) = (AppendList::new(), Memory::new());
            let add = |number| {
                assert_eq!(append_list.add(keep(number), &memory).unwrap(), number == 0);
                assert!(append_list.iter().any(|&it| it == number));
            };
            (0..earlier).for_each(add);
            race(|| add(earlier), || add(earlier + 1));
            let mut found: Vec<_> = append_list.iter().copied().collect();
            found.sort_unstable();
            assert_eq!(found, Vec::from_iter(0..earlier + 2));
        });
    }
}

struct Counts(Slab<ThreadCell<u32>, 2>, Memory);

impl Counts {
    fn new() -> Self {
        Self(Slab::new(), Memory::new())
    }

    fn take(&self) -> &'static Entry<ThreadCell<u32>> {
        let entry = self
            .0
            .take(&mut LocalFreeList::<_>::default(), &self.1, || ThreadCell::new(0))
            .unwrap();
        add_one(entry);
        entry
    }

    fn give(&self, entry: &'static Entry<ThreadCell<u32>>) {
        let mut stash = LocalFreeList::<_>::default();
        self.0.give(&mut stash, entry);
        self.0.give_all(&mut stash);
    }
}

#[test]
fn a_record_goes_to_one_thread_even_if_it_has_left_the_top_and_come_back() {
    explore(3, || {
        let slab = Counts::new();
        slab.give(slab.take());
        let shuffle = || {
            let [top, below] = [slab.take(), slab.take()];
            slab.give(top);
            below
        };
        let (one, other) = race(|| slab.take(), shuffle);
        assert_eq!(slab.0.in_use(), 2);
        assert_ne!(one.number, other.number);
    });
}

#[test]
fn a_slab_that_two_threads_grow_loses_no_record() {
    explore(2, || {
        let slab = Counts::new();
        let (one, other) = race(|| slab.take(), || slab.take());
        assert_ne!(one.number, other.number);
        assert!([one, other].iter().all(|&entry| same(slab.0.get(entry.number), Some(entry))));
        assert_eq!(slab.0.in_use(), 2);
    });
}

/// Whoever lets go of the first record last reuses it for something else.
#[test]
fn a_pin_keeps_the_record_as_it_was_linked() {
    struct Record {
        refs: RefCount,
        reuses: AtomicI64,
    }

    fn release(record: &Record) {
        if record.refs.release(1) {
            record.reuses.fetch_add(1, Relaxed);
            record.refs.set(1);
        }
    }

    explore(3, || {
        let records =
            [(); 2].map(|()| keep(Record { refs: RefCount::new(), reuses: AtomicI64::new(0) }));
        records.iter().for_each(|record| record.refs.set(1));
        let link = Link::null();
        link.set(Some(records[0]));
        let read = || {
            let record = pin(&link, |it| &it.refs, release).unwrap();
            assert_eq!(record.reuses.load(Relaxed), 0);
            release(record);
        };
        race(|| link.swap(Some(records[1])).map(release), read);
        assert_eq!(records.map(|it| (it.refs.get(), it.reuses.load(Relaxed))), [(1, 1), (1, 0)]);
    });
}

struct Member(u64, [Link<Member>; 2]);

impl Branches for Member {
    fn branches(&self) -> &[Link<Self>; 2] {
        &self.1
    }
}

#[test]
fn a_search_tree_gets_each_key_once() {
    explore(3, || {
        let root = Link::null();
        let add = |key| {
            let new = keep(Member(key, [Link::null(), Link::null()]));
            insert(&root, key, |member| member.0 == key, new)
        };
        let (one, other) = race(|| [1, 2].map(add), || [3, 2].map(add));
        assert!(std::ptr::eq(one[1], other[1]));
        let mut keys = Vec::new();
        each(&root, |member| keys.push(member.0));
        keys.sort();
        assert_eq!(keys, [1, 2, 3]);
    });
}

#[test]
fn neighbours_in_the_tag_table_keep_their_tags() {
    explore(2, || {
        let (table, memory) = (TagTable::new(), Memory::new());
        // The second address needs a new leaf, for which the loser of a race uses its spare.
        let add = |indexes: [usize; 2]| {
            let mut spare = SparePages::default();
            for index in indexes {
                table.add_entry(index * LARGE, &mut spare, &memory).unwrap().set(index as i64);
            }
        };
        race(|| add([0, 2]), || add([1, 4]));
        assert_eq!([0, 1, 2, 4].map(|it| table.entry(it * LARGE).unwrap().read()), [0, 1, 2, 4]);
    });
}
