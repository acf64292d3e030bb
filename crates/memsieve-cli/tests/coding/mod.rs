//! `memsieve scan` and `memsieve hook`, in a scratch project.

mod hook;
mod scan;
mod settings;

use std::process::Command;

use super::{Run, Scratch};

/// `files` without its models.
const QUICK: &str =
    "extend = 'files'\nconversations.by_meaning = false\ndetectors.directive.enabled = false\n";

const PASSWORD: &str = "Tq7vLm29xKw";

fn project() -> Scratch {
    let project = Scratch::new().with("quick.toml", QUICK);
    git(&project, "init --quiet");
    project
}

fn git(project: &Scratch, args: &str) {
    let mut command = Command::new("git");
    // Under a git hook, these would lead to the repository that is being committed to.
    for name in ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"] {
        command.env_remove(name);
    }
    command.env("GIT_CONFIG_GLOBAL", "").args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    Run::of(command.args(args.split(' ')).current_dir(project.0.path())).ok();
}
