//! Unwinding by each library's `.eh_frame`, on x86-64 and aarch64.
//!
//! The C runtime's unwinder takes the loader's lock, and parses the tables anew for every frame.
//! Here framehop is asked once about each return address, and its answer is kept as a [`Rule`]. A
//! frame then costs a look-up and one or two reads, all of them inside the thread's own stack.

mod learn;
mod libraries;
mod rules;

use std::arch::asm;

use crate::os::platform::linux_stack::stack_bounds;
pub(crate) use learn::find_libraries;
use rules::{RULES, Rule};

pub(crate) const LISTS_LIBRARIES: bool = true;

#[inline(always)]
pub(super) fn walk(mut visit: impl FnMut(usize) -> bool) {
    let stack = stack_bounds();
    let (mut address, mut sp, mut fp) = registers();
    // A coroutine's stack or a signal's has no known end, so it cannot be read safely.
    if !stack.contains(&sp) {
        return;
    }
    let has_room_to_learn = sp - stack.start >= learn::STACK_NEEDED;
    loop {
        let rule = match RULES.glance(address) {
            Some(rule) => rule,
            None => find_rule(address, has_room_to_learn),
        };
        let Some(frame) = rule.apply(sp, fp, stack.end) else { return };
        // SAFETY: `apply` gives only aligned places between `sp` and the stack's end. `sp` starts
        // inside this thread's stack and only rises, so they are mapped.
        unsafe {
            address = read(frame.return_address_at);
            fp = frame.fp_at.map_or(fp, |place| read(place));
        }
        sp = frame.callers_sp;
        if address == 0 || !visit(address) {
            return;
        }
    }
}

/// Code that is in none of the listed libraries has no names.
pub(crate) fn resolve(_: usize, _: impl FnMut(Option<String>, Option<String>, Option<u32>)) {}

#[cold]
#[inline(never)]
fn find_rule(address: usize, may_learn: bool) -> Rule {
    RULES.get(address).or_else(|| may_learn.then(|| learn::rule_at(address))).unwrap_or(Rule::END)
}

/// An address that stands for this place as a return address would, the stack pointer and the
/// frame pointer.
#[inline(always)]
fn registers() -> (usize, usize, usize) {
    let (address, sp, fp);
    // SAFETY: it only copies registers. Without `nostack`, the frame is set up before it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        asm!("mov rdx, rbp", "mov rcx, rsp", "lea rax, [rip]",
            out("rax") address, out("rcx") sp, out("rdx") fp, options(preserves_flags));
    }
    // SAFETY: it only copies registers. Naming x30 has the return address saved before it.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        asm!("mov x2, x29", "mov x1, sp", "adr x0, .",
            out("x0") address, out("x1") sp, out("x2") fp, out("x30") _, options(preserves_flags));
    }
    (address, sp, fp)
}

/// Reads a word of another function's frame, which no Rust pointer has the right to.
///
/// # Safety
///
/// The word is mapped.
#[inline(always)]
unsafe fn read(place: usize) -> usize {
    let word;
    // SAFETY: passed on from the caller.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("mov {}, [{}]", lateout(reg) word, in(reg) place,
            options(nostack, readonly, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        asm!("ldr {}, [{}]", lateout(reg) word, in(reg) place,
            options(nostack, readonly, preserves_flags));
    }
    word
}
