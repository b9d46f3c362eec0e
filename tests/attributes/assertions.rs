use crate::block;
use heapzones::assert_max;
use std::error::Error;

const BLOCKS: u64 = 2;

#[test]
#[assert_max(bytes = "1KiB", blocks = BLOCKS)]
fn a_test_may_reach_its_limits() -> Result<(), Box<dyn Error>> {
    drop(block("1024".parse()?));
    drop(block(1024));
    Ok(())
}

#[assert_max(bytes = "1 kB")]
#[test]
#[should_panic(
    expected = "assert_max failed: the peak was 1,001 bytes, and the limit is 1,000 bytes"
)]
fn one_more_byte_fails_after_an_early_return_too() {
    if block(1001).is_empty() {
        return;
    }
    unreachable!();
}

#[test]
#[assert_max(bytes = 1 << 20, blocks = 2)]
#[should_panic(
    expected = "failed: allocated 3 blocks of 30 bytes in all, and the limit is 2 blocks"
)]
fn one_more_block_fails() {
    (0..3).for_each(|_| drop(block(10)));
}

#[tokio::test]
#[assert_max(bytes = 100, blocks = 1)]
async fn the_runtime_is_not_counted_below_tokios_attribute() -> Result<(), Box<dyn Error>> {
    drop(block(async { "100".parse() }.await?));
    Ok(())
}

#[assert_max(bytes = 100, blocks = 1)]
#[tokio::test]
async fn the_runtime_is_not_counted_above_tokios_attribute() {
    drop(async { block(100) }.await);
}

#[tokio::test]
#[assert_max(bytes = 5000)]
#[should_panic(expected = "the limit is 5,000 bytes")]
async fn what_follows_an_await_counts_below_tokios_attribute() {
    tokio::task::yield_now().await;
    drop(block(5001));
}

#[assert_max(bytes = 5000)]
#[tokio::test]
#[should_panic(expected = "the limit is 5,000 bytes")]
async fn what_follows_an_await_counts_above_tokios_attribute() {
    tokio::task::yield_now().await;
    drop(block(5001));
}

#[test]
#[assert_max(blocks = 0)]
#[should_panic(expected = "allocated 1 block")]
fn a_plain_test_that_begins_like_tokios_is_checked_whole() {
    let body = async {};
    drop((body, block(1)));
}

#[test]
fn a_method_may_return_a_borrow() {
    struct Buffer([u8; 2]);

    impl Buffer {
        #[assert_max(blocks = 0)]
        fn rest(&mut self) -> impl Iterator<Item = &mut u8> {
            self.0.iter_mut().skip(1)
        }
    }

    assert_eq!(Buffer([1, 2]).rest().next(), Some(&mut 2));
}
