//! Which zones have a phase running on this thread, to tell recursion.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use crate::handles::zone::Zone;
use crate::runtime::library;

/// A zone for each running phase, in no order: phases may end in any.
struct Running {
    first: [Option<Zone>; 8],
    /// Freed whenever it empties, as the thread-local has no destructor to do it.
    more: ManuallyDrop<Vec<Zone>>,
}

thread_local! {
    // Without a destructor, so that it is there for the whole of a thread's teardown.
    static RUNNING: RefCell<Running> = const {
        RefCell::new(Running { first: [None; 8], more: ManuallyDrop::new(Vec::new()) })
    };
}

/// Notes the start of a phase, and says whether it is the only one of its zone.
pub(super) fn start(zone: Zone) -> bool {
    RUNNING.with_borrow_mut(|Running { first, more }| {
        let alone = !first.contains(&Some(zone)) && !more.iter().rev().any(|&z| z == zone);
        match first.iter_mut().find(|place| place.is_none()) {
            Some(place) => *place = Some(zone),
            None => library(|| more.push(zone)),
        }
        alone
    })
}

pub(super) fn end(zone: Zone) {
    RUNNING.with_borrow_mut(|Running { first, more }| {
        if let Some(place) = more.iter().rposition(|&z| z == zone) {
            more.swap_remove(place);
            if more.is_empty() {
                **more = Vec::new();
            }
        } else if let Some(place) = first.iter_mut().find(|place| **place == Some(zone)) {
            *place = None;
        }
    });
}
