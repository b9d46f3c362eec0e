//! Compiles style sheets with grass, a Sass compiler. It runs on one thread, and is deterministic.

use std::fmt::Write;

use grass_compiler::{Options, OutputStyle};
use heapzones::{ZoneAlloc, phase};
use heapzones_outside::{Plant, emit};

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

const LIBRARY: &str = r#"
@use "sass:map";
@use "sass:math";
$widths: (small: 576px, medium: 768px, large: 992px);
@function share($part) { @return math.percentage(math.div($part, 12)); }
@mixin from($name) { @media (min-width: map.get($widths, $name)) { @content; } }
%box { box-sizing: border-box; }
"#;

fn style_sheet(components: usize) -> String {
    let mut sheet = LIBRARY.to_owned();
    for n in 0..components {
        let _ = writeln!(
            sheet,
            ".card-{n} {{ color: darken(#3a7bd5, {}%); &:hover > a {{ margin: {n}px * 2; }}
             @each $name, $_ in $widths {{ @include from($name) {{ width: share({n} % 12); }} }} }}",
            n % 40
        );
    }
    sheet + ".page { @extend %box; }"
}

fn main() {
    let _report = heapzones::report_on_exit();
    let plant = Plant::from_arguments();
    let tiny = if plant == Plant::Input { 8 } else { 2 };
    let inputs = [("site.scss", 100), ("admin.scss", 60), ("mail.scss", 40), ("print.scss", tiny)];

    let mut outputs = Vec::new();
    for (name, components) in inputs {
        let sheet = heapzones::uncounted(|| style_sheet(components));
        let _run = phase("compile").label(name);
        let css = grass_compiler::from_string(&sheet, &Options::default()); // planted: input
        outputs.push(css.unwrap());
    }

    if plant != Plant::Skip {
        let _run = phase("minify");
        let options = Options::default().style(OutputStyle::Compressed);
        emit(grass_compiler::from_string(&outputs[2], &options).unwrap()); // planted: skip
    }

    let _run = phase("write");
    let mut held = Vec::with_capacity(outputs.len());
    for css in &outputs {
        let file = css.replace('\n', "\r\n"); // planted: peak
        match plant {
            Plant::Leak => emit(css.get(..4000).unwrap_or(css).to_owned().leak()), // planted: leak
            Plant::Copy => emit(file.clone()), // planted: copy
            _ => {}
        }
        let piece = if plant == Plant::Blocks { 16 } else { 4096 };
        file.as_bytes().chunks(piece).for_each(|piece| emit(piece.to_vec())); // planted: blocks
        if plant == Plant::Peak {
            held.push(file);
        }
    }
}
