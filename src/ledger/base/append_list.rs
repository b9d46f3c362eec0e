//! A lock-free list that only grows. Any thread may add to it, by one compare-and-swap of a
//! [`Link`].
//!
//! Its members are far apart in memory, each in its own thread's part of the heap. It keeps the
//! links in small arrays, so that a reader's cache misses overlap, which they can't along a linked
//! list.

use super::counter::Link;
use super::memory::{Memory, NoMemory};
use crate::sync::{constructor, repeat, sized};
use std::iter::successors;

const ROW: usize = sized(7, 2);

pub(crate) struct AppendList<T> {
    /// The slots of this row, which fill up in order.
    members: [Link<T>; ROW],
    /// The next row. The first row leads to the newest, and that to the older ones.
    next: Link<AppendList<T>>,
}

impl<T: Sync + 'static> AppendList<T> {
    constructor! {
        pub(crate) fn new() -> Self {
            Self { members: repeat!(Link::null()), next: Link::null() }
        }
    }

    /// Adds a member, and returns whether it is the first.
    pub(crate) fn add(&self, member: &'static T, memory: &Memory) -> Result<bool, NoMemory> {
        let mut places = self.rows().take(2).flat_map(|row| &row.members);
        let at =
            places.position(|place| place.get().is_none() && place.replace(None, Some(member)));
        if at.is_none() {
            let row = memory.leak(Self::new())?;
            row.members[0].set(Some(member));
            self.next.push(row, &row.next);
        }
        Ok(at == Some(0))
    }

    #[inline(always)]
    pub(crate) fn iter(&self) -> impl Iterator<Item = &'static T> {
        self.rows().flat_map(|row| row.members.iter().map_while(Link::get))
    }

    #[inline(always)]
    fn rows(&self) -> impl Iterator<Item = &Self> {
        successors(Some(self), |row| row.next.get())
    }
}
