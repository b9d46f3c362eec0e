//! Mixes threads, futures, scopes and racing readers, and checks every figure against its own
//! tally. It panics at the first one that is wrong.
//!
//! ```sh
//! cargo run --release --example soak -- SECONDS
//! ```

use std::future::poll_fn;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::hint::black_box;
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, LazyLock, Mutex};
use std::task::Poll;
use std::time::{Duration, Instant};
use std::{env, process, thread};

use heapzones::{ScopeStats, StatsScope, Zone, ZoneAlloc, ZoneFutureExt};

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

const THREADS: u64 = 3;
const TASK_WORKERS: u64 = 2;
const TASKS: u64 = 8;
const REQUESTS_EACH: u64 = 40;
/// How far a `max` or a racing read may be off. The main thread frees blocks too.
const BOUND: u64 = 64 * 1024 * (THREADS + TASK_WORKERS + 1);

/// Bytes as counted by this program.
#[derive(Default)]
struct Tally {
    current: AtomicU64,
    max: AtomicU64,
    total: AtomicU64,
    total_blocks: AtomicU64,
}

impl Tally {
    fn add(&self, bytes: u64) {
        self.max.fetch_max(self.current.fetch_add(bytes, SeqCst) + bytes, SeqCst);
        self.total.fetch_add(bytes, SeqCst);
        self.total_blocks.fetch_add(1, SeqCst);
    }
}

/// Two tallies that hold a zone's or a scope's true figures between them at every moment.
#[derive(Default)]
struct Account {
    /// Gains a block after its allocation, and loses it before its free.
    low: Tally,
    /// Gains a block before its allocation, and loses it after its free.
    high: Tally,
}

impl Account {
    /// Checks a read of (current, max, total) that may race with allocation.
    fn check_racing(&self, last_total: &mut u64, read: impl FnOnce() -> (u64, u64, u64)) {
        let (least_total, least_max) = (self.low.total.load(SeqCst), self.low.max.load(SeqCst));
        let (current, max, total) = read();
        let (most_total, most_max) = (self.high.total.load(SeqCst), self.high.max.load(SeqCst));
        assert!(
            (least_total..=most_total).contains(&total),
            "total {total} of {least_total}..={most_total}"
        );
        assert!(total >= *last_total, "total fell from {last_total} to {total}");
        assert!(current <= max, "current {current} is above max {max}");
        assert!(
            max + BOUND >= least_max && max <= most_max + BOUND,
            "max {max} of {least_max}..={most_max}"
        );
        *last_total = total;
    }

    /// The (current, total, total_blocks) to expect while nothing allocates.
    fn at_rest(&self) -> [u64; 3] {
        [&self.low.current, &self.low.total, &self.low.total_blocks]
            .map(|figure| figure.load(SeqCst))
    }
}

/// `/soak` and then its descendants, each with the indices of itself and its ancestors.
static ZONES: LazyLock<[(Zone, &[usize], Account); 5]> = LazyLock::new(|| {
    let top = Zone::named("soak");
    let cache = top.child("cache");
    let lines: [(Zone, &[usize]); 5] = [
        (top, &[0]),
        (cache, &[0, 1]),
        (cache.child("keys"), &[0, 1, 2]),
        (cache.child("values"), &[0, 1, 3]),
        (top.child("buffers"), &[0, 4]),
    ];
    lines.map(|(zone, line)| (zone, line, Account::default()))
});

/// Where requests leave their blocks, for any thread to replace in this round or a later one.
static SHELF: [Mutex<Option<Block>>; 512] = [const { Mutex::new(None) }; 512];

/// The scope above all requests of one round.
struct Round {
    scope: StatsScope,
    account: Arc<Account>,
}

struct Block {
    bytes: Vec<u8>,
    zone: usize,
    round: Arc<Account>,
}

impl Block {
    fn new(size: usize, zone: usize, round: &Round) -> Self {
        let mut block = Self { bytes: Vec::new(), zone, round: round.account.clone() };
        block.accounts().for_each(|account| account.high.add(size as u64));
        block.bytes = ZONES[zone].0.run(|| black_box(Vec::with_capacity(size)));
        block.accounts().for_each(|account| account.low.add(size as u64));
        block
    }

    fn accounts(&self) -> impl Iterator<Item = &Account> {
        let zones = ZONES[self.zone].1.iter().map(|&index| &ZONES[index].2);
        zones.chain([&*self.round])
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let size = self.bytes.capacity() as u64;
        self.accounts().for_each(|account| _ = account.low.current.fetch_sub(size, SeqCst));
        self.bytes = Vec::new();
        self.accounts().for_each(|account| _ = account.high.current.fetch_sub(size, SeqCst));
    }
}

/// One piece of work in a scope of its own, and what that scope must say about it.
#[derive(Default)]
struct Request {
    total: u64,
    net: i64,
    max_net: i64,
}

impl Request {
    /// Puts a new block on the shelf, and frees the one that was there.
    fn step(&mut self, random: &mut Random, round: &Round) {
        let size = 1 << random.within(0..18);
        let size = random.within(size..2 * size);
        let block = Block::new(size, random.within(0..ZONES.len()), round);
        self.total += size as u64;
        self.net += size as i64;
        self.max_net = self.max_net.max(self.net);
        let older = SHELF[random.within(0..SHELF.len())].lock().unwrap().replace(block);
        self.net -= older.map_or(0, |block| block.bytes.capacity() as i64);
    }

