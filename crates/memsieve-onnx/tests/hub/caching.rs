//! What the cache remembers, and how it is shared with Hugging Face's own clients.

use std::fs;

use memsieve_onnx::{Compute, Encoder, ModelSpec, Silent, Tokenizer};

use crate::mock::*;

const NEWER: &str = "abcdefabcdefabcdefabcdefabcdefabcdefabcd";

fn marker() -> String {
    format!(".no_exist/{COMMIT}/weights")
}

#[test]
fn after_one_fetch_nothing_touches_the_network() {
    let mock = Mock::new(|request| {
        if request.path.ends_with("absent") { Reply::no_such_file() } else { Reply::file(request) }
    });
    let fetch = || ["weights", "absent"].map(|file| mock.fetch_at("main", file));
    assert_eq!(fetch(), [whole(), Ok(None)]);
    assert!(mock.requests().iter().all(|request| request.header("accept-encoding") == Some("identity")));
    assert!(mock.cached(&format!(".no_exist/{COMMIT}/absent")).exists());

    assert_eq!(fetch(), [whole(), Ok(None)]);
    assert_eq!(mock.requests().len(), 0);
}

#[test]
fn offline_mode_and_odd_names_send_no_request() {
    let mut mock = Mock::new(Reply::file);
    assert_fails(mock.fetch_at("main", "../weights"), "no valid name");
    assert!(mock.hub.file("../model", "main", "weights", &Silent).is_err());
    mock.set_variables(&[("HF_HUB_OFFLINE", "True")]);
    assert_fails(mock.fetch_at("main", "weights"), "HF_HUB_OFFLINE");
    assert_fails(mock.fetch(), "HF_HUB_OFFLINE");
    assert_eq!(mock.requests().len(), 0);
}

#[test]
fn a_pinned_model_with_other_content_is_refused() {
    let mock = Mock::new(Reply::file);
    let loaded = Tokenizer::load(&ModelSpec::named("Xenova/all-MiniLM-L6-v2"), &mock.hub, &Silent);
    assert!(loaded.err().unwrap().to_string().contains("does not have its pinned SHA-256"));
}

#[test]
fn a_pinned_model_is_not_asked_for_what_it_is_known_to_lack() {
    let mock = Mock::new(Reply::file);
    let spec = ModelSpec { file: Some("modules.json".into()), ..ModelSpec::named("Xenova/all-MiniLM-L6-v2") };
    let loaded = Encoder::load(&spec, Compute::default(), &mock.hub, &Silent);
    assert!(loaded.err().unwrap().to_string().contains("has no `modules.json`"));
    assert_eq!(mock.requests().len(), 0);
}

#[test]
fn a_404_that_the_hub_does_not_confirm_is_asked_about_again() {
    for reply in [
        Reply::status(404),
        Reply::no_such_file().without("x-repo-commit"),
        Reply::no_such_file().without("x-error-code"),
    ] {
        let mock = Mock::failing("HEAD", [reply]);
        assert_eq!(mock.fetch(), Ok(None));
        assert!(!mock.cached(&marker()).exists());
        assert_eq!(mock.fetch(), whole());
    }
}

#[test]
fn what_a_mirror_lacked_is_still_absent_when_it_is_out_of_reach() {
    let mut mock = Mock::failing("HEAD", [Reply::status(404), Reply::status(503), Reply::hang_up()]);
    assert_eq!([mock.fetch(), mock.fetch(), mock.fetch()], [Ok(None), Ok(None), Ok(None)]);
    assert_eq!(mock.requests().len(), 3);
    assert!(waits().is_empty());

    mock.hub.offline = true;
    assert_eq!(mock.fetch(), Ok(None));
    assert_eq!(mock.requests().len(), 0);
}

#[test]
fn a_missing_model_or_revision_is_an_error_and_is_not_remembered() {
    for (method, reply, cause) in [
        ("HEAD", Reply::error(404, "RevisionNotFound"), "is not on Hugging Face at revision"),
        ("HEAD", Reply::error(404, "RepoNotFound"), "or is private"),
        ("HEAD", Reply::status(401), "or is private"),
        ("HEAD", Reply::error(403, "GatedRepo"), "accept its terms"),
        ("GET", Reply::status(404), "404 Not Found"),
    ] {
        let mock = Mock::failing(method, [reply]);
        assert_fails(mock.fetch(), cause);
        assert!(!mock.cached(&marker()).exists());
        assert_eq!(mock.fetch(), whole());
    }
    assert!(waits().is_empty());
}

#[test]
fn a_wrong_marker_in_the_shared_cache_is_taken_back() {
    let mut mock = Mock::new(Reply::file);
    mock.put(&marker(), "");
    mock.hub.offline = true;
    assert_eq!(mock.fetch(), Ok(None));

    mock.hub.offline = false;
    assert_eq!(mock.fetch(), whole());
    assert!(!mock.cached(&marker()).exists());
}

#[test]
fn a_right_marker_in_the_shared_cache_is_asked_about_once() {
    let mock = Mock::new(|_| Reply::no_such_file());
    mock.put(&marker(), "");
    assert_eq!([mock.fetch(), mock.fetch()], [Ok(None), Ok(None)]);
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn a_branch_stays_at_its_commit_when_another_client_moves_it() {
    let mock = Mock::new(Reply::file);
    assert_eq!(mock.fetch_at("main", "weights"), whole());
    assert_eq!(fs::read_to_string(mock.cached("refs/main")).unwrap(), COMMIT);

    mock.put("refs/main", NEWER);
    mock.put(&format!("snapshots/{NEWER}/weights"), "newer");
    assert_eq!(mock.fetch_at("main", "weights"), whole());
    assert_eq!(fs::read_to_string(mock.cached("refs/main")).unwrap(), NEWER);
}

#[test]
fn a_branch_stays_at_the_commit_that_a_cache_had_before() {
    let mock = Mock::new(|request| Reply::file(request).with("x-repo-commit", NEWER));
    mock.put("refs/main", COMMIT);
    mock.put(&format!("snapshots/{COMMIT}/weights"), "earlier");
    assert_eq!(mock.fetch_at("main", "weights"), Ok(Some("earlier".to_owned())));

    mock.put("refs/main", NEWER);
    assert_eq!(mock.fetch_at("main", "weights"), Ok(Some("earlier".to_owned())));
    assert_eq!(mock.requests().len(), 0);
}

#[test]
fn a_branch_is_resolved_though_the_model_lacks_its_config_or_the_file() {
    for only in ["weights", "config.json"] {
        let mock =
            Mock::new(
                move |request| {
                    if request.path.ends_with(only) { Reply::file(request) } else { Reply::status(404) }
                },
            );
        assert_eq!(mock.fetch_at("refs/pr/1", "weights").unwrap().is_some(), only == "weights");
        assert_eq!(mock.requests()[0].path, "/org/model/resolve/refs%2Fpr%2F1/weights");
    }
    let nothing = Mock::new(|_| Reply::status(404));
    assert_fails(nothing.fetch_at("main", "weights"), "is not on Hugging Face at revision `main`");
}
