//! The loopback servers that a test owns: a sandbox process, and a decoy for commands that have none.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A running `azsync sandbox`.
pub struct Sandbox {
    pub url: String,
    process: Child,
}

impl Sandbox {
    pub fn start(command: &mut Command) -> Self {
        let mut sandbox = Self {
            url: String::new(),
            process: command.stdout(Stdio::piped()).spawn().unwrap(),
        };
        let first_line = BufReader::new(sandbox.process.stdout.as_mut().unwrap())
            .lines()
            .next();
        sandbox.url = first_line.expect("the sandbox prints its URL").unwrap();
        sandbox
    }

    pub fn stop(mut self) {
        super::signal(&self.process, "TERM");
        assert!(self.process.wait().unwrap().success());
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Counts connections, and refuses every request.
pub struct Decoy {
    pub url: String,
    address: SocketAddr,
    connections: Arc<AtomicUsize>,
}

impl Decoy {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let connections = Arc::new(AtomicUsize::new(0));
        let counter = Arc::downgrade(&connections);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(counter) = counter.upgrade() else {
                    return;
                };
                counter.fetch_add(1, Ordering::SeqCst);
                BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .find(String::is_empty);
                let _ = stream.write_all(
                    b"HTTP/1.1 400 Bad Request\r\nconnection: close\r\ncontent-length: 0\r\n\r\n",
                );
            }
        });
        Self {
            url: format!("http://{address}"),
            address,
            connections,
        }
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }
}

impl Drop for Decoy {
    /// Wakes the thread, which finds its counter gone and ends.
    fn drop(&mut self) {
        self.connections = Arc::default();
        let _ = TcpStream::connect(self.address);
    }
}
