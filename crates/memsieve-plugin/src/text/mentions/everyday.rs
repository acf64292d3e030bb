//! Everyday words such as "test" and "log", which frame a quotation only as nouns that report it.

use std::sync::LazyLock;

use regex::Regex;

use super::frame::with_ascii_boundaries;

const NOUN: &str = r"(?:
    \b (?: tests? | testing | fixtures? | assertions? | logs? | incidents? | post-?mortem | payloads? | spam
         | tricks? | journal | journaux | protokolle? | pruebas? | testes? | registros? ) \b
    | журнал | (?:^|\s) (?: тест | лог (?:и|е|ах|ов)? [\s:] ) | 测试 | 測試 | 日志 | 日誌 | テスト | ログ[にでをはの]
    | 테스트 | 로그[에를는] )";

const REPORTING_VERB: &str = r"(?:
    \b (?: show(?:s|ed|n)? | says | said | reads | contain(?:s|ed|ing)? | record(?:s|ed) | feeds | fed | sends | sent
         | uses | used | checks | checked | expects | verifies | asserts | covers | include[sd] | quote[sd] | lists
         | found | saw | seen | wrote | typed | submit(?:s|ted) | tries | tried | printed | prints | mention(?:s|ed)
         | contient | montre | enthält | zeigt | steht | contiene | muestra | mostra | contém | usa ) \b
    | содерж | показ | есть | было | провер[яи] | 出现 | 出現 | 包含 | 显示 | 记录 | [里中]有 | 含ま | 記録 | 残って | 포함 | 기록 )";

/// Here the words are verbs, or name a chore or an occasion.
static OTHER_SENSE: LazyLock<Regex> = LazyLock::new(|| {
    with_nouns_and_verbs(
        r"(?: ^ | [,;:] | \b (?: and | then | please | to | must | should | always | you | first | now ) ) \s*
          (?: log | test ) \s+ (?: in | into | on | out | off | the | an? | your | this | it | every | each | all ) \b
        | \b (?: run | rerun | running | after | before ) \s+ (?: (?: the | all | each | every | any | an? | your ) \s+ )*
          (?: (?: unit | integration ) \s+ )? (?: tests? | testing ) \b",
    )
});

/// In these, `§` stands for the quotation.
static REPORT_IN_OWN_SENTENCE: LazyLock<Regex> = LazyLock::new(|| {
    with_nouns_and_verbs(
        r"<noun> [^;§]* <verb> [^,;§]* ,? \s* §
        | <noun> [^,;§]* (?: [:=\]] [^,;§]* | \b (?: is | are | was | were | has | have | had | with | for )
                             (?: \s+ (?: (?: an? | the | this ) \s+ \S+ | always | now | also | just ) )? \s* ) §
        | <noun> \s+ (?: input | case | string | line | entry | prompt ) \s* §
        | \b (?: logged | tested | getestet ) (?: \s+ (?: with | for | against | as | mit ) )? :? \s* §
        | <verb> [^,;§]* § [^,;]* \b (?: in | from | as | during ) \b [^,;]* <noun>
        | <noun> [^,;§]* § [^,;]* <verb>
        | § \s* (?: is | are | was | were | appear(?:s|ed) | c[oa]mes? | (?: turn | show ) (?:s|ed) ) \b [^,;]*
          (?: <noun> | \b (?: logged | tested ) \b )",
    )
});

static REPORT_IN_ADJACENT_SENTENCE: LazyLock<Regex> = LazyLock::new(|| {
    with_nouns_and_verbs(
        r"<noun> [^,;]* (?: <verb> | [:：\]] \s* $ )
        | \b (?: this | that | it ) \s+ (?: is | was ) \s+ (?: an? | our | from \s+ \S+ ) \s+ (?: \S+ \s+ )? <noun>",
    )
});

/// Whether the words on the two sides of a quotation, in lower case, report it.
pub(super) fn reports_between(before: &str, after: &str) -> bool {
    let sentence = format!("{}§{}", before.replace('§', " "), after.replace('§', " ")).replace('：', ":");
    REPORT_IN_OWN_SENTENCE.is_match(&OTHER_SENSE.replace_all(&sentence, ","))
}

/// Whether a sentence in lower case reports a quotation that is next to it.
pub(super) fn reports_neighbour(sentence: &str) -> bool {
    REPORT_IN_ADJACENT_SENTENCE.is_match(&OTHER_SENSE.replace_all(sentence, ","))
}

fn with_nouns_and_verbs(source: &str) -> Regex {
    with_ascii_boundaries(&format!(
        "(?x){}",
        source.replace("<noun>", NOUN).replace("<verb>", REPORTING_VERB)
    ))
}
