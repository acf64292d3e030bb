//! A server on loopback that answers as a test tells it to, and the replies of a real hub.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use memsieve_onnx::{Hub, Silent};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub const COMMIT: &str = "0123456789012345678901234567890123456789";
pub const CONTENT: &str = "abcdefghijklmnopqrstuvwxyz";

#[derive(Clone)]
pub struct Request {
    pub method: String,
    pub path: String,
    headers: BTreeMap<String, String>,
}

impl Request {
    fn read(stream: &TcpStream) -> Self {
        let mut lines =
            BufReader::new(stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let first = lines.next().unwrap();
        let words: Vec<_> = first.split(' ').collect();
        let pair =
            |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.into()));
        Self { method: words[0].into(), path: words[1].into(), headers: lines.filter_map(pair).collect() }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn is_head(&self) -> bool {
        self.method == "HEAD"
    }

    /// The first byte that it asks for.
    pub fn start(&self) -> usize {
        self.header("range").map_or(0, |range| range["bytes=".len()..].trim_end_matches('-').parse().unwrap())
    }
}

#[derive(Clone, Default)]
pub struct Reply {
    /// With none, the server sends nothing.
    status: Option<u16>,
    headers: BTreeMap<&'static str, String>,
    body: String,
    /// Whether the server then waits for the client to hang up.
    stalls: bool,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { status: Some(status), ..Self::default() }.body("")
    }

    pub fn hang_up() -> Self {
        Self::default()
    }

    /// The file as a CDN serves it, from the byte that was asked for.
    pub fn stored(request: &Request) -> Self {
        let start = request.start();
        if start == 0 {
            return Self::status(200).body(CONTENT);
        }
        let range = format!("bytes {start}-{}/{}", CONTENT.len() - 1, CONTENT.len());
        Self::status(206).with("content-range", range).body(&CONTENT[start..])
    }

    /// The file as a hub serves it.
    pub fn file(request: &Request) -> Self {
        Self::stored(request).with("x-repo-commit", COMMIT).with("etag", tag())
    }

    /// A hub's redirect to where the file is stored.
    pub fn linked(location: &str) -> Self {
        let redirect = Self::redirect(302, location).with("x-repo-commit", COMMIT);
        redirect.with("x-linked-etag", tag()).with("x-linked-size", CONTENT.len())
    }

    pub fn redirect(status: u16, location: &str) -> Self {
        Self::status(status).with("location", location).body("Redirecting.")
    }

    pub fn error(status: u16, code: &str) -> Self {
        Self::status(status).with("x-error-code", code)
    }

    pub fn no_such_file() -> Self {
        Self::error(404, "EntryNotFound").with("x-repo-commit", COMMIT)
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.insert(name, value.to_string());
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.headers.remove(name);
        self
    }

    pub fn body(self, body: &str) -> Self {
        Self { body: body.to_owned(), ..self }.with("content-length", body.len())
    }

    pub fn cut_after(mut self, bytes: usize) -> Self {
        self.body.truncate(bytes);
        self
    }

    pub fn stalling(self) -> Self {
        Self { stalls: true, ..self }
    }

    fn send(&self, request: &Request, mut stream: &TcpStream) {
        if let Some(status) = self.status {
            let headers = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n"));
            let headers: String = headers.collect();
            let body = if request.is_head() { "" } else { &self.body };
            let reply = format!("HTTP/1.1 {status} Mock\r\nconnection: close\r\n{headers}\r\n{body}");
            _ = stream.write_all(reply.as_bytes());
        }
        if self.stalls {
            _ = stream.read(&mut [0]);
        }
    }
}

fn tag() -> String {
    format!("\"{}\"", hex::encode(Sha256::digest(CONTENT)))
}

thread_local! {
    static WAITS: RefCell<Vec<u64>> = RefCell::default();
}

/// The seconds that this test's hubs would have slept, since this was last called.
pub fn waits() -> Vec<u64> {
    WAITS.take()
}

/// A server, and a [`Hub`] with an empty cache that uses it.
pub struct Mock {
    pub hub: Hub,
    pub home: TempDir,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    pub fn new(mut answer: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&requests);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let request = Request::read(&stream);
                log.lock().unwrap().push(request.clone());
                answer(&request).send(&request, &stream);
            }
        });
        let home = tempfile::tempdir().unwrap();
        Self { hub: hub(&endpoint, &home, &[]), home, requests }
    }

    /// A hub that gives these replies to the first requests of a method, and is sound otherwise.
    pub fn failing(method: &'static str, replies: impl IntoIterator<Item = Reply>) -> Self {
        let mut replies = Vec::from_iter(replies).into_iter();
        Self::new(move |request| {
            let failure = if request.method == method { replies.next() } else { None };
            failure.unwrap_or_else(|| Reply::file(request))
        })
    }

    pub fn set_variables(&mut self, variables: &[(&str, &str)]) {
        self.hub = hub(&self.hub.endpoint, &self.home, variables);
    }

    /// The requests since this was last called.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    /// The content of the model's file, or the error's message.
    pub fn fetch_at(&self, revision: &str, file: &str) -> Result<Option<String>, String> {
        let path = self.hub.file("org/model", revision, file, &Silent).map_err(|error| error.to_string())?;
        Ok(path.map(|path| fs::read_to_string(path).unwrap()))
    }

    pub fn fetch(&self) -> Result<Option<String>, String> {
        self.fetch_at(COMMIT, "weights")
    }

    /// A path in the model's folder of the cache.
    pub fn cached(&self, path: &str) -> PathBuf {
        self.hub.cache.join("models--org--model").join(path)
    }

    /// Writes to the cache, as another client does.
    pub fn put(&self, path: &str, content: &str) {
        fs::create_dir_all(self.cached(path).parent().unwrap()).unwrap();
        fs::write(self.cached(path), content).unwrap();
    }
}

/// It sees nothing of the real environment, so no real token or cache is touched.
fn hub(endpoint: &str, home: &TempDir, variables: &[(&str, &str)]) -> Hub {
    let mut all = BTreeMap::from([("HF_ENDPOINT", endpoint), ("HF_HOME", home.path().to_str().unwrap())]);
    all.extend(variables.iter().copied());
    let hub = Hub::from_variables(&|name| all.get(name).map(Into::into));
    Hub { sleep: |time| WAITS.with_borrow_mut(|waits| waits.push(time.as_secs())), ..hub }
}

/// What a good fetch gives.
pub fn whole() -> Result<Option<String>, String> {
    Ok(Some(CONTENT.to_owned()))
}

#[track_caller]
pub fn assert_fails(fetched: Result<Option<String>, String>, cause: &str) {
    let message = fetched.unwrap_err();
    assert!(message.contains(cause), "{message}");
}
