//! Makes each Rust sample in the README and the manual a doc test.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {
        $(#[doc = include_str!($path)] mod $name {})*
    };
}

pages! {
    readme: "../README.md",
    compile_out: "../docs/compile-out.md",
    figures: "../docs/figures.md",
    formats: "../docs/formats.md",
    gating: "../docs/gating.md",
    hand_over: "../docs/hand-over.md",
    leaks: "../docs/leaks.md",
    lines: "../docs/lines.md",
    phases: "../docs/phases.md",
    recipes: "../docs/recipes.md",
    reports: "../docs/reports.md",
    requests: "../docs/requests.md",
    resident_size: "../docs/resident-size.md",
    threads: "../docs/threads.md",
    tests: "../docs/tests.md",
    timeline: "../docs/timeline.md",
}
