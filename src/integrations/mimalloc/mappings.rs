//! The process's anonymous mappings, as Linux lists them.

use std::io;
use std::ops::Range;

#[derive(Debug, PartialEq)]
pub(super) struct Mapping {
    pub(super) addresses: Range<u64>,
    /// In bytes.
    pub(super) resident: u64,
}

/// Those that have a resident page. Other systems have no such file, and so give an error.
pub(super) fn anonymous() -> io::Result<Vec<Mapping>> {
    // The names of mapped files need not be UTF-8.
    Ok(parse(&String::from_utf8_lossy(&std::fs::read("/proc/self/smaps")?)))
}

/// Each mapping is a line `START-END PERMISSIONS OFFSET DEVICE INODE [NAME]`, and then lines of
/// the form `Field: value`.
fn parse(smaps: &str) -> Vec<Mapping> {
    let mut mappings = Vec::new();
    let mut addresses = None;
    for line in smaps.lines() {
        let mut words = line.split_ascii_whitespace();
        match words.next() {
            Some("Rss:") => {
                let kibibytes = words.next().and_then(|word| word.parse::<u64>().ok());
                if let (Some(addresses), Some(kibibytes @ 1..)) = (addresses.take(), kibibytes) {
                    mappings.push(Mapping { addresses, resident: kibibytes << 10 });
                }
            }
            Some(word) if !word.ends_with(':') => {
                addresses = parse_range(word).filter(|_| words.nth(3) == Some("0"));
            }
            _ => {}
        }
    }
    mappings
}

fn parse_range(word: &str) -> Option<Range<u64>> {
    let (start, end) = word.split_once('-')?;
    Some(u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_and_untouched_mappings_are_left_out() {
        let smaps = "\
            1000-3000 rw-p 00000000 00:00 0 \nSize: 8 kB\nRss:     4 kB\nVmFlags: rd wr\n\
            3000-4000 r--p 00000000 fe:00 326279   /a file: 0\nRss: 4 kB\n\
            4000-5000 ---p 00000000 00:00 0\nRss: 0 kB\n\
            a000-f000 rw-p 00000000 00:00 0   [anon:mimalloc]\nRss: 12 kB\n";
        let expected = [(0x1000..0x3000, 4096), (0xa000..0xf000, 12_288)];
        assert_eq!(
            parse(smaps),
            expected.map(|(addresses, resident)| Mapping { addresses, resident })
        );
    }
}
