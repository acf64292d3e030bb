//! Gets ONNX Runtime's shared library out of Microsoft's Python wheel.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::files::{sha256_of, write_whole};
use crate::{Error, Progress, Result};

pub(crate) const VERSION: &str = "1.32.0";

/// The library is the same for every Python, so one Python's wheel serves all and has one hash.
const PYTHON_VERSION: &str = "3.12";
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// The pinned wheel for one platform.
struct Wheel {
    platform: &'static str,
    library: String,
    sha256: &'static str,
}

fn wheel() -> Option<Wheel> {
    let linux = format!("libonnxruntime.so.{VERSION}");
    let (platform, library, sha256) = match (OS, ARCH) {
        ("linux", "x86_64") => (
            "manylinux_2_28_x86_64",
            linux,
            "99e1074c4b2197accd5073052a465361be17b89c093b8ffb6e6bd8f986c52df8",
        ),
        ("linux", "aarch64") => (
            "manylinux_2_28_aarch64",
            linux,
            "e36c187006e7a7c8b8d6d57f1a209dd63f52430dca6c282b177718ad6b841054",
        ),
        ("macos", "aarch64") => (
            "macosx_14_0_arm64",
            format!("libonnxruntime.{VERSION}.dylib"),
            "d52510bbbcc880c13b826f7d75cdf33ac5cf0bb864d960000fc29ce73f0cb83e",
        ),
        ("windows", "x86_64") => (
            "win_amd64",
            "onnxruntime.dll".to_owned(),
            "efe7456952c243a05a53d5b8732953625144642c2f3989094277f6217f0c0c40",
        ),
        _ => return None,
    };
    Some(Wheel { platform, library, sha256 })
}

fn unavailable(cause: impl std::fmt::Display) -> Error {
    Error::Runtime(format!(
        "cannot get ONNX Runtime: {cause}; install Python with pip and run `memsieve fetch`, or get \
         ONNX Runtime 1.22 or later yourself and set ORT_DYLIB_PATH to its shared library"
    ))
}

/// The library in `cache`, downloaded first if it is not there.
pub(crate) fn cached_library(cache: &Path, progress: &dyn Progress) -> Result<PathBuf> {
    let wheel = wheel().ok_or_else(|| {
        Error::Runtime(format!(
            "ONNX Runtime has no wheel for {OS} on {ARCH}; get version 1.22 or later yourself and set \
             ORT_DYLIB_PATH to its shared library"
        ))
    })?;
    let folder = cache.join(format!("onnxruntime-{VERSION}-{}", wheel.platform));
    let library = folder.join(&wheel.library);
    crate::bundle::use_library(cache, &library)?;
    if !library.exists() {
        fs::create_dir_all(&folder).map_err(Error::file(&folder))?;
        let scratch = tempfile::tempdir_in(&folder).map_err(Error::file(&folder))?;
        let task = format!("fetching ONNX Runtime {VERSION} with pip");
        let archive = progress.task(&task, None, || wheel.download(scratch.path()))?;
        write_whole(&library, |file| wheel.unpack(&archive, file).map_err(Error::file(&library)))?;
    }
    Ok(library)
}

impl Wheel {
    fn download(&self, into: &Path) -> Result<PathBuf> {
        let pip = Command::new(PYTHON)
            .args(["-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:", "--dest", "."])
            .args(["--python-version", PYTHON_VERSION, "--platform", self.platform])
            .arg(format!("onnxruntime=={VERSION}"))
            // `python -m` imports from its working folder, so that must not be the user's.
            .current_dir(into)
            .stdin(Stdio::null())
            .output()
            .map_err(|error| unavailable(format!("`{PYTHON}` did not start ({error})")))?;
        if !pip.status.success() {
            let said = String::from_utf8_lossy(&pip.stderr);
            return Err(unavailable(format!(
                "pip failed ({})",
                said.trim().lines().last().unwrap_or_default()
            )));
        }
        let mut files = fs::read_dir(into).map_err(Error::file(into))?.flatten().map(|file| file.path());
        match files.find(|path| path.extension().is_some_and(|extension| extension == "whl")) {
            Some(archive) if sha256_of(&archive)? == self.sha256 => Ok(archive),
            _ => Err(unavailable("the wheel from pip does not have the pinned SHA-256")),
        }
    }

    fn unpack(&self, archive: &Path, to: &mut impl io::Write) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(File::open(archive)?)?;
        io::copy(&mut archive.by_name(&format!("onnxruntime/capi/{}", self.library))?, to).map(drop)
    }
}
