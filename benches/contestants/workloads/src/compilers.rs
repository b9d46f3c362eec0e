//! Real compilers, with a zone for each stage. An iteration compiles one input and frees it all.

use crate::{Bench, Contestant, shader};
use naga::back::wgsl::{WriterFlags, write_string};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use quote::ToTokens;
use std::hint::black_box;

pub(crate) fn syn<C: Contestant>(bench: &Bench) {
    let path = std::env::var_os("BENCH_SOURCE").expect("BENCH_SOURCE names a Rust file");
    let source = std::fs::read_to_string(path).expect("BENCH_SOURCE can be read");
    let [mut parse, mut clone, mut print] = ["parse", "clone", "print"].map(C::zone);
    bench.run(1, &mut || {
        let file = C::run(&mut parse, || parse_rust(&source));
        let copy = C::run(&mut clone, || clone_rust(&file));
        black_box(C::run(&mut print, || print_rust(&copy)));
        free_rust([file, copy]);
    });
}

pub(crate) fn naga<C: Contestant>(bench: &Bench) {
    let source = shader::generate();
    let [mut parse, mut validate, mut write] = ["parse", "validate", "write"].map(C::zone);
    bench.run(1, &mut || {
        let module = C::run(&mut parse, || parse_shader(&source));
        let info = C::run(&mut validate, || validate_shader(&module));
        black_box(C::run(&mut write, || write_shader(&module, &info)));
        free_shader(module, info);
    });
}

// The stages are never inlined, so that they are compiled once and not in each contestant.

#[inline(never)]
fn parse_rust(source: &str) -> syn::File {
    syn::parse_file(source).expect("the source parses")
}

#[inline(never)]
fn clone_rust(file: &syn::File) -> syn::File {
    file.clone()
}

#[inline(never)]
fn print_rust(file: &syn::File) -> String {
    file.to_token_stream().to_string()
}

#[inline(never)]
fn free_rust(_: [syn::File; 2]) {}

#[inline(never)]
fn parse_shader(source: &str) -> naga::Module {
    naga::front::wgsl::parse_str(source).expect("the shader parses")
}

#[inline(never)]
fn validate_shader(module: &naga::Module) -> ModuleInfo {
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::default());
    validator.validate(module).expect("the shader is valid")
}

#[inline(never)]
fn write_shader(module: &naga::Module, info: &ModuleInfo) -> String {
    write_string(module, info, WriterFlags::empty()).expect("the shader can be written")
}

#[inline(never)]
fn free_shader(_: naga::Module, _: ModuleInfo) {}
