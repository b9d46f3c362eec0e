//! Counts lines with tokei, on four threads. Which thread gets which file, how the files overlap and
//! which of them pays for a language's lazy tables all differ from run to run.

use heapzones::{ZoneAlloc, ZoneContext, phase};
use heapzones_outside::{Plant, emit};
use rayon::prelude::*;
use tokei::{Config, LanguageType, Languages};

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

const FILES: usize = 60;

const LANGUAGES: [(LanguageType, &str, &str); 3] = [
    (LanguageType::Rust, "rs", "/// Adds.\nfn add(a: u8) -> &'static str {\n    \"a /* b\"\n}\n\n"),
    (LanguageType::C, "c", "/* Adds,\n * twice. */\nint add(int a) {\n    return a; // so\n}\n\n"),
    (LanguageType::Python, "py", "def add(a):\n    \"\"\"Adds.\"\"\"\n    return a  # so\n\n"),
];

fn main() {
    let _report = heapzones::report_on_exit();
    let plant = Plant::from_arguments();
    rayon::ThreadPoolBuilder::new().num_threads(4).build_global().unwrap();
    let config = Config::default();

    // As tokei's own command does: it walks a folder, on threads that are in no zone.
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../src");
    phase("walk").run(|| Languages::new().get_statistics(&[folder], &[], &config));

    let context = ZoneContext::current();
    let count = |n: usize| {
        let _context = context.enter();
        let (language, extension, sample) = LANGUAGES[n % LANGUAGES.len()];
        let name = format!("{n:02}.{extension}");
        let copies = match n {
            31 if plant == Plant::Input => 1500,
            31 => 30,
            _ => 400 + n * 37 % 900,
        };
        let text = phase("read").label(&name).run(|| sample.repeat(copies)); // planted: input
        let _run = phase("count").label(&name);
        let stats = language.parse_from_str(&text, &config);
        (text, stats)
    };
    let files: Vec<_> = (0..FILES).into_par_iter().map(count).collect();

    let indexes = files.par_iter().map(|(text, stats)| {
        let _context = context.enter();
        let _run = phase("index");
        let mut lines = Vec::with_capacity(stats.lines().max(text.lines().count())); // planted: peak
        lines.extend(text.lines());
        match plant {
            Plant::Leak => emit(text[..1500].to_owned().leak()), // planted: leak
            Plant::Copy => emit(text.clone()), // planted: copy
            _ => {}
        }
        let piece = if plant == Plant::Blocks { 64 } else { 4096 };
        text.as_bytes().chunks(piece).for_each(|piece| emit(piece.to_vec())); // planted: blocks
        (plant == Plant::Peak).then_some(lines)
    });
    emit(indexes.collect::<Vec<_>>());

    if plant != Plant::Skip {
        let _run = phase("sort");
        let mut lines: Vec<_> = files[0].0.lines().map(str::to_owned).collect(); // planted: skip
        lines.sort_unstable();
        emit(lines);
    }
}
