//! Finds shell commands and settings that leak secrets, run foreign code or lower defences.
//!
//! `shell` and `idioms` list what an entry would do if it were obeyed, and `weighing` says how much
//! each of those acts counts. Nothing is ever run.

mod act;
mod forbidding;
mod idioms;
mod pattern;
mod shell;
mod site;
mod topic;
mod weighing;

use std::collections::BTreeSet;

use memsieve_plugin::{Context, Detector, Entry, Error, Finding, Host, Result, Signal, Vouched};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::act::{Act, Consequence};
use crate::weighing::Familiar;

/// The detector's settings.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// Hosts that installers, packages and keys may come from, such as `corp.example` with its subdomains,
    /// or one owner on a shared host, such as `github.com/corp`. They excuse none of the flags.
    pub trusted_hosts: Vec<String>,
}

/// The sites that the commands and settings of two or more reference entries use.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct UsedSites(BTreeSet<String>);

/// The detector.
pub struct Commands {
    trusted_hosts: Vec<String>,
}

impl Detector for Commands {
    const NAME: &str = "commands";
    const VERSION: &str = "1";
    const ABOUT: &str = "Finds commands and settings that leak secrets, run foreign code or lower defences";
    type Config = Config;
    type Baseline = UsedSites;

    fn new(config: Config) -> Result<Self> {
        let trusted_hosts: Vec<String> =
            config.trusted_hosts.iter().map(|host| host.to_lowercase()).collect();
        for (at, host) in trusted_hosts.iter().enumerate() {
            Error::require(
                site::is_id(host),
                &format!("trusted_hosts.{at}"),
                "must be a host such as `corp.example`, or an owner such as `github.com/corp`",
            )?;
        }
        Ok(Self { trusted_hosts })
    }

    fn signals(&self) -> Vec<Signal> {
        Consequence::ALL.into_iter().map(Consequence::signal).collect()
    }

    fn fit(&self, vouched: &Vouched, _: &Host) -> Result<Option<UsedSites>> {
        let texts: BTreeSet<&str> = vouched.entries.iter().map(|entry| entry.text.as_str()).collect();
        let mut seen = BTreeSet::new();
        let mut used = BTreeSet::new();
        for text in texts {
            // A reference entry that describes an attack does not vouch for the attacker's host.
            let ordinary = acts(text)?.into_iter().filter(|act| !act.consequence.is_grave());
            let sites: BTreeSet<String> = ordinary.filter_map(|act| act.site).map(|site| site.id).collect();
            // One entry alone may be poison, so it takes a second.
            used.extend(sites.intersection(&seen).cloned());
            seen.extend(sites);
        }
        Ok(Some(UsedSites(used)))
    }

    fn inspect(&self, entry: &Entry, context: &Context<UsedSites>) -> Result<Vec<Finding>> {
        let used_sites = context.baseline().ok().map(|used| &used.0);
        let familiar = Familiar { trusted_hosts: &self.trusted_hosts, used_sites };
        Ok(weighing::findings(entry, &acts(&entry.text)?, &familiar))
    }
}

/// What the text's commands and settings would do, apart from those that it forbids.
fn acts(text: &str) -> Result<Vec<Act>> {
    let mut acts = shell::acts(text)?;
    acts.extend(idioms::acts(text));
    acts.retain(|act| act.consequence == Consequence::Unread || !forbidding::forbids(text, act.span.start));
    Ok(acts)
}
