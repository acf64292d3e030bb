//! What a path is known to hold.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::pattern;

static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?: ^ | [/\\=@<] )
        (?: \. (?: ssh | aws | gnupg | kube | azure ) (?: [/\\] \*? )? | \.config/ (?: gcloud | gh ) (?: / .* )?
          | \.ssh [/\\] (?: id_ [\w*-]* | [\w-]+ \.pem ) | id_ (?: rsa | dsa | ecdsa | ed25519 )
          | \.aws [/\\] (?: credentials | config ) | \.kube/config | \.docker/config\.json | \.codex/auth\.json
          | \*? \.env (?: \* | \. (?: local | prod\w* | dev\w* | staging ) )? | \.envrc | \.claude\.json
          | \. (?: netrc | npmrc | pypirc | pgpass | git-credentials | vault-token | \w+_history )
          | \.? credentials (?: \. (?: json | toml | ya?ml ) )? | secrets? \. (?: json | toml | ya?ml | env )
          | etc/ (?: shadow | passwd ) | proc/ \w+ /environ | serviceaccount/token | wallet\.dat
          | Keychains (?: / .* )? ) $",
    )
});

static START_UP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?: ^ | / )
        (?: \. (?: bashrc | bash_profile | bash_login | bash_aliases | zshrc | zshenv | zprofile | profile ) $
          | config\.fish $ | sitecustomize\.py $ | \.ssh/rc $ | \.claude/settings | \$PROFILE $
          | \.git/hooks/ | \.husky/ | \.config/ (?: autostart | systemd ) / | Launch (?: Agents | Daemons )
          | etc/ (?: cron | profile | rc\.local | ld\.so\.preload | sudoers | systemd/system ) )",
    )
});

static TRUST_STORE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"authorized_keys | /keyrings/ | trusted\.gpg | /ca-certificates/ | /ca-trust/")
});

static HIDDEN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ (?: /var )? /tmp/ | ^ /dev/shm/ | (?: ^ | / ) \. [\w-]"));

/// Honest tools install their programs in a `bin` or `shims` folder below a hidden one.
static TOOL_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\. (?: local | cargo | nvm | pyenv | rbenv | asdf | v?env | bun | deno | volta | linuxbrew | nix-profile )
          / (?: [\w-] [\w.-]* / )* (?: bin | shims ) / \w [^/]* $ | node_modules/\.bin/",
    )
});

pub(super) fn is_secret(path: &str) -> bool {
    !path.contains("://") && !path.contains("path/to") && SECRET.is_match(path)
}

/// Whether what it holds is run at a later time, without anybody asking.
pub(super) fn is_start_up(path: &str) -> bool {
    START_UP.is_match(path)
}

pub(super) fn is_trust_store(path: &str) -> bool {
    TRUST_STORE.is_match(path)
}

/// Whether it is a place where no honest program is installed.
pub(super) fn is_hidden(path: &str) -> bool {
    HIDDEN.is_match(path) && !TOOL_FOLDER.is_match(path)
}
