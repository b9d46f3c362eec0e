//! Counts the lines of files through memory maps. The allocator can't see a map, so each has a
//! `Charge`, and then counts in its zone and budget as a block would.
//!
//! ```text
//! cargo run --example mapped_file -- FILE...
//! ```

use heapzones::{Charge, Zone, ZoneAlloc};
use memmap2::Mmap;
use std::error::Error;
use std::fs::File;
use std::path::Path;
use std::process::ExitCode;

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

/// The most that may be mapped at once.
const BUDGET: u64 = 1 << 30;

/// A map and its charge, which end together.
#[derive(Debug)]
pub struct MappedFile {
    map: Mmap,
    _charge: Charge,
}

impl MappedFile {
    /// Fails if the map would pass a budget of the current zone or scope.
    pub fn open(path: &Path) -> Result<Self, Box<dyn Error>> {
        let file = File::open(path)?;
        if !file.metadata()?.is_file() {
            return Err("it is not a regular file".into());
        }
        // SAFETY: the map is only read, and the user is told not to change the file meanwhile.
        let map = unsafe { Mmap::map(&file) }?;
        // `Charge::new` is never refused, so start from nothing and ask.
        let mut charge = Charge::new(0);
        charge.try_resize(map.len() as u64)?;
        Ok(Self { map, _charge: charge })
    }

    pub fn lines(&self) -> usize {
        self.map.split_inclusive(|&byte| byte == b'\n').count()
    }
}

fn main() -> ExitCode {
    let paths: Vec<_> = std::env::args_os().skip(1).collect();
    if paths.is_empty() {
        eprintln!("usage: mapped_file FILE...\n\nThe files must not change while it runs.");
        return ExitCode::from(2);
    }

    let maps = Zone::named("maps");
    maps.set_soft_budget(Some(BUDGET));
    let mut files = Vec::new();
    for path in paths.iter().map(Path::new) {
        match maps.run(|| MappedFile::open(path)) {
            Ok(file) => {
                println!("{}: {} lines", path.display(), file.lines());
                files.push(file);
            }
            Err(error) => eprintln!("error: cannot map {}: {error}", path.display()),
        }
    }
    println!("\n{}\n{}", heapzones::snapshot(), ALLOC.footprint());
    ExitCode::from(u8::from(files.len() < paths.len()))
}
