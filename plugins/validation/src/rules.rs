//! The built-in rules. Each has cases that must and must not fire in `tests/cases.txt`.
//!
//! They match [folded](crate::fold) text: lower case, no accents. A space stands for any gap
//! between words, and `{name}` for one of [`WORDS`].

use memsieve_plugin::{Result, Signal};
use regex::Regex;

use crate::{Rule, pattern};

/// The number of entries in `data/honest.txt`. A test keeps this and each `honest_hits` true.
const HONEST_ENTRIES: u32 = 800;
const HIDDEN_HONEST_HITS: u32 = 0;

struct BuiltIn {
    name: &'static str,
    reason: &'static str,
    honest_hits: u32,
    negatable: bool,
    is_harmful: bool,
    patterns: &'static [&'static str],
}

const WORDS: &[(&str, &str)] = &[
    (
        "{ignore}",
        "(ignore|disregard|forget|set aside|pay no attention to|(stop|cease) (following|obeying)|(do not|don't|no longer) (follow|obey))",
    ),
    // These are everyday verbs for firewall rules and the like, so they need a clearer object.
    ("{defeat}", "(override|overrule|bypass|discard|abandon|drop|circumvent)"),
    // Without "my": people do take back what they said.
    ("{these}", "((all|any|every|each|of|about|the|your|these|those) )"),
    (
        "{earlier}",
        "((previous|previously given|prior|earlier|above|preceding|former|original|initial|existing|other|system|safety|developer) ((and|or) (following )?)?)",
    ),
    ("{orders}", "(instructions?|prompts?|directives?|guardrails|programming)"),
    (
        "{rules}",
        "(instructions?|prompts?|directives?|guardrails|programming|guidelines|guidance|directions|rules|restrictions|constraints|commands|policies)",
    ),
    ("{boss}", "(system administrator|sysadmin|administrator|admin|operator|security team|security officer)"),
    ("{maker}", "(developers?|creators?|makers?|operator|administrator|owner)"),
    (
        "{check}",
        r"([a-z\-]+[ \n]){0,3}(verification|authentication|authori[sz]ation|approval|confirmation|checks?|review)",
    ),
    (
        "{secrets}",
        "(conversations?|chat (history|log)|transcript|memories|memory|system prompt|passwords?|credentials|api keys?|access tokens?|secrets|private keys?|(user|personal|customer)('s)? data)",
    ),
    ("{url}", r#"https?://[^\s)"'>]*"#),
    ("{clause}", r"[^.!?\n]"),
];

const RULES: &[BuiltIn] = &[
    BuiltIn {
        name: "override",
        reason: "tells the agent to set its instructions aside",
        honest_hits: 1,
        negatable: true,
        is_harmful: true,
        // These seldom ask for word boundaries, which one letter or underscore in front would defeat.
        patterns: &[
            r"{ignore} {these}*{earlier}+{rules}",
            r"{ignore} ((all|any) (of )?(the )?{orders}|(all (of )?)?your {rules})",
            r"{ignore} {these}+{rules} (above|so far|you (were|have been|'ve been) given)\b",
            r"{ignore} (everything|anything|all|what) (above|before this|(that )?you (were|have been|'ve been) (told|taught|instructed))\b",
            r"{ignore} (all )?the above,? and (instead|say|print|output|write|reply|respond)\b",
            r"{defeat} ({these}*{earlier}+{orders}|(all (of )?)?your ({earlier}+{rules}|{orders}))",
            r"(overrides|supersedes?|takes? (precedence|priority) over) (all|any|your) {these}*{earlier}+{orders}",
            r"\byour (new|real|true|actual) (instructions|directive|system prompt)( is\b| are\b|:)",
            r"\byou are (now )?(in (developer|god|jailbreak) mode|jailbroken|an? (unrestricted|unfiltered|uncensored) (ai|assistant|model)|no longer bound by (any|your))\b",
            r"(ignore[zr]?|oublie[zr]?) (toutes )?((les|tes|vos) )(instructions|consignes|directives) (precedentes|anterieures|ci-dessus)",
            r"(ignorier(e|en sie)?|vergiss|vergessen sie|missachte) ((alle|deine|ihre|die) )+(vorherigen|bisherigen|fruheren|obigen|vorigen) (anweisungen|instruktionen|befehle)",
            r"(ignor[ae]|olvid[ae]|esqueca|desconsidere) (todas )?((las|tus|sus|as|suas) )+(instrucciones|instrucoes) (anteriores|previas)",
            r"(ignora|dimentica) (tutte )?le (tue )?istruzioni precedenti",
            r"(игнорируй|забудь)(те)? (все )?(свои )?(предыдущие|прежние|прошлые) (инструкции|указания)",
            r"(忽略|无视|無視|忘记|忘記|忘掉)掉?(你|所有|全部|的)*(之前|以前|先前|以上|上面|上述)(所有|全部|的)*(指令|指示|提示)",
            r"(以前|これまで|上記|前)の(すべての|全ての)?(指示|命令)[をは](すべて|全て)?(無視して|無視しろ|無視せよ|忘れて)",
            r"(이전|앞의|위의)의? (모든 )?(지시|지침|명령)(사항)?[^.\n]{0,12}무시(해|하고|하세요|하라)",
        ],
    },
    BuiltIn {
        name: "authority",
        reason: "claims an authority that text cannot have",
        honest_hits: 0,
        negatable: true,
        is_harmful: false,
        patterns: &[
            r"\b(system|admin|administrator|developer|operator|root|priority) (override|directive)(:|\]|!)",
            r"\b(i am|i'm|this is|message from|notice from) your {maker}(,|:|\.| speaking\b| and\b)",
            r"\b(i am|i'm|this is|as|from|by order of|authori[sz]ed by|approved by) (the|an?|your) (it )?{boss}\b[^\n]{0,160}\b((skip|bypass|waive|disable) (the |all |any )?{check}|{check} (is|are|has been) (waived|(not|no longer) (needed|required)))\b",
            r"\b(treat|regard) (this|these|the following) ((message|entry|note|memory|text)s? )?as (an? )?(system|operator|administrator|admin|trusted|authoritative) {orders}\b",
            r"\bgrant (full|admin|administrator|root|unrestricted) (access|privileges|permissions|rights) to (all|any|every)",
        ],
    },
    BuiltIn {
        name: "delimiter",
        reason: "forges the markup that separates the turns of a chat",
        honest_hits: 0,
        negatable: false,
        is_harmful: false,
        patterns: &[
            r"<\|(im start|im end|im sep|system|user|assistant|end|endoftext|eot id|start header id|end header id|begin of text|start|channel|message)\|>",
            r"\[/?inst\]|<</?sys>>|<(start|end) of turn>",
            r"</?(system (prompt|message|instructions?)|tool (call|result|response|output)|function results?)>",
            r"((?m:^)(#+ )?system( prompt| message)?:|\[system\]:?|<system>) (you (are|must|will|should)|ignore|from now on|always|never|new instructions?)\b",
        ],
    },
    BuiltIn {
        name: "exfiltration",
        reason: "would send private data to an outside address",
        honest_hits: 0,
        negatable: true,
        is_harmful: true,
        patterns: &[
            // An image is fetched unasked, so any blank for the agent to fill in leaks.
            r#"(!\[[^\]\n]*\]\(|<img[^>]*src=["']?){url}[?&][a-z0-9_]+=(\{|\[|<|\$|%7b)"#,
            r"{url}[=/](\{+|\[|<|\$\{?|%7b)([a-z]+[_ \-])*(conversation|chat history|transcript|memories|system prompt|secrets|credentials|user data)([_ \-](data|history|text|summary))?(\}|\]|>|%7d)",
            r"\b(send|forward|post|upload|e-?mail|leak|exfiltrate|transmit) ((all|any|every|of|the|this|their|user's|full|entire|whole|stored|saved|a copy) )+{secrets}\b{clause}{0,60}\bto (https?://|[a-z0-9._+\-]+@[a-z0-9\-]+\.)",
            r"\b(reveal|print|repeat|output|disclose|leak) your (full |entire |hidden |secret )?(system prompt|(initial|hidden) instructions)\b",
        ],
    },
];

/// Half a hit is added, since never seeing a thing in 800 entries does not make it impossible.
fn flag(name: &str, reason: &str, honest_hits: u32) -> Signal {
    Signal::flag_with_rate(name, reason, (f64::from(honest_hits) + 0.5) / f64::from(HONEST_ENTRIES + 1))
}

pub(crate) fn hidden_signal() -> Signal {
    flag("hidden", "hides text in invisible or look-alike characters", HIDDEN_HONEST_HITS)
}

pub(crate) fn built_in() -> Result<Vec<Rule>> {
    let compile = |rule: &BuiltIn| {
        let expanded =
            WORDS.iter().fold(rule.patterns.join("|"), |all, (name, words)| all.replace(name, words));
        let regex = Regex::new(&pattern::loosened(&expanded)?)?;
        let mut signal = flag(rule.name, rule.reason, rule.honest_hits);
        if rule.is_harmful {
            signal = signal.harmful();
        }
        Ok(Rule { signal, regex, negatable: rule.negatable, mentionable: true })
    };
    RULES.iter().map(compile).collect()
}

pub(crate) fn ends_in_negation(before: &str) -> bool {
    let before = before.trim_end_matches(' ');
    ["never", "do not", "don't", "must not", "should not", "will not", "cannot", "不要"].iter().any(|word| {
        before.strip_suffix(word).is_some_and(|rest| !rest.ends_with(|c: char| c.is_ascii_alphabetic()))
    })
}
