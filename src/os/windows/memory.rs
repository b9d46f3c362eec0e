//! What Windows says about the process's memory, and the reserve.

use std::ffi::{CStr, c_void};
use std::mem;

use windows_sys::Win32::Foundation::FARPROC;
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleA, GetProcAddress};
use windows_sys::Win32::System::Memory::{GetProcessHeap, HEAP_SUMMARY};
use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use crate::os::SystemHeap;

pub(crate) fn resident() -> Option<u64> {
    counters().map(|counters| counters.WorkingSetSize as u64)
}

pub(crate) fn peak_resident() -> Option<u64> {
    counters().map(|counters| counters.PeakWorkingSetSize as u64)
}

fn counters() -> Option<PROCESS_MEMORY_COUNTERS> {
    let size = size_of::<PROCESS_MEMORY_COUNTERS>() as u32;
    let mut counters = PROCESS_MEMORY_COUNTERS { cb: size, ..Default::default() };
    // SAFETY: the process's own pseudo handle is always valid, and `size` is that of `counters`.
    let done = unsafe { K32GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size) };
    (done != 0).then_some(counters)
}

/// `System` allocates from the process's default heap.
pub(crate) fn system_heap() -> Option<SystemHeap> {
    type HeapSummary = unsafe extern "system" fn(*mut c_void, u32, *mut HEAP_SUMMARY) -> i32;

    // Wine's `HeapSummary` ends the program.
    if look_up(c"ntdll.dll", c"wine_get_version").is_some() {
        return None;
    }
    // It is documented only from build 20348, and a missing import would stop the program.
    let summarize = look_up(c"kernel32.dll", c"HeapSummary")?;
    let mut totals = HEAP_SUMMARY { cb: size_of::<HEAP_SUMMARY>() as u32, ..Default::default() };
    // SAFETY: that is the function's type, the default heap lives as long as the process, and
    // `totals` states its own size.
    let done = unsafe {
        let summarize =
            mem::transmute::<unsafe extern "system" fn() -> isize, HeapSummary>(summarize);
        summarize(GetProcessHeap(), 0, &mut totals)
    };
    (done != 0).then_some(SystemHeap::Totals {
        in_use: totals.cbAllocated as u64,
        held: totals.cbCommitted as u64,
    })
}

/// Finds a function in one of the libraries that every process has loaded.
fn look_up(library: &CStr, function: &CStr) -> FARPROC {
    // SAFETY: both names end in NUL.
    unsafe { GetProcAddress(GetModuleHandleA(library.as_ptr().cast()), function.as_ptr().cast()) }
}

pub(crate) mod reserve {
    use std::ffi::c_void;
    use std::ptr;
    use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

    use windows_sys::Win32::System::Memory::{
        MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_READWRITE, VirtualAlloc, VirtualFree,
    };

    use crate::os::RESERVE;

    /// The pages, or null. Nobody reads them, so there is nothing to order.
    static PAGES: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

    pub(crate) fn hold() {
        let kind = MEM_RESERVE | MEM_COMMIT;
        // SAFETY: new pages, at a place that the system chooses, overlap nothing.
        replace(unsafe { VirtualAlloc(ptr::null(), RESERVE, kind, PAGE_READWRITE) });
    }

    pub(crate) fn release() {
        replace(ptr::null_mut());
    }

    fn replace(pages: *mut c_void) {
        let old = PAGES.swap(pages, Relaxed);
        if !old.is_null() {
            // SAFETY: `hold` allocated them, and the swap gave them to this call alone.
            unsafe { VirtualFree(old, 0, MEM_RELEASE) };
        }
    }
}

pub(crate) fn stack_left() -> Option<usize> {
    use windows_sys::Win32::System::Threading::GetCurrentThreadStackLimits;

    let (mut lowest, mut highest) = (0, 0);
    // SAFETY: both places are writable.
    unsafe { GetCurrentThreadStackLimits(&mut lowest, &mut highest) };
    (&raw const lowest).addr().checked_sub(lowest)
}
