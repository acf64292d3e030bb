//! A server that fails gives a clear error on both sides, and leaves no process behind.

use std::process::Command;

use serde_json::json;

use crate::stage::*;

#[test]
fn each_failure_of_the_server_is_told_to_the_client_and_on_stderr() {
    let shell = |script| vec!["sh", "-c", script];
    for (flags, server, cause, status) in [
        ("", vec!["./missing"], "cannot start the server `./missing`: No such file", 2),
        ("", shell("exit 3"), "the server has ended (exit status: 3)", 2),
        ("", shell("sleep 600 & read line; exit 4"), "the server has ended (exit status: 4)", 2),
        ("", shell("read line; exec sleep 600 >&-"), "the server has closed its output", 2),
        ("", shell("read line; printf '\\377{'"), "after it printed something that is not JSON-RPC", 2),
        ("--timeout 1", shell("trap '' TERM; sleep 600 & sleep 600"), "within 1 s", 0),
        ("", shell("read line; echo '{\"id\": 1}'; sleep 600"), "printed something that is not JSON-RPC", 0),
    ] {
        for is_guarded in [false, true] {
            let stage = Stage::new(NOTES);
            let mut proxy = stage.start_before(flags, &server);
            proxy.client.call(if is_guarded { "find" } else { "other" }, json!({}));
            let answer = proxy.client.line();
            assert!(answer.contains(cause) && answer.contains(r#""id":1"#), "{server:?} gave {answer}");
            let (code, said) = proxy.finish();
            assert!(code == Some(status) && said.contains(cause), "{server:?} gave {code:?} and {said}");
        }
    }
}

#[test]
fn a_stray_line_is_kept_from_the_client_and_does_no_harm() {
    let stage = Stage::new(NOTES);
    let (mut proxy, mut server) = stage.start("");
    server.send("\u{1b}[2JListening on stdio");
    assert_server_got_nothing(&mut proxy, &mut server);
    let (_, said) = proxy.finish();
    assert!(said.contains("Listening on stdio") && !said.contains('\u{1b}'), "{said}");
}

#[test]
fn a_line_over_the_limit_is_refused_and_the_next_is_read() {
    let stage = Stage::new(NOTES);
    let (mut proxy, mut server) = stage.start("");
    proxy.client.send("x".repeat(65 << 20));
    assert_eq!(proxy.client.error(), "memsieve: the line is over the limit of 64 MiB");
    assert_server_got_nothing(&mut proxy, &mut server);
    proxy.finish();
}

#[test]
fn a_signal_ends_the_server_too_which_never_learns_of_the_state() {
    let stage = Stage::new("");
    let script = r#"trap '' TERM; sleep 600 & echo "{\"method\":\"up$MEMSIEVE_STATE\"}"; sleep 600"#;
    let proxy = stage.start_before("", &["sh", "-c", script]);
    assert_eq!(proxy.client.message()["method"], "up");
    let kill = format!("kill {}", proxy.process.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert_eq!(proxy.finish().0, None);
}

#[test]
fn a_guard_that_cannot_open_lets_no_guarded_call_through() {
    let stage = Stage::new(NOTES);
    std::fs::write(stage.0.path().join("state"), "a file, where a folder should be").unwrap();
    let (mut proxy, mut server) = stage.start("");
    proxy.client.call("note", json!({"body": "Likes tea."}));
    assert!(proxy.client.failure().starts_with("memsieve: cannot screen: cannot use the state"));

    proxy.client.send(request("ping", json!({})));
    assert_eq!(server.serve(json!({})), json!({}));
    proxy.client.result();
    assert!(proxy.finish().1.contains("error: cannot screen"));
}
