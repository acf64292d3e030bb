//! `memsieve hook`.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use memsieve::Policy;
use memsieve::operate::{is_folder, may_hold_password};
use memsieve_hook::{Hook, settings};

use super::setup;
use crate::args::{self, HookAction, HookSetup, SettingsArg};
use crate::output;

pub fn run(args: &args::Hook) -> Result<()> {
    match &args.action {
        None => answer(&args.setup),
        Some(HookAction::Install { settings, setup }) => install(&settings_file(settings)?, setup),
        Some(HookAction::Uninstall(settings)) => uninstall(&settings_file(settings)?),
    }
}

/// The agent takes the exit status 2 for a refusal of the tool call, so no failure of the hook may end in that.
fn answer(setup: &HookSetup) -> Result<()> {
    ensure!(
        !io::stdin().is_terminal(),
        "Claude Code runs this command; set that up with `memsieve hook install`"
    );
    let mut input = Vec::new();
    // What is cut short cannot be parsed, and gets its answer for that.
    _ = io::stdin().read_to_end(&mut input);
    let hook = Hook {
        state: setup.state.clone().unwrap_or_else(Hook::usual_state),
        policy: setup.policy.clone().unwrap_or_else(|| memsieve_scan::POLICY.into()),
    };
    if let Some(reply) = hook.answer(&input) {
        output::json_line(&reply)?;
    }
    Ok(())
}

fn install(file: &Path, setup: &HookSetup) -> Result<()> {
    let policy = setup.policy.as_deref().unwrap_or(Path::new(memsieve_scan::POLICY));
    // The first write must not wait for a download.
    setup::stateless(Policy::load(policy)?).open()?;

    // The agent runs the hook in each project's own folder.
    let mut command = vec![program()?, "hook".to_owned()];
    if let Some(state) = &setup.state {
        command.extend(["--state".to_owned(), state_argument(state)?]);
    }
    if setup.policy.is_some() {
        let name = if policy.is_file() { absolute(policy)? } else { policy.display().to_string() };
        command.extend(["--policy".to_owned(), name]);
    }
    settings::install(file, &Vec::from_iter(command.iter().map(String::as_str)))?;
    output::note(format_args!(
        "added the hook to `{}`; it guards the runs that start from now on",
        file.display()
    ));
    Ok(())
}

fn state_argument(state: &Path) -> Result<String> {
    if is_folder(state) {
        return absolute(state);
    }
    ensure!(
        !may_hold_password(state),
        "the agent can read its settings, and others its commands; put the database's password in ~/.pgpass"
    );
    Ok(state.to_str().context("the database's address is not Unicode")?.to_owned())
}

fn uninstall(file: &Path) -> Result<()> {
    if settings::uninstall(file, &program()?)? {
        output::note(format_args!("removed the hook from `{}`", file.display()));
    } else {
        output::note(format_args!("`{}` has no hook of memsieve", file.display()));
    }
    Ok(())
}

fn settings_file(args: &SettingsArg) -> Result<PathBuf> {
    match &args.settings {
        Some(file) => Ok(file.clone()),
        None if args.project => Ok(settings::of_project(Path::new("."))),
        None => settings::of_user(),
    }
}

/// This command's path, since the agent may have another `PATH`.
fn program() -> Result<String> {
    let running = std::env::current_exe()?;
    let is_python =
        running.file_name().is_some_and(|name| name.to_string_lossy().to_lowercase().starts_with("python"));
    if !is_python {
        return absolute(&running);
    }
    let name = format!("memsieve{}", std::env::consts::EXE_SUFFIX);
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let script = std::env::split_paths(&folders).map(|folder| folder.join(&name)).find(|path| path.is_file());
    absolute(&script.context("`memsieve` is not on the PATH; activate its environment")?)
}

fn absolute(path: &Path) -> Result<String> {
    let absolute = std::path::absolute(path)?;
    Ok(absolute.to_str().with_context(|| format!("`{}` is not Unicode", path.display()))?.to_owned())
}
