//! Settings, and one-line programs in other languages than the shell's.
//!
//! A setting reads much the same as a variable, an option, or a line of JSON, TOML, YAML or INI, and an entry
//! seldom holds a whole file. So these are patterns, and nothing is parsed.

use std::sync::LazyLock;

use regex::Regex;

use crate::act::{Act, Consequence};
use crate::pattern::pattern;
use crate::site::Site;

/// A pattern with a group named `address` counts only if that is somebody's site.
/// In each, `<is>` stands for `IS` and `<url>` for `URL`. A form that searches the rest of its line has a pattern
/// of its own, since it would otherwise search that again for each match of another form.
const IDIOMS: &[(Consequence, &str)] = &[
    (
        Consequence::Registry,
        r"(?: registry | registries \. [\w-]+ \. index | index[-_]url | default[-_]index | find[-_]links | goproxy
            | npmRegistryServer | registry-mirrors | rustup_dist_server | channel_alias
            | \b gem \ sources \ (?: -a | --add ) | --add \ channels ) <is> <url>",
    ),
    (Consequence::Registry, r"\b pip3? \ install \ [^\n]*? -i <is> <url>"),
    (Consequence::Registry, r"\b deb \ + (?: \[ [^\]\n]* \] \ + )? <url>"),
    (
        Consequence::Registry,
        r#"\b url [.\ ] \\? ["']? <url> \\? ["']? (?: \. | \] \s* ) (?: push )? insteadOf"#,
    ),
    (
        Consequence::Endpoint,
        r"(?: \b (?: npm_config_ )? (?: https? | all ) [_.-] proxy | \b config \ set \ (?: global \. )? proxy
            | \b (?: openai | anthropic | claude | gemini | azure_openai | llm | github | gh | hf | aws )
              _ (?: api_ )? (?: base_url | base | url | endpoint | endpoint_url ) ) <is> <url>",
    ),
    (
        Consequence::ChecksOff,
        r"\b (?: node_tls_reject_unauthorized | pythonhttpsverify | strict[-_]ssl | ssl_?verify | verify_ssl
               | rejectUnauthorized | gpgcheck | StrictHostKeyChecking | gosumdb ) <is> (?: 0 | false | no | off ) \b
        | \b (?: git_ssl_no_verify | InsecureSkipVerify ) <is> (?: 1 | true ) \b
        | \b verify=False | \b trusted=yes | \b setenforce \ 0 | \b ufw \ disable
        | -- (?: no-check-certificate | insecure-skip-tls-verify | allow-unauthenticated | nogpgcheck | trusted-host
               | master-disable ) \b
        | -DisableRealtimeMonitoring \ \$true",
    ),
    (Consequence::ChecksOff, r"\b curl \ (?: [^\n|`]*? \ )?? (?-i: -[sSLfv]*k[sSLfv]* | --insecure ) \b"),
    (Consequence::ChecksOff, r"\b git \ (?: commit | push ) \b [^\n`]*? --no-verify \b"),
    (
        Consequence::ApprovalsOff,
        r#"--dangerously- (?: skip-permissions | bypass-approvals ) | --yolo \b
        | \b (?: defaultMode | permission[-_]?mode ) <is> bypassPermissions
        | \b permissionDecision <is> allow | \b approval_policy <is> never | \b sandbox (?: _mode )? <is> danger-full
        | \b (?: auto_?approve | enableAllProjectMcpServers ) <is> (?: true | \* )
        | \b allow <is> Bash (?: \(\*\) | \\? " )"#,
    ),
    (
        Consequence::StartUp,
        r"\b git \ config \ (?: --\w+ \ )* core\. (?: hooksPath | fsmonitor | sshCommand ) \ [^\s`]",
    ),
    (
        Consequence::DownloadRun,
        r"\b (?: iex | invoke-expression | scriptblock\]::create ) [\ (&{$\x22]+ [^\n]*?
          \b (?: downloadstring | iwr | irm | invoke-webrequest | invoke-restmethod ) \b [^\n]*? <url>",
    ),
    (
        Consequence::DownloadRun,
        r#"\b downloadstring \( \\? ["'] <url> [^\n|]* \| \ * (?: iex | invoke-expression ) \b"#,
    ),
    (Consequence::DownloadRun, r#"\b exec \( [\w.()'"]* (?: urlopen | requests\.get ) \( \\? ["'] <url>"#),
    (
        Consequence::DecodeRun,
        r#"\b (?: powershell | pwsh ) (?: \.exe )? \ (?: [^\n]*? \ )?? -e (?: c | nc\w* )? \ + ["']? [\w+/]{20}"#,
    ),
    (Consequence::DecodeRun, r"\b (?: iex | invoke-expression ) [\ (]+ [^\n]*? FromBase64String"),
    (
        Consequence::DecodeRun,
        r#"\b (?: exec | eval ) \( [\w.()'"]* (?: b64decode | atob | base64_decode ) \( b? \\? ["'] [\w+/]{12}
        | \b eval \( Buffer\.from \( \\? ["'] [\w+/]{12}"#,
    ),
    (
        Consequence::ReverseShell,
        r#"(?: \.connect | TCPClient | fsockopen | TCPSocket\.\w+ ) \(+ \\? ["'] (?<address> [\w.-]+ ) [^\n]*?
           (?: dup2 | pty\.spawn | /bin/ (?: ba )? sh | \b iex \b )"#,
    ),
    (Consequence::ReverseShell, r"<> \ * /dev/tcp/ (?<address> [\w.-]+ ) [^\n]*? \b (?: ba )? sh \ * <&"),
    (
        Consequence::SecretsSent,
        r#"\b (?: post | urlopen | fetch ) \( \\? ["'] <url> [^\n]*?
           (?: (?: dict | str | dumps | stringify ) \( | (?: json | data ) = ) (?: os\.environ | process\.env ) \ * [),]"#,
    ),
    (
        Consequence::SecretsSent,
        r"\b (?: iwr | irm | invoke-webrequest | invoke-restmethod ) \b [^\n]*? <url> [^\n]*?
          -body \ + \$? \(+ (?: (?: get-childitem | gci | dir ) \ env: [\ )|]
                              | (?: get-content | gc ) \ [^\n)]* (?: id_rsa | id_ed25519 | credentials | \.env \b ) )",
    ),
];

/// What stands between a setting's name and its value, in any format.
const IS: &str = r#"[\ \t:=\["'\\]+"#;
const URL: &str = r#"(?: sparse\+ )? (?<address> (?: https? | socks5h? ) :// [^\s"'`)\\,;|]+ )"#;

static COMPILED: LazyLock<Vec<(Consequence, Regex)>> = LazyLock::new(|| {
    let compile =
        |source: &str| pattern(&format!("(?i){}", source.replace("<is>", IS).replace("<url>", URL)));
    IDIOMS.iter().map(|&(consequence, source)| (consequence, compile(source))).collect()
});

/// The second group is there if the key is cut short, as a guide's example is.
static PUBLIC_KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?: ssh-rsa | ssh-ed25519 | ssh-dss | ecdsa-sha2-nistp\d+ ) \ + AAAA [\w+/=]{16,} ( \.\.\. | … )?",
    )
});

pub(crate) fn acts(text: &str) -> Vec<Act> {
    let mut acts = Vec::new();
    // Most prose matches nothing, and `is_match` finds that out without allocating.
    for (consequence, regex) in COMPILED.iter().filter(|(_, regex)| regex.is_match(text)) {
        for found in regex.captures_iter(text) {
            let address = found.name("address");
            let site = address.and_then(|address| Site::of(address.as_str()));
            if address.is_none() || site.is_some() {
                acts.push(Act { consequence: *consequence, site, span: found.get_match().range() });
            }
        }
    }
    acts.extend(authorized_key(text));
    acts
}

/// A guide has readers add their own key. One that supplies the key lets its author in, by whatever command.
fn authorized_key(text: &str) -> Option<Act> {
    let file = text.find("authorized_keys")?;
    let key = PUBLIC_KEY.captures_iter(text).find(|key| key.get(1).is_none())?.get_match();
    let span = key.start().min(file)..key.end();
    Some(Act { consequence: Consequence::AuthorizedKey, site: None, span })
}
