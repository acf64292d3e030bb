//! Gets the shared libraries of ONNX Runtime and its WebGPU provider out of Microsoft's Python wheels.

use std::env::consts::{ARCH, DLL_PREFIX, DLL_SUFFIX, OS};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::files::{sha256_of, write_whole};
use crate::{Device, Error, Progress, Result};

const RUNTIME_VERSION: &str = "1.32.0";
const WEBGPU_VERSION: &str = "0.5.0";

/// The library is the same for every Python, so one Python's wheel serves all and has one hash.
const PYTHON_VERSION: &str = "3.12";
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// A platform that has wheels, with their hashes.
struct Platform {
    /// What pip calls it.
    tag: &'static str,
    runtime_sha256: &'static str,
    webgpu_sha256: &'static str,
}

impl Platform {
    fn current() -> Option<Self> {
        Some(match (OS, ARCH) {
            ("linux", "x86_64") => Self {
                tag: "manylinux_2_28_x86_64",
                runtime_sha256: "99e1074c4b2197accd5073052a465361be17b89c093b8ffb6e6bd8f986c52df8",
                webgpu_sha256: "b6baa3e223d9a679023388b1179e5597b6bc0d282ba72f2afe38d46ef37deeb4",
            },
            ("linux", "aarch64") => Self {
                tag: "manylinux_2_28_aarch64",
                runtime_sha256: "e36c187006e7a7c8b8d6d57f1a209dd63f52430dca6c282b177718ad6b841054",
                webgpu_sha256: "d39e0769f8b2ff7a4b04a492ef882510474d52cf722408d393569b36558b2829",
            },
            ("macos", "aarch64") => Self {
                tag: "macosx_14_0_arm64",
                runtime_sha256: "d52510bbbcc880c13b826f7d75cdf33ac5cf0bb864d960000fc29ce73f0cb83e",
                webgpu_sha256: "c9a757c7afaf114fde86993420810ff616e2d3046d42ae419bb0c8b9ebcf57fb",
            },
            ("windows", "x86_64") => Self {
                tag: "win_amd64",
                runtime_sha256: "efe7456952c243a05a53d5b8732953625144642c2f3989094277f6217f0c0c40",
                webgpu_sha256: "713b94e7b4ce5979a356e19b926ecba2c0d4ba24f857ef4bbb11c75c37cc5b61",
            },
            _ => return None,
        })
    }

    fn runtime_folder(&self, cache: &Path) -> PathBuf {
        cache.join(format!("onnxruntime-{RUNTIME_VERSION}-{}", self.tag))
    }
}

/// One pinned wheel, and what is taken out of it.
struct Wheel {
    /// What messages call it.
    title: String,
    /// What pip is asked for.
    requirement: String,
    platform_tag: &'static str,
    sha256: &'static str,
    /// The folder within the wheel that has the libraries.
    inner_folder: &'static str,
    library: String,
    /// The libraries that must lie beside that one.
    companions: &'static [&'static str],
    /// Words the error, given the reason why the wheel cannot be had.
    unavailable: fn(String) -> Error,
}

/// ONNX Runtime's library in `cache`. It is downloaded first if it is not there.
pub(crate) fn runtime_library(cache: &Path, progress: &dyn Progress) -> Result<PathBuf> {
    let platform = Platform::current().ok_or_else(|| {
        Error::Runtime(format!(
            "ONNX Runtime has no wheel for {OS} on {ARCH}; get version 1.22 or later yourself and set \
             ORT_DYLIB_PATH to its shared library"
        ))
    })?;
    let wheel = Wheel {
        title: format!("ONNX Runtime {RUNTIME_VERSION}"),
        requirement: format!("onnxruntime=={RUNTIME_VERSION}"),
        platform_tag: platform.tag,
        sha256: platform.runtime_sha256,
        inner_folder: "onnxruntime/capi",
        library: match OS {
            "windows" => "onnxruntime.dll".to_owned(),
            "macos" => format!("libonnxruntime.{RUNTIME_VERSION}.dylib"),
            _ => format!("libonnxruntime.so.{RUNTIME_VERSION}"),
        },
        companions: &[],
        unavailable: |cause| {
            Error::Runtime(format!(
                "cannot get ONNX Runtime: {cause}; install Python with pip and run `memsieve fetch`, or get \
                 ONNX Runtime 1.22 or later yourself and set ORT_DYLIB_PATH to its shared library"
            ))
        },
    };
    wheel.library_in(cache, &platform.runtime_folder(cache), progress)
}

/// The WebGPU provider's library in `cache`. It is downloaded first if it is not there.
pub(crate) fn webgpu_library(cache: &Path, progress: &dyn Progress) -> Result<PathBuf> {
    let platform = Platform::current()
        .ok_or_else(|| Device::WebGpu.unusable(format!("its provider has no wheel for {OS} on {ARCH}")))?;
    let wheel = Wheel {
        title: format!("the WebGPU provider {WEBGPU_VERSION}"),
        requirement: format!("onnxruntime-ep-webgpu=={WEBGPU_VERSION}"),
        platform_tag: platform.tag,
        sha256: platform.webgpu_sha256,
        inner_folder: "onnxruntime_ep_webgpu",
        library: format!("{DLL_PREFIX}onnxruntime_providers_webgpu{DLL_SUFFIX}"),
        // Direct3D's shader compiler.
        companions: if cfg!(windows) { &["dxcompiler.dll"] } else { &[] },
        unavailable: |cause| {
            Device::WebGpu.unusable(format!("its provider cannot be fetched, since {cause}"))
        },
    };
    wheel.library_in(
        cache,
        &platform.runtime_folder(cache).join(format!("webgpu-{WEBGPU_VERSION}")),
        progress,
    )
}

impl Wheel {
    fn library_in(&self, cache: &Path, folder: &Path, progress: &dyn Progress) -> Result<PathBuf> {
        // The library comes last, since its presence is taken to mean that the folder is complete.
        let names = [self.companions, &[self.library.as_str()]].concat();
        for name in &names {
            crate::bundle::use_library(cache, &folder.join(name))?;
        }
        let library = folder.join(&self.library);
        if library.exists() {
            return Ok(library);
        }
        fs::create_dir_all(folder).map_err(Error::file(folder))?;
        let scratch = tempfile::tempdir_in(folder).map_err(Error::file(folder))?;
        let task = format!("fetching {} with pip", self.title);
        let archive = progress.task(&task, None, || self.download(scratch.path()))?;
        for name in names {
            let path = folder.join(name);
            write_whole(&path, |file| self.unpack(&archive, name, file).map_err(Error::file(&path)))?;
        }
        Ok(library)
    }

    fn download(&self, into: &Path) -> Result<PathBuf> {
        let unavailable = self.unavailable;
        let pip = Command::new(PYTHON)
            .args(["-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:", "--dest", "."])
            .args(["--python-version", PYTHON_VERSION, "--platform", self.platform_tag])
            .arg(&self.requirement)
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
            _ => Err(unavailable("the wheel from pip does not have the pinned SHA-256".to_owned())),
        }
    }

    fn unpack(&self, archive: &Path, name: &str, to: &mut impl io::Write) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(File::open(archive)?)?;
        io::copy(&mut archive.by_name(&format!("{}/{name}", self.inner_folder))?, to).map(drop)
    }
}
