//! Whether this code can be unloaded.

/// Whether std may be left with a thread's destructor that points into this code. On ELF systems it
/// would be called even after a library was unloaded.
#[cfg(all(target_os = "linux", not(miri)))]
pub(crate) fn may_leave_destructors() -> bool {
    #[cfg(target_pointer_width = "32")]
    use libc::Elf32_Phdr as Header;
    #[cfg(target_pointer_width = "64")]
    use libc::Elf64_Phdr as Header;

    // SAFETY: the kernel gives the address and the number of the program's own headers, which stay
    // mapped, or else zeros.
    let headers = unsafe {
        let first = libc::getauxval(libc::AT_PHDR) as *const Header;
        let count = libc::getauxval(libc::AT_PHNUM) as usize;
        if first.is_null() { &[] } else { std::slice::from_raw_parts(first, count) }
    };
    // Without an entry for the headers themselves the program is static, and loads nothing.
    let Some(own) = headers.iter().find(|header| header.p_type == libc::PT_PHDR) else {
        return true;
    };
    let start = headers.as_ptr().addr().wrapping_sub(own.p_vaddr as usize);
    let here = (may_leave_destructors as *const ()).addr().wrapping_sub(start);
    let mut loaded = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
    loaded.any(|header| here.wrapping_sub(header.p_vaddr as usize) < header.p_memsz as usize)
}

#[cfg(not(all(target_os = "linux", not(miri))))]
pub(crate) fn may_leave_destructors() -> bool {
    cfg!(any(not(unix), target_vendor = "apple"))
}
