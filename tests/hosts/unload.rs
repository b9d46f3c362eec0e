//! A library that has this allocator is unloaded while threads that used it live on.

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStringExt;
use std::sync::Barrier;
use std::{env, mem, thread};

use crate::child::{forked, in_child};

/// The library of `tests/guest`, loaded.
struct Guest(*mut c_void);

impl Guest {
    fn open(flags: i32) -> Option<Self> {
        let path = env::current_exe().unwrap().with_file_name("libheapzones_guest.so");
        let path = CString::new(path.into_os_string().into_vec()).unwrap();
        // SAFETY: the path ends in NUL, and the library's initialisers have no preconditions.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | flags) };
        (!handle.is_null()).then(|| Self(handle))
    }

    fn load() -> Self {
        // SAFETY: after a failed `dlopen`, `dlerror` returns a string.
        Self::open(0).unwrap_or_else(|| panic!("{:?}", unsafe { CStr::from_ptr(libc::dlerror()) }))
    }

    fn is_loaded() -> bool {
        Self::open(libc::RTLD_NOLOAD).is_some()
    }

    /// # Safety
    ///
    /// `F` is the function's type, and it isn't called once `self` is dropped.
    unsafe fn function<F>(&self, name: &CStr) -> F {
        // SAFETY: the handle is open, and the caller vouches for the type.
        unsafe { mem::transmute_copy::<_, Option<F>>(&libc::dlsym(self.0, name.as_ptr())).unwrap() }
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and nothing of the library is used afterwards.
        assert_eq!(unsafe { libc::dlclose(self.0) }, 0);
    }
}

/// Runs `work` on a thread that ends only after `guest` is closed. Returns what `work` did, and
/// whether the library was gone by then.
fn outlive<R: Send>(guest: Guest, work: impl FnOnce() -> R + Send) -> (R, bool) {
    let meeting = Barrier::new(2);
    thread::scope(|threads| {
        let worker = threads.spawn(|| {
            let result = work();
            meeting.wait();
            meeting.wait();
            result
        });
        meeting.wait();
        drop(guest);
        let gone = !Guest::is_loaded();
        meeting.wait();
        (worker.join().unwrap(), gone)
    })
}

#[test]
fn a_thread_ends_and_the_process_forks_after_the_unload() {
    in_child(|| {
        for _ in 0..5 {
            let guest = Guest::load();
            // SAFETY: that is its type, and `outlive` closes the library after the call.
            let touch: extern "C" fn(usize) -> u64 = unsafe { guest.function(c"guest_touch") };
            assert_eq!(outlive(guest, || touch(100)), (100, true));
            assert_eq!(forked(|| ()), 0);
        }
    });
}

#[test]
fn a_thread_that_used_phases_and_reports_ends_after_the_unload() {
    in_child(|| {
        let guest = Guest::load();
        // SAFETY: that is its type, and `outlive` closes the library after the call.
        let report: extern "C" fn() -> *const c_char = unsafe { guest.function(c"guest_report") };
        // SAFETY: it returns a string that is never freed.
        let read = || unsafe { CStr::from_ptr(report()) }.to_str().unwrap();
        // glibc may put off the unload until the destructors of thread-locals have run.
        let (text, _) = outlive(guest, read);
        assert!(text.starts_with("current=100 max=400 total=400 "), "{text}");
    });
}
