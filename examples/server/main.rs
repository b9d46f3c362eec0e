//! A formatter on loopback. Each request has its own scope and a soft budget, so one that is too
//! hungry fails alone.
//!
//! ```text
//! cargo run --release --features reports --example server -- [--port N] [--budget SIZE]
//! curl -i --data-binary @src/lib.rs http://127.0.0.1:3000/format
//! curl http://127.0.0.1:3000/metrics
//! ```

mod app;

use bytesize::ByteSize;
use heapzones::ZoneAlloc;
use std::error::Error;
use std::net::Ipv4Addr;
use std::process::ExitCode;

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

const USAGE: &str = "\
usage: server [--port N] [--budget SIZE]

  --port N        the port on 127.0.0.1, or 0 for any free one (default 3000)
  --budget SIZE   the memory that one request may hold (default 8MiB)";

#[tokio::main]
async fn main() -> ExitCode {
    let served = serve().await;
    let served = served.inspect_err(|error| eprintln!("error: {error}\n\n{USAGE}"));
    ExitCode::from(if served.is_ok() { 0 } else { 2 })
}

async fn serve() -> Result<(), Box<dyn Error>> {
    let (mut port, mut budget) = (3000, ByteSize::mib(8));
    let mut arguments = std::env::args().skip(1);
    while let Some(option) = arguments.next() {
        let value = arguments.next().unwrap_or_default();
        let mistake = || format!("{option} does not take {value:?}");
        match option.as_str() {
            "--port" => port = value.parse().map_err(|_| mistake())?,
            "--budget" => budget = value.parse().map_err(|_| mistake())?,
            "-h" | "--help" => {
                println!("{USAGE}");
                return Ok(());
            }
            _ => return Err(format!("unknown option {option}").into()),
        }
    }

    let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let listener = listener.map_err(|error| format!("cannot listen on port {port}: {error}"))?;
    println!("listening on http://{}", listener.local_addr()?);

    let _report = heapzones::report_on_exit();
    tokio::select! {
        served = axum::serve(listener, app::router(budget.as_u64())) => Ok(served?),
        interrupted = tokio::signal::ctrl_c() => Ok(interrupted?),
    }
}
