//! Starting a governor, and what it does besides stopping.

use crate::child::{in_child, is_child, this_test};
use crate::{MIB, block, call, run_away, runtime};
use axum::Router;
use axum::routing::get;
use heapzones::{Charge, Governor, MemoryLayer, Reason, StatsScope, ZoneFutureExt};
use std::future::pending;
use std::io::ErrorKind;

/// The test's own resident size, under any checker, is far below this. The tests' blocks are never
/// written to, so only the counted heap reaches it.
const LIMIT: u64 = 1000 * MIB;

#[test]
fn one_runs_at_a_time_and_a_limit_of_nothing_is_refused() {
    in_child(|| {
        let kind = |result: std::io::Result<Governor>| result.unwrap_err().kind();
        assert_eq!(kind(Governor::with_limit(0)), ErrorKind::InvalidInput);
        let governor = Governor::with_limit(LIMIT).unwrap();
        assert_eq!((governor.limit(), kind(Governor::start())), (LIMIT, ErrorKind::AlreadyExists));
        drop(governor);
        assert!((64 * MIB..1 << 50).contains(&Governor::start().unwrap().limit()));
    });
}

#[test]
fn its_thread_stops_the_largest_request_when_other_work_fills_the_heap() {
    in_child(|| {
        let (governor, runtime) = (Governor::with_limit(LIMIT).unwrap(), runtime());
        let hold = |bytes| {
            let request = async move {
                let _rows = block(bytes);
                pending::<()>().await
            };
            runtime.spawn(request.limited(LIMIT))
        };
        let (large, small) = (hold(300 * MIB), hold(200 * MIB));
        crate::eventually(|| {
            heapzones::snapshot().requests.iter().map(|it| it.stats.current).sum::<u64>()
                == 500 * MIB
        });
        // A mapped file is not the heap's.
        let _mapped = Charge::new(10 * LIMIT);
        std::thread::sleep(std::time::Duration::from_millis(50));
        assert!(!large.is_finished());

        let _cache = block(400 * MIB);
        let error = runtime.block_on(large).unwrap().unwrap_err();
        assert_eq!(
            (error.reason, error.limit, error.current / MIB),
            (Reason::Process, 850 * MIB, 900)
        );
        assert!(error.to_string().starts_with("the process holds 900"), "{error}");
        drop(governor);
        assert!(!small.is_finished());
        assert!(runtime.block_on(async { drop(block(600 * MIB)) }.limited(LIMIT)).is_ok());
    });
}

#[test]
#[cfg(target_os = "linux")]
fn memory_that_the_allocator_does_not_see_counts_too() {
    if !crate::child::is_native() {
        return;
    }
    in_child(|| {
        let (_governor, runtime) = (Governor::with_limit(100 * MIB).unwrap(), runtime());
        let request = async {
            let _rows = block(20 * MIB);
            let mut mapping = memmap2::MmapMut::map_anon(90 << 20).unwrap();
            mapping.fill(1);
            pending::<()>().await
        };
        assert_eq!(runtime.block_on(request.limited(LIMIT)).unwrap_err().reason, Reason::Process);
    });
}

#[test]
fn a_stop_gets_503_one_line_a_second_and_the_first_saves_the_report() {
    if is_child() {
        let guard = heapzones::report_on_exit();
        let governor = Governor::with_limit(LIMIT).unwrap();
        let tenant = StatsScope::named("acme");
        let hog = async || {
            let _rows = block(900 * MIB);
            run_away().await
        };
        let layer = MemoryLayer::new().tenant(move |_| Some(tenant.clone()));
        let (app, runtime) = (Router::new().route("/hog", get(hog)).layer(layer), runtime());
        let start = std::time::Instant::now();
        (0..20).for_each(|_| assert_eq!(runtime.block_on(call(&app, "GET /hog")).status(), 503));
        drop(governor);
        eprintln!("{} s", start.elapsed().as_secs());
        // As if the process were killed.
        std::mem::forget(guard);
        // SAFETY: it has no preconditions.
        #[cfg(unix)]
        unsafe {
            libc::_exit(0)
        };
        #[cfg(not(unix))]
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let output = this_test().current_dir(&folder).env("HEAPZONES", "json=r.json").output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    let lines: Vec<_> = stderr.lines().filter(|line| line.contains("stopped a request")).collect();
    let seconds: usize =
        stderr.lines().find_map(|line| line.strip_suffix(" s")?.parse().ok()).expect(&stderr);
    assert!((1..=seconds + 1).contains(&lines.len()), "{stderr}");
    assert!(
        lines[0].contains("held 900.") && lines[0].contains("in zone /GET /hog, of /acme"),
        "{stderr}"
    );

    let file = std::fs::File::open(folder.path().join("r.json")).unwrap();
    let report = heapzones::Report::read_json(file).unwrap();
    assert!(report.snapshot.get(r"/GET \/hog").unwrap().at_peak >= 900 * MIB);
}

#[test]
fn switched_off_it_starts_idle_and_says_so_once() {
    if is_child() {
        let governor = Governor::with_limit(MIB).unwrap();
        assert_eq!(governor.limit(), MIB);
        return assert!(runtime().block_on(async { block(10 * MIB) }.limited(1)).is_ok());
    }
    let output = this_test().env("HEAPZONES", "disabled").output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr).matches("nothing is enforced").count();
    assert!(output.status.success() && said == 1, "{output:?}");
}

#[test]
#[cfg(unix)]
fn a_forked_child_has_none_and_may_start_one() {
    use futures_util::FutureExt;

    in_child(|| {
        let mut parents = Some(Governor::with_limit(LIMIT).unwrap());
        let is_stopped = || {
            let request = async { (block(900 * MIB), heapzones::check_budget()).1.is_err() };
            request.limited(LIMIT).now_or_never().unwrap().unwrap_or(true)
        };
        let status = crate::child::forked(|| {
            assert!(!is_stopped());
            if !crate::child::is_under_tsan() && crate::child::runner().is_empty() {
                let _own = Governor::with_limit(LIMIT).unwrap();
                parents = None;
                crate::eventually(is_stopped);
            }
        });
        assert_eq!(status, 0);
        crate::eventually(is_stopped);
    });
}
