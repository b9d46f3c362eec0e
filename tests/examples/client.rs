//! The server example on loopback, and a client for it.

use crate::app::Limits;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::{Mutex, PoisonError};

/// Runs `test` against a server on loopback. Servers share their zones, so one runs at a time.
pub fn with_server(limits: Limits, test: impl FnOnce(SocketAddr)) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(
        axum::serve(listener, crate::app::router(limits).merge(heapzones::routes())).into_future(),
    );
    test(address);
}

/// The status and the body of the answer.
pub fn ask(server: SocketAddr, tenant: &str, request: &str, body: &str) -> (u16, String) {
    let mut stream = TcpStream::connect(server).unwrap();
    let head = format!("{request} HTTP/1.1\r\nhost: localhost\r\nconnection: close");
    let length = body.len();
    let message = format!("{head}\r\nx-tenant: {tenant}\r\ncontent-length: {length}\r\n\r\n{body}");
    stream.write_all(message.as_bytes()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
}

/// So many different words, one on each line.
pub fn words(count: usize) -> String {
    (0..count).map(|number| format!("w{number}\n")).collect()
}
