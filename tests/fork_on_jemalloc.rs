//! jemalloc takes its own locks for a fork, which a thread inside the library may be waiting for.

#![cfg(all(feature = "jemalloc", unix))]

#[path = "hosts/busy.rs"]
mod busy;
#[path = "hosts/child.rs"]
mod child;
#[path = "hosts/every_call.rs"]
mod every_call;

use heapzones::ZoneAlloc;
use tikv_jemallocator::Jemalloc;

#[global_allocator]
static ALLOC: ZoneAlloc<Jemalloc> = ZoneAlloc::new(Jemalloc);
