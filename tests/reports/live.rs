//! Reports of this process's own figures.

use std::fmt::{self, Write};

use heapzones::{Zone, assert_no_alloc, snapshot};

/// Takes text without allocating.
struct Length(usize);

impl Write for Length {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 += text.len();
        Ok(())
    }
}

#[test]
fn printing_charges_the_caller_only_for_its_own_buffer() {
    let snapshot = snapshot();
    let mut length = Length(0);
    assert_no_alloc(|| write!(length, "{snapshot}")).unwrap();
    assert_no_alloc(|| write!(Length(0), "{}", heapzones::census())).unwrap();

    let zone = Zone::named("printing");
    let text = zone.run(|| snapshot.to_string());
    assert_eq!((text.len(), zone.stats().current), (length.0, text.capacity() as u64));
}

#[cfg(feature = "reports")]
#[test]
fn a_live_snapshot_is_read_back_equal_and_charges_nobody() {
    use std::io::sink;

    for name in crate::samples::names().iter().map(String::as_str).chain([""]) {
        Zone::named("awkward")
            .child(name)
            .run(|| heapzones::phase(name).label(name).size(1).finish());
    }
    // Past the limit on levels, into `(overflow)`.
    (0..100).fold(Zone::root(), |zone, _| zone.child("deep"));
    let snapshot = snapshot();
    let mut json = Vec::new();
    snapshot.write_json(&mut json).unwrap();
    assert_no_alloc(|| {
        assert_eq!(heapzones::Snapshot::read_json(&json[..]).unwrap(), snapshot);
        assert!(heapzones::Snapshot::read_json(&json[..99]).is_err());
        snapshot.write_json(sink()).unwrap();
        snapshot.write_folded(sink()).unwrap();
        snapshot.write_openmetrics(sink()).unwrap();
        snapshot.write_pprof(sink()).unwrap();
    });
}

#[cfg(feature = "reports")]
#[test]
fn reading_and_writing_a_whole_report_charges_nobody() {
    use std::io::sink;

    assert_no_alloc(|| {
        let report = heapzones::Report::read_json(crate::whole::FULL.as_bytes()).unwrap();
        report.write_json(sink()).unwrap();
        report.write_folded(sink()).unwrap();
        report.write_pprof(sink()).unwrap();
        report.snapshot.write_openmetrics(sink()).unwrap();
    });
}
