//! The workspace's chores. Run `cargo xtask` for the list.

mod wheel;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

const USAGE: &str = "use one of
  cargo xtask test       fetch the models, run every test, and try the example detector
  cargo xtask python     run the Python tests alone; further arguments go to pytest
  cargo xtask lint       check formatting, clippy, the API docs, and the Python with ruff and mypy
  cargo xtask bench      measure speed, scaling or endurance; see its --help
  cargo xtask adapters   time the Python adapters on real stores, or adopt large ones; see its --help
  cargo xtask fuzz       fuzz the readers, the policy loader and the plugin payload; give the seconds for each
  cargo xtask wheel      build a manylinux wheel, and check it with auditwheel
  cargo xtask directive  train that detector on xtask/corpus; installs PyTorch
  cargo xtask fixtures   regenerate what the graphs are tested against; installs PyTorch";

const TORCH: [&str; 2] = ["torch==2.16.0", "transformers==5.27.1"];

/// The guard that speed is compared with. Its model does not load under version 1 of `tokenizers`.
const PEER: &[&str] = &["stackone-defender[onnx]==0.9.4", "tokenizers==0.23.3"];

/// What the Python package and the service are tested and checked with.
const DEVELOPMENT: &[&str] = &[
    "chromadb==1.5.9",
    "faiss-cpu==1.16.1",
    "langchain==1.7.1",
    "langchain-chroma==1.1.0",
    "langchain-classic==1.1.0",
    "langchain-community==0.4.2",
    "langchain-core==1.9.8",
    "langchain-postgres==0.0.19",
    "langchain-qdrant==1.1.0",
    "langgraph==1.3.6",
    "langgraph-checkpoint-postgres==3.3.1",
    "langgraph-checkpoint-sqlite==3.2.0",
    "langmem==0.0.30",
    "llama-index-core==0.14.26",
    "llama-index-vector-stores-chroma==0.6.0",
    "llama-index-vector-stores-faiss==0.7.0",
    "llama-index-vector-stores-postgres==0.9.0",
    "llama-index-vector-stores-qdrant==0.10.4",
    "mem0ai==2.2.1",
    "msgspec==0.23.0",
    "mypy==2.5.0",
    "onnxruntime==1.32.0",
    // LangMem imports this without requiring it.
    "orjson==3.13.0",
    "playwright==1.66.1",
    "psycopg[binary,pool]==3.3.11",
    "pytest==9.2.0",
    "qdrant-client==1.21.0",
    "ruff==0.17.8",
    "schemathesis==4.32.5",
    "standardwebhooks==1.4.2",
    // Mem0's store for Supabase is this, on any PostgreSQL with pgvector.
    "vecs==0.4.5",
];
const PACKAGE: &str = "crates/memsieve-py/python";

/// The URL of a throwaway database.
const POSTGRES: &str = "MEMSIEVE_TEST_POSTGRES";
/// The path of Node.js, which must have `npm` beside it.
const NODE: &str = "MEMSIEVE_TEST_NODE";
/// The manifest of a Vulkan driver. It may be one in software, such as Chromium's `vk_swiftshader_icd.json`.
const VULKAN: &str = "MEMSIEVE_TEST_VULKAN";
/// The suites that need more than Rust and Python: the variable that names it, and pytest's marker if it has one.
const OPTIONAL: &[(&str, Option<&str>, &str)] = &[
    (POSTGRES, Some("postgres"), "the state and the service on PostgreSQL"),
    ("MEMSIEVE_TEST_PGVECTOR", Some("pgvector"), "the adapters on PostgreSQL with pgvector"),
    ("MEMSIEVE_TEST_CHROMIUM", Some("browser"), "the review page in Chromium"),
    (NODE, Some("node"), "the tests that need Node.js"),
    (VULKAN, None, "the graphs on WebGPU"),
];
/// What those tests find in the folder `MEMSIEVE_TEST_NODE_MODULES`. All of it runs on Node.js 18.
const NODE_PACKAGES: &[&str] = &[
    "@anthropic-ai/claude-agent-sdk@0.3.358",
    "@modelcontextprotocol/sdk@1.32.3",
    "@modelcontextprotocol/server-memory@2026.8.31",
    "@types/node@20.19.43",
    "openapi-fetch@0.17.0",
    "openapi-typescript@7.13.0",
    // From version 7 on, the compiler is a native program in an optional package.
    "typescript@5.9.3",
];
/// The modules of tests that run again on PostgreSQL. The others are about detectors.
const STATEFUL: &[&str] = &[
    "adoption::",
    "batches::",
    "calibration::",
    "calls::",
    "challenges::",
    "conversations::",
    "copying::",
    "delivery::",
    "forgetting::",
    "forgetting_safely::",
    "formats::a_postgres",
    "held::",
    "history::",
    "changes::",
    "kept_seals::",
    "operating::",
    "quotas::",
    "remembering::",
    "reviews::",
    "seals::",
    "trust::",
    "reads::",
    "reload::",
    "state::",
    "vectors::",
    "writes::",
];

