//! A bounded list of events.

use std::cmp::Reverse;

use super::{Event, What};

/// Each sort of event has its own room, so that a flood of one can't push out the others.
#[derive(Clone, Debug, Default)]
pub(crate) struct Log {
    runs: Vec<Event>,
    cycles: Vec<Event>,
    generations: Vec<Event>,
    /// How many events thinning has dropped.
    pub(crate) dropped: u64,
}

impl Log {
    pub(crate) fn push(&mut self, event: Event) {
        let (events, room) = match event.what {
            What::Run(..) => (&mut self.runs, 32_768),
            What::Cycle(..) => (&mut self.cycles, 8_192),
            What::Generation(_) => (&mut self.generations, 1_024),
        };
        if events.len() == room {
            thin(events);
            self.dropped += (room - events.len()) as u64;
        }
        events.push(event);
    }

    pub(crate) fn events(&self) -> impl Iterator<Item = &Event> {
        [&self.runs, &self.cycles, &self.generations].into_iter().flatten()
    }
}

/// Keeps half: the newest quarter, and of the rest the highest and the longest, an eighth each.
/// It takes linear time, since a thread of the host waits for it.
fn thin(events: &mut Vec<Event>) {
    let eighth = events.len() / 8;
    let old = events.len() - 2 * eighth;
    events[..old].select_nth_unstable_by_key(eighth, |event| Reverse(event.what.height()));
    events[eighth..old]
        .select_nth_unstable_by_key(eighth, |event| Reverse(event.end.saturating_sub(event.start)));
    events.drain(2 * eighth..old);
}
