//! A scope's reclamation against a free on another thread.

use super::{Setting, explore, race};
use crate::fake_thread::{Block, FakeThread};
use crate::ledger::Scope;

/// A scope in which `thread` has allocated a block of 10 bytes and which it has left.
fn scope_with_block(
    setting: Setting,
    thread: &mut FakeThread,
    parent: Option<&'static Scope>,
) -> (&'static Scope, Block) {
    let scope = thread.writer.add_scope(parent).unwrap();
    thread.go(setting.a, 0, Some(scope));
    let block = thread.allocate(10);
    thread.go(setting.a, 0, None);
    (scope, block)
}

#[test]
fn a_late_free_credits_the_parent_once_and_the_records_next_scope_never() {
    explore(2, |setting| {
        let [mut owner, mut remote] = [(); 2].map(|()| setting.thread_in(setting.a, None));
        let parent = owner.writer.add_scope(None).unwrap();
        let (scope, block) = scope_with_block(setting, &mut owner, Some(parent));
        let replace = move || {
            scope.release();
            scope_with_block(setting, &mut owner, None).0
        };
        let ((), next) = race(move || remote.free(block), replace);
        assert_eq!((parent.stats().current, parent.stats().current_blocks), (0, 0));
        assert_eq!((next.stats().current, next.stats().current_blocks), (10, 1));
    });
}

#[test]
fn a_free_gets_past_an_ancestor_that_is_dropping_out() {
    explore(2, |setting| {
        let [mut owner, mut remote] = [(); 2].map(|()| setting.thread_in(setting.a, None));
        let outer = owner.writer.add_scope(None).unwrap();
        let middle = owner.writer.add_scope(Some(outer)).unwrap();
        let (inner, block) = scope_with_block(setting, &mut owner, Some(middle));
        let replace = move || {
            inner.release();
            middle.release();
            [(); 2].map(|()| scope_with_block(setting, &mut owner, None).0)
        };
        let ((), next) = race(move || remote.free(block), replace);
        assert_eq!(outer.stats().current, 0);
        assert_eq!(next.map(|scope| scope.stats().current), [10, 10]);
    });
}

/// Whoever sees the last block go, the owner and the scope are each reused exactly once.
#[test]
fn records_are_reclaimed_once() {
    explore(2, |setting| {
        let [mut owner, mut remote] = [(); 2].map(|()| setting.thread_in(setting.a, None));
        let (scope, block) = scope_with_block(setting, &mut owner, None);
        let free = move || {
            remote.free(block);
            remote.writer.refold();
        };
        race(free, move || scope.release());

        // A chunk has two owners, so two more fit without new memory only if the first came back.
        let taken = setting.ledger.memory.bytes();
        let (next, in_a) = scope_with_block(setting, &mut owner, None);
        owner.go(setting.a, 1, Some(next));
        owner.allocate(5);
        assert_eq!(setting.ledger.memory.bytes(), taken);
        // Had it come back twice, this third owner would share the record.
        owner.go(setting.b, 0, Some(next));
        owner.free(in_a);
        assert_eq!(setting.ledger.zone_stats(setting.a).current, 5);
    });
}
