//! Runaways behind real loopback connections, in HTTP/1.1 with keep-alive and in HTTP/2.

use crate::child::in_child;
use crate::{MIB, block, eventually, run_away, runtime};
use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::{Request, Response};
use axum::routing::get;
use futures_util::{StreamExt, stream};
use heapzones::{MemoryLayer, Zone, ZoneFutureExt, snapshot};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use std::convert::Infallible;
use std::future::pending;
use std::io::{Read, Write};
use std::net::SocketAddr;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::{JoinHandle, yield_now};

const LIMIT: u64 = 32 * MIB;

/// Each permit lets one of the runaways that wait for it begin.
static GO: Semaphore = Semaphore::const_new(0);

async fn waits_for_a_runaway() {
    let _ = tokio::spawn(run_away().stoppable()).await;
}

async fn leaves_a_runaway() {
    let task = async {
        GO.acquire().await.unwrap().forget();
        run_away().await
    };
    tokio::spawn(task.stoppable());
    pending().await
}

/// It pauses between frames, so that the head and the first frames are sent.
async fn hoards_in_its_body() -> Body {
    Body::from_stream(stream::unfold(Vec::new(), async |mut kept| {
        kept.push(block(MIB));
        tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        Some((Ok::<_, Infallible>(Bytes::from_static(b"row\n")), kept))
    }))
}

/// A task feeds the body through a queue, which grows while the client isn't reading. When the
/// task is stopped, the stream ends as if it were whole.
async fn queues_for_its_body() -> Body {
    let (queue, mut rows) = mpsc::unbounded_channel();
    let feed = async move {
        GO.acquire().await.unwrap().forget();
        while queue.send(Bytes::from(vec![b'x'; 64 << 10])).is_ok() {
            yield_now().await;
        }
    };
    tokio::spawn(feed.stoppable());
    Body::from_stream(stream::poll_fn(move |cx| rows.poll_recv(cx)).map(Ok::<_, Infallible>))
}

async fn modest() -> Body {
    let _rows = block(LIMIT / 2);
    yield_now().await;
    Body::from_stream(stream::iter(["a", "b", "c"].map(Ok::<_, Infallible>)))
}

fn serve(runtime: &Runtime) -> SocketAddr {
    let app = Router::new()
        .route("/handler", get(run_away))
        .route("/task", get(waits_for_a_runaway))
        .route("/orphan", get(leaves_a_runaway))
        .route("/body", get(hoards_in_its_body))
        .route("/queue", get(queues_for_its_body))
        .route("/modest", get(modest))
        .route("/small", get(async || "hello"))
        .layer(MemoryLayer::new().limit(LIMIT));
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(axum::serve(listener, app).into_future());
    address
}

enum Sender {
    Http1(http1::SendRequest<Body>),
    Http2(http2::SendRequest<Body>),
}

/// One connection. Dropping it hangs up.
struct Client(Sender, JoinHandle<hyper::Result<()>>);

impl Client {
    async fn connect(server: SocketAddr, is_http2: bool) -> Self {
        let io = TokioIo::new(TcpStream::connect(server).await.unwrap());
        if is_http2 {
            let (sender, connection) = http2::handshake(TokioExecutor::new(), io).await.unwrap();
            Self(Sender::Http2(sender), tokio::spawn(connection))
        } else {
            let (sender, connection) = http1::handshake(io).await.unwrap();
            Self(Sender::Http1(sender), tokio::spawn(connection))
        }
    }

    async fn get(&mut self, path: &str) -> hyper::Result<Response<Incoming>> {
        let request = Request::get(format!("http://localhost{path}")).body(Body::empty()).unwrap();
        match &mut self.0 {
            Sender::Http1(sender) => {
                sender.ready().await?;
                sender.send_request(request).await
            }
            Sender::Http2(sender) => sender.send_request(request).await,
        }
    }

    /// The status and the body, if the answer was whole.
    async fn fetch(&mut self, path: &str) -> hyper::Result<(u16, Bytes)> {
        let response = self.get(path).await?;
        Ok((response.status().as_u16(), response.into_body().collect().await?.to_bytes()))
    }

    async fn assert_is_served(&mut self) {
        assert_eq!(self.fetch("/modest").await.unwrap(), (200, Bytes::from("abc")));
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.1.abort();
    }
}

/// Runs a case in each version of HTTP, in a process of its own.
fn in_each_version(case: impl Fn(&Runtime, SocketAddr, bool)) {
    in_child(|| {
        let runtime = runtime();
        let server = serve(&runtime);
        [false, true].into_iter().for_each(|is_http2| case(&runtime, server, is_http2));
    });
}

