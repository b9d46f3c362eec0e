//! The mapped_file example, under its own allocator.

#[path = "../examples/mapped_file.rs"]
#[allow(dead_code, reason = "its main is not called")]
mod example;

use example::MappedFile;
use heapzones::Zone;
use std::io::Write;
use tempfile::NamedTempFile;

fn file_of(text: &str) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file
}

#[test]
fn a_map_is_charged_while_it_lasts_and_refused_past_the_budget() {
    let (zone, file) = (Zone::named("maps"), file_of(&"123456789\n".repeat(100_000)));
    zone.set_soft_budget(Some(1_500_000));
    let open = || zone.run(|| MappedFile::open(file.path()));
    let map = open().unwrap();
    assert_eq!((map.lines(), zone.stats().current), (100_000, 1_000_000));
    assert!(open().unwrap_err().to_string().contains("budget"));
    drop(map);
    assert_eq!(zone.stats().current, 0);
}

#[test]
fn an_empty_file_has_no_lines_and_a_folder_is_refused() {
    assert_eq!(MappedFile::open(file_of("").path()).unwrap().lines(), 0);
    assert!(MappedFile::open(tempfile::tempdir().unwrap().path()).is_err());
}