    fn check(&self, stats: ScopeStats) {
        assert_eq!(
            (stats.total, stats.net, stats.max_net),
            (self.total, self.net, self.max_net as u64)
        );
        assert!(stats.current <= stats.total && stats.current <= stats.max);
    }
}

/// A sequence of numbers that depends only on its seed.
struct Random(u64);

impl Random {
    fn within(&mut self, range: Range<usize>) -> usize {
        self.0 = BuildHasherDefault::<DefaultHasher>::new().hash_one(self.0);
        range.start + self.0 as usize % range.len()
    }
}

fn serve_on_thread(round: &Round, mut random: Random) {
    let _inside = round.scope.enter();
    for _ in 0..REQUESTS_EACH {
        let mut request = Request::default();
        let steps = random.within(0..40);
        let ((), stats) =
            heapzones::measure(|| (0..steps).for_each(|_| request.step(&mut random, round)));
        request.check(stats);
    }
}

async fn serve_as_task(round: Arc<Round>, mut random: Random) {
    for _ in 0..REQUESTS_EACH {
        let mut request = Request::default();
        let mut polls = random.within(1..10);
        let work = poll_fn(|task| {
            request.step(&mut random, &round);
            polls -= 1;
            if polls == 0 {
                return Poll::Ready(());
            }
            task.waker().wake_by_ref();
            Poll::Pending
        });
        let ((), stats) = round.scope.run(|| work.measured()).await;
        request.check(stats);
    }
}

fn read_until(done: &AtomicBool, round: &Round) {
    let (mut zone_totals, mut scope_total) = ([0; 5], 0);
    while !done.load(SeqCst) {
        for ((zone, _, account), last_total) in ZONES.iter().zip(&mut zone_totals) {
            let figures = |stats: heapzones::Stats| (stats.current, stats.max, stats.total);
            account.check_racing(last_total, || figures(zone.stats()));
            account.check_racing(last_total, || {
                figures(heapzones::snapshot().get(&zone.path()).unwrap().stats)
            });
        }
        round.account.check_racing(&mut scope_total, || {
            let stats = round.scope.stats();
            (stats.current, stats.max, stats.total)
        });
        let rows = heapzones::snapshot().zones;
        assert_eq!(rows.iter().map(|row| row.own_at_peak).sum::<u64>(), rows[0].at_peak);
    }
}

fn run_round(index: u64, tasks: &tokio::runtime::Runtime) -> Arc<Round> {
    // Uncounted, since it is freed with the round's last block, inside some later request.
    let account = heapzones::uncounted(Arc::default);
    let round = Arc::new(Round { scope: StatsScope::detached(), account });
    let random = |worker| Random(index * (THREADS + TASKS) + worker);
    let (shared, done) = (&round, &AtomicBool::new(false));
    thread::scope(|threads| {
        let readers = [(); 2].map(|()| threads.spawn(|| read_until(done, shared)));
        let workers: Vec<_> = (0..THREADS)
            .map(|n| threads.spawn(move || serve_on_thread(shared, random(n))))
            .collect();
        let futures: Vec<_> = (0..TASKS)
            .map(|n| tasks.spawn(serve_as_task(round.clone(), random(THREADS + n))))
            .collect();
        futures.into_iter().for_each(|task| tasks.block_on(task).unwrap());
        workers.into_iter().for_each(|worker| worker.join().unwrap());
        done.store(true, SeqCst);
        readers.into_iter().for_each(|reader| reader.join().unwrap());
    });
    round
}

fn check_at_rest(rounds: &[Arc<Round>]) {
    for (zone, _, account) in ZONES.iter() {
        let stats = zone.stats();
        assert_eq!([stats.current, stats.total, stats.total_blocks], account.at_rest(), "{zone:?}");
    }
    for round in rounds {
        let stats = round.scope.stats();
        assert_eq!([stats.current, stats.total, stats.total_blocks], round.account.at_rest());
    }
    let shelved = SHELF.iter().filter(|place| place.lock().unwrap().is_some()).count();
    assert_eq!(ZONES[0].0.stats().current_blocks, shelved as u64);
}

fn main() {
    let Ok(seconds) = env::args().nth(1).map_or(Ok(5), |text| text.parse()) else {
        eprintln!("usage: soak [SECONDS]");
        process::exit(2);
    };
    // A failed check on any thread ends the run at once.
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        print_panic(panic);
        process::exit(1);
    }));

    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let tasks = builder.worker_threads(TASK_WORKERS as usize).build().unwrap();
    check_at_rest(&[]);
    let start = Instant::now();
    let (mut count, mut recent) = (0, Vec::new());
    while count == 0 || start.elapsed() < Duration::from_secs(seconds) {
        heapzones::set_census(count % 3 == 2);
        recent.push(run_round(count, &tasks));
        check_at_rest(&recent);
        count += 1;
        if recent.len() == 4 {
            recent.clear();
        }
        // Some 20 threads and 500 scopes are alive at once, however long the run.
        let overhead = heapzones::snapshot().overhead;
        assert!(overhead < 4 << 20, "the library holds {overhead} bytes");
    }
    SHELF.iter().for_each(|place| *place.lock().unwrap() = None);
    check_at_rest(&recent);

    let (stats, overhead) = (ZONES[0].0.stats(), heapzones::snapshot().overhead);
    println!("{count} rounds, {} blocks, {} bytes: all exact", stats.total_blocks, stats.total);
    println!("{} bytes are still live, and the library holds {overhead}", stats.current);
}
