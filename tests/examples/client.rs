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
    runtime.spawn(axum::serve(listener, crate::app::router(limits)).into_future());
    test(address);
}

/// The head and the body of the answer.
pub fn exchange(server: SocketAddr, tenant: &str, request: &str, body: &str) -> (String, Vec<u8>) {
    let mut stream = TcpStream::connect(server).unwrap();
    let head = format!("{request} HTTP/1.1\r\nhost: localhost\r\nconnection: close");
    let length = body.len();
    let message = format!("{head}\r\nx-tenant: {tenant}\r\ncontent-length: {length}\r\n\r\n{body}");
    stream.write_all(message.as_bytes()).unwrap();
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer).unwrap();
    let body = answer.split_off(answer.windows(4).position(|it| it == b"\r\n\r\n").unwrap() + 4);
    (String::from_utf8(answer).unwrap(), body)
}

/// The status, the request's peak if it was run, and the body.
pub fn ask(server: SocketAddr, tenant: &str, request: &str, body: &str) -> (u16, u64, String) {
    let (head, body) = exchange(server, tenant, request, body);
    let peak = head.lines().find_map(|line| line.strip_prefix("x-peak-bytes: "));
    let peak = peak.map_or(0, |peak| peak.parse().unwrap());
    (head[9..12].parse().unwrap(), peak, String::from_utf8(body).unwrap())
}

/// So many different words, one on each line.
pub fn words(count: usize) -> String {
    (0..count).map(|number| format!("w{number}\n")).collect()
}
