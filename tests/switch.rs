//! An allocator that is switched off, by `opt_in` or by `HEAPZONES=disabled`.

#[path = "hosts/child.rs"]
mod child;
#[path = "support/recording.rs"]
mod recording;

use heapzones::{StatsScope, Zone, ZoneAlloc, ZoneContext, measure, phase, zone};
use recording::{LAST_SIZE, Recording};
use std::alloc::{GlobalAlloc, Layout};
use std::hint::black_box;

#[global_allocator]
static ALLOC: ZoneAlloc<Recording> = ZoneAlloc::new(Recording).opt_in();

/// Runs `body` in a process of its own for each value of `HEAPZONES`, and returns all their stderr.
fn with_each(values: &[Option<&str>], body: impl FnOnce()) -> String {
    if child::is_child() {
        body();
        return String::new();
    }
    let run = |value: &Option<&str>| {
        let mut command = child::this_test();
        command.env_remove("HEAPZONES").envs(value.map(|value| ("HEAPZONES", value)));
        let output = command.output().unwrap();
        assert!(output.status.success(), "{value:?}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    };
    values.iter().map(run).collect()
}

const OFF: &[Option<&str>] = &[None, Some("off"), Some("stacks,disabled")];

/// The bytes that the inner allocator sees beyond those asked for, in each of its four calls.
fn extra_bytes(allocator: &impl GlobalAlloc) -> [usize; 4] {
    let [small, larger] = [24, 40].map(|size| Layout::array::<u8>(size).unwrap());
    // SAFETY: each block is passed back with its layout.
    unsafe {
        let (block, made) = (allocator.alloc(small), LAST_SIZE.get());
        let (block, grown) = (allocator.realloc(block, small, 40), LAST_SIZE.get());
        let ((), freed) = (allocator.dealloc(block, larger), LAST_SIZE.get());
        let (block, zeroed) = (allocator.alloc_zeroed(small), LAST_SIZE.get());
        allocator.dealloc(block, small);
        [made - 24, grown - 40, freed - 40, zeroed - 24]
    }
}

#[test]
fn switched_on_it_counts_as_any_other() {
    with_each(&[Some("1"), Some("off,census")], || {
        assert!(heapzones::is_installed());
        assert_eq!(extra_bytes(&ALLOC), [8; 4]);
        assert_eq!(measure(|| black_box(vec![1u8; 100])).1.total, 100);
    });
}

#[test]
fn switched_off_no_block_has_a_tag_whatever_the_program_calls() {
    with_each(OFF, || {
        // SAFETY: no other thread of this process reads the environment meanwhile.
        unsafe { std::env::set_var("HEAPZONES", "on") };
        let _entered = (zone("zone"), phase("phase").all_threads(), StatsScope::new().enter());
        Zone::root().set_hard_budget(Some(0));
        heapzones::set_census(true);
        assert!(heapzones::check_budget().is_ok() && !heapzones::snapshot().installed);

        // One that is not `opt_in` finds the switch by another way.
        let ordinary = ZoneAlloc::new(Recording);
        assert_eq!([extra_bytes(&ALLOC), extra_bytes(&ordinary)], [[0; 4]; 2]);
        assert_eq!(extra_bytes(&ordinary.exact()), [0; 4]);
        assert_eq!(std::thread::spawn(|| extra_bytes(&ALLOC)).join().unwrap(), [0; 4]);
        assert!(!heapzones::is_installed());
        assert_eq!(Zone::root().stats().total, 0);
    });
}

#[test]
fn switched_off_paths_labels_and_times_are_kept() {
    with_each(OFF, || {
        let pause = std::time::Duration::from_millis(2);
        let tenant = StatsScope::named("acme");
        let run = phase("compile").label("a.rs");
        let context = tenant.run(|| zone_context("parse"));
        let job = move || (Zone::current().path(), StatsScope::named("job"));
        let (path, _job) = std::thread::spawn(move || context.run(job)).join().unwrap();
        assert_eq!(path, "/compile/parse");
        assert!(heapzones::snapshot().scopes.iter().any(|scope| scope.path == "/acme/job"));

        assert_eq!(phase("compile").finish().label.as_deref(), Some("a.rs"));
        drop(black_box(vec![1u8; 100]));
        std::thread::sleep(pause);
        let run = run.finish();
        assert!(run.time >= pause && run.stats == Default::default() && run.absolute_max == 0);
        assert_eq!(Zone::named("compile").phase_stats().unwrap().runs, 1);
        assert_eq!(Zone::current(), Zone::root());
    });
}

fn zone_context(name: &str) -> ZoneContext {
    let _zone = zone(name);
    ZoneContext::current()
}

#[test]
fn switched_off_an_assertion_fails_and_says_how_to_switch_on() {
    with_each(OFF, || {
        let failure = std::panic::catch_unwind(|| heapzones::assert_max_blocks(9, || ()));
        let message: Box<String> = failure.unwrap_err().downcast().unwrap();
        assert!(message.contains("HEAPZONES=on"), "{message}");
    });
}

#[test]
fn switched_off_the_exit_guard_prints_nothing() {
    let program = || drop(heapzones::report_on_exit());
    assert_eq!(with_each(OFF, program), "");
    if !child::is_child() {
        assert!(with_each(&[Some("on")], program).contains("Peak heap"));
    }
}

#[test]
#[cfg(feature = "axum")]
fn switched_off_the_layer_passes_requests_on_and_says_so_once() {
    use axum::{Extension, Router, body::Body, http::Request, routing::get};
    use futures_util::FutureExt;
    use tower_service::Service;

    let stderr = with_each(&OFF[..1], || {
        let handler = async |_: Extension<StatsScope>| black_box(vec![1u8; 5000]);
        let layer = heapzones::MemoryLayer::new().limit(1000);
        let mut app = Router::new().route("/", get(handler)).layer(layer);
        for _ in 0..2 {
            let response = app.call(Request::new(Body::empty())).now_or_never().unwrap();
            assert_eq!(response.unwrap().status(), 200);
        }
    });
    assert!(child::is_child() || stderr.matches("nothing is enforced").count() == 1, "{stderr}");
}
