//! A TCP relay on loopback that makes a server seem far away.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

/// Returns the relay's port. It runs until the program ends.
pub fn start(server: &str, round_trip: Duration) -> Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    let server = server.to_owned();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            if let Err(error) = join(&client, &server, round_trip / 2) {
                eprintln!("the relay cannot reach {server}: {error}");
            }
        }
    });
    Ok(port)
}

fn join(client: &TcpStream, server: &str, delay: Duration) -> Result<()> {
    let server = TcpStream::connect(server)?;
    carry(client.try_clone()?, server.try_clone()?, delay)?;
    carry(server, client.try_clone()?, delay)
}

/// Each piece is delayed from its own arrival, so pieces that were sent together arrive together.
fn carry(mut from: TcpStream, mut to: TcpStream, delay: Duration) -> Result<()> {
    to.set_nodelay(true)?;
    let (sender, pieces) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            _ = sender.send((Instant::now() + delay, buffer[..length].to_vec()));
        }
    });
    thread::spawn(move || {
        for (due, piece) in pieces {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            if to.write_all(&piece).is_err() {
                break;
            }
        }
        _ = to.shutdown(Shutdown::Both);
    });
    Ok(())
}
