//! Compiles three functions with cranelift, whose passes become phases through its profiler hook.
//! The argument plants a regression: `leak`, `input` or `arena`.

use std::any::Any;
use std::env;

use bumpalo::Bump;
use cranelift_codegen::Context;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{AbiParam, Function, InstBuilder, Value, types};
use cranelift_codegen::timing::{self, Pass, Profiler};
use cranelift_codegen::{isa, settings};
use heapzones::{Arena, ZoneAlloc, phase};

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

/// Each function's name, and its number of leaves.
const INPUTS: [(&str, u64); 3] = [("large", 1000), ("medium", 400), ("small", 20)];

struct Passes;

impl Profiler for Passes {
    fn start_pass(&self, pass: Pass) -> Box<dyn Any> {
        let run = phase(pass.description());
        heapzones::uncounted(|| Box::new(run))
    }
}

enum Expression<'a> {
    Leaf(u64),
    Difference(&'a Self, &'a Self),
}

fn parse(bump: &Bump, first: u64, leaves: u64, with_spans: bool) -> &Expression<'_> {
    if with_spans {
        bump.alloc(first);
    }
    let half = leaves / 2;
    bump.alloc(match leaves {
        1 => Expression::Leaf(first),
        _ => Expression::Difference(
            parse(bump, first, half, with_spans),
            parse(bump, first + half, leaves - half, with_spans),
        ),
    })
}

fn lower(tree: &Expression, is_wordy: bool) -> Function {
    fn value(at: &mut FuncCursor, tree: &Expression, argument: Value, is_wordy: bool) -> Value {
        match *tree {
            Expression::Leaf(n) => {
                let constant = at.ins().iconst(types::I64, 2 * n as i64 + 3);
                let product = at.ins().imul(argument, constant);
                if is_wordy { at.ins().rotl(product, argument) } else { product }
            }
            Expression::Difference(left, right) => {
                let [left, right] = [left, right].map(|side| value(at, side, argument, is_wordy));
                at.ins().isub(left, right)
            }
        }
    }
    let mut function = Function::new();
    function.signature.params.push(AbiParam::new(types::I64));
    function.signature.returns.push(AbiParam::new(types::I64));
    let block = function.dfg.make_block();
    let argument = function.dfg.append_block_param(block, types::I64);
    let mut at = FuncCursor::new(&mut function);
    at.insert_block(block);
    let result = value(&mut at, tree, argument, is_wordy);
    at.ins().return_(&[result]);
    function
}

fn remember(code: &[u8]) {
    code.to_vec().leak();
}

fn main() {
    let _report = heapzones::report_on_exit();
    let planted = heapzones::uncounted(|| env::args().nth(1).unwrap_or_default());
    timing::set_thread_profiler(Box::new(Passes));
    let flags = settings::Flags::new(settings::builder());
    let isa = isa::lookup_by_name("x86_64").unwrap().finish(flags).unwrap();

    // It has room for any input, so the allocator sees no change in how much of it is used.
    let mut bump = Bump::with_capacity(1 << 17);
    let arena = Arena::new("syntax");
    let update = |bump: &Bump| {
        arena.update(bump.allocated_bytes() - bump.chunk_capacity(), bump.allocated_bytes());
    };
    update(&bump);

    for (name, leaves) in INPUTS {
        let tree = phase("parse").label(name).run(|| {
            let tree = parse(&bump, 0, leaves, planted == "arena");
            update(&bump);
            tree
        });
        let is_wordy = planted == "input" && name == "small";
        let function = phase("lower").label(name).run(|| lower(tree, is_wordy));
        bump.reset();
        update(&bump);

        let _run = phase("compile").label(name);
        let mut context = Context::for_function(function);
        let compiled = context.compile(&*isa, &mut Default::default()).unwrap();
        if planted == "leak" {
            remember(compiled.code_buffer());
        }
    }
}
