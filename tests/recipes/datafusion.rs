//! DataFusion behind axum: runaway queries are stopped near their limit while small ones go on.

use axum::{Router, extract::State, routing::post};
use datafusion::common::runtime::{JoinSetTracer, set_join_set_tracer};
use datafusion::prelude::{SessionConfig, SessionContext};
use futures::future::{BoxFuture, join_all};
use heapzones::{Governor, MemoryLayer, StatsScope, ZoneAlloc, ZoneFutureExt, carry};
use std::any::Any;
use std::net::SocketAddr;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

const MIB: u64 = 1 << 20;

// The recipe begins.
struct Carry;

type Output = Box<dyn Any + Send>;
type Blocking = Box<dyn FnOnce() -> Output + Send>;

impl JoinSetTracer for Carry {
    fn trace_future(&self, task: BoxFuture<'static, Output>) -> BoxFuture<'static, Output> {
        let task = task.stoppable();
        Box::pin(async move {
            match task.await {
                Ok(output) => output,
                // The task has been dropped. DataFusion aborts what is left with the query.
                Err(_) => std::future::pending().await,
            }
        })
    }

    fn trace_block(&self, work: Blocking) -> Blocking {
        Box::new(carry(work))
    }
}
// The recipe ends.

const SMALL: &str = "select count(distinct value) from range(20000)";
/// An aggregate of keys in no order, and a hash join. Each would take gigabytes.
const RUNAWAYS: [&str; 2] = [
    "select count(*) from (select value * 7919 % 1000000007 from range(100000000) group by 1)",
    "select count(*) from range(100000000) a join range(200000000) b on a.value = b.value",
];

async fn query(State(session): State<SessionContext>, sql: String) -> String {
    let batches = session.sql(&sql).await.unwrap().collect().await.unwrap();
    datafusion::arrow::util::display::array_value_to_string(batches[0].column(0), 0).unwrap()
}

/// Each runaway is a tenant of its own, so that its peak can be read afterwards.
async fn serve(layer: MemoryLayer, tenants: Vec<StatsScope>) -> SocketAddr {
    let session = SessionContext::new_with_config(SessionConfig::new().with_target_partitions(4));
    let layer = layer.tenant(move |request| {
        let number: usize = request.uri.query()?.parse().ok()?;
        Some(tenants[number].clone())
    });
    let app = Router::new().route("/", post(query)).layer(layer).with_state(session);
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, app).into_future());
    address
}

async fn ask(server: SocketAddr, path: String, sql: &str) -> (u16, String) {
    let head = format!("POST {path} HTTP/1.1\r\nhost: localhost\r\nconnection: close");
    let message = format!("{head}\r\ncontent-length: {}\r\n\r\n{sql}", sql.len());
    let (mut stream, mut answer) = (TcpStream::connect(server).await.unwrap(), String::new());
    stream.write_all(message.as_bytes()).await.unwrap();
    stream.read_to_string(&mut answer).await.unwrap();
    (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
}

/// Sixteen queries at once. The two runaways must get `status`, and the others their answer.
async fn wave(server: SocketAddr, status: u16) {
    let runaways = (0..).zip(RUNAWAYS).map(|(number, sql)| ask(server, format!("/?{number}"), sql));
    let small = (0..14).map(|_| ask(server, "/".to_owned(), SMALL));
    let (runaways, small) = tokio::join!(join_all(runaways), join_all(small));
    assert!(runaways.iter().all(|answer| answer.0 == status), "{runaways:?}");
    assert!(small.iter().all(|answer| *answer == (200, "20000".to_owned())), "{small:?}");
}

#[tokio::main]
async fn main() {
    set_join_set_tracer(&Carry).unwrap();
    let tenants = || vec![StatsScope::named("aggregate"), StatsScope::named("join")];

    for _ in 0..3 {
        let tenants = tenants();
        wave(serve(MemoryLayer::new().limit(64 * MIB), tenants.clone()).await, 413).await;
        let peaks: Vec<_> = tenants.iter().map(|tenant| tenant.stats().max / MIB).collect();
        println!("under a limit of 64 MiB, the runaways reached {peaks:?} MiB");
        assert!(peaks.iter().all(|peak| (64..128).contains(peak)));
    }

    let _governor = Governor::with_limit(500 * MIB).unwrap();
    let server = serve(MemoryLayer::new(), tenants()).await;
    wave(server, 503).await;
    // The program's own code is large, and the kernel can drop those pages.
    let (peak, code) = (status_in_mib("VmHWM:"), status_in_mib("RssFile:"));
    println!(
        "under a governor of 500 MiB, the resident size reached {peak} MiB, {code} of them code"
    );
    assert!(peak - code < 500);
}

fn status_in_mib(key: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let figure = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    figure.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
}
