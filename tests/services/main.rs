//! What a service relies on, through the public interface. Each test has its own zones and scopes,
//! and one that needs the whole process runs in a child.

#[path = "../hosts/child.rs"]
mod child;

mod logging;

use heapzones::ZoneAlloc;

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();
