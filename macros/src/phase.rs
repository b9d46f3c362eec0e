//! `#[heapzones::phase]`

use crate::{body, set_once};
use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::{Error, Expr, ItemFn, LitStr, Result, Token};

const USAGE: &str = r#"write `#[heapzones::phase("name", label = input)]`, or leave out either"#;

const NOT_ASYNC: &str = "a phase stays on one thread, so it can't span an `await`: write \
                         `#[heapzones::zone]` here, and `.measured()` on the future for one call's figures";

pub(crate) fn expand(arguments: TokenStream, function: &mut ItemFn) -> Result<()> {
    let (name, label) = parse_arguments.parse2(arguments)?;
    let only_makes_future = function.block.stmts.len() == 1;
    let returned = body::returned_future(function).filter(|_| only_makes_future);
    if let Some(token) = returned.map(|future| future.async_token).or(function.sig.asyncness) {
        return Err(Error::new_spanned(token, NOT_ASYNC));
    }
    let start = body::enter("phase", name, function);
    // The expression is evaluated while the label is formatted, which is not counted.
    let formatter = body::hidden("formatter");
    let label = label.map(|label| {
        quote!(.label(::core::fmt::from_fn(|#formatter| ::core::write!(#formatter, "{}", #label))))
    });
    body::hold(function, quote!(#start #label));
    Ok(())
}

fn parse_arguments(input: ParseStream) -> Result<(Option<LitStr>, Option<Expr>)> {
    let (name, mut label) = (input.parse::<Option<LitStr>>()?, None);
    if name.is_some() && !input.is_empty() {
        input.parse::<Token![,]>().map_err(|error| Error::new(error.span(), USAGE))?;
    }
    let parser = syn::meta::parser(|argument| {
        if !argument.path.is_ident("label") || !argument.input.peek(Token![=]) {
            return Err(argument.error(USAGE));
        }
        set_once(&mut label, &argument.path, argument.value()?.parse()?)
    });
    parser.parse2(input.parse()?)?;
    Ok((name, label))
}
