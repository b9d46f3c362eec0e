//! A small service for many tenants, on loopback. One middleware, in accounting.rs, gives figures
//! and limits for each route, tenant and request, so a request that is too hungry fails alone.
//!
//! ```text
//! cargo run --release --features reports,stacks,mimalloc --example server
//! curl -i -H 'x-tenant: acme' --data-binary @src/lib.rs http://127.0.0.1:3000/format
//! curl -i -H 'x-tenant: acme' -T README.md http://127.0.0.1:3000/files/readme
//! curl -H 'x-tenant: acme' http://127.0.0.1:3000/files/readme/memory
//! curl http://127.0.0.1:3000/metrics
//! ```
//!
//! It builds with any of those features, or none.

mod app;

use bytesize::ByteSize;
use heapzones::ZoneAlloc;
use std::error::Error;
use std::net::Ipv4Addr;
use std::process::ExitCode;

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOC: ZoneAlloc<mimalloc::MiMalloc> = ZoneAlloc::new(mimalloc::MiMalloc);

#[cfg(not(feature = "mimalloc"))]
#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

const USAGE: &str = "\
usage: server [--port N] [--budget SIZE] [--tenant-budget SIZE] [--cache SIZE]

  --port N               the port on 127.0.0.1, or 0 for any free one (default 3000)
  --budget SIZE          the memory that one request may hold (default 8MiB)
  --tenant-budget SIZE   the same for all requests of one tenant (default 256MiB)
  --cache SIZE           the same for the cache of indexes (default 64MiB)";

#[tokio::main]
async fn main() -> ExitCode {
    let served = serve().await;
    let served = served.inspect_err(|error| eprintln!("error: {error}\n\n{USAGE}"));
    ExitCode::from(if served.is_ok() { 0 } else { 2 })
}

async fn serve() -> Result<(), Box<dyn Error>> {
    let (mut port, mut limits) = (3000, app::Limits::default());
    let mut arguments = std::env::args().skip(1);
    while let Some(option) = arguments.next() {
        let value = arguments.next().unwrap_or_default();
        let mistake = || format!("{option} does not take {value:?}");
        let size = || value.parse().map(|size: ByteSize| size.as_u64()).map_err(|_| mistake());
        match option.as_str() {
            "--port" => port = value.parse().map_err(|_| mistake())?,
            "--budget" => limits.request = size()?,
            "--tenant-budget" => limits.tenant = size()?,
            "--cache" => limits.cache = size()?,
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

    #[cfg(feature = "stacks")]
    heapzones::set_sampling(heapzones::Sampling::Every(512 << 10));
    let _report = heapzones::report_on_exit();
    tokio::select! {
        served = axum::serve(listener, app::router(limits)) => Ok(served?),
        interrupted = tokio::signal::ctrl_c() => Ok(interrupted?),
    }
}