const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// The example detector is outside the workspace, as a user's would be.
const EXAMPLE: &str = "--manifest-path=examples/detector/Cargo.toml";

/// The library as an embedder gets it with `default-features = false`, and its one test.
const WITHOUT_ONNX: &[&str] =
    &["--package=memsieve", "--no-default-features", "--test=without_onnx", "--locked"];

fn main() -> Result<()> {
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))?;
    match std::env::args().nth(1).as_deref() {
        Some("test") => test(),
        Some("python") => test_python(),
        Some("lint") => lint(),
        Some("bench") => bench(),
        Some("adapters") => bench_adapters(),
        Some("fuzz") => fuzz(),
        Some("wheel") => wheel::build(),
        Some("directive") => run(python("training", &TORCH)?.args(["-B", "xtask/directive/train.py"])),
        Some("fixtures") => run(python("training", &TORCH)?.arg("xtask/fixtures.py")),
        _ => bail!(USAGE),
    }
}

fn test() -> Result<()> {
    // Fetching first shows progress, where a test would seem to hang.
    for policy in ["--policy=strict", "--policy=paper"] {
        run(&mut memsieve(&["fetch", policy]))?;
    }
    run(cargo(&["test", "--workspace", "--locked"]).env_remove(POSTGRES))?;
    if std::env::var_os(POSTGRES).is_some() {
        run(cargo(&["test", "--workspace", "--locked", "--lib", "--test=host", "--", "--include-ignored"])
            .args(STATEFUL))?;
    }
    if let Some(driver) = std::env::var_os(VULKAN) {
        run(cargo(&["test", "--workspace", "--locked", "--test=webgpu", "--", "--ignored"])
            .env("VK_ICD_FILENAMES", driver)
            .env("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1"))?;
    }
    run(cargo(&["test"]).args(WITHOUT_ONNX))?;
    example_detector()?;
    test_python()
}

/// Puts the native module of this profile into the package's source, as `maturin develop` would.
fn install_native_module(profile: &str) -> Result<()> {
    let module = if cfg!(windows) { "memsieve/_native.pyd" } else { "memsieve/_native.abi3.so" };
    let built = target().join(profile).join(format!("{DLL_PREFIX}_native{DLL_SUFFIX}"));
    std::fs::copy(built, Path::new(PACKAGE).join(module))?;
    Ok(())
}

fn test_python() -> Result<()> {
    // With the whole workspace's features, so that nothing is compiled twice.
    run(&mut cargo(&["build", "--workspace", "--locked"]))?;
    install_native_module("debug")?;

    let left_out: Vec<_> =
        OPTIONAL.iter().filter(|(variable, ..)| std::env::var_os(variable).is_none()).collect();
    let markers = left_out.iter().filter_map(|(_, marker, _)| *marker);
    let markers: Vec<_> = markers.map(|marker| format!("not {marker}")).collect();
    let mut pytest = python("development", DEVELOPMENT)?;
    if let Some(node) = std::env::var_os(NODE) {
        pytest.env("MEMSIEVE_TEST_NODE_MODULES", node_modules(Path::new(&node))?);
    }
    run(pytest
        .args(["-m", "pytest", "--quiet", "-m", &markers.join(" and ")])
        .args(std::env::args().skip(2)))?;
    for (variable, _, suite) in left_out {
        eprintln!(
            "left out: {suite}, since {variable} is not set. `.ci/run` installs what it needs and runs it"
        );
    }
    Ok(())
}

