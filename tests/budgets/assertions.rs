use crate::{grow, try_block};
use heapzones::{
    StatsScope, ZoneContext, assert_max_blocks, assert_max_bytes, assert_no_alloc, assert_no_heap,
    uncounted, zone,
};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

fn failure<R>(f: impl FnOnce() -> R) -> String {
    *panic::catch_unwind(AssertUnwindSafe(f)).err().expect("it passed").downcast().unwrap()
}

#[test]
fn a_failure_gives_the_figures_and_the_callers_line() {
    thread_local!(static LINE: Cell<Option<u32>> = const { Cell::new(None) });
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        LINE.set(info.location().filter(|at| at.file() == file!()).map(|at| at.line()));
        usual(info);
    }));
    let (message, line) = (failure(|| assert_no_alloc(|| try_block(24))), line!());
    assert!(message.contains("1 block of 24 bytes") && LINE.get() == Some(line), "{message}");
    let (message, line) = (failure(|| assert_max_bytes(9, || try_block(10))), line!());
    assert!(message.contains("10 bytes, and the limit is 9 bytes") && LINE.get() == Some(line));
    let (message, line) = (failure(|| assert_max_blocks(0, || try_block(10))), line!());
    assert!(message.contains("in all, and the limit is 0 blocks") && LINE.get() == Some(line));
}

#[test]
fn a_limit_on_blocks_counts_freed_ones_and_reallocations() {
    let three = || {
        drop(try_block(10));
        grow(&mut try_block(10).unwrap(), 20)
    };
    assert!(assert_max_blocks(3, three));
    assert_eq!(
        failure(|| assert_max_blocks(2, three)),
        "assert_max_blocks failed: allocated 3 blocks of 40 bytes in all, and the limit is 2 blocks; \
         the peak was 20 bytes"
    );
}

#[test]
fn no_allocation_escapes() {
    let mut block = try_block(10).unwrap();
    failure(|| assert_no_alloc(|| grow(&mut block, 20)));
    failure(|| assert_no_alloc(|| block.shrink_to(5)));
    failure(|| assert_no_alloc(|| StatsScope::detached().run(|| try_block(1))));
    let elsewhere = || {
        let context = ZoneContext::current();
        uncounted(|| thread::spawn(move || context.run(|| try_block(7))).join().unwrap())
    };
    assert!(failure(|| assert_no_alloc(elsewhere)).contains("7 bytes on other threads"));
}

#[test]
fn frees_uncounted_blocks_and_the_librarys_own_pass() {
    let block = try_block(10);
    assert_no_alloc(|| {
        let _zone = zone("new in an assertion");
        drop((block, uncounted(|| try_block(10)), heapzones::snapshot()));
    });
}

#[test]
fn an_audio_callback_may_hand_its_old_buffer_out_but_not_drop_it() {
    let (mut playing, [second, third]) = (try_block(512), [try_block(256), try_block(128)]);
    let old = assert_no_heap(|| std::mem::replace(&mut playing, second));
    let message = failure(|| assert_no_heap(|| playing = third));
    assert!(message.starts_with("assert_no_heap failed: freed 1 block of 256 bytes"), "{message}");
    assert!(failure(|| assert_no_heap(|| try_block(1))).contains("allocated 1 block of 1 byte"));
    failure(|| assert_no_heap(|| StatsScope::detached().run(|| drop(playing))));
    assert_no_heap(|| drop((zone("new in another assertion"), heapzones::snapshot())));

    let elsewhere = || {
        let context = ZoneContext::current();
        uncounted(|| thread::spawn(move || context.run(|| drop(old))).join().unwrap())
    };
    let message = failure(|| assert_no_heap(elsewhere));
    assert!(message.contains("freed 512 bytes on other threads"), "{message}");
}

#[test]
#[cfg(all(feature = "stacks", debug_assertions))]
fn a_failure_names_the_line_that_allocated_or_freed_first() {
    let mut names = Vec::new();
    let (first, line) = (|| names.push("first"), line!());
    let both = || ({ first }(), try_block(10));
    let message = failure(|| assert_no_alloc(both));
    assert!(message.contains("The first was allocated at "), "{message}");
    assert!(message.contains(&format!("assertions.rs:{line}, in ")), "{message}");

    let (free, line) = (|| drop(names), line!());
    let message = failure(|| assert_no_heap(free));
    assert!(message.contains(&format!("assertions.rs:{line}, in ")), "{message}");
}

#[test]
fn noisy_threads_change_no_verdict() {
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    try_block(100_000);
                }
            });
        }
        let verdicts = scope.spawn(|| {
            for round in 0..2000 {
                assert_no_alloc(|| {
                    if round % 100 == 0 {
                        thread::yield_now()
                    }
                });
                assert_max_bytes(100, || (0..3).for_each(|_| drop(try_block(100))));
            }
            failure(|| assert_max_bytes(100, || drop(try_block(101))));
        });
        let verdicts = verdicts.join();
        done.store(true, Relaxed);
        verdicts.unwrap();
    });
}
