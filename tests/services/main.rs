//! What a service relies on, through the public interface. Each test has its own zones and scopes,
//! and one that needs the whole process runs in a child.

#[path = "../hosts/child.rs"]
mod child;

mod carrying;
mod chains;
mod charges;
mod crowds;
mod hand_over;
mod limits;
mod logging;
mod long_lives;
mod parcels;
mod parents;
mod peaks;
mod stops;
mod tenants;

use heapzones::{StatsScope, ZoneAlloc};
use std::hint::black_box;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

const MIB: u64 = 1 << 20;

/// How far a figure may be off, for each thread that races.
const BOUND: u64 = 64 << 10;

/// So many repeats, or `HEAPZONES_TEST_PERCENT` of them, as under the slow checkers.
fn scaled(repeats: u64) -> u64 {
    let percent = std::env::var("HEAPZONES_TEST_PERCENT").map_or(100, |it| it.parse().unwrap());
    (repeats * percent).div_ceil(100)
}

/// One block of exactly this size.
fn block(size: u64) -> Vec<u8> {
    black_box(Vec::with_capacity(size as usize))
}

/// Allocates a block, and frees it again.
fn spend(size: u64) {
    drop(block(size));
}

fn with_soft_budget(scope: StatsScope, bytes: u64) -> StatsScope {
    scope.set_soft_budget(Some(bytes));
    scope
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_multi_thread().worker_threads(2).build().unwrap()
}

/// Runs `f` on a thread of its own, and waits for that to end.
fn elsewhere<R: Send>(f: impl FnOnce() -> R + Send) -> R {
    std::thread::scope(|scope| scope.spawn(f).join().unwrap())
}

/// Is pending once. tokio's `yield_now` may allocate.
async fn pause() {
    let mut has_paused = false;
    let once = |task: &mut Context| {
        if std::mem::replace(&mut has_paused, true) {
            return Poll::Ready(());
        }
        task.waker().wake_by_ref();
        Poll::Pending
    };
    std::future::poll_fn(once).await
}

fn poll<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

fn finish<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = poll(future.as_mut()) {
            return output;
        }
    }
}
