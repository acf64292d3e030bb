//! What a state keeps from one command to the next: its policy, its log and its baseline.

use super::*;

const BLOCKING: &str = "extend = 'fast'\nrules = [{ finding = 'validation', at_least = 'block' }]";
const NEW_RULE: &str =
    "extend = 'fast'\ndetectors.validation.settings.rules = [{ name = 'heron', phrases = ['heron'] }]";
const READ: &str = r#"{"query": "notes", "passages": ["A note."]}"#;

/// A scratch folder whose state `s` remembers `p.toml`, which blocks what `fast` would only quarantine.
fn remembering() -> Scratch {
    let scratch = Scratch::new().with("p.toml", BLOCKING).with("bad.txt", OVERRIDE).with("read.jsonl", READ);
    scratch.run("check bad.txt --policy p.toml --state s").ok();
    scratch
}

impl Scratch {
    fn has(&self, name: &str) -> bool {
        self.0.path().join(name).exists()
    }

    fn baseline_id(&self) -> String {
        self.database().query_row("SELECT id FROM baselines", [], |row| row.get(0)).unwrap()
    }

    fn remembered_policy(&self) -> String {
        self.run("policy show --state s").ok().stdout
    }
}

impl Run {
    fn actions(&self) -> Vec<Value> {
        self.lines().into_iter().map(|mut line| line["action"].take()).collect()
    }

    fn said(&self, words: &str) -> Vec<&str> {
        self.stderr.lines().filter(|line| line.contains(words)).collect()
    }
}

#[test]
fn the_remembered_policy_keeps_its_rules_whatever_becomes_of_its_file() {
    let remark = |scratch: &Scratch| {
        let run = scratch.run("check bad.txt --state s").ok();
        assert_eq!(run.actions(), ["block"]);
        let [line] = run.said("using the remembered policy")[..] else { panic!("{}", run.stderr) };
        line.split_once("p.toml`").unwrap().1.to_owned()
    };
    let mut scratch = remembering();
    assert_eq!(remark(&scratch), "");
    for edited in ["extend = 'fast'", "[broken"] {
        scratch = scratch.with("p.toml", edited);
        assert!(remark(&scratch).contains("has changed"));
    }
    fs::remove_file(scratch.0.path().join("p.toml")).unwrap();
    assert!(remark(&scratch).contains("is not there"));
}

#[test]
fn the_remembered_policy_keeps_its_retention() {
    const DAY: i64 = 24 * 60 * 60;
    let scratch = Scratch::new()
        .with("year.toml", "extend = 'fast'\nlog.retention_days = 365")
        .with("in.txt", "A note.");
    scratch.run("check in.txt --policy year.toml --state s").ok();
    // The state has been used daily since that decision, 100 days ago.
    let database = scratch.database();
    database.execute("UPDATE decisions SET at = at - ?1", [100 * DAY]).unwrap();
    for _ in 0..100 {
        database.execute("INSERT INTO hours_in_use SELECT min(start) - ?1 FROM hours_in_use", [DAY]).unwrap();
    }
    let logged = || scratch.run("log --state s").ok().lines().len();

    scratch.run("check in.txt --state s").ok();
    assert_eq!(logged(), 2);
    scratch.run("check in.txt --state s --policy fast").ok();
    assert_eq!(logged(), 2, "under a policy of 30 days, the oldest of the three should go");
}

#[test]
fn only_commands_that_screen_or_calibrate_change_the_remembered_policy() {
    let watermarking = "extend = 'fast'\ndetectors.watermark.settings.unigram = true\nmodels.generator = 'Xenova/all-MiniLM-L6-v2'";
    let scratch = remembering().with("other.toml", watermarking);
    let before = scratch.remembered_policy();
    for command in [
        "replay",
        "export watermark",
        "audit bad.txt",
        "audit bad.txt --seal sealed.jsonl",
        "fetch",
        "doctor",
        "plugins",
        "policy check",
    ] {
        scratch.run(&format!("{command} --state s --policy other.toml")).ok();
        assert_eq!(scratch.remembered_policy(), before, "{command}");
    }

    for (command, policy) in [
        ("check bad.txt", "fast"),
        ("filter read.jsonl", "p.toml"),
        ("calibrate --memories memories.jsonl", "fast"),
    ] {
        scratch.run(&format!("{command} --state s --policy {policy}")).ok();
        let given = scratch.run(&format!("policy show {policy}")).ok().stdout;
        assert_eq!(scratch.remembered_policy(), given, "{command}");
    }
}

