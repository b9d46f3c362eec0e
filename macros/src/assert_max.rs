//! `#[heapzones::assert_max]`

use crate::{body, set_once};
use bytesize::ByteSize;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::parse::Parser;
use syn::{Error, Expr, ExprAsync, ExprLit, ItemFn, Lit, Pat, Result, Stmt, Token, parse_quote};

const USAGE: &str =
    r#"write `#[heapzones::assert_max(bytes = "1MiB", blocks = 100)]`, with either limit or both"#;

pub(crate) fn expand(arguments: TokenStream, function: &mut ItemFn) -> Result<()> {
    let [bytes, blocks] = parse_limits(arguments)?.map(|limit| match limit {
        Some(limit) => quote!(::core::option::Option::Some(#limit)),
        None => quote!(::core::option::Option::None),
    });
    let (output, stats) = (body::hidden("output"), body::hidden("stats"));
    // With this span, a failure is reported at the function's name.
    let check = quote_spanned! {function.sig.ident.span()=>
        ::heapzones::__check_max("assert_max", &#stats, #bytes, #blocks)
    };
    let checked = |measured| quote!(let (#output, #stats) = #measured; #check; #output);
    let checked_future =
        |future| checked(quote!(::heapzones::ZoneFutureExt::measured(#future).await));

    if function.sig.asyncness.is_some() {
        body::wrap_body(function, |body| checked_future(quote!(async move #body)));
    } else if let Some(future) = future_of_tokio_test(function) {
        body::wrap_future(future, checked_future);
    } else if let Some(future) = body::returned_future(function) {
        body::wrap_future(future, checked_future);
    } else {
        body::wrap_body(function, |body| checked(quote!(::heapzones::measure(move || #body))));
    }
    Ok(())
}

/// The limits of bytes and of blocks.
fn parse_limits(arguments: TokenStream) -> Result<[Option<Expr>; 2]> {
    let (mut bytes, mut blocks) = (None, None);
    let parser = syn::meta::parser(|argument| {
        let name = argument.path.get_ident().filter(|_| argument.input.peek(Token![=]));
        if name.is_some_and(|name| name == "bytes") {
            set_once(&mut bytes, &argument.path, size(argument.value()?.parse()?)?)
        } else if name.is_some_and(|name| name == "blocks") {
            set_once(&mut blocks, &argument.path, count(argument.value()?.parse()?)?)
        } else {
            Err(argument.error(USAGE))
        }
    });
    parser.parse2(arguments)?;
    match [bytes, blocks] {
        [None, None] => Err(Error::new(Span::call_site(), USAGE)),
        limits => Ok(limits),
    }
}

/// Turns a string such as `"1MiB"` into a number. Any other expression is one already.
fn size(limit: Expr) -> Result<Expr> {
    let Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) = &limit else { return Ok(limit) };
    match text.value().trim().parse() {
        Ok(ByteSize(bytes)) => Ok(parse_quote!(#bytes)),
        Err(_) => Err(Error::new_spanned(text, r#"write a size such as "64KiB", "1.5MB" or 4096"#)),
    }
}

fn count(limit: Expr) -> Result<Expr> {
    match limit {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => {
            Err(Error::new_spanned(text, "write a number without quotes, such as 100"))
        }
        limit => Ok(limit),
    }
}

/// The test's own code, if `#[tokio::test]` came first and has already wrapped it in a runtime.
///
/// Tokio marks its output with the full path of `#[test]`, and begins it with `let body = async {…}`.
fn future_of_tokio_test(function: &mut ItemFn) -> Option<&mut ExprAsync> {
    let mut paths = function.attrs.iter().map(|attribute| &attribute.path().segments);
    paths.find(|path| path.len() > 1 && path.last().is_some_and(|last| last.ident == "test"))?;
    let Stmt::Local(first) = function.block.stmts.first_mut()? else { return None };
    match (&first.pat, &mut *first.init.as_mut()?.expr) {
        (Pat::Ident(variable), Expr::Async(future)) if variable.ident == "body" => Some(future),
        _ => None,
    }
}