/// Waits until so many of a route's requests have been stopped, and their memory is gone.
fn assert_stopped_and_freed(route: &str, stopped: u64) {
    let zone = Zone::named(&format!("GET {route}"));
    let ended = || snapshot().get(&zone.path()).and_then(|zone| zone.requests.clone());
    // The server keeps the frames that it has taken for sending.
    eventually(|| {
        ended().is_some_and(|it| it.stopped == stopped) && zone.stats().current < 2 * MIB
    });
    assert!(zone.stats().max < LIMIT + 4 * MIB, "{:?}", zone.stats());
}

#[test]
fn a_runaway_handler_or_task_fails_alone_and_its_connection_goes_on() {
    in_each_version(|runtime, server, is_http2| {
        for route in ["/handler", "/task"] {
            runtime.block_on(async {
                let mut bystander = Client::connect(server, is_http2).await;
                let mut client = Client::connect(server, is_http2).await;
                let (answer, ()) = tokio::join!(client.fetch(route), bystander.assert_is_served());
                assert_eq!(answer.unwrap().0, 413);
                client.assert_is_served().await;
            });
            assert_stopped_and_freed(route, 1 + u64::from(is_http2));
        }
    });
}

#[test]
fn a_runaway_body_is_never_taken_for_a_whole_answer() {
    in_each_version(|runtime, server, is_http2| {
        runtime.block_on(async {
            let mut client = Client::connect(server, is_http2).await;
            let response = client.get("/body").await.unwrap();
            assert_eq!(response.status(), 200);
            assert!(response.into_body().collect().await.is_err());
            // HTTP/1.1 can cut an answer only by closing the connection.
            let mut client = if is_http2 { client } else { Client::connect(server, false).await };
            client.assert_is_served().await;
        });
        assert_stopped_and_freed("/body", 1 + u64::from(is_http2));
    });
}

#[test]
fn the_body_of_a_client_that_stops_reading_is_dropped_and_ends_in_an_error() {
    in_each_version(|runtime, server, is_http2| {
        let mut client = runtime.block_on(Client::connect(server, is_http2));
        let response = runtime.block_on(client.get("/queue")).unwrap();
        GO.add_permits(1);
        assert_stopped_and_freed("/queue", 1 + u64::from(is_http2));
        assert!(runtime.block_on(response.into_body().collect()).is_err());
    });
}

#[test]
fn a_client_cannot_free_a_runaway_from_its_limit_by_hanging_up() {
    in_each_version(|runtime, server, is_http2| {
        let request = runtime.spawn(async move {
            let _ = Client::connect(server, is_http2).await.get("/orphan").await;
        });
        eventually(|| snapshot().requests.len() == 1);
        request.abort();
        eventually(|| snapshot().requests.is_empty());
        GO.add_permits(1);
        assert_stopped_and_freed("/orphan", 1 + u64::from(is_http2));
        runtime
            .block_on(async { Client::connect(server, is_http2).await.assert_is_served().await });
    });
}

/// Sends the requests down one connection, a hundred at a time.
fn assert_flat_after(requests: u64) {
    let runtime = runtime();
    let mut stream = std::net::TcpStream::connect(serve(&runtime)).unwrap();
    let batch = "GET /small HTTP/1.1\r\nhost: localhost\r\n\r\n".repeat(99)
        + "GET /modest HTTP/1.1\r\nhost: localhost\r\n\r\n";
    let mut send = |requests| {
        for _ in 0..requests / 100 {
            stream.write_all(batch.as_bytes()).unwrap();
            let (mut answers, mut buffer) = (Vec::new(), [0; 1 << 14]);
            while !answers.ends_with(b"\r\n0\r\n\r\n") {
                #[cfg(target_os = "linux")]
                // The server would otherwise wait 40 ms for each acknowledgement.
                std::os::linux::net::TcpStreamExt::set_quickack(&stream, true).unwrap();
                let length = stream.read(&mut buffer).unwrap();
                assert!(length > 0, "the server hung up");
                answers.extend(&buffer[..length]);
            }
        }
        snapshot().overhead
    };
    let (settled, tenths) = (send(2000), [(); 10].map(|()| send(requests / 10)));
    println!("measured: {settled} bytes at first, and after each tenth {tenths:?}");
    // Each worker's cache of owners may still grow, by 128 KiB and the records that it keeps. Beyond
    // that, this is less than one byte for each request.
    assert!(tenths[9] < settled + requests.max(256 << 10), "it grew from {settled} to {tenths:?}");
    let small = snapshot().get(r"/GET \/small").unwrap().requests.clone().unwrap();
    assert_eq!(small.count, (2000 + requests) / 100 * 99);
}

#[test]
fn many_requests_leave_the_librarys_memory_flat() {
    in_child(|| assert_flat_after(10_000));
}

#[test]
#[ignore = "slow without optimisation; .ci/long-lives runs it"]
fn a_million_requests_leave_the_librarys_memory_flat() {
    in_child(|| assert_flat_after(1_000_000));
}
