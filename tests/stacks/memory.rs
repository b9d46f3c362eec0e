//! What a report takes from its host.

use crate::rows::descend;
use crate::{rows_of, sampled};
use heapzones::{Report, Sampling, Zone, report, snapshot};

/// The heap that the library holds beyond what it held at `start`.
fn added_since(start: u64) -> u64 {
    snapshot().overhead.saturating_sub(start)
}

#[test]
fn a_row_takes_under_a_kibibyte_made_or_read_and_gives_it_back() {
    const ROWS: u64 = 4096;
    sampled(Sampling::All, || {
        let fill = |turns| Zone::named("work").run(|| drop(descend(12, turns)));
        (0..ROWS as u32).for_each(fill);
        heapzones::set_sampling(Sampling::Off);
        let cold = snapshot().overhead;
        drop(report());
        // Only the names stay. Elsewhere the backtrace crate keeps the debug information too.
        let is_supported = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
        if is_supported && cfg!(all(target_os = "linux", not(heapzones_portable_stacks))) {
            assert!(added_since(cold) < 1 << 20, "{}", added_since(cold));
        }

        let warm = snapshot().overhead;
        let report = report();
        assert_eq!(rows_of(report.stacks.as_ref().unwrap(), "/work").len() as u64, ROWS);
        assert!((ROWS * 100..ROWS << 10).contains(&added_since(warm)), "{}", added_since(warm));

        let mut json = Vec::new();
        report.write_json(&mut json).unwrap();
        drop(report);
        assert!(added_since(warm) < 4096, "{}", added_since(warm));
        let _read = Report::read_json(&*json).unwrap();
        assert!(added_since(warm) < (ROWS << 10).min(3 * json.len() as u64));
    });
}
