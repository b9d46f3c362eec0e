//! A list that any thread may add to, and that only grows.
//!
//! Its members are far apart in memory, each in its own thread's part of the heap. It keeps them in
//! small arrays, so that a reader waits for several at once, and not for one link after another.

use super::counter::Link;
use super::memory::{Memory, NoMemory};
use crate::sync::{constructor, repeat, sized};
use std::iter::successors;

const ROW: usize = sized(7, 2);

pub(crate) struct AppendList<T> {
    /// They fill up in order.
    members: [Link<T>; ROW],
    /// From the first row it leads to the newest, and from there to the older ones.
    next: Link<AppendList<T>>,
}

impl<T: Sync + 'static> AppendList<T> {
    constructor! {
        pub(crate) fn new() -> Self {
            Self { members: repeat!(Link::null()), next: Link::null() }
        }
    }

    /// Returns whether it is the first.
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
