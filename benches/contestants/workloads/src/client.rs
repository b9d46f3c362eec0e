//! A keep-alive HTTP client that keeps a server in this process busy.

use crate::Bench;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

const REQUESTS: usize = 128;

/// Posts `body` to `path`, with one request under way on each connection. An iteration is one
/// request and its answer, which must be a 200.
pub fn post<const CONNECTIONS: usize>(bench: &Bench, server: SocketAddr, path: &str, body: &str) {
    let length = body.len();
    let headers = format!("host: {server}\r\nx-tenant: acme\r\ncontent-length: {length}");
    let request = format!("POST {path} HTTP/1.1\r\n{headers}\r\n\r\n{body}");
    let mut connections = [(); CONNECTIONS].map(|()| Connection::open(server));
    bench.run(REQUESTS, &mut || {
        for turn in 0..REQUESTS + CONNECTIONS {
            let connection = &mut connections[turn % CONNECTIONS];
            if turn >= CONNECTIONS {
                connection.receive();
            }
            if turn < REQUESTS {
                connection.send(&request);
            }
        }
    });
}

/// Its buffers are reused, so that only the server allocates.
struct Connection {
    stream: BufReader<TcpStream>,
    line: String,
    body: Vec<u8>,
}

impl Connection {
    fn open(server: SocketAddr) -> Self {
        let stream = TcpStream::connect(server).expect("the server listens");
        let patience = Some(Duration::from_secs(60));
        stream.set_nodelay(true).expect("the socket is open");
        stream.set_read_timeout(patience).expect("the socket is open");
        Self { stream: BufReader::new(stream), line: String::new(), body: Vec::new() }
    }

    fn send(&mut self, request: &str) {
        self.stream.get_mut().write_all(request.as_bytes()).expect("the server takes the request");
    }

    fn receive(&mut self) {
        let status = self.read_line();
        assert!(status.starts_with("HTTP/1.1 200"), "the server answered {status:?}");
        let mut length = None;
        while let Some((name, value)) = self.read_line().split_once(':') {
            if name.eq_ignore_ascii_case("content-length") {
                length = value.trim().parse().ok();
            }
        }
        self.body.resize(length.expect("the answer has a length"), 0);
        self.stream.read_exact(&mut self.body).expect("the answer is whole");
    }

    fn read_line(&mut self) -> &str {
        self.line.clear();
        self.stream.read_line(&mut self.line).expect("the server answers");
        &self.line
    }
}
