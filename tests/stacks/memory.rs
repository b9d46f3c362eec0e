//! What a report takes from its host.

use crate::rows::descend;
use crate::{rows_of, sampled};
use heapzones::{Report, Sampling, Zone, report, snapshot};

/// The heap that the library holds beyond what it held at `start`.
fn added_since(start: u64) -> u64 {
    snapshot().overhead.saturating_sub(start)
}

/// A memory checker's allocator doesn't, so under it the table of tags grows with every report.
fn reuses_addresses() -> bool {
    crate::child::is_native()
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
        let is_closed = cfg!(all(target_os = "linux", not(heapzones_portable_stacks)));
        if is_supported && is_closed && reuses_addresses() {
            assert!(added_since(cold) < 1 << 20, "{}", added_since(cold));
        }

        let warm = snapshot().overhead;
        let made = report();
        assert_eq!(rows_of(made.stacks.as_ref().unwrap(), "/work").len() as u64, ROWS);
        assert!((ROWS * 100..ROWS << 10).contains(&added_since(warm)), "{}", added_since(warm));

        let mut json = Vec::new();
        made.write_json(&mut json).unwrap();
        drop(made);
        // The rows took at least 100 bytes each. New pages of tags come to far less.
        assert!(added_since(warm) < ROWS * 50, "{}", added_since(warm));
        let read = Report::read_json(&*json).unwrap();
        assert!(added_since(warm) < (ROWS << 10).min(3 * json.len() as u64));
        drop(read);

        // A leak shows after every report, and new pages of tags only until addresses repeat.
        let leaves_nothing = |_| {
            let before = snapshot().overhead;
            report().write_json(std::io::sink()).unwrap();
            added_since(before) == 0
        };
        assert!(!reuses_addresses() || (0..20).any(leaves_nothing));
    });
}

#[test]
#[cfg(target_os = "linux")]
fn under_a_limit_with_no_room_for_debug_information_the_report_is_raw() {
    if !crate::child::is_native() {
        return eprintln!("not run: a checker's own memory is resident too");
    }
    sampled(Sampling::All, || {
        Zone::named("work").run(|| drop(descend(3, 0)));
        heapzones::set_sampling(Sampling::Off);
        let has_names = || {
            let stacks = report().stacks.unwrap();
            rows_of(&stacks, "/work")[0].frames.iter().any(|frame| frame.function.is_some())
        };
        // This binary's debug information is many times larger than what this leaves.
        let governor = heapzones::Governor::with_limit(snapshot().resident.unwrap()).unwrap();
        assert!(!has_names());
        drop(governor);
        assert!(has_names());
    });
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "slow without optimisation; .ci/long-lives runs it"]
fn a_report_of_twenty_thousand_stacks_adds_under_twenty_mebibytes() {
    use std::{env, fs, io};

    fn peak_resident() -> u64 {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() << 10
    }

    fn cpu_seconds() -> f64 {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is writable.
        assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) }, 0);
        time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
    }

    // The script also runs this at ten times the size, and gives the reports to the command.
    let stacks = env::var("HEAPZONES_TEST_STACKS").map_or(20_000, |text| text.parse().unwrap());
    sampled(Sampling::All, || {
        (0..stacks).for_each(|turns| Zone::named("work").run(|| drop(descend(18, turns))));
        heapzones::set_sampling(Sampling::Off);
        let (resident, start) = (snapshot().resident.unwrap(), cpu_seconds());
        let report = heapzones::raw_report();
        report.write_json(io::sink()).unwrap();
        report.write_html(io::sink()).unwrap();
        report.write_pprof(io::sink()).unwrap();
        let (added, seconds) = (peak_resident() - resident, cpu_seconds() - start);
        println!("measured: {seconds:.2} {}", added >> 10);
        assert!(added < (20 << 20) * u64::from(stacks) / 20_000, "it added {} KiB", added >> 10);
        assert_eq!(rows_of(report.stacks.as_ref().unwrap(), "/work").len(), stacks as usize);
        if let Some(path) = env::var_os("HEAPZONES_TEST_REPORT") {
            report.write_json(fs::File::create(path).unwrap()).unwrap();
        }
    });
}
