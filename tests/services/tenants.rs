//! Named scopes and threads in snapshots, and errors that name a scope.

use crate::child::in_child;
use crate::{block, elsewhere, spend, with_soft_budget};
use heapzones::{ScopeReport, StatsScope, ThreadReport, Zone, check_budget, measure, snapshot};
use std::sync::Barrier;
use std::thread;

fn listed(path: &str) -> Vec<ScopeReport> {
    snapshot().scopes.into_iter().filter(|scope| scope.path == path).collect()
}

#[test]
fn a_path_has_the_named_ancestors_and_the_figures_have_all_descendants() {
    let tenant = StatsScope::named("acme");
    let query = tenant.run(StatsScope::new).run(|| StatsScope::named("report"));
    let _kept = (tenant.run(|| block(100)), query.run(|| measure(|| block(20))));
    assert_eq!(listed("/acme")[0].stats, tenant.stats());
    assert_eq!((tenant.stats().current, listed("/acme/report")[0].stats.current), (120, 20));
}

#[test]
fn a_name_is_spelled_as_a_zones_is() {
    for name in ["a/b", "back\\slash", "日本語", "line\nbreak", " ", ""] {
        let _scope = StatsScope::named("spelling").run(|| StatsScope::named(name));
        assert_eq!(listed(&Zone::named("spelling").child(name).path()).len(), 1, "{name:?}");
    }
}

#[test]
fn two_scopes_may_share_a_path() {
    let twins = [StatsScope::named("twin"), StatsScope::named("twin")];
    let _kept = (twins[0].run(|| block(10)), twins[1].run(|| block(30)));
    assert_eq!(listed("/twin").iter().map(|it| it.stats.current).collect::<Vec<_>>(), [30, 10]);
}

#[test]
fn a_scope_is_listed_while_it_has_a_handle() {
    let scope = StatsScope::named("passing");
    let (clone, _outlives) = (scope.clone(), scope.run(|| block(10)));
    let child = scope.run(|| StatsScope::named("child"));
    drop(scope);
    assert_eq!(listed("/passing").len(), 1);
    drop(clone);
    assert_eq!((listed("/passing").len(), listed("/passing/child").len()), (0, 1));
    drop(child);
    assert_eq!(listed("/passing/child"), []);
}

#[test]
fn the_budget_shown_is_the_lower_one() {
    let scope = StatsScope::named("budgeted");
    for (soft, hard, shown) in [
        (None, None, None),
        (Some(5), None, Some(5)),
        (Some(5), Some(3), Some(3)),
        (Some(0), Some(3), Some(0)),
        (None, Some(3), Some(3)),
    ] {
        scope.set_soft_budget(soft);
        scope.set_hard_budget(hard);
        assert_eq!(listed("/budgeted")[0].budget, shown);
    }
}

#[test]
fn naming_a_scope_is_not_counted() {
    assert_eq!(measure(|| drop(StatsScope::named("a name of some length"))).1.total, 0);
}

#[test]
fn the_largest_1024_are_listed_largest_first() {
    in_child(|| {
        // 1,499 is prime to 3,000, so each size from 1 to 3,000 comes once, out of order.
        let hold = |number: u64| {
            let size = number * 1499 % 3000 + 1;
            let scope = StatsScope::named(&size.to_string());
            (scope.run(|| block(size)), scope)
        };
        let _kept: Vec<_> = (0..3000).map(hold).collect();
        let rows = snapshot().scopes.into_iter().map(|row| (row.path, row.stats.current));
        assert!(rows.eq((1977..=3000).rev().map(|size| (format!("/{size}"), size))));
    });
}

#[test]
fn a_million_unnamed_scopes_are_not_listed() {
    in_child(|| {
        let tenant = StatsScope::named("tenant");
        let _requests: Vec<_> = (0..1_000_000).map(|_| tenant.run(StatsScope::new)).collect();
        // If each snapshot visited them, these would pass the child's time limit.
        for _ in 0..20_000 {
            assert_eq!(snapshot().scopes.len(), 1);
        }
    });
}