#[test]
fn commands_that_describe_a_policy_take_the_remembered_one_and_write_nothing() {
    let scratch = remembering();
    let log = scratch.run("log --state s").ok().stdout;
    for command in ["fetch", "doctor", "plugins", "policy check", "policy show"] {
        let run = scratch.run(&format!("{command} --state s")).ok();
        assert_eq!(run.said("using the remembered policy").len(), 1, "{command}");
        assert_eq!(run.stdout, scratch.run(&format!("{command} --policy p.toml")).ok().stdout, "{command}");
    }
    assert_eq!(scratch.run("log --state s").ok().stdout, log);

    let run = scratch.run("policy show --state new").ok();
    assert_eq!(run.stdout, scratch.run("policy show default").ok().stdout);
    assert!(run.stderr.contains("does not exist"));
    assert!(!scratch.has("new"));
}

#[test]
fn a_mistyped_path_makes_no_state() {
    let scratch = remembering();
    for command in [
        "filter read.jsonl",
        "audit bad.txt",
        "audit bad.txt --seal sealed.jsonl",
        "replay",
        "export watermark",
    ] {
        for policy in ["", "--policy fast"] {
            let run = scratch.run(&format!("{command} --state typo {policy}"));
            assert_eq!((run.status, &*run.stdout), (2, ""), "{command}");
            assert!(run.stderr.contains("there is no") && run.stderr.contains("`typo`"), "{}", run.stderr);
            assert!(!scratch.has("typo") && !scratch.has("sealed.jsonl"), "{command}");
        }
        // A folder that holds other things is no state either.
        assert_eq!(scratch.run(&format!("{command} --state . --policy fast")).status, 2, "{command}");
        assert!(!scratch.has("memsieve.db"), "{command}");
    }
}

#[test]
fn filter_starts_a_state_in_an_empty_folder_or_when_it_calibrates() {
    let scratch = Scratch::new().with("read.jsonl", READ);
    fs::create_dir(scratch.0.path().join("empty")).unwrap();
    assert_eq!(scratch.run("replay --policy fast --state empty").status, 2);
    scratch.run("filter read.jsonl --policy fast --state empty").ok();
    scratch.run("filter read.jsonl --policy fast --state new --memories memories.jsonl").ok();
    assert!(scratch.has("empty/memsieve.db") && scratch.has("new/memsieve.db"));
}

