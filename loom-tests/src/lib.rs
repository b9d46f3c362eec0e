//! Loom models of the ledger's protocols. They run `src/ledger/` and the allocator's dispatch as
//! shipped, on the atomics and the small sizes of this crate's `sync`.

#![cfg(test)]

#[path = "../../src/allocator/dispatch.rs"]
mod dispatch;
mod explore;
#[allow(dead_code)]
#[path = "../../tests/support/fake_thread.rs"]
mod fake_thread;
// The rest of the library is not here to use it all, and some sizes shrink to one.
#[allow(dead_code, unused_imports, clippy::modulo_one)]
#[path = "../../src/ledger/mod.rs"]
mod ledger;
mod models;
mod sync;
