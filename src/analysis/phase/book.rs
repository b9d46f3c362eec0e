//! Where runs are kept, open and finished: in books that threads write and readers merge.
//!
//! A thread has a book to itself for as long as it has an open run. A book without open runs is
//! free for any thread, and a thread tries its last one first. So only a reader contends for a
//! book's lock, there are no more books than threads were in phases at once, and nothing has to
//! happen when a thread ends.
//!
//! Call all of this as the library.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::ops::DerefMut;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use super::tally::{Finished, Stamp, Tally};
use crate::analysis::figures::OpenRun;
use crate::handles::scope::StatsScope;
use crate::handles::zone::Zone;
use crate::os;
use crate::runtime::current_zone;
use crate::runtime::run_note::RunNote;
use crate::runtime::shared::Shared;

/// By the zone's number.
pub(super) type Tallies = BTreeMap<u32, Tally>;

/// A run that has not ended.
pub(super) struct Open {
    pub(super) zone: Zone,
    /// `None` if nothing is counted.
    pub(super) scope: Option<StatsScope>,
    pub(super) note: Arc<RunNote>,
    pub(super) started: Duration,
    /// Time spent formatting labels, which is not the run's.
    pub(super) labelling: Duration,
}

impl Open {
    pub(super) fn time_until(&self, now: Duration) -> Duration {
        now.saturating_sub(self.started + self.labelling)
    }

    /// Whether the calling thread is inside this run. Without a scope, only the zone can tell.
    fn is_entered(&self) -> bool {
        match &self.scope {
            Some(scope) => scope.0.is_entered(),
            None => current_zone().chain().any(|zone| Zone::of(zone) == self.zone),
        }
    }
}

/// Where an open run is.
#[derive(Clone, Copy)]
pub(super) struct Bookmark {
    book: &'static Shared<Book>,
    number: u64,
}

struct Entry {
    run: Open,
    /// The book's `events` at its start.
    number: u64,
    is_recursion: bool,
}

/// Aligned so that two threads' books never share a cache line.
#[derive(Default)]
#[repr(align(128))]
struct Book {
    /// Oldest first.
    open: VecDeque<Entry>,
    tallies: Tallies,
    /// The note of the last run that ended, for the next to use again.
    spare: Option<Arc<RunNote>>,
    /// Counts each start and end, to order them where the clock doesn't.
    events: u64,
    /// [`os::forks`] at the last start. If it is behind, the thread may not be in this process.
    forks: u32,
}

static BOOKS: Shared<Vec<&'static Shared<Book>>> = Shared::new(Vec::new());

thread_local! {
    // Without destructors, so that they are there for the whole of a thread's teardown.
    static LAST_BOOK: Cell<Option<&'static Shared<Book>>> = const { Cell::new(None) };
    /// While this is above zero, `LAST_BOOK` is the thread's own.
    static OPEN_RUNS: Cell<usize> = const { Cell::new(0) };
}

/// The calling thread's book, and its lock. If the thread has none, a free one.
#[inline]
fn own_book() -> (&'static Shared<Book>, impl DerefMut<Target = Book>) {
    let lock = |book: &'static Shared<Book>| (book, book.lock());
    let last = LAST_BOOK.get().map(lock);
    last.filter(|(_, book)| OPEN_RUNS.get() > 0 || book.open.is_empty()).unwrap_or_else(|| {
        let mut books = BOOKS.lock();
        let free = books.iter().copied().map(lock).find(|(_, book)| book.open.is_empty());
        let found = free.unwrap_or_else(|| {
            books.push(Box::leak(Box::default()));
            lock(books[books.len() - 1])
        });
        LAST_BOOK.set(Some(found.0));
        found
    })
}

