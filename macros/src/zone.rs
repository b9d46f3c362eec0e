//! `#[heapzones::zone]`

use crate::body;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ItemFn, LitStr, Result};

const USAGE: &str = r#"write `#[heapzones::zone]` or `#[heapzones::zone("name")]`"#;

pub(crate) fn expand(arguments: TokenStream, function: &mut ItemFn) -> Result<()> {
    let name: Option<LitStr> =
        syn::parse2(arguments).map_err(|error| Error::new(error.span(), USAGE))?;
    let enter = body::enter("zone", name, function);
    // A guard can't be held across an `await`, so this one only finds the zone for `in_zone`.
    let in_zone = |future| {
        let (zone, guard) = (body::hidden("zone"), body::hidden("_guard"));
        quote! {
            let #zone = {
                let #guard = #enter;
                ::heapzones::Zone::current()
            };
            ::heapzones::ZoneFutureExt::in_zone(#future, #zone).await
        }
    };
    if function.sig.asyncness.is_some() {
        body::wrap_body(function, |body| in_zone(quote!(async move #body)));
        return Ok(());
    }
    if let Some(future) = body::returned_future(function) {
        body::wrap_future(future, in_zone);
    }
    body::hold(function, enter);
    Ok(())
}
