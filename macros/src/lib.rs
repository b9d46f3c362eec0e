//! The attributes of heapzones. Use them through that crate, with its feature `macros`.

mod assert_max;
mod body;
mod entry;
mod phase;
mod zone;

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::{ToTokens, quote};
use syn::{Error, ItemFn, Result};

/// Installs the allocator, and prints a report when the program ends.
///
/// ```standalone_crate
/// #[heapzones::main]
/// fn main() {
///     let squares: Vec<u64> = (0..1000).map(|n| n * n).collect();
///     println!("{}", squares[999]);
/// #   assert!(heapzones::is_installed());
/// }
/// ```
///
/// It declares a `ZoneAlloc` as the `#[global_allocator]`, and calls `report_on_exit`, which reads
/// the environment variable `HEAPZONES`. It may stand above or below `#[tokio::main]`.
///
/// | Argument | Effect |
/// |---|---|
/// | `allocator = mimalloc::MiMalloc` | Wraps that allocator instead of the system's. Give a unit struct, or a `const` constructor such as `Pool::new()`. |
/// | `opt_in` | Counts nothing unless `HEAPZONES` is set, as `ZoneAlloc::opt_in` does |
#[proc_macro_attribute]
pub fn main(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand("main", entry::expand, arguments, item)
}

/// Runs a function in a zone, which has the function's name unless you give another.
///
/// ```
/// #[heapzones::zone]
/// fn compile() -> String {
///     read_tokens()
/// }
///
/// #[heapzones::zone("lex")]
/// fn read_tokens() -> String {
///     heapzones::Zone::current().path()
/// }
///
/// assert_eq!(compile(), "/compile/lex");
/// ```
///
/// An `async fn` is in the zone during each poll, on any thread, and stays `Send`. Its zone is a child
/// of the one that is current at the first poll. The same goes for a function that ends in an `async`
/// block or in `Box::pin(async …)`, as a method under `#[async_trait]` does.
#[proc_macro_attribute]
pub fn zone(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand("zone", zone::expand, arguments, item)
}

/// Makes each call of a function a run of a phase, which has the function's name unless you give
/// another.
///
/// `label` says which input the run is of. It takes anything that is `Display`, and may use the
/// function's parameters. What it allocates is not counted.
///
/// ```
/// use std::path::Path;
///
/// #[heapzones::phase("parse", label = path.display())]
/// fn parse_file(path: &Path, source: &str) -> Vec<String> {
///     source.split(' ').map(String::from).collect()
/// }
///
/// parse_file(Path::new("a.txt"), "one two");
/// let runs = heapzones::Zone::named("parse").phase_stats().unwrap();
/// assert_eq!(runs.worst[0].label.as_deref(), Some("a.txt"));
/// ```
///
/// A run stays on one thread, so the function can't be `async`.
#[proc_macro_attribute]
pub fn phase(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand("phase", phase::expand, arguments, item)
}

/// Panics at a function's end if it held too many bytes at once, or allocated too many blocks.
///
/// | Argument | Limits |
/// |---|---|
/// | `bytes = "1MiB"` or `bytes = 1 << 20` | The peak, as `assert_max_bytes` does |
/// | `blocks = 100` | The blocks allocated in all, as `assert_max_blocks` does |
///
/// Put it above or below `#[test]` or `#[tokio::test]`. Starting the runtime is not counted. The
/// test's crate must install the allocator.
///
/// ```
/// #[global_allocator]
/// static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
///
/// # /*
/// #[test]
/// # */
/// #[heapzones::assert_max(bytes = "1KiB", blocks = 1)]
/// fn joining_allocates_once() {
///     assert_eq!(["one", "two"].join(" "), "one two");
/// }
/// # fn main() { joining_allocates_once() }
/// ```
#[proc_macro_attribute]
pub fn assert_max(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand("assert_max", assert_max::expand, arguments, item)
}

/// Applies `change` to the function under an attribute. After an error the item is emitted as it was,
/// so that its callers cause no further errors, and editors go on working.
fn expand(
    attribute: &str,
    change: fn(Tokens, &mut ItemFn) -> Result<()>,
    arguments: TokenStream,
    item: TokenStream,
) -> TokenStream {
    let item = Tokens::from(item);
    let changed = function(attribute, item.clone()).and_then(|mut function| {
        change(arguments.into(), &mut function)?;
        Ok(function.into_token_stream())
    });
    let with_error = |error: Error| {
        let error = error.into_compile_error();
        quote!(#error #item)
    };
    changed.unwrap_or_else(with_error).into()
}

fn function(attribute: &str, item: Tokens) -> Result<ItemFn> {
    let function: ItemFn = syn::parse2(item).map_err(|error| {
        let message = format!("put `#[heapzones::{attribute}]` on a function that has a body");
        Error::new(error.span(), message)
    })?;
    match function.sig.constness {
        None => Ok(function),
        Some(token) => {
            let message = format!("`#[heapzones::{attribute}]` acts at run time: remove `const`");
            Err(Error::new_spanned(token, message))
        }
    }
}

/// Stores the value of the argument `name`, which may be given only once.
fn set_once<T>(place: &mut Option<T>, name: &syn::Path, value: T) -> Result<()> {
    match place.replace(value) {
        None => Ok(()),
        Some(_) => Err(Error::new_spanned(name, "this argument is given twice: remove one")),
    }
}