#[test]
fn names_that_come_and_go_leave_no_memory_behind() {
    in_child(|| {
        let round = |from: u32| {
            for number in from..from + 20_000 {
                StatsScope::named(&format!("request {number}")).run(|| spend(10));
            }
            snapshot().overhead
        };
        let first = round(0);
        // Less than a word for each, and more than the table of tags may add by chance.
        assert!(round(20_000) < first + 4 * 20_000);
    });
}

#[test]
fn the_error_names_the_scope_whose_budget_it_is() {
    let tenant = with_soft_budget(StatsScope::named("big\ncorp"), 1000);
    let request = tenant.run(StatsScope::new);
    let _held = request.run(|| block(2048));
    let over = request.run(check_budget).unwrap_err();
    assert_eq!(over.scope.as_deref(), Some("/big\ncorp"));
    assert_eq!(
        over.to_string(),
        "scope /big\\ncorp holds 2.0 KiB, over its memory budget of 1000 B"
    );
    assert_eq!(tenant.tripped(), Some(over));

    request.set_soft_budget(Some(1000));
    assert_eq!(request.run(check_budget).unwrap_err().scope, None);
}

#[test]
fn an_error_can_be_made_and_shown_at_a_hard_budget() {
    use std::io::Write;

    let tenant = StatsScope::named("full");
    let _held = tenant.run(|| block(20));
    tenant.set_hard_budget(Some(10));
    let mut line = [0; 100];
    tenant.run(|| write!(&mut line[..], "{}", check_budget().unwrap_err())).unwrap();
    assert!(line.starts_with(b"scope /full holds 20 B"));
}

fn thread_named(name: &str) -> Option<ThreadReport> {
    snapshot().threads.into_iter().find(|thread| thread.name.as_deref() == Some(name))
}

#[test]
fn a_living_thread_is_listed_with_what_it_allocated_and_freed() {
    let (turn, given) = (Barrier::new(2), block(70));
    let work = || {
        spend(1);
        (0..2).for_each(|_| _ = turn.wait());
        let _kept = Zone::named("threads").run(|| (block(5000), measure(|| spend(300))));
        drop(given);
        (0..2).for_each(|_| _ = turn.wait());
    };
    let look = || {
        turn.wait();
        let report = thread_named("a worker with a long name");
        turn.wait();
        report
    };
    let (before, after) = thread::scope(|scope| {
        let worker = thread::Builder::new().name("a worker with a long name".to_owned());
        let worker = worker.spawn_scoped(scope, work).unwrap();
        let reports = (look(), look());
        worker.join().unwrap();
        reports
    });
    let (before, after) = (before.unwrap(), after.unwrap());
    assert_eq!(after.id, before.id);
    assert_eq!(after.allocated.bytes - before.allocated.bytes, 5300);
    assert_eq!(after.allocated.blocks - before.allocated.blocks, 2);
    assert_eq!(after.freed.bytes - before.freed.bytes, 370);
    assert_eq!(after.freed.blocks - before.freed.blocks, 2);
    assert_eq!(thread_named("a worker with a long name"), None);
}

#[test]
fn a_new_thread_inherits_no_figures_or_id_from_one_that_ended() {
    in_child(|| {
        let older: Vec<_> = snapshot().threads.iter().map(|thread| thread.id).collect();
        let run = || {
            spend(1_000_000);
            snapshot().threads.into_iter().find(|thread| !older.contains(&thread.id)).unwrap()
        };
        let (first, second) = (elsewhere(run), elsewhere(run));
        assert_ne!(first.id, second.id);
        assert_eq!(second.allocated.bytes / 1_000_000, 1);
    });
}

#[test]
fn the_table_counts_the_scopes_that_a_snapshot_leaves_out() {
    in_child(|| {
        let _tenants: Vec<_> = (0..2000).map(|_| StatsScope::named("tenant")).collect();
        assert!(snapshot().to_string().contains("\nand 1,980 more\n"));
    });
}
