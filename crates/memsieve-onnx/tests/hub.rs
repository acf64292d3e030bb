//! Downloads, against a hub on loopback.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use memsieve_onnx::{Hub, ModelSpec, Silent, Tokenizer};

const COMMIT: &str = "0123456789012345678901234567890123456789";

/// A hub in which `damaged` fails its hash, `cut` ends early and `absent` does not exist.
fn hub() -> (Hub, Arc<AtomicUsize>, tempfile::TempDir) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (cache, requests) = (tempfile::tempdir().unwrap(), Arc::new(AtomicUsize::new(0)));
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    let counter = Arc::clone(&requests);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            counter.fetch_add(1, Ordering::SeqCst);
            let asks = |file: &str| head[0].contains(file);
            let status = if asks("absent") { "404 Not Found" } else { "200 OK" };
            let (length, tag) =
                (if asks("cut") { 99 } else { 4 }, "0".repeat(if asks("damaged") { 64 } else { 40 }));
            let headers = format!("x-repo-commit: {COMMIT}\r\netag: \"{tag}\"\r\ncontent-length: {length}");
            _ = write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\n{headers}\r\n\r\ndata");
        }
    });
    (Hub { endpoint, cache: cache.path().into(), offline: false, token: None }, requests, cache)
}

#[test]
fn after_one_fetch_nothing_touches_the_network() {
    let (hub, requests, _cache) = hub();
    let fetch = || ["weights", "absent"].map(|file| hub.file("org/model", "main", file, &Silent).unwrap());
    let first = fetch();
    assert_eq!(fs::read(first[0].as_ref().unwrap()).unwrap(), b"data");
    assert_eq!(first[1], None);

    let before = requests.load(Ordering::SeqCst);
    assert_eq!(fetch(), first);
    assert_eq!(requests.load(Ordering::SeqCst), before);
}

#[test]
fn a_bad_download_leaves_nothing_behind() {
    let (hub, _, cache) = hub();
    for file in ["damaged", "cut"] {
        let error = hub.file("org/model", COMMIT, file, &Silent).unwrap_err().to_string();
        assert!(error.contains("could not be fetched"), "{error}");
    }
    assert_eq!(
        fs::read_dir(cache.path().join("models--org--model/snapshots").join(COMMIT)).unwrap().count(),
        0
    );
}

#[test]
fn offline_mode_and_odd_names_send_no_request() {
    let (hub, requests, _cache) = hub();
    assert!(
        hub.file("../model", "main", "weights", &Silent).unwrap_err().to_string().contains("no valid name")
    );
    let offline = Hub { offline: true, ..hub };
    assert!(
        offline
            .file("org/model", "main", "weights", &Silent)
            .unwrap_err()
            .to_string()
            .contains("HF_HUB_OFFLINE")
    );
    assert_eq!(requests.load(Ordering::SeqCst), 0);
}

#[test]
fn a_pinned_model_with_other_content_is_refused() {
    let (hub, _, _cache) = hub();
    let loaded = Tokenizer::load(&ModelSpec::named("Xenova/all-MiniLM-L6-v2"), &hub, &Silent);
    assert!(loaded.err().unwrap().to_string().contains("does not have its pinned SHA-256"));
}
