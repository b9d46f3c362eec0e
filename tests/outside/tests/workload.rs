//! A workload for `cargo test` as the gate's command.

#[global_allocator]
static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();

#[test]
fn compiles_a_rule() {
    let _report = heapzones::report_on_exit();
    let _run = heapzones::phase("compile");
    let css = grass_compiler::from_string("a { b: 1 + 2 }", &Default::default()).unwrap();
    assert_eq!(css, "a {\n  b: 3;\n}\n");
}
