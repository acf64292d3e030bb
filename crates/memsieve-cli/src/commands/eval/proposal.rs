//! Writes proposed weights as a policy file.

use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result};
use memsieve::Policy;
use memsieve_eval::Proposal;

use crate::commands::files;
use crate::output;

pub fn write(proposal: &Proposal, base: &Path, path: &Path) -> Result<()> {
    let extend = as_seen_from(files::folder_of(path), base)?;
    let extend = extend
        .to_str()
        .with_context(|| format!("a policy cannot name `{}`, which is not UTF-8", base.display()))?;
    files::write(path, &proposal.policy_file(extend))?;
    output::note(format_args!("wrote `{}`: {}", path.display(), proposal.conclusion));
    Ok(())
}

/// What a file in `folder` must call the policy. A relative name lets the two be moved together.
fn as_seen_from(folder: &Path, policy: &Path) -> Result<PathBuf> {
    let file = absolute(policy)?;
    // A built-in policy comes before a file of the same name.
    let shown = |path: &Path| Policy::load(path).ok().map(|policy| policy.to_string());
    if shown(&file) != shown(policy) {
        return Ok(policy.to_owned());
    }
    let inside = file.strip_prefix(absolute(folder)?).map(|inside| Path::new(".").join(inside));
    Ok(inside.unwrap_or(file))
}
