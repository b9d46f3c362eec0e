//! A doubly linked list through its members' own links, for use under a lock.

use super::word::Link;
use crate::sync::constructor;

/// A record that can be in one list at a time.
pub(crate) trait Member: Sync + Sized + 'static {
    /// The previous and the next member.
    fn links(&self) -> &[Link<Self>; 2];
}

pub(crate) struct List<T>(Link<T>);

impl<T: Member> List<T> {
    constructor! {
        pub(crate) fn new() -> Self {
            Self(Link::null())
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.get().is_none()
    }

    pub(crate) fn push(&self, member: &'static T) {
        let [previous, next] = member.links();
        let first = self.0.get();
        previous.set(None);
        next.set(first);
        if let Some(first) = first {
            first.links()[0].set(Some(member));
        }
        self.0.set(Some(member));
    }

    /// Removes a member of this list.
    pub(crate) fn remove(&self, member: &T) {
        let [previous, next] = member.links().each_ref().map(Link::get);
        previous.map_or(&self.0, |previous| &previous.links()[1]).set(next);
        if let Some(next) = next {
            next.links()[0].set(previous);
        }
    }

    pub(crate) fn pop(&self) -> Option<&'static T> {
        self.0.get().inspect(|first| self.remove(first))
    }
}
