#[heapzones::phase]
async fn phase_on_async() {}

#[heapzones::phase]
fn phase_on_boxed_future() -> std::pin::Pin<Box<dyn Future<Output = ()>>> {
    Box::pin(async {})
}

#[heapzones::phase(name = "parse")]
fn phase_with_unknown_argument() {}

#[heapzones::phase("parse" label = 1)]
fn phase_without_comma() {}

#[heapzones::phase(label = 1, label = 2)]
fn phase_with_two_labels() {}

#[heapzones::zone(parse)]
fn zone_without_quotes() {}

#[heapzones::zone]
const fn zone_on_const() {}

#[heapzones::zone]
struct ZoneOnStruct;

trait Pass {
    #[heapzones::zone]
    fn zone_without_body();
}

#[heapzones::assert_max]
fn no_limit() {}

#[heapzones::assert_max(peak = 1)]
fn unknown_limit() {}

#[heapzones::assert_max(bytes = "a lot")]
fn no_size() {}

#[heapzones::assert_max(blocks = "100")]
fn quoted_count() {}

#[heapzones::main(allocator = make_allocator())]
fn allocator_of_unknown_type() {}

// The functions are still there, so these calls add no errors.
#[heapzones::main(optin)]
fn main() {
    let _ = (phase_on_async(), zone_without_quotes(), no_limit(), ZoneOnStruct);
}
