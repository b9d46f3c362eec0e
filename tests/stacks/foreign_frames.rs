//! Frames that are not ordinary Rust frames on the thread's own stack.

use crate::child::is_under_tsan;
use crate::{block, passes, rows_of, sampled, site_line};
use heapzones::{Sampling, StackRow, Zone, stacks};
use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::{mem, ptr};

const SITE: u32 = line!() + 3;
#[inline(never)]
extern "C" fn allocate() {
    drop(Zone::named("work").run(|| block!(10)));
}

/// The rows of [`allocate`], which keeps none of its blocks.
fn rows() -> Vec<StackRow> {
    let rows: Vec<_> = rows_of(&stacks(), "/work").into_iter().cloned().collect();
    assert!(!rows.is_empty());
    for row in &rows {
        assert_eq!((row.total.bytes, row.live.bytes), (10 * row.total.blocks, 0));
    }
    rows
}

fn only_row() -> StackRow {
    let [row] = rows().try_into().unwrap();
    row
}

#[test]
fn a_stack_goes_on_through_the_c_library() {
    extern "C" fn compare(_: *const c_void, _: *const c_void) -> c_int {
        allocate();
        0
    }
    sampled(Sampling::All, || {
        let mut pair = [1u8, 2];
        // SAFETY: there are two items of one byte.
        let line =
            unsafe { (libc::qsort(pair.as_mut_ptr().cast(), 2, 1, Some(compare)), line!()).1 };
        // A sanitizer's `qsort` compares from more than one place.
        for row in &rows() {
            assert!(site_line(row) == Some(SITE) && passes(row, "foreign_frames.rs", line));
        }
    });
}

#[test]
fn a_stack_goes_on_through_huge_and_realigned_frames() {
    #[repr(align(4096))]
    struct Aligned(#[allow(dead_code)] u8);
    #[inline(never)]
    fn holding<T>(make: fn() -> T, then: fn()) {
        let value = make();
        black_box(&value);
        then();
        black_box(&value);
    }
    sampled(Sampling::All, || {
        let inner = || holding(|| Aligned(1), || allocate());
        let ((), line) = (holding(|| [1u8; 600_000], inner), line!());
        assert!(passes(&only_row(), "foreign_frames.rs", line));
    });
}

/// Calls `f` with a frame pointer of the caller's choice, and has no unwind information.
#[unsafe(naked)]
unsafe extern "C" fn call_blindly(f: extern "C" fn(), frame_pointer: usize) {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!("push rbp", "mov rbp, rsi", "call rdi", "pop rbp", "ret");
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        "stp x29, x30, [sp, #-16]!",
        "mov x29, x1",
        "blr x0",
        "ldp x29, x30, [sp], #16",
        "ret"
    );
}

#[test]
fn a_frame_without_unwind_information_ends_the_stack() {
    sampled(Sampling::All, || {
        // Words that look like a frame whose caller is `only_row`.
        let decoy = black_box([0, only_row as *const () as usize + 8]);
        for frame_pointer in [0, 1, usize::MAX - 7, decoy.as_ptr().addr()] {
            // SAFETY: it calls a function and restores the register.
            unsafe { call_blindly(allocate, frame_pointer) };
        }
        let row = only_row();
        let outermost = row.frames.last().unwrap().function.as_deref().unwrap();
        assert!(outermost.contains("call_blindly"), "{row:?}");
        assert_eq!((site_line(&row), row.total.blocks), (Some(SITE), 4));
    });
}

#[test]
fn a_block_on_a_coroutines_stack_is_counted_without_frames() {
    sampled(Sampling::All, || {
        let mut stack = vec![0u8; 64 << 10];
        // SAFETY: the contexts and the stack outlive the coroutine, which returns to `here`.
        unsafe {
            let [here, there] = &mut mem::zeroed::<[libc::ucontext_t; 2]>();
            assert_eq!(libc::getcontext(there), 0);
            there.uc_stack.ss_sp = stack.as_mut_ptr().cast();
            there.uc_stack.ss_size = stack.len();
            there.uc_link = here;
            libc::makecontext(there, allocate, 0);
            assert_eq!(libc::swapcontext(here, there), 0);
        }
        assert_eq!(only_row().frames, []);
    });
}

#[test]
fn a_signal_handler_has_its_own_frames() {
    extern "C" fn handle(_: c_int) {
        allocate();
    }
    if is_under_tsan() {
        return eprintln!("not run: ThreadSanitizer forbids `malloc` in a signal handler");
    }
    sampled(Sampling::All, || {
        // SAFETY: the signal arrives during `raise`, outside the allocator.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            action.sa_sigaction = handle as *const () as usize;
            assert_eq!(libc::sigaction(libc::SIGUSR1, &action, ptr::null_mut()), 0);
            libc::raise(libc::SIGUSR1);
        }
        assert_eq!(site_line(&only_row()), Some(SITE));
    });
}
