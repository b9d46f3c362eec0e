//! The four stages. Each labels its blocks with a kind, which `HEAPZONES=census` shows.

use super::nesting;
use heapzones::Kind;
use proc_macro2::{Ident, Span, TokenStream};
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use syn::visit::Visit;

/// How often each identifier occurs.
pub type Symbols = BTreeMap<Box<str>, usize>;

pub fn lex(source: &str) -> Result<TokenStream, String> {
    let _kind = Kind::of::<TokenStream>().enter();
    let (_, code) = split_shebang(source);
    let tokens = code.parse::<TokenStream>();
    let tokens = tokens.map_err(|error| at(error.span(), "unbalanced bracket or invalid token"))?;
    nesting::check(&tokens).map_err(|span| at(span, "the code is nested too deeply"))?;
    Ok(tokens)
}

pub fn parse(tokens: TokenStream) -> Result<syn::File, String> {
    let _kind = Kind::of::<syn::File>().enter();
    syn::parse2(tokens).map_err(|error| at(error.span(), &error.to_string()))
}

pub fn visit(tree: &syn::File) -> Symbols {
    struct Counter(Symbols, Kind);

    impl Visit<'_> for Counter {
        fn visit_ident(&mut self, ident: &Ident) {
            let name = self.1.run(|| ident.to_string().into());
            *self.0.entry(name).or_default() += 1;
        }
    }

    let _kind = Kind::of::<Symbols>().enter();
    let mut counter = Counter(Symbols::new(), Kind::of::<Box<str>>());
    counter.visit_file(tree);
    counter.0
}

pub fn print(tree: &syn::File) -> Result<String, String> {
    let _kind = Kind::of::<String>().enter();
    // prettyplease panics on some unstable syntax that syn accepts.
    catch_unwind(AssertUnwindSafe(|| prettyplease::unparse(tree)))
        .map_err(|_| "it has syntax that the printer does not know".to_owned())
}

/// Frees the copy that proc-macro2 keeps of all that this thread has lexed.
pub fn forget_sources() {
    proc_macro2::extra::invalidate_current_thread_spans();
}

/// Splits off a script's first line, and drops a byte-order mark. Lines keep their numbers.
pub fn split_shebang(source: &str) -> (Option<&str>, &str) {
    let source = source.strip_prefix('\u{feff}').unwrap_or(source);
    match source.strip_prefix("#!") {
        Some(rest) if !rest.trim_start().starts_with('[') => {
            let (line, code) = source.split_at(source.find('\n').unwrap_or(source.len()));
            (Some(line.trim_end()), code)
        }
        _ => (None, source),
    }
}

fn at(span: Span, problem: &str) -> String {
    let start = span.start();
    format!("line {}, column {}: {problem}", start.line, start.column + 1)
}
