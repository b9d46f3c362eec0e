//! Finding and rewriting the code that a function runs.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprAsync, Ident, ItemFn, LitStr, ReturnType, Stmt, Type, parse_quote};

/// A variable that the function's own code can't see or shadow.
pub(crate) fn hidden(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Calls `heapzones::callee` with `name`, or else with the function's name.
///
/// The call has the span of that function's name. Recursion is recognised by the call site, so each
/// function must have its own.
pub(crate) fn enter(callee: &str, name: Option<LitStr>, function: &ItemFn) -> TokenStream {
    let span = function.sig.ident.span();
    let name = name.unwrap_or_else(|| LitStr::new(&function.sig.ident.unraw().to_string(), span));
    let callee = Ident::new(callee, span);
    quote_spanned!(span=> ::heapzones::#callee(#name))
}

/// Makes the function evaluate `guard` first, and keep it until it returns.
pub(crate) fn hold(function: &mut ItemFn, guard: TokenStream) {
    let variable = hidden("_guard");
    function.block.stmts.insert(0, parse_quote!(let #variable = #guard;));
}

/// The `async` block that a function ends in, bare or in `Box::pin`. `#[async_trait]` turns a method
/// into such a function before the method's own attributes see it.
pub(crate) fn returned_future(function: &mut ItemFn) -> Option<&mut ExprAsync> {
    let Stmt::Expr(tail, None) = function.block.stmts.last_mut()? else { return None };
    match tail {
        Expr::Async(future) => Some(future),
        Expr::Call(call) if is_box_pin(&call.func) => match call.args.first_mut()? {
            Expr::Async(future) => Some(future),
            _ => None,
        },
        _ => None,
    }
}

fn is_box_pin(callee: &Expr) -> bool {
    let Expr::Path(callee) = callee else { return false };
    let names = callee.path.segments.iter().rev().map(|segment| &segment.ident);
    names.take(2).eq(["pin", "Box"].iter())
}

/// Makes an `async` block run `wrap(future)`, where `future` is the block as it was.
pub(crate) fn wrap_future(future: &mut ExprAsync, wrap: impl FnOnce(TokenStream) -> TokenStream) {
    let ExprAsync { capture, block, .. } = &future;
    let wrapped = wrap(quote!(async #capture #block));
    future.block = parse_quote!({ #wrapped });
}

/// Makes a function run `wrap(body)`, where `body` is a block that suits a closure or an `async` block.
///
/// Those infer their type from their first `return`. So `body` opens with one of the function's return
/// type, which is never taken, and `?` and coercions go on working.
pub(crate) fn wrap_body(function: &mut ItemFn, wrap: impl FnOnce(TokenStream) -> TokenStream) {
    let mut output = match &function.sig.output {
        ReturnType::Type(_, output) => Type::clone(output),
        ReturnType::Default => parse_quote!(()),
    };
    InferUnnameable.visit_type_mut(&mut output);
    let (value, statements) = (hidden("value"), &function.block.stmts);
    let wrapped = wrap(quote!({
        #[allow(unreachable_code, clippy::all, clippy::pedantic, clippy::restriction)]
        if false {
            let #value: #output = loop {};
            return #value;
        }
        #(#statements)*
    }));
    let Block { stmts, .. } = parse_quote!({ #wrapped });
    function.block.stmts = stmts;
}

/// Replaces the types that a `let` can't name, `impl Trait` and `!`, with `_`.
struct InferUnnameable;

impl VisitMut for InferUnnameable {
    fn visit_type_mut(&mut self, node: &mut Type) {
        match node {
            Type::ImplTrait(_) | Type::Never(_) => *node = parse_quote!(_),
            _ => visit_mut::visit_type_mut(self, node),
        }
    }
}
