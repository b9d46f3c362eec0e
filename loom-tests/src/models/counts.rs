//! No count is lost or doubled between writers and readers.

use super::{explore, race};

#[test]
fn a_zones_total_is_whole_while_its_run_is_folded_and_published() {
    explore(1, |setting| {
        let mut thread = setting.thread_in(setting.a, None);
        thread.allocate(70);
        let read = move || setting.ledger.zone_stats(setting.parent);
        let (_, racing) = race(move || thread.allocate(60), read);
        assert!([70, 130].contains(&racing.total), "{racing:?}");
        assert!([70, 130].contains(&racing.current), "{racing:?}");
        assert_eq!((read().current, read().total_blocks), (130, 2));
    });
}

#[test]
fn a_scopes_total_is_whole_while_it_moves_from_run_to_seat() {
    explore(1, |setting| {
        let mut thread = setting.thread_in(setting.a, None);
        let scope = thread.writer.add_scope(None).unwrap();
        thread.go(setting.a, 0, Some(scope));
        thread.allocate(10);
        let ((), racing) = race(move || thread.writer.refold(), move || scope.stats());
        assert_eq!((racing.current, racing.total, racing.total_blocks), (10, 10, 1));
        assert_eq!((racing.net, racing.max, racing.max_net), (10, 10, 10));
    });
}

#[test]
fn a_scope_does_not_get_what_its_thread_allocates_after_leaving() {
    explore(1, |setting| {
        let mut thread = setting.thread_in(setting.a, None);
        let scope = thread.writer.add_scope(None).unwrap();
        thread.go(setting.a, 0, Some(scope));
        thread.allocate(10);
        let leave = move || {
            thread.go(setting.a, 0, None);
            thread.allocate(30);
        };
        let ((), racing) = race(leave, move || scope.stats());
        assert_eq!((racing.current, racing.total, racing.max, racing.net), (10, 10, 10, 10));
    });
}

#[test]
fn a_scopes_total_is_whole_while_its_thread_changes_zone() {
    explore(0, |setting| {
        let mut thread = setting.thread_in(setting.b, None);
        thread.allocate(50);
        let scope = thread.writer.add_scope(None).unwrap();
        thread.go(setting.b, 0, Some(scope));
        thread.go(setting.a, 0, Some(scope));
        thread.allocate(10);
        let ((), racing) =
            race(move || thread.go(setting.b, 0, Some(scope)), move || scope.stats());
        assert_eq!((racing.current, racing.total, racing.max), (10, 10, 10));
    });
}

/// One thread frees a block and then another allocates: the two were never live together.
#[test]
fn a_reader_does_not_add_up_blocks_that_never_met() {
    for producer_is_newer in [false, true] {
        explore(1, if producer_is_newer { hand_over::<true> } else { hand_over::<false> });
    }

    fn hand_over<const PRODUCER_IS_NEWER: bool>(setting: super::Setting) {
        let [older, newer] = [(); 2].map(|()| setting.thread_in(setting.a, None));
        let (mut producer, mut consumer) =
            if PRODUCER_IS_NEWER { (newer, older) } else { (older, newer) };
        let block = producer.allocate(50);
        let in_turn = move || {
            consumer.free(block);
            producer.allocate(40);
        };
        let ((), racing) = race(in_turn, move || setting.ledger.zone_stats(setting.a));
        assert!(racing.current <= 50, "{racing:?}");
        assert_eq!(setting.ledger.zone_stats(setting.a).current, 40);
    }
}
