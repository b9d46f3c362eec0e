//! Prints how much larger the tag makes a block, on whichever `malloc` the process has.
//! Only blocks under 1 KiB carry their tag. A larger one keeps its size, and has its tag in a table.
//!
//! ```sh
//! cargo build --example tag_cost
//! LD_PRELOAD=libjemalloc.so.2 target/debug/examples/tag_cost
//! ```

#[cfg(target_os = "linux")]
fn main() {
    use std::alloc::{GlobalAlloc, Layout, System};

    /// The size of the block that `malloc` really sets aside.
    fn usable(allocator: &impl GlobalAlloc, size: usize) -> usize {
        let layout = Layout::array::<u8>(size).unwrap();
        // SAFETY: the size isn't 0. Both allocators return `malloc`'s own pointer.
        unsafe {
            let block = allocator.alloc(layout);
            assert!(!block.is_null());
            let usable = libc::malloc_usable_size(block.cast());
            allocator.dealloc(block, layout);
            usable
        }
    }

    let tagged = heapzones::ZoneAlloc::system();
    let extra = |size| usable(&tagged, size) as f64 - usable(&System, size) as f64;
    for size in [8, 16, 24, 32, 64, 100, 128, 256, 512, 1023, 1024] {
        println!("{size:>4} bytes: {:+}", extra(size));
    }
    for largest in [256, 1023] {
        let mean = (1..=largest).map(extra).sum::<f64>() / largest as f64;
        println!("mean of 1 to {largest} bytes: {mean:+.1}");
    }
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("this example needs Linux's malloc_usable_size");
}
