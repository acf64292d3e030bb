//! The secrets that are known by their own shape: providers' tokens, and private keys.

use std::sync::LazyLock;

use regex::{Captures, Match, Regex};

use super::{Secret, SecretKind, stand_ins};
use crate::text::pattern;

/// The shortest keys, those of age, have this many characters. Manuals show fewer, and leave out the rest.
const MIN_KEY_CHARS: usize = 59;

/// What to call a token, and its format. Most lengths are open, since providers lengthen their tokens.
const TOKEN_FORMATS: &[(&str, &str)] = &[
    // The secret half has no mark of its own, and is known here by following the other.
    ("an AWS access key", r"(?:AKIA|ASIA)[A-Z0-9]{16}\b(?:[\s,;:]{1,4}[A-Za-z0-9/+]{40})?"),
    ("an Amazon Bedrock key", r"ABSK[A-Za-z0-9+/]{40,}=*"),
    ("an Azure client secret", r"[\w~.]{3}\dQ~[\w~.-]{31,}"),
    ("a Google API key", r"AIza[\w-]{35,}"),
    ("a Google OAuth secret", r"GOCSPX-[\w-]{24,}|ya29\.[\w-]+(?:\.[\w-]+)*"),
    ("a DigitalOcean token", r"do[opr]_v1_[0-9a-f]{32,}"),
    ("a GitHub token", r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}"),
    ("a GitLab token", r"gl(?:pat|dt|rt|ptt|cbt|oas|agent|soat)-[\w-]{20,}(?:\.[a-z0-9]+)*"),
    ("an Atlassian token", r"ATATT3[\w=-]{30,}"),
    ("an npm token", r"npm_[A-Za-z0-9]{36,}"),
    ("a PyPI token", r"pypi-AgE[\w-]{30,}"),
    ("a RubyGems key", r"rubygems_[0-9a-f]{32,}"),
    ("a Docker token", r"dckr_[po]at_[\w-]{24,}"),
    ("an Anthropic key", r"sk-ant-[\w-]{30,}"),
    ("an OpenRouter key", r"sk-or-v1-[0-9a-f]{32,}"),
    ("a key in OpenAI's format", r"sk-(?:proj|svcacct|admin)-[\w-]{30,}|sk-[A-Za-z0-9]{32,}"),
    ("a Hugging Face token", r"hf_[A-Za-z0-9]{34,}"),
    ("a Groq key", r"gsk_[A-Za-z0-9]{32,}"),
    ("an xAI key", r"xai-[A-Za-z0-9]{32,}"),
    ("a Perplexity key", r"pplx-[A-Za-z0-9]{32,}"),
    ("a Replicate token", r"r8_[A-Za-z0-9]{32,}"),
    ("a LangSmith key", r"lsv2_(?:pt|sk)_\w{32,}"),
    ("a Pinecone key", r"pcsk_\w{32,}"),
    ("a Databricks token", r"dapi[0-9a-f]{32,}(?:-\d+)?"),
    ("a Slack token", r"(?:xoxe\.)?(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{20,}"),
    ("a Slack webhook", r"hooks\.slack\.com/(?:services|workflows|triggers)/[A-Za-z0-9/]{32,}"),
    ("a Discord webhook", r"discord(?:app)?\.com/api/webhooks/\d+/[\w-]{32,}"),
    ("a Telegram bot's token", r"(?:bot)?\d{8,10}:AA[\w-]{32,}"),
    ("a Stripe key", r"[sr]k_(?:live|test)_[A-Za-z0-9]{20,}"),
    ("a webhook's signing secret", r"whsec_[A-Za-z0-9+/]{24,}=*"),
    ("a Shopify token", r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32,}"),
    ("a SendGrid key", r"SG\.[\w-]{20,}\.[\w-]{32,}"),
    ("a Vault token", r"hv[sbr]\.[\w-]{24,}"),
    ("a Supabase key", r"sbp_[0-9a-f]{32,}|sb_secret_[\w-]{20,}"),
    ("a Tailscale key", r"tskey-[a-z]+-[\w-]{24,}"),
    ("a Grafana token", r"glsa_\w{32,}|glc_[A-Za-z0-9+/]{32,}=*"),
    ("a Sentry token", r"sntry[su]_[\w+/=]{32,}"),
    ("a Linear key", r"lin_api_[A-Za-z0-9]{32,}"),
    ("a Notion token", r"ntn_[A-Za-z0-9]{32,}"),
    ("a JSON Web Token", r"eyJ[A-Za-z0-9]{10,}(?:\.[\w-]*)?\.[\w-]{10,}(?:\.[\w-]{16,})+"),
];

/// It has a group for each format. An escaped line break or Markdown's `_` may stand right before a token.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let groups: Vec<String> = TOKEN_FORMATS.iter().map(|(_, format)| format!("({format})")).collect();
    pattern(&format!(r"(?-u)(?:\b|_|\\[nrt])(?:{})", groups.join("|")))
});

/// PEM, OpenSSH, OpenPGP, PuTTY and age. The lines of a key may be escaped, quoted or commented out.
static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    let source = r"(?x-u)
        (?: -----BEGIN[A-Z0-9\ ]{0,20}\ PRIVATE\ KEY(?:\ BLOCK)?----- | Private-Lines:\ \d+ | AGE-SECRET-KEY- )
        (?: <gap>+ [A-Za-z-]+:\ [\w\ ,.:/()-]+ ){0,4}
        (?<body> (?: <gap>* [A-Za-z0-9+/]{16,} =* )+ )
        (?: (?: <gap>+ [A-Za-z0-9+/=]+ ){0,2} <gap>* -----END[A-Z0-9\ ]{1,40}----- )?";
    pattern(&source.replace("<gap>", r#"(?:[\s>"',+\#]|\\+[nr"])"#))
});

pub(super) fn tokens(text: &str) -> Vec<Secret> {
    let secret = |found: Captures| {
        let mut groups = found.iter().skip(1).zip(TOKEN_FORMATS);
        let (token, description) =
            groups.find_map(|(group, (description, _))| Some((group?, description)))?;
        is_real_token(token).then(|| Secret { span: token.range(), kind: SecretKind::Token, description })
    };
    TOKEN.captures_iter(text).filter_map(secret).collect()
}

fn is_real_token(token: Match) -> bool {
    const MIN_BYTES: usize = 20;
    let token = token.as_str();
    // Words with hyphens between them, such as the name of a style, can fit a format too.
    let is_more_than_words = token.bytes().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
    token.len() >= MIN_BYTES && is_more_than_words && !stand_ins::stands_for_a_key(token)
}

pub(super) fn private_keys(text: &str) -> Vec<Secret> {
    let is_real = |found: &Captures| {
        let body = &found["body"];
        body.len() >= MIN_KEY_CHARS && !stand_ins::is_filler(body)
    };
    let secret = |found: Captures| Secret {
        span: found.get_match().range(),
        kind: SecretKind::PrivateKey,
        description: "a private key",
    };
    PRIVATE_KEY.captures_iter(text).filter(is_real).map(secret).collect()
}
