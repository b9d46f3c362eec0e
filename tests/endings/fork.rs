//! A fork beside a report.

use std::thread;

use heapzones::{Sampling, stacks};

use crate::child::{eventually, forked, in_child};
use crate::{stall, work};

#[test]
fn a_fork_does_not_wait_for_debug_information_and_the_child_reads_its_own() {
    in_child(|| {
        heapzones::set_sampling(Sampling::All);
        work();
        // The first large block of a report is its check for room to read debug information.
        stall::next_block_above(8 << 20);
        thread::spawn(stacks);
        eventually(|| stall::has_caught_block().then_some(())).unwrap();
        let status = forked(|| {
            let row = stacks().rows.into_iter().find(|row| row.zone == "/work").unwrap();
            assert_eq!(row.own_site().unwrap().file.as_deref(), Some("tests/endings/main.rs"));
        });
        assert_eq!(status, 0);
    });
}
