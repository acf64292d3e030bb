//! Redirects within the hub and to its storage, and the hash that they carry.

use std::fs;

use crate::mock::*;

/// A hub that keeps its files at this storage.
pub fn hub_before(storage: &Mock) -> Mock {
    let location = format!("{}/blob?signature=1", storage.hub.endpoint);
    Mock::new(move |_| Reply::linked(&location))
}

#[test]
fn a_file_behind_a_redirect_is_checked_by_the_hubs_hash_and_not_by_the_storages_tag() {
    let storage = Mock::new(|request| Reply::stored(request).with("etag", "f".repeat(64)));
    assert_eq!(hub_before(&storage).fetch_at("main", "weights"), whole());
    assert!(!storage.requests().iter().any(Request::is_head));

    let altered = Mock::new(|_| Reply::status(200).body(&CONTENT.to_uppercase()));
    assert_fails(hub_before(&altered).fetch(), "it arrived damaged");
}

#[test]
fn a_redirect_within_the_hub_has_the_metadata_if_it_has_a_linked_tag() {
    let mock = Mock::new(|request| match &*request.path {
        "/cache" => Reply::status(200).body(&CONTENT.to_uppercase()),
        _ => Reply::linked("/cache").without("x-linked-size"),
    });
    assert_fails(mock.fetch_at("main", "weights"), "it arrived damaged");
}

#[test]
fn a_renamed_model_is_followed() {
    let mut mock = Mock::new(|request| match request.path.strip_prefix("/org/model") {
        Some(rest) => Reply::redirect(307, &format!("/org/renamed{rest}")),
        None if request.path.ends_with("absent") => Reply::no_such_file(),
        None => Reply::file(request),
    });
    mock.set_variables(&[("HF_TOKEN", "secret")]);
    assert_eq!(mock.fetch_at("main", "weights"), whole());
    assert_eq!(mock.fetch_at("main", "absent"), Ok(None));
    assert!(mock.requests().iter().all(|request| request.header("authorization") == Some("Bearer secret")));
}

#[test]
fn another_server_is_not_asked_for_the_commit() {
    let other = Mock::new(Reply::file);
    let location = other.hub.endpoint.clone();
    let mock = Mock::new(move |_| Reply::redirect(302, &location));
    assert_fails(mock.fetch_at("main", "weights"), "is not on Hugging Face at revision");
    assert_eq!(other.requests().len(), 0);
    assert_eq!(mock.fetch(), whole());
}

#[test]
fn a_broken_redirect_or_storage_is_an_error() {
    assert_fails(Mock::new(|_| Reply::redirect(302, "/again")).fetch(), "too many redirects");
    assert_fails(Mock::new(|_| Reply::status(302)).fetch(), "a redirect leads nowhere");
    assert_fails(hub_before(&Mock::new(|_| Reply::status(403))).fetch(), "403 Forbidden");
    assert_fails(hub_before(&Mock::new(|_| Reply::status(404))).fetch(), "404 Not Found");
}

#[test]
fn a_bad_download_leaves_nothing_behind() {
    let wrong_hash: fn(&Request) -> Reply = |request| Reply::file(request).with("etag", "0".repeat(64));
    let cut = |_: &Request| Reply::status(200).body(CONTENT).cut_after(4);
    let too_long =
        |request: &Request| Reply::status(200).body(if request.is_head() { "abc" } else { "abcd" });
    for answer in [wrong_hash, cut, too_long] {
        let mock = Mock::new(answer);
        assert_fails(mock.fetch(), "could not be fetched");
        assert_eq!(fs::read_dir(mock.cached("snapshots").join(COMMIT)).unwrap().count(), 0);
    }
}
