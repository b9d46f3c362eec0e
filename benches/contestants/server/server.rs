//! The server example on loopback, under load from this process. Both server binaries include it.

#[path = "../../../examples/server/app.rs"]
mod app;

/// What each request asks to have formatted: about 3 KB of Rust.
const SOURCE: &str = include_str!("../workloads/src/sampler.rs");

pub fn main() {
    let runtime = tokio::runtime::Runtime::new().expect("the runtime starts");
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"));
    let listener = listener.expect("a loopback port is free");
    let address = listener.local_addr().expect("the listener is bound");
    runtime.spawn(async { axum::serve(listener, app::router(Default::default())).await });
    workloads::client::post::<4>(&workloads::Bench::from_args(), address, "/format", SOURCE);
}
