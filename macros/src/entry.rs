//! `#[heapzones::main]`

use crate::{body, set_once};
use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::Parser;
use syn::{Attribute, Error, Expr, ItemFn, Path, Result, Token, parse_quote};

const USAGE: &str =
    "write `#[heapzones::main(allocator = mimalloc::MiMalloc, opt_in)]`, or leave out either";

const UNKNOWN_TYPE: &str = "write a unit struct such as `mimalloc::MiMalloc`, or a constructor such \
                            as `Pool::new()`; for anything else, declare the `ZoneAlloc` yourself and \
                            call `heapzones::report_on_exit()`";

pub(crate) fn expand(arguments: TokenStream, function: &mut ItemFn) -> Result<()> {
    let (mut allocator, mut opt_in) = (None, None);
    let parser = syn::meta::parser(|argument| match argument.input.peek(Token![=]) {
        true if argument.path.is_ident("allocator") => {
            set_once(&mut allocator, &argument.path, argument.value()?.parse()?)
        }
        false if argument.path.is_ident("opt_in") => {
            set_once(&mut opt_in, &argument.path, quote!(.opt_in()))
        }
        _ => Err(argument.error(USAGE)),
    });
    parser.parse2(arguments.clone())?;
    let allocator = allocator.unwrap_or_else(|| parse_quote!(::std::alloc::System));
    let allocator_type = type_of(&allocator)?;

    // The report must enclose whatever those add, so this attribute is applied again after them.
    if function.attrs.iter().any(wraps_the_body) {
        function.attrs.push(parse_quote!(#[::heapzones::main(#arguments)]));
        return Ok(());
    }
    body::hold(
        function,
        quote!({
            #[global_allocator]
            static HEAPZONES_ALLOCATOR: ::heapzones::ZoneAlloc<#allocator_type> =
                ::heapzones::ZoneAlloc::new(#allocator) #opt_in;
            ::heapzones::report_on_exit()
        }),
    );
    Ok(())
}

/// Whether an attribute starts a runtime, as `#[tokio::main]` does, or enters a zone or a phase.
fn wraps_the_body(attribute: &Attribute) -> bool {
    let last = attribute.path().segments.last();
    last.is_some_and(|last| ["main", "zone", "phase"].iter().any(|name| last.ident == name))
}

/// A `static` must spell out its type: `Type` for `Type`, `Type { … }` and `Type::new(…)`.
fn type_of(allocator: &Expr) -> Result<Path> {
    match allocator {
        Expr::Path(unit) => Ok(unit.path.clone()),
        Expr::Struct(literal) => Ok(literal.path.clone()),
        Expr::Group(from_macro) => type_of(&from_macro.expr),
        Expr::Call(call) => {
            let Path { leading_colon, segments } = type_of(&call.func)?;
            match Vec::from_iter(segments).split_last() {
                Some((_, path @ [_, ..])) => Ok(parse_quote!(#leading_colon #(#path)::*)),
                _ => Err(Error::new_spanned(allocator, UNKNOWN_TYPE)),
            }
        }
        _ => Err(Error::new_spanned(allocator, UNKNOWN_TYPE)),
    }
}
