//! Windows. It has no `fork`.
//!
//! A thread's end is seen by a TLS callback. A fiber-local slot's callback would also run when a
//! fiber is deleted, and on the wrong thread when the slot is freed. The loader finds TLS callbacks
//! through the images that are loaded, so unloading a DLL leaves nothing to undo.

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::ptr::NonNull;
use std::time::Duration;

use super::{Hooks, SystemHeap};

type Handle = *mut c_void;

/// `PROCESS_MEMORY_COUNTERS` of `psapi.h`.
#[derive(Default)]
#[repr(C)]
struct ProcessMemoryCounters {
    size: u32,
    page_faults: u32,
    peak_working_set: usize,
    working_set: usize,
    pool_and_page_file_usage: [usize; 6],
}

/// `HEAP_SUMMARY` of `heapapi.h`.
#[derive(Default)]
#[repr(C)]
struct HeapTotals {
    size: u32,
    allocated: usize,
    committed: usize,
    reserved: usize,
    max_reserve: usize,
}

/// Documented only from build 20348, so it is looked up: a missing import would stop the program.
type HeapSummary = unsafe extern "system" fn(Handle, u32, &mut HeapTotals) -> i32;

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn GetCurrentProcess() -> Handle;
    safe fn GetProcessHeap() -> Handle;
    safe fn QueryPerformanceCounter(ticks: &mut i64) -> i32;
    safe fn QueryPerformanceFrequency(ticks_per_second: &mut i64) -> i32;
    fn GetModuleHandleA(name: *const c_char) -> Handle;
    fn GetProcAddress(module: Handle, name: *const c_char) -> *mut c_void;
    fn K32GetProcessMemoryInfo(process: Handle, out: &mut ProcessMemoryCounters, size: u32) -> i32;
}

const DLL_THREAD_DETACH: u32 = 3;

/// As many as POSIX grants a key's destructor.
const EXIT_ROUNDS: usize = 4;

#[derive(Clone, Copy)]
struct Watch {
    hook: unsafe fn(NonNull<()>),
    token: NonNull<()>,
}

thread_local! {
    static WATCH: Cell<Option<Watch>> = const { Cell::new(None) };
}

// The linker sorts `.CRT$XL?` by name, so this runs after the standard library's `.CRT$XLB`, and
// thus after the destructors of thread-locals.
// SAFETY: the section holds `PIMAGE_TLS_CALLBACK` pointers, as this one is.
#[unsafe(link_section = ".CRT$XLY")]
#[used]
static TLS_CALLBACK: extern "system" fn(Handle, u32, *mut c_void) = on_tls_event;

/// Ignores the process's own detach: other threads have been killed by then, wherever they were.
extern "system" fn on_tls_event(_image: Handle, reason: u32, _reserved: *mut c_void) {
    if reason != DLL_THREAD_DETACH {
        return;
    }
    for _ in 0..EXIT_ROUNDS {
        let Ok(Some(watch)) = WATCH.try_with(Cell::take) else {
            return;
        };
        // SAFETY: the token is this thread's last, and `take` hands it out once.
        unsafe { (watch.hook)(watch.token) };
    }
}

pub(crate) fn watch_thread<H: Hooks>(token: NonNull<()>) {
    // SAFETY: a static is readable. The read keeps the linker from discarding the callback.
    unsafe { (&raw const TLS_CALLBACK).read_volatile() };
    let hook = H::thread_exit;
    let _ = WATCH.try_with(|watch| watch.set(Some(Watch { hook, token })));
}

pub(crate) fn unwatch_thread() {
    let _ = WATCH.try_with(Cell::take);
}

pub(crate) fn now() -> Duration {
    let (mut ticks, mut per_second) = (0, 0);
    QueryPerformanceCounter(&mut ticks);
    QueryPerformanceFrequency(&mut per_second);
    let (ticks, per_second) = (ticks as u64, per_second.max(1) as u64);
    let nanos = u128::from(ticks % per_second) * 1_000_000_000 / u128::from(per_second);
    Duration::new(ticks / per_second, nanos as u32)
}

/// The working set.
pub(crate) fn resident() -> Option<u64> {
    let size = size_of::<ProcessMemoryCounters>() as u32;
    let mut counters = ProcessMemoryCounters { size, ..Default::default() };
    // SAFETY: the process's own pseudo handle is always valid, and `size` is that of `counters`.
    let done = unsafe { K32GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size) };
    (done != 0).then_some(counters.working_set as u64)
}

/// `System` allocates from the process's default heap.
pub(crate) fn system_heap() -> Option<SystemHeap> {
    // SAFETY: the names end in NUL, every process has kernel32 loaded, and an address that is
    // found under this name is a function of that type.
    let summarize = unsafe {
        let kernel32 = GetModuleHandleA(c"kernel32.dll".as_ptr());
        let address = GetProcAddress(kernel32, c"HeapSummary".as_ptr());
        std::mem::transmute::<*mut c_void, Option<HeapSummary>>(address)?
    };
    let heap = NonNull::new(GetProcessHeap())?;
    let size = size_of::<HeapTotals>() as u32;
    let mut totals = HeapTotals { size, ..Default::default() };
    // SAFETY: the default heap lives as long as the process, and `totals` states its own size.
    let done = unsafe { summarize(heap.as_ptr(), 0, &mut totals) };
    (done != 0).then_some(SystemHeap::Totals {
        in_use: totals.allocated as u64,
        held: totals.committed as u64,
    })
}
