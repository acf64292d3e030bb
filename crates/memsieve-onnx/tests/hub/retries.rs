//! Trying again, and going on from where a connection was cut.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use memsieve_onnx::Progress;

use crate::mock::*;
use crate::redirects::hub_before;

/// The first byte that each download asked for.
fn starts(mock: &Mock) -> Vec<usize> {
    mock.requests().iter().filter(|request| !request.is_head()).map(Request::start).collect()
}

fn first_ten_bytes() -> Reply {
    Reply::status(200).body(CONTENT).cut_after(10)
}

#[test]
fn a_request_is_tried_five_more_times_with_growing_waits() {
    for method in ["HEAD", "GET"] {
        let failures = [408, 429, 500, 503].map(Reply::status).into_iter().chain([Reply::hang_up()]);
        assert_eq!(Mock::failing(method, failures).fetch(), whole());
        assert_eq!(waits(), [1, 2, 4, 8, 8]);

        assert_fails(Mock::failing(method, vec![Reply::status(502); 6]).fetch(), "502 Bad Gateway");
        assert_eq!(waits(), [1, 2, 4, 8, 8]);

        assert_fails(Mock::failing(method, [Reply::status(400)]).fetch(), "400 Bad Request");
        assert!(waits().is_empty());
    }
}

#[test]
fn the_hub_says_how_long_to_wait() {
    let limited = |limit| Reply::status(429).with("ratelimit", limit).with("retry-after", 20);
    for (reply, seconds) in [
        (limited("\"resolvers\";r=0;t=55"), 56),
        (limited("\"resolvers\"; r=9; t=55"), 21),
        (Reply::status(503).with("retry-after", 0), 1),
        (Reply::status(503).with("retry-after", "soon"), 1),
    ] {
        assert_eq!(Mock::failing("GET", [reply]).fetch(), whole());
        assert_eq!(waits(), [seconds]);
    }
    let for_a_day = Reply::status(429).with("retry-after", 86_400);
    assert_fails(Mock::failing("HEAD", [for_a_day]).fetch(), "asks for a wait of 86400 s");
    assert!(waits().is_empty());
}

#[test]
fn a_download_goes_on_from_each_cut_for_as_long_as_it_makes_progress() {
    let storage = Mock::new(|request| Reply::stored(request).cut_after(3));
    assert_eq!(hub_before(&storage).fetch(), whole());
    assert_eq!(starts(&storage), [0, 3, 6, 9, 12, 15, 18, 21, 24]);
    assert_eq!(waits(), [1; 8]);
}

#[test]
fn a_reply_with_no_length_is_not_taken_for_the_whole_file() {
    let mock = Mock::failing("GET", [first_ten_bytes().without("content-length")]);
    assert_eq!(mock.fetch(), whole());
    assert_eq!(starts(&mock), [0, 10]);
}

#[test]
fn a_silent_server_is_given_up_on_and_asked_again() {
    let mut mock = Mock::failing("GET", [first_ten_bytes().stalling()]);
    mock.set_variables(&[("HF_HUB_DOWNLOAD_TIMEOUT", "1")]);
    assert_eq!(mock.hub.timeout, Duration::from_secs(1));
    assert_eq!(mock.fetch(), whole());
    assert!(starts(&mock).len() > 1);
}

#[derive(Default)]
struct Counter(AtomicU64);

impl Progress for Counter {
    fn start(&self, _: &str, total: Option<u64>) {
        assert_eq!(total, Some(26));
    }

    fn advance(&self, steps: u64) {
        self.0.fetch_add(steps, Ordering::Relaxed);
    }

    fn finish(&self) {}
}

#[test]
fn a_server_that_ignores_the_range_starts_the_file_again_and_no_byte_counts_twice() {
    let mock = Mock::failing("GET", [first_ten_bytes(), Reply::status(200).body(CONTENT)]);
    let counter = Counter::default();
    mock.hub.file("org/model", COMMIT, "weights", &counter).unwrap();
    assert_eq!(mock.fetch(), whole());
    assert_eq!(starts(&mock), [0, 10]);
    assert_eq!(counter.0.into_inner(), 26);
}

#[test]
fn another_range_than_was_asked_for_starts_the_file_again() {
    let elsewhere = Reply::status(206).with("content-range", "bytes 5-25/26").body(&CONTENT[5..]);
    for reply in [elsewhere, Reply::status(416)] {
        let mock = Mock::failing("GET", [first_ten_bytes(), reply]);
        assert_eq!(mock.fetch(), whole());
        assert_eq!(starts(&mock), [0, 10, 0]);
    }
}

#[test]
fn the_same_bytes_again_are_no_progress() {
    assert_fails(Mock::new(|_| first_ten_bytes()).fetch(), "could not be fetched");
    assert_eq!(waits(), [1, 2, 4, 8, 8]);
}