/// Adds a run of `zone` to the calling thread's book. `start` enters its scope, under the book's
/// lock, so no fork finds it halfway through reading the outer run's label. It gets the thread's
/// newest open run, and a note that it may use again.
#[inline]
pub(super) fn open(
    zone: Zone,
    start: impl FnOnce(Option<&Open>, Option<Arc<RunNote>>) -> Open,
) -> Bookmark {
    let (book, mut locked) = own_book();
    let Book { open, tallies, spare, events, forks } = &mut *locked;
    let tally = tallies.entry(zone.id).or_default();
    // The count spares most runs the search. A stolen job makes it, and is inside none of these.
    let of_zone = open.iter().rev().filter(|entry| entry.run.zone == zone);
    let is_recursion = of_zone.take(tally.open).any(|entry| entry.run.is_entered());
    tally.open += 1;
    OPEN_RUNS.set(OPEN_RUNS.get() + 1);
    *forks = os::forks();
    *events += 1;
    let run = start(open.back().map(|newest| &newest.run), spare.take());
    open.push_back(Entry { run, number: *events, is_recursion });
    Bookmark { book, number: *events }
}

impl Bookmark {
    #[inline]
    fn index(self, open: &VecDeque<Entry>) -> usize {
        if open.back().is_some_and(|newest| newest.number == self.number) {
            return open.len() - 1;
        }
        open.binary_search_by_key(&self.number, |entry| entry.number).expect("the run is open")
    }

    pub(super) fn change(self, change: impl FnOnce(&mut Open)) {
        let open = &mut self.book.lock().open;
        let index = self.index(open);
        change(&mut open[index].run);
    }

    /// Moves the run to its zone's tally, with the figures that `finish` gives. Recursion is in no
    /// tally, so `finish` is not called for it.
    #[inline]
    pub(super) fn close(
        self,
        ended: Duration,
        finish: impl FnOnce(&Open) -> Finished,
    ) -> (Open, Option<Finished>) {
        let Book { open, tallies, spare, events, .. } = &mut *self.book.lock();
        let Entry { run, is_recursion, .. } = open.remove(self.index(open)).expect("it was found");
        // Without native thread-locals, a thread's teardown may have reset the count.
        OPEN_RUNS.set(OPEN_RUNS.get().saturating_sub(1));
        *events += 1;
        *spare = Some(Arc::clone(&run.note));
        let finished = (!is_recursion).then(|| finish(&run));
        let tally = tallies.entry(run.zone.id).or_default();
        tally.open -= 1;
        if let Some(finished) = &finished {
            tally.record(run.zone, Stamp { ended, number: *events }, finished);
        }
        (run, finished)
    }
}

fn books() -> Vec<&'static Shared<Book>> {
    BOOKS.lock().clone()
}

/// One zone's finished runs on all threads.
pub(super) fn read_zone(zone: Zone) -> Tally {
    let mut all = Tally::default();
    for book in books() {
        if let Some(tally) = book.lock().tallies.get(&zone.id) {
            all.merge(tally);
        }
    }
    all
}

/// Every zone's finished runs, and the open ones, oldest first. A run is in just one of the two.
pub(super) fn read_all() -> (Tallies, Vec<OpenRun>) {
    let own = LAST_BOOK.get().filter(|_| OPEN_RUNS.get() > 0);
    let (mut tallies, mut open) = (Tallies::default(), Vec::new());
    for book in books() {
        let is_own = own.is_some_and(|own| ptr::eq(own, book));
        let book = book.lock();
        for (zone, tally) in &book.tallies {
            tallies.entry(*zone).or_default().merge(tally);
        }
        if is_own || book.forks == os::forks() {
            let now = os::now();
            open.extend(book.open.iter().map(|Entry { run, number, .. }| {
                let order = (run.started, *number);
                (order, run.zone, run.note.label(), run.time_until(now), run.scope.clone())
            }));
        }
    }
    open.sort_unstable_by_key(|(order, ..)| *order);
    let open = open.into_iter().map(|(_, zone, label, time, scope)| OpenRun {
        zone: zone.path(),
        label: label.as_deref().map(str::to_owned),
        time,
        stats: scope.as_ref().map(StatsScope::stats).unwrap_or_default(),
    });
    (tallies, open.collect())
}
