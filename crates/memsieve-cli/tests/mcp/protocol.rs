//! What is not guarded passes untouched, and what is guarded cannot pass for anything else.

use serde_json::json;

use crate::stage::*;

#[test]
fn other_messages_pass_byte_for_byte_in_both_directions() {
    let stage = Stage::new("");
    let (mut proxy, mut server) = stage.start("");
    let from_client_and_server = [
        (
            r#"{ "id": 123456789012345678901234567890, "method":"x/new", "params":[1.10, "\ud800"], "more":1 }"#,
            r#"{"id":123456789012345678901234567890,"result":{"n":1e999,"a":1,"a":2},"jsonrpc":"2.0"}"#,
        ),
        (r#"{"method":"x/told"}"#, r#"{"id":"q","method":"roots/list"}"#),
        (r#"{"id":"q","result":{"roots":[]}}"#, r#"{"method":"notifications/x","params":{"é":"\u00e9"}}"#),
        (
            r#"[{"id":1,"method":"ping"}, {"id":1,"method":"tools/call","params":{"name":"other"}}]"#,
            r#"[{"id":1,"result":{}} , {"id":1,"error":{"code":1,"message":"no"}}]"#,
        ),
    ];
    for (from_client, from_server) in from_client_and_server {
        proxy.client.send(from_client);
        assert_eq!(server.line(), from_client);
        server.send(from_server);
        assert_eq!(proxy.client.line(), from_server);
    }
    assert_eq!(proxy.finish().0, Some(0));
}

#[test]
fn a_guarded_call_keeps_its_id_its_big_numbers_and_its_unknown_fields() {
    let stage = Stage::new(NOTES);
    let (mut proxy, mut server) = stage.start("");
    let params =
        r#"{"name":"note","arguments":{"body":"Likes tea.","n":123456789012345678901234567890},"x":1.10}"#;
    proxy.client.send(format!(r#"{{"id":98765432109876543210987,"method":"tools/call","params":{params}}}"#));
    let line = server.line();
    assert!(line.contains(params), "{line}");

    let id = serde_json::from_str::<serde_json::Value>(&line).unwrap()["id"].take();
    server.send(format!(r#"{{"id":{id},"result":{{"content":[],"n":0.10000000000000000001}}}}"#));
    assert_eq!(
        proxy.client.line(),
        r#"{"id":98765432109876543210987,"result":{"content":[],"n":0.10000000000000000001}}"#
    );
    proxy.finish();
}

#[test]
fn a_call_that_a_server_could_read_in_another_way_is_refused() {
    let stage = Stage::new(NOTES);
    let (mut proxy, mut server) = stage.start("");
    let call = |params: &str| format!(r#"{{"id":1,"method":"tools/call","params":{{{params}}}}}"#);
    let plain = r#""name":"note","arguments":{"body":"x"}"#;
    for (line, cause) in [
        (call(r#""name":"note","arguments":{"body":"x","b\u006fdy":"y"}"#), "the same key twice"),
        (call(&format!(r#"{plain},"name":"other""#)), "the same key twice"),
        (call(plain).replace(r#""id":1"#, r#""id":1,"method":"ping""#), "the same key twice"),
        (call(r#""name":["note"]"#), "`params.name` must be text"),
        (call(&format!(r#"{plain},"n":NaN"#)), "expected value"),
        (call(&format!(r#"{plain},"task":{{}}"#)), "not be run as a task"),
        (call(&format!(r#"{plain},"n":{}{}"#, "[".repeat(70), "]".repeat(70))), "nested deeper"),
        (format!("[{}]", call(plain)), "not in a batch"),
        (r#"{"id":"memsieve-request-1","method":"ping"}"#.to_owned(), "are the proxy's"),
    ] {
        proxy.client.send(&line);
        let answer = proxy.client.line();
        assert!(answer.contains(r#""error""#) && answer.contains(cause), "{line} got {answer}");
    }
    proxy.client.send(call(plain).replace(r#""id":1,"#, ""));
    assert_server_got_nothing(&mut proxy, &mut server);

    proxy.client.send(format!("{{\"method\":\"x\",\"params\":\r{}\r}}", call(plain)));
    assert!(!server.line().contains('\r'));
    assert!(proxy.finish().1.contains("must be sent with an id"));
}

#[test]
fn a_reused_id_lets_no_answer_pass_unfiltered() {
    let stage = Stage::new(NOTES);
    let (mut proxy, mut server) = stage.start("");
    proxy.client.call("find", json!({}));
    let recall = server.message();
    proxy.client.send(request("ping", json!({})));
    let ping = server.message();

    server.answer(&recall, found(&[POISON]));
    assert_eq!(proxy.client.result()["structuredContent"], json!({"results": []}));
    server.answer(&recall, found(&[POISON]));
    server.answer(&ping, json!({}));
    assert_eq!(proxy.client.result(), json!({}));
    proxy.finish();
}

#[test]
fn a_cancelled_call_is_cancelled_at_the_server_and_its_late_answer_is_dropped() {
    let stage = Stage::new(NOTES);
    let (mut proxy, mut server) = stage.start("");
    proxy.client.call("find", json!({}));
    let recall = server.message();
    proxy.client.send(json!({"method": "notifications/cancelled", "params": {"requestId": 1}}));
    assert_eq!(server.message()["params"]["requestId"], recall["id"]);
    assert_eq!(server.message()["params"]["requestId"], 1);

    server.answer(&recall, found(&[POISON]));
    assert_server_got_nothing(&mut proxy, &mut server);
    proxy.finish();
}

#[test]
fn the_server_can_ask_the_client_during_a_guarded_call() {
    let stage = Stage::new(NOTES);
    let (mut proxy, mut server) = stage.start("");
    proxy.client.call("find", json!({}));
    let recall = server.message();
    server.send(request("roots/list", json!({})));
    proxy.client.serve(json!({"roots": []}));
    assert_eq!(server.result(), json!({"roots": []}));
    server.answer(&recall, found(&["Likes tea."]));
    assert_eq!(proxy.client.result(), found(&["Likes tea."]));
    proxy.finish();
}

#[test]
fn tools_that_are_not_guarded_are_named() {
    for (policy, warning) in
        [("", "no tool of this server is guarded"), (NOTES, "pass unscreened: `count`\n")]
    {
        let stage = Stage::new(policy);
        let (mut proxy, mut server) = stage.start("");
        for page in
            [json!({"tools": [{"name": "count"}], "nextCursor": "2"}), json!({"tools": [{"name": "save"}]})]
        {
            proxy.client.send(request("tools/list", json!({})));
            server.serve(page.clone());
            assert_eq!(proxy.client.result(), page);
        }
        let (_, said) = proxy.finish();
        assert!(said.contains(warning) && said.matches("warning").count() == 1, "{said}");
    }
}
