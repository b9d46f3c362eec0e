//! A small service for many tenants, on loopback. `MemoryLayer` counts and limits each request, a
//! `Governor` protects the process, and `routes` serves the figures on a port of its own.
//!
//! ```text
//! cargo run --release --features axum,stacks --example server
//! curl -i -H 'x-tenant: acme' --data-binary @src/lib.rs http://127.0.0.1:3000/format
//! curl -i -H 'x-tenant: acme' -T README.md http://127.0.0.1:3000/files/readme
//! curl -H 'x-tenant: acme' http://127.0.0.1:3000/files/readme/memory
//! curl http://127.0.0.1:3001/metrics
//! ```

mod app;

use bytesize::ByteSize;
use heapzones::{Governor, ZoneAlloc};
use std::error::Error;
use std::net::Ipv4Addr;
use std::process::ExitCode;
use tokio::net::TcpListener;

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOC: ZoneAlloc<mimalloc::MiMalloc> = ZoneAlloc::new(mimalloc::MiMalloc);

#[cfg(not(feature = "mimalloc"))]
#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

const USAGE: &str = "\
usage: server [OPTION VALUE]...

  --port N               the port on 127.0.0.1, or 0 for any free one (default 3000)
  --admin-port N         the same for the metrics and reports (default: the next one, or 0)
  --memory SIZE          the process's limit (default: the container's, or the machine's memory)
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
    let (mut port, mut admin_port, mut memory) = (3000u16, None, None);
    let mut limits = app::Limits::default();
    let mut arguments = std::env::args().skip(1);
    while let Some(option) = arguments.next() {
        let value = arguments.next().unwrap_or_default();
        let mistake = || format!("{option} does not take {value:?}");
        let size = || value.parse().map(|size: ByteSize| size.as_u64()).map_err(|_| mistake());
        let above_zero = || size().ok().filter(|&bytes| bytes > 0).ok_or_else(mistake);
        match option.as_str() {
            "--port" => port = value.parse().map_err(|_| mistake())?,
            "--admin-port" => admin_port = Some(value.parse().map_err(|_| mistake())?),
            "--memory" => memory = Some(size()?),
            "--budget" => limits.request = above_zero()?,
            "--tenant-budget" => limits.tenant = size()?,
            "--cache" => limits.cache = size()?,
            "-h" | "--help" => {
                println!("{USAGE}");
                return Ok(());
            }
            _ => return Err(format!("unknown option {option}").into()),
        }
    }

    #[cfg(feature = "stacks")]
    heapzones::set_sampling(heapzones::Sampling::Every(512 << 10));
    let _report = heapzones::report_on_exit();
    let _governor = memory.map_or_else(Governor::start, Governor::with_limit)?;

    let next_port = if port == 0 { 0 } else { port.wrapping_add(1) };
    let (public, admin) = (listen(port).await?, listen(admin_port.unwrap_or(next_port)).await?);
    println!("listening on http://{}", public.local_addr()?);
    println!("figures on http://{}", admin.local_addr()?);
    tokio::select! {
        served = axum::serve(public, app::router(limits)) => Ok(served?),
        served = axum::serve(admin, heapzones::routes()) => Ok(served?),
        interrupted = tokio::signal::ctrl_c() => Ok(interrupted?),
    }
}

async fn listen(port: u16) -> Result<TcpListener, String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    listener.map_err(|error| format!("cannot listen on port {port}: {error}"))
}
