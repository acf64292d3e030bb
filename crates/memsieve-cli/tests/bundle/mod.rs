//! `memsieve fetch --to`, and running from the bundle that it writes. The encoder is a tiny model.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;

use super::{Run, Scratch};

const TINY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../memsieve-onnx/tests/fixtures/distilbert");
const COMMIT: &str = "0123456789012345678901234567890123456789";
const POLICY: &str = "extend = 'fast'
detectors.memsad.enabled = true
[models]
encoder = { name = 'tiny/encoder', file = 'model.safetensors', max_tokens = 32 }
";
const CALIBRATE: &str = "calibrate --policy p.toml --memories memories.jsonl --queries queries.jsonl";

/// A folder with the policy, a hub's cache that has the tiny model, and the bundle `made`.
fn bundled() -> Scratch {
    let scratch = Scratch::new().with("p.toml", POLICY);
    let model = "hub/models--tiny--encoder";
    scratch.write(&format!("{model}/refs/main"), COMMIT);
    for absent in ["modules.json", "1_Pooling/config.json"] {
        scratch.write(&format!("{model}/.no_exist/{COMMIT}/{absent}"), "");
    }
    let snapshot = scratch.0.path().join(model).join("snapshots").join(COMMIT);
    fs::create_dir_all(&snapshot).unwrap();
    for file in ["config.json", "model.safetensors", "tokenizer.json"] {
        fs::copy(Path::new(TINY).join(file), snapshot.join(file)).unwrap();
    }
    let sizes = with_caches(&scratch, "fetch --policy p.toml --to made").ok().stdout;
    let parts: Vec<_> = sizes.lines().map(|line| line.split_once(" MB  ").unwrap().1).collect();
    assert_eq!(parts, ["ONNX Runtime", "tiny/encoder", "in all"]);
    scratch
}

fn with_caches(scratch: &Scratch, args: &str) -> Run {
    let mut command = scratch.command(args);
    Run::of(command.env("HF_HUB_CACHE", "hub").env("HF_HUB_OFFLINE", "1").env_remove("ORT_DYLIB_PATH"))
}

/// Runs with no other cache and no Python.
fn with_bundle(scratch: &Scratch, bundle: &str, args: &str) -> Run {
    let mut command = scratch.command(args);
    command.env("MEMSIEVE_CACHE", bundle).env("HF_HOME", "nowhere").env("PATH", "");
    Run::of(command.env_remove("HF_HUB_CACHE").env_remove("ORT_DYLIB_PATH"))
}

/// Each file under a folder, with the time of its last change.
fn files(folder: &Path) -> Vec<(PathBuf, SystemTime)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(files(&path));
        } else {
            found.push((path.clone(), path.metadata().unwrap().modified().unwrap()));
        }
    }
    found.sort();
    found
}

#[track_caller]
fn assert_refused(run: &Run, words: &str) {
    assert_eq!(run.status, 2, "{}", run.stderr);
    assert!(run.stderr.contains(words), "{}", run.stderr);
}

#[test]
fn a_moved_bundle_gives_the_same_verdicts_and_fingerprints_and_is_not_written_to() {
    let scratch = bundled();
    let judged = |run: Run| -> Vec<[Value; 3]> {
        let verdicts = run.ok().lines().into_iter();
        verdicts.map(|verdict| ["action", "score", "findings"].map(|key| verdict[key].clone())).collect()
    };
    for state in ["s", "other"] {
        with_caches(&scratch, &format!("{CALIBRATE} --state {state}")).ok();
    }
    let expected = judged(with_caches(&scratch, "check writes.jsonl --state other"));
    assert!(format!("{expected:?}").contains(r#""memsad""#), "the encoder had no part in any verdict");

    let moved = scratch.0.path().join("moved");
    fs::rename(scratch.0.path().join("made"), &moved).unwrap();
    fs::remove_dir_all(scratch.0.path().join("hub")).unwrap();
    let before = files(&moved);
    assert_eq!(judged(with_bundle(&scratch, "moved", "check writes.jsonl --state s")), expected);
    // A detector whose fingerprint differed from the baseline's would have been fitted again.
    let refits: i64 =
        scratch.database().query_row("SELECT count(*) FROM refits", [], |row| row.get(0)).unwrap();
    assert_eq!(refits, 0);
    assert_eq!(files(&moved), before);
    assert!(!scratch.0.path().join("nowhere").exists());
}

#[test]
fn a_bundle_has_only_the_header_of_the_safetensors() {
    let scratch = bundled();
    let model = scratch.0.path().join("made/models/tiny/encoder/main");
    let names: Vec<_> =
        files(&model).into_iter().map(|(path, _)| path.file_name().unwrap().to_owned()).collect();
    assert_eq!(names, ["config.json", "model.safetensors.header", "tokenizer.json"]);
    let header = fs::read(model.join("model.safetensors.header")).unwrap();
    assert!(serde_json::from_slice::<Value>(&header[8..]).unwrap().is_object());
}

#[test]
fn a_changed_or_missing_file_of_a_bundle_is_named() {
    let scratch = bundled();
    let bundle = scratch.0.path().join("made");
    for (path, _) in files(&bundle) {
        let name = path.strip_prefix(&bundle).unwrap().to_str().unwrap().replace('\\', "/");
        let whole = fs::read(&path).unwrap();
        let mut changed = whole.clone();
        changed[0] ^= 1;
        fs::write(&path, changed).unwrap();
        assert_refused(
            &with_bundle(&scratch, "made", "fetch --policy p.toml"),
            &format!("is damaged: `{name}`"),
        );
        fs::write(&path, whole).unwrap();
    }
    with_bundle(&scratch, "made", "fetch --policy p.toml").ok();
    fs::remove_dir_all(bundle.join("graphs/weights")).unwrap();
    assert_refused(&with_bundle(&scratch, "made", "fetch --policy p.toml"), "cannot be read");
}

#[test]
fn what_a_bundle_lacks_is_named_and_not_fetched() {
    let scratch = bundled()
        .with("fp32.toml", &format!("{POLICY}precision = 'fp32'"))
        .with("other.toml", &POLICY.replace("tiny/encoder", "tiny/other"))
        .with("folder.toml", &POLICY.replace("name = 'tiny/encoder'", &format!("path = '{TINY}'")));
    scratch.run("fetch --policy fast --to empty").ok();
    for (bundle, policy, words) in [
        ("made", "fp32.toml", "lacks a graph of `tiny/encoder`"),
        ("made", "other.toml", "lacks `config.json` of the model `tiny/other`"),
        ("empty", "folder.toml", "lacks ONNX Runtime for this system"),
    ] {
        assert_refused(
            &with_bundle(&scratch, bundle, &format!("check writes.jsonl --policy {policy}")),
            words,
        );
    }
    assert!(!scratch.0.path().join("nowhere").exists());
}

#[test]
fn a_bundle_is_written_neither_over_files_nor_over_its_own_cache() {
    let scratch = Scratch::new().with("full/notes.txt", "mine");
    assert_refused(&scratch.run("fetch --policy fast --to full"), "is not empty");
    assert_eq!(files(&scratch.0.path().join("full")).len(), 1);
    assert_refused(&with_bundle(&scratch, "new", "fetch --policy fast --to new"), "unset MEMSIEVE_CACHE");
}
