use serde_json::{Value, json};

use super::project;
use crate::Scratch;

const FILE: &str = ".claude/settings.local.json";

fn settings(project: &Scratch) -> Value {
    serde_json::from_str(&std::fs::read_to_string(project.0.path().join(FILE)).unwrap()).unwrap()
}

#[test]
fn installing_keeps_what_is_there_and_removing_restores_it() {
    let theirs = json!({
        "model": "any",
        "hooks": {
            "PreToolUse": [{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "memsieve hook --policy x && notify" }] }],
            "Stop": [],
        },
        "env": { "A": "1" },
    });
    let project = project().with(FILE, &theirs.to_string());
    project.run("hook install --project --policy fast").ok();
    project.run("hook install --project --policy quick.toml").ok();

    let groups = settings(&project)["hooks"]["PreToolUse"].as_array().unwrap().clone();
    assert_eq!((groups.len(), &groups[0]), (2, &theirs["hooks"]["PreToolUse"][0]));
    let command = groups[1]["hooks"][0]["command"].as_str().unwrap();
    assert!(command.contains(env!("CARGO_BIN_EXE_memsieve")) && command.contains("/quick.toml"), "{command}");

    project.run("hook uninstall --project").ok();
    assert_eq!(settings(&project).to_string(), theirs.to_string());
}

#[test]
fn settings_that_cannot_be_read_are_left_as_they_are() {
    for text in ["{ \"model\": ", "[]", "{\"hooks\": []}"] {
        let project = project().with(FILE, text);
        assert_eq!(project.run("hook install --project --policy fast").status, 2);
        assert_eq!(std::fs::read_to_string(project.0.path().join(FILE)).unwrap(), text);
    }
}
