//! `cargo xtask wheel`: a wheel that installs on other Linux machines.
//!
//! A plain build needs the glibc of the machine that made it. Zig's compiler can link against an
//! older one, and puts the C++ library into the module, so no manylinux container is needed.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::{python, run, target};

/// ONNX Runtime's own wheel needs this version of glibc 2, so an older one would reach nobody more.
const GLIBC_MINOR: u32 = 28;

const TOOLS: [&str; 3] = ["auditwheel==6.8.2", "maturin==1.17.3", "ziglang==0.17.1"];

pub fn build() -> Result<()> {
    ensure!(OS == "linux", "a manylinux wheel is built on Linux; elsewhere use `pip wheel --no-deps .`");
    let folder = target().join("manylinux");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }

    let mut maturin = python("wheel", &TOOLS)?;
    // maturin runs Zig as a module of this Python.
    let interpreter = maturin.get_program().to_owned();
    maturin.env("CARGO_ZIGBUILD_PYTHON_PATH", interpreter);
    maturin.args(["-m", "maturin", "build", "--release", "--zig", "--auditwheel=check"]);
    maturin.arg(format!("--compatibility=manylinux_2_{GLIBC_MINOR}"));
    run(maturin.arg("--out").arg(&folder))?;

    let wheel = only_file(&folder)?;
    audit(&wheel)?;
    println!("{}", wheel.display());
    Ok(())
}

fn only_file(folder: &Path) -> Result<PathBuf> {
    let file = fs::read_dir(folder)?.next().context("maturin wrote no wheel")?;
    Ok(file?.path())
}

/// `auditwheel show` succeeds on any wheel, so the tag that it finds has to be read.
fn audit(wheel: &Path) -> Result<()> {
    let shown = python("wheel", &TOOLS)?.args(["-m", "auditwheel", "show"]).arg(wheel).output()?;
    ensure!(shown.status.success(), "auditwheel failed: {}", String::from_utf8_lossy(&shown.stderr));
    let report = String::from_utf8_lossy(&shown.stdout);
    eprintln!("{}", report.trim());
    ensure!(is_portable(&report), "the wheel needs more than manylinux_2_{GLIBC_MINOR} provides");
    Ok(())
}

/// The first words in quotation marks are the oldest platform that the wheel runs on.
fn is_portable(report: &str) -> bool {
    let tag = report.split('"').nth(1);
    (0..=GLIBC_MINOR).any(|minor| tag == Some(&format!("manylinux_2_{minor}_{ARCH}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_manylinux_tag_that_is_old_enough_passes() {
        let passes = |tag: &str| is_portable(&format!("a.whl is consistent with: \"{tag}_{ARCH}\"."));
        assert!(passes("manylinux_2_17"));
        assert!(passes("manylinux_2_28"));
        assert!(!passes("manylinux_2_34"));
        assert!(!passes("linux"));
    }
}
