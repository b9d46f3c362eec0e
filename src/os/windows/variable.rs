//! Reads `HEAPZONES` without the global allocator.

use std::alloc::{GlobalAlloc, Layout, System};

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetEnvironmentVariableW(name: *const u16, buffer: *mut u16, size: u32) -> u32;
}

/// The longest value that Windows allows, with its NUL.
const MOST_UNITS: usize = 32_768;

/// Too large for the stack of every thread that might allocate first.
struct Buffers {
    utf16: [u16; MOST_UNITS],
    utf8: [u8; 3 * MOST_UNITS],
}

pub(crate) fn with_heapzones_variable<R>(f: impl FnOnce(&[u8]) -> R) -> R {
    let layout = Layout::new::<Buffers>();
    // SAFETY: the size is not zero, and all zeros is a valid `Buffers`.
    let Some(buffers) = (unsafe { System.alloc_zeroed(layout).cast::<Buffers>().as_mut() }) else {
        return f(&[]);
    };
    let result = f(read(buffers));
    // SAFETY: the block came from `System` with this layout, and `f` could not keep its slice.
    unsafe { System.dealloc((&raw mut *buffers).cast(), layout) };
    result
}

fn read(Buffers { utf16, utf8 }: &mut Buffers) -> &[u8] {
    let name = windows_sys::w!("HEAPZONES");
    // SAFETY: the name ends in NUL, and the buffer has room for that many units.
    let units = unsafe { GetEnvironmentVariableW(name, utf16.as_mut_ptr(), MOST_UNITS as u32) };
    let mut length = 0;
    for c in char::decode_utf16(utf16.get(..units as usize).unwrap_or_default().iter().copied()) {
        length += c.unwrap_or(char::REPLACEMENT_CHARACTER).encode_utf8(&mut utf8[length..]).len();
    }
    &utf8[..length]
}
