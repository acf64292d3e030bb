//! The binary with `device = "webgpu"`. `cargo xtask test` runs these if `MEMSIEVE_TEST_VULKAN` names a driver.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};

const TINY_ENCODER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../memsieve-onnx/tests/fixtures/roberta");

/// Runs a command on a policy whose one model is an encoder, with these `[models]` and variables.
fn run(command: &str, models: &str, variables: &[(&str, &Path)]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let policy = folder.path().join("policy.toml");
    fs::write(&policy, format!("extend = 'paper'\n[models]\n{models}")).unwrap();
    let mut memsieve = Command::new(env!("CARGO_BIN_EXE_memsieve"));
    memsieve.env_remove("MEMSIEVE_STATE").envs(variables.iter().copied()).current_dir(folder.path());
    memsieve.arg(command).arg("--policy").arg(policy).output().unwrap()
}

fn tiny_encoder_on(device: &str) -> String {
    format!("device = '{device}'\nencoder = {{ path = '{TINY_ENCODER}', file = 'model.safetensors' }}")
}

fn errors(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[test]
#[ignore = "it needs MEMSIEVE_TEST_VULKAN"]
fn the_doctor_finds_that_a_real_encoder_agrees_with_the_processor() {
    let encoder = "{ name = 'sentence-transformers/all-MiniLM-L6-v2', file = 'model.safetensors' }";
    let output = run("doctor", &format!("device = 'webgpu'\nencoder = {encoder}"), &[]);
    assert!(output.status.success(), "{output:?}");
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["models"][0]["device"], "webgpu");
    assert!(report["runtime"]["devices"].as_array().unwrap().contains(&json!("webgpu")));
    let agreement = json!({"name": "the encoder gives the same vector as on the processor", "failure": null});
    assert!(report["tests"].as_array().unwrap().contains(&agreement));
}

#[test]
#[ignore = "it needs MEMSIEVE_TEST_VULKAN"]
fn without_a_driver_it_is_an_error_and_not_the_processor() {
    let output = run("fetch", &tiny_encoder_on("webgpu"), &[("VK_ICD_FILENAMES", Path::new("none.json"))]);
    assert!(!output.status.success());
    assert!(errors(&output).contains("cannot run on `webgpu`: Failed to get a WebGPU adapter"), "{output:?}");
}

#[test]
#[ignore = "it needs MEMSIEVE_TEST_VULKAN"]
fn the_provider_is_fetched_only_if_the_policy_names_it() {
    let report = run("doctor", &tiny_encoder_on("cpu"), &[]);
    let report: Value = serde_json::from_slice(&report.stdout).unwrap();
    let runtime = Path::new(report["runtime"]["library"].as_str().unwrap());
    // The cache is empty and Python is out of reach, so any attempt to fetch fails.
    let empty = tempfile::tempdir().unwrap();
    let variables = [("ORT_DYLIB_PATH", runtime), ("MEMSIEVE_CACHE", empty.path()), ("PATH", empty.path())];

    let automatic = run("fetch", &tiny_encoder_on("auto"), &variables);
    assert!(automatic.status.success() && !errors(&automatic).contains("webgpu"), "{automatic:?}");
    let named = run("fetch", &tiny_encoder_on("webgpu"), &variables);
    assert!(
        errors(&named).contains("its provider cannot be fetched, since `python3` did not start"),
        "{named:?}"
    );
}