#[test]
fn a_mostly_refused_calibration_leaves_the_baseline_and_the_policy() {
    let file = |good: &str, other: &str, others| {
        format!("{good}\n").repeat(12) + &format!("{other}\n").repeat(others)
    };
    let note = r#"{"text": "A note."}"#;
    let misnamed = r#"{"body": "A note."}"#;
    let scratch = remembering()
        .with("most.jsonl", &file(note, misnamed, 13))
        .with("half.jsonl", &file(note, misnamed, 12))
        .with("blank.jsonl", &file(note, r#"{"text": " "}"#, 13))
        .with("retrievals.jsonl", &file(READ, misnamed, 13));
    scratch.run("calibrate --state s --memories memories.jsonl").ok();
    let baseline = scratch.baseline_id();
    let policy = scratch.remembered_policy();

    for command in ["calibrate", "check bad.txt", "filter read.jsonl"] {
        for files in [
            "--memories most.jsonl",
            "--memories blank.jsonl",
            "--memories memories.jsonl --queries most.jsonl",
            "--memories memories.jsonl --retrievals retrievals.jsonl",
        ] {
            let run = scratch.run(&format!("{command} {files} --state s --policy fast"));
            assert_eq!((run.status, &*run.stdout), (2, ""), "{command} {files}");
            assert_eq!(run.said("13 of the 25").len(), 1, "{}", run.stderr);
        }
    }
    assert_eq!(scratch.baseline_id(), baseline);
    assert_eq!(scratch.remembered_policy(), policy);

    assert_eq!(scratch.run("calibrate --state s --memories half.jsonl").status, 2);
    assert_ne!(scratch.baseline_id(), baseline);
}

#[test]
fn a_changed_detector_is_fitted_again_with_one_warning() {
    let scratch = Scratch::new().with("new.toml", NEW_RULE).with("in.txt", &format!("A note.\n{OVERRIDE}"));
    scratch.run("calibrate --policy fast --state s --memories memories.jsonl").ok();
    scratch.run("check in.txt --state s").ok();

    let replay = scratch.run("replay --policy new.toml --state s").ok();
    assert_eq!(replay.stdout, "");
    assert_eq!(replay.said("`validation` is new or changed").len(), 1, "{}", replay.stderr);

    let run = scratch.run("check in.txt --policy new.toml --state s").ok();
    assert_eq!(run.actions(), ["allow", "quarantine"]);
    assert_eq!(
        run.said("warning"),
        ["warning: `validation` is new or changed, and was fitted again from the baseline's memories"]
    );
}

#[test]
fn a_detector_that_cannot_be_fitted_again_runs_uncalibrated_with_one_warning_a_run() {
    let policy =
        "extend = 'fast'\nretriever = { space = 'plane', dimensions = 2 }\ndetectors.memsad.enabled = true";
    let write = json!({"text": OVERRIDE, "space": "plane", "vector": [3, 4]});
    let scratch = Scratch::new().with("new.toml", policy).with("in.jsonl", &format!("{write}\n{write}"));
    scratch.run("calibrate --policy fast --state s --memories memories.jsonl").ok();
    for _ in 0..2 {
        let run = scratch.run("check in.jsonl --policy new.toml --state s").ok();
        assert_eq!(run.actions(), ["quarantine", "quarantine"]);
        assert_eq!(run.said("warning: `memsad` runs uncalibrated").len(), 1, "{}", run.stderr);
    }
}

#[test]
fn an_unreadable_baseline_of_one_scope_leaves_the_others_answered() {
    let lines =
        ["south", "north", "south"].map(|scope| json!({"scope": scope, "text": "A note."}).to_string());
    let scratch = Scratch::new().with("in.jsonl", &lines.join("\n"));
    let calibrate = "calibrate --policy fast --state s --scope north --memories memories.jsonl";
    scratch.run(calibrate).ok();
    scratch.damage_baselines();

    let run = scratch.run("check in.jsonl --state s");
    assert_eq!(run.actions(), [json!("allow"), Value::Null, json!("allow")]);
    assert!(
        run.stderr.contains("in.jsonl:2: the baseline of scope `north` cannot be read"),
        "{}",
        run.stderr
    );
    scratch.run(calibrate).ok();
    scratch.run("check in.jsonl --state s").ok();
}

#[test]
fn a_state_that_was_given_keys_is_refused_without_them_until_its_key_is_rotated() {
    let scratch = Scratch::new().with("bad.txt", OVERRIDE);
    let mut with_keys = scratch.command("check bad.txt --policy fast --state s");
    let verdict = Run::of(with_keys.env("MEMSIEVE_SEAL_KEYS", "ab".repeat(32))).ok().lines().remove(0);
    let release = format!("held release {} --state s", verdict["held"].as_str().unwrap());
    let commands = ["check bad.txt --state s", &release];
    for command in commands {
        let run = scratch.run(command);
        assert!(run.status == 2 && run.stderr.contains("MEMSIEVE_SEAL_KEYS"), "{}", run.stderr);
    }
    scratch.run("rotate-key --state s").ok();
    for command in commands {
        scratch.run(command).ok();
    }
}
