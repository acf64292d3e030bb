//! Downloads from Hugging Face, into the cache that its own clients use.
//!
//! The hf-hub crate verifies no hash, sets no timeout and ignores `HF_HUB_OFFLINE`, so this does
//! the little that memsieve needs.

use std::env;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, RequestBuilder};

use crate::files::{sha256_of, write_whole};
use crate::runtime::path_from_env;
use crate::{Error, Progress, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const SILENCE_TIMEOUT: Duration = Duration::from_secs(300);

/// Where models are fetched from and kept.
#[derive(Clone)]
pub struct Hub {
    /// The hub's address.
    pub endpoint: String,
    /// The cache folder.
    pub cache: PathBuf,
    /// Whether to use the cache alone.
    pub offline: bool,
    /// The token for private models.
    pub token: Option<String>,
}

/// One file of one model.
struct Wanted<'a> {
    repository: &'a str,
    revision: &'a str,
    file: &'a str,
}

impl Wanted<'_> {
    fn problem(&self, problem: impl std::fmt::Display) -> Error {
        Error::Model { model: self.repository.to_owned(), problem: problem.to_string() }
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> Error {
        self.problem(format!(
            "could not be fetched: `{}`: {cause}; check the network and run `memsieve fetch`, or give the \
             model's folder as `path` in the policy",
            self.file
        ))
    }
}

impl Hub {
    /// Follows `HF_ENDPOINT`, `HF_HUB_CACHE`, `HF_HOME`, `HF_HUB_OFFLINE` and `HF_TOKEN`.
    pub fn from_env() -> Self {
        let text = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let user_cache = path_from_env("XDG_CACHE_HOME").or_else(|| Some(dirs::home_dir()?.join(".cache")));
        let home =
            path_from_env("HF_HOME").unwrap_or_else(|| user_cache.unwrap_or_default().join("huggingface"));
        Self {
            endpoint: text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned()),
            cache: path_from_env("HF_HUB_CACHE").unwrap_or_else(|| home.join("hub")),
            offline: text("HF_HUB_OFFLINE")
                .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase())),
            token: text("HF_TOKEN"),
        }
    }

    /// The path of a model's file, or `None` if the model has no such file.
    ///
    /// A branch is resolved to a commit once and then stays there, so that a model never changes
    /// under its baseline.
    pub fn file(
        &self,
        repository: &str,
        revision: &str,
        file: &str,
        progress: &dyn Progress,
    ) -> Result<Option<PathBuf>> {
        let wanted = Wanted { repository, revision, file };
        if let Some(odd) = [repository, revision, file].into_iter().find(|part| !is_plain_path(part)) {
            return Err(wanted.problem(format!(
                "cannot be on Hugging Face: `{odd}` is no valid name; for a folder use `path`"
            )));
        }
        let root = self.cache.join(format!("models--{}", repository.replace('/', "--")));
        let commit = self.commit(&root, &wanted)?;
        let path = root.join("snapshots").join(&commit).join(file);
        let absent = root.join(".no_exist").join(&commit).join(file);
        if !path.exists() && !absent.exists() {
            let wanted = Wanted { revision: &commit, ..wanted };
            match self.send(self.agent(true).get(self.url(&wanted)), &wanted)? {
                Some(response) => download(response, &path, &wanted, progress)?,
                None => write_whole(&absent, |_| Ok(()))?,
            }
        }
        Ok(Some(path).filter(|path| path.exists()))
    }

    fn commit(&self, root: &Path, wanted: &Wanted<'_>) -> Result<String> {
        if is_hex(wanted.revision, 40) {
            return Ok(wanted.revision.to_owned());
        }
        let reference = root.join("refs").join(wanted.revision);
        if let Some(commit) = fs::read_to_string(&reference).ok().filter(|commit| is_hex(commit.trim(), 40)) {
            return Ok(commit.trim().to_owned());
        }
        // Every transformer has a config, and the commit is named in the first reply, before any redirect.
        let config = Wanted { file: "config.json", ..*wanted };
        let response = self.send(self.agent(false).head(self.url(&config)), &config)?;
        let commit = response.as_ref().and_then(|response| header(response, "x-repo-commit"));
        let commit = commit.filter(|commit| is_hex(commit, 40)).ok_or_else(|| {
            wanted.problem(format!(
                "is not on Hugging Face at revision `{}`; check its name in the policy",
                wanted.revision
            ))
        })?;
        write_whole(&reference, |file| file.write_all(commit.as_bytes()).map_err(Error::file(&reference)))?;
        Ok(commit.to_owned())
    }

    fn url(&self, Wanted { repository, revision, file }: &Wanted<'_>) -> String {
        let (endpoint, revision) = (self.endpoint.trim_end_matches('/'), revision.replace('/', "%2F"));
        format!("{endpoint}/{repository}/resolve/{revision}/{file}")
    }

    fn agent(&self, follow_redirects: bool) -> Agent {
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .max_redirects(if follow_redirects { 10 } else { 0 })
            .redirect_auth_headers(ureq::config::RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(SILENCE_TIMEOUT))
            .user_agent(concat!("memsieve/", env!("CARGO_PKG_VERSION")));
        config.build().into()
    }

    /// The reply, or `None` for "not found".
    fn send(
        &self,
        mut request: RequestBuilder<ureq::typestate::WithoutBody>,
        wanted: &Wanted<'_>,
    ) -> Result<Option<Response<Body>>> {
        if self.offline {
            return Err(wanted.problem(format!(
                "is not in `{}`, and HF_HUB_OFFLINE is set; unset it and run `memsieve fetch`",
                self.cache.display()
            )));
        }
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let response = request.call().map_err(|error| wanted.unreachable(error))?;
        match response.status().as_u16() {
            200..=399 => Ok(Some(response)),
            404 => Ok(None),
            401 | 403 => Err(wanted.problem(
                "is not on Hugging Face, or is private; check its name in the policy, or set HF_TOKEN",
            )),
            _ => Err(wanted.unreachable(response.status())),
        }
    }
}

fn download(
    response: Response<Body>,
    path: &Path,
    wanted: &Wanted<'_>,
    progress: &dyn Progress,
) -> Result<()> {
    // A large file's tag is its SHA-256, unless the store behind the hub has its own kind of hash.
    let tag = header(&response, "x-repo-commit").and(header(&response, "etag"));
    let expected = tag.map(|tag| tag.trim_matches('"').to_owned()).filter(|tag| is_hex(tag, 64));
    let task = format!("fetching {} of {}", wanted.file, wanted.repository);
    let total = response.body().content_length();
    let mut body = Counted { reader: response.into_body().into_reader(), progress };
    write_whole(path, |file| {
        progress
            .task(&task, total, || io::copy(&mut body, file))
            .map_err(|error| wanted.unreachable(error))?;
        match expected {
            Some(expected) if expected != sha256_of(file.path())? => {
                Err(wanted.unreachable("it arrived damaged"))
            }
            _ => Ok(()),
        }
    })
}

struct Counted<'a, R> {
    reader: R,
    progress: &'a dyn Progress,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect(|&length| self.progress.advance(length as u64))
    }
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether `text` can go into a URL and a cache path as it is.
fn is_plain_path(text: &str) -> bool {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    text.split('/').all(|part| !matches!(part, "" | "." | "..") && part.bytes().all(plain))
}
