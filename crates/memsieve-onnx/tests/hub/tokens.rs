//! Which token is sent, and to whom.

use std::collections::BTreeSet;
use std::fs;

use crate::mock::*;
use crate::redirects::hub_before;

/// The different tokens that a server was shown. A request without one counts as `none`.
fn tokens_shown(mock: &Mock) -> Vec<String> {
    let token = |request: &Request| request.header("authorization").unwrap_or("none").replace("Bearer ", "");
    Vec::from_iter(BTreeSet::from_iter(mock.requests().iter().map(token)))
}

#[test]
fn the_token_is_the_first_of_the_variables_and_the_login() {
    let elsewhere = tempfile::NamedTempFile::new().unwrap();
    fs::write(&elsewhere, "elsewhere").unwrap();
    let path = ("HF_TOKEN_PATH", elsewhere.path().to_str().unwrap());
    let cases: [(&[(&str, &str)], &str); 7] = [
        (&[], "login"),
        (&[("HF_TOKEN", "")], "login"),
        (&[path], "elsewhere"),
        (&[path, ("HUGGING_FACE_HUB_TOKEN", "older")], "older"),
        (&[("HF_TOKEN", "newer\n"), ("HUGGING_FACE_HUB_TOKEN", "older")], "newer"),
        (&[("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")], "none"),
        (&[("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"), ("HF_TOKEN", "newer")], "none"),
    ];
    for (variables, token) in cases {
        let mut mock = Mock::new(Reply::file);
        fs::write(mock.home.path().join("token"), "login\r\n").unwrap();
        mock.set_variables(variables);
        assert_eq!(mock.fetch(), whole());
        assert_eq!(tokens_shown(&mock), [token], "{variables:?}");
    }
}

#[test]
fn no_other_server_is_shown_the_token_even_on_the_same_host() {
    let storage = Mock::failing("GET", [Reply::redirect(302, "/moved")]);
    let mut mock = hub_before(&storage);
    mock.set_variables(&[("HF_TOKEN", "secret")]);
    assert_eq!(mock.fetch(), whole());
    assert_eq!(tokens_shown(&mock), ["secret"]);
    assert_eq!(tokens_shown(&storage), ["none"]);
}

#[test]
fn an_expired_token_still_gets_a_public_model() {
    let mut mock = Mock::new(|request| match request.header("authorization") {
        Some(_) => Reply::status(401),
        None => Reply::file(request),
    });
    mock.set_variables(&[("HF_TOKEN", "expired")]);
    assert_eq!(mock.fetch(), whole());
}

#[test]
fn a_token_of_two_lines_is_neither_sent_nor_quoted() {
    let mut mock = Mock::new(Reply::file);
    mock.set_variables(&[("HF_TOKEN", "secret\r\nx-other: 1")]);
    let message = mock.fetch().unwrap_err();
    assert!(message.contains("the token is not one line") && !message.contains("secret"), "{message}");
    assert_eq!(mock.requests().len(), 0);
}