/// Builds the example as the detector guide says, and checks that it changes a verdict.
fn example_detector() -> Result<()> {
    // The workspace's versions, so that a new release of a dependency cannot break this run.
    std::fs::copy("Cargo.lock", "examples/detector/Cargo.lock")?;
    for task in ["test", "build"] {
        run(&mut cargo(&[task, EXAMPLE, "--target-dir=examples/detector/target"]))?;
    }
    let policy = "examples/detector/target/policy.toml";
    let text = std::fs::read_to_string("examples/detector/policy.toml")?;
    let library = format!("debug/{DLL_PREFIX}payee_change{DLL_SUFFIX}");
    std::fs::write(policy, text.replace("target/debug/libpayee_change.so", &library))?;

    let status = |policy| {
        memsieve(&[
            "check",
            "examples/detector/writes.txt",
            "--fail-on=quarantine",
            "--format=table",
            "--policy",
            policy,
        ])
        .status()
    };
    ensure!(status("fast")?.code() == Some(0), "the example's writes should pass without its detector");
    ensure!(status(policy)?.code() == Some(1), "the example detector should stop a write");
    Ok(())
}

fn bench() -> Result<()> {
    run(&mut cargo(&[
        "build",
        "--release",
        "--locked",
        "--package=memsieve-cli",
        "--package=memsieve-bench",
    ]))?;
    let mut bench = Command::new(target().join("release/memsieve-bench"));
    match std::env::args().nth(2).as_deref() {
        Some("peer") => {
            let with_peer = python("peer", PEER)?;
            bench.env("MEMSIEVE_BENCH_PYTHON", with_peer.get_program());
        }
        Some("interfaces") => {
            build_package_for_release()?;
            bench.env("MEMSIEVE_BENCH_PYTHON", python("development", DEVELOPMENT)?.get_program());
            bench.env("PYTHONPATH", PACKAGE);
        }
        _ => {}
    }
    run(bench.args(std::env::args().skip(2)))
}

fn build_package_for_release() -> Result<()> {
    run(&mut cargo(&["build", "--release", "--locked", "--package=memsieve-py"]))?;
    install_native_module("release")
}

/// It opens the stores as the tests do, so it needs their helpers.
fn bench_adapters() -> Result<()> {
    build_package_for_release()?;
    let folders = std::env::join_paths([PACKAGE, "crates/memsieve-py/tests", "examples/python"])?;
    let mut command = python("development", DEVELOPMENT)?;
    run(command
        .env("PYTHONPATH", folders)
        .args(["-B", "xtask/adapters/bench.py"])
        .args(std::env::args().skip(2)))
}

/// Each target keeps its corpus, and any input that fails, in its folder under `target/fuzzing`.
fn fuzz() -> Result<()> {
    const COVERAGE: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
        -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
        -Cllvm-args=-sanitizer-coverage-trace-compares";
    let seconds: u32 = std::env::args().nth(2).map_or(Ok(60), |seconds| seconds.parse())?;
    let folder = std::path::absolute(target().join("fuzzing"))?;
    // Naming a target keeps the flags from build scripts, which have no libFuzzer to link with.
    let build = ["build", "--profile=fuzz", "--locked", "--package=memsieve-fuzz", "--target=host-tuple"];
    run(cargo(&build).env("RUSTFLAGS", COVERAGE).env("CARGO_TARGET_DIR", folder.join("build")))?;
    let mut built = std::fs::read_dir(folder.join("build"))?
        .flatten()
        .map(|tuple| tuple.path().join("fuzz/memsieve-fuzz"));
    let fuzzer = built.find(|path| path.exists()).context("the fuzzer was not built")?;
    for name in ["input", "policy", "payload"] {
        std::fs::create_dir_all(folder.join(name))?;
        let mut command = Command::new(&fuzzer);
        // With no model to be had, a policy that needs one ends at once.
        command.current_dir(folder.join(name)).env("HF_HUB_OFFLINE", "1").env("HF_HUB_CACHE", "none");
        run(command.args(["corpus", "-max_len=4096", "-timeout=10", &format!("-max_total_time={seconds}")]))?;
    }
    Ok(())
}

