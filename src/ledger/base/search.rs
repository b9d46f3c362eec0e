//! A digital search tree that any thread may add to, by one compare-and-swap of an empty [`Link`].
//!
//! The bits of a hash choose the branches, so it needs no balancing, and no memory but two links in
//! each member. Members are never removed one by one.

use super::counter::Link;

pub(crate) trait Branches: Sync + Sized + 'static {
    fn branches(&self) -> &[Link<Self>; 2];
}

/// Finds the member that `is_wanted`, or else the empty link where it belongs.
#[inline]
pub(crate) fn search<T: Branches>(
    mut link: &Link<T>,
    key: u64,
    is_wanted: impl Fn(&T) -> bool,
) -> Result<&'static T, &Link<T>> {
    // The multiplier is odd, so distinct keys part ways within 64 steps.
    let mut path = key.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    loop {
        match link.get() {
            None => return Err(link),
            Some(member) if is_wanted(member) => return Ok(member),
            Some(member) => link = &member.branches()[(path >> 63) as usize],
        }
        path <<= 1;
    }
}

/// Adds `new`, unless another thread has added a member that `is_wanted`. Returns the one that is
/// in the tree.
pub(crate) fn insert<T: Branches>(
    root: &Link<T>,
    key: u64,
    is_wanted: impl Fn(&T) -> bool,
    new: &'static T,
) -> &'static T {
    loop {
        match search(root, key, &is_wanted) {
            Ok(member) => return member,
            Err(vacancy) if vacancy.replace(None, Some(new)) => return new,
            Err(_) => {}
        }
    }
}

/// Visits each member after those below it, so `visit` may release it. Most trees have one member,
/// which is handled inline.
#[inline(always)]
pub(crate) fn each<T: Branches>(root: &Link<T>, mut visit: impl FnMut(&'static T)) {
    fn walk<T: Branches>(member: &'static T, visit: &mut impl FnMut(&'static T)) {
        member.branches().iter().filter_map(Link::get).for_each(|below| walk(below, visit));
        visit(member);
    }

    match root.get() {
        Some(member) if member.branches().iter().all(|it| it.get().is_none()) => visit(member),
        Some(member) => walk(member, &mut { visit }),
        None => {}
    }
}
