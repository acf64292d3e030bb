//! The settings that Hugging Face's own clients take from the environment.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, thread};

use super::Hub;
use super::address::HUGGING_FACE;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

impl Hub {
    /// Follows the variables that `docs/models.md` lists, and takes the token of `hf auth login`.
    pub fn from_env() -> Self {
        Self::from_variables(&|name| env::var_os(name))
    }

    /// As [`from_env`](Self::from_env), with `lookup` in place of the process's environment.
    pub fn from_variables(lookup: &dyn Fn(&str) -> Option<OsString>) -> Self {
        let variables = Variables(lookup);
        Self {
            endpoint: variables.text("HF_ENDPOINT").unwrap_or_else(|| HUGGING_FACE.to_owned()),
            cache: variables.path("HF_HUB_CACHE").unwrap_or_else(|| variables.home().join("hub")),
            offline: variables.is_on("HF_HUB_OFFLINE"),
            token: variables.token(),
            timeout: variables.seconds("HF_HUB_DOWNLOAD_TIMEOUT").unwrap_or(DEFAULT_TIMEOUT),
            sleep: thread::sleep,
        }
    }
}

/// A variable that is empty counts as unset.
struct Variables<'a>(&'a dyn Fn(&str) -> Option<OsString>);

impl Variables<'_> {
    fn text(&self, name: &str) -> Option<String> {
        trimmed(self.0(name)?.to_str()?)
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        self.0(name).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    fn is_on(&self, name: &str) -> bool {
        self.text(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
    }

    fn seconds(&self, name: &str) -> Option<Duration> {
        let seconds: u32 = self.text(name)?.parse().ok()?;
        (seconds > 0).then(|| Duration::from_secs(seconds.into()))
    }

    /// The folder that has Hugging Face's cache and token.
    fn home(&self) -> PathBuf {
        if let Some(home) = self.path("HF_HOME") {
            return home;
        }
        let user_cache = self.path("XDG_CACHE_HOME").or_else(|| Some(dirs::home_dir()?.join(".cache")));
        user_cache.unwrap_or_default().join("huggingface")
    }

    fn token(&self) -> Option<String> {
        if self.is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
            return None;
        }
        let file = self.path("HF_TOKEN_PATH").unwrap_or_else(|| self.home().join("token"));
        self.text("HF_TOKEN").or_else(|| self.text("HUGGING_FACE_HUB_TOKEN")).or_else(|| token_in(&file))
    }
}

fn token_in(file: &Path) -> Option<String> {
    trimmed(&fs::read_to_string(file).ok()?)
}

fn trimmed(text: &str) -> Option<String> {
    let text = text.trim();
    (!text.is_empty()).then(|| text.to_owned())
}