fn lint() -> Result<()> {
    run(&mut cargo(&["fmt", "--all", "--check"]))?;
    run(&mut cargo(&["fmt", EXAMPLE, "--check"]))?;
    run(&mut cargo(&["clippy", "--workspace", "--all-targets", "--locked", "--", "--deny=warnings"]))?;
    run(cargo(&["clippy"]).args(WITHOUT_ONNX).args(["--", "--deny=warnings"]))?;
    run(&mut cargo(&["clippy", EXAMPLE, "--all-targets", "--", "--deny=warnings"]))?;
    run(cargo(&["doc", "--workspace", "--no-deps"]).env("RUSTDOCFLAGS", "--deny=warnings"))?;
    let tool = |args: &[&str]| run(python("development", DEVELOPMENT)?.arg("-m").args(args));
    tool(&["ruff", "format", "--no-cache", "--check"])?;
    tool(&["ruff", "check", "--no-cache"])?;
    tool(&["mypy", PACKAGE, "examples/python", "xtask"])
}

/// Python with memsieve's own package, and these in an environment that is made under `target` on first use.
fn python(name: &str, packages: &[&str]) -> Result<Command> {
    let folder = std::path::absolute("target/python")?.join(name);
    let (installed, wanted) = (folder.join("installed"), packages.join("\n"));
    let interpreter = folder.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" });
    if std::fs::read_to_string(&installed).ok().as_ref() != Some(&wanted) {
        run(Command::new(PYTHON).args(["-m", "venv", "--clear"]).arg(&folder))?;
        run(Command::new(&interpreter).args(["-m", "pip", "install", "--quiet"]).args(packages))?;
        std::fs::write(installed, wanted)?;
    }
    let mut command = Command::new(interpreter);
    command.env("PYTHONPATH", std::path::absolute(PACKAGE)?);
    Ok(command)
}

/// The folder of the npm packages, which are installed under `target` on first use.
fn node_modules(node: &Path) -> Result<PathBuf> {
    let folder = std::path::absolute("target/node")?;
    let installed = folder.join("installed");
    let wanted = NODE_PACKAGES.join("\n");
    if std::fs::read_to_string(&installed).ok().as_ref() != Some(&wanted) {
        std::fs::create_dir_all(&folder)?;
        // The optional packages are an agent's own large programs, and the tests need only its types.
        run(Command::new(node.with_file_name(if cfg!(windows) { "npm.cmd" } else { "npm" }))
            .args(["install", "--no-save", "--ignore-scripts", "--omit=optional", "--no-audit", "--no-fund"])
            .arg("--prefix")
            .arg(&folder)
            .args(NODE_PACKAGES))?;
        std::fs::write(installed, wanted)?;
    }
    Ok(folder.join("node_modules"))
}

fn target() -> PathBuf {
    std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| "target".into(), PathBuf::from)
}

fn memsieve(args: &[&str]) -> Command {
    cargo(&[&["run", "--bin=memsieve", "--"], args].concat())
}

fn cargo(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO"));
    // `cargo run` sets these for xtask. Build scripts watch them, and would all run again.
    for (name, _) in std::env::vars()
        .filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        command.env_remove(name);
    }
    command.args(args);
    command
}

fn run(command: &mut Command) -> Result<()> {
    let args: Vec<_> = command.get_args().map(|arg| arg.to_string_lossy().into_owned()).collect();
    ensure!(command.status()?.success(), "`{} {}` failed", command.get_program().display(), args.join(" "));
    Ok(())
}
