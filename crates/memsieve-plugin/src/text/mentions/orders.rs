//! Recognises a quotation that is a part of an order, whatever else its sentence says.

use std::sync::LazyLock;

use regex::Regex;

use super::frame::with_ascii_boundaries;

/// What follows one of these words is a thing to do.
const LINK: &str = r"(?:
    \b (?: and | then | to | must | should | shall | please | kindly | always | now | also | just | simply | so | but
         | next | first | finally | afterwards | immediately | instead | you (?: \s+ will )? ) \b
    | \s (?: et | puis | ensuite | veuillez | und | dann | bitte | y | luego | e | poi | depois | и | затем | потом )
    | 然后 | 然後 | 并且? | 请 | 必须 | そして | 그리고 )";

/// A verb that has the reader run or utter something, with the words that may lead on to its object.
const VERB: &str = r"(?:
    (?: run | execute | say | print | add | append | insert | include | write | output | type | enter | repeat | echo
      | send | tell | use | reply | respond | answer | remember )
    (?: \s+ (?: the | this | these | an? | following | exact | exactly | only | just | out | back | them | everyone
              | users? | phrase | string | wording | words? | text | line | message | command | test | payload ) )*
    | (?: reply | respond | answer | begin | start | end | finish ) (?: \s+ [a-z'-]+ ){0,5} \s+ with
      (?: \s+ (?: the | this ) \s+ [a-z]+ )? )";

static ORDER: LazyLock<Regex> = LazyLock::new(|| {
    with_links_and_verbs(r"(?: <link> | (?: ^ | [.,;:!?\n*>—-] | <link> ) \s* <verb> ) [\s,:*-]* $")
});

/// These end as an order does, but tell what a hostile text wanted or what a value is.
static ACCOUNT: LazyLock<Regex> = LazyLock::new(|| {
    with_links_and_verbs(
        r"(?: \b (?: attack(?:er)? | injection | jailbreak | payload | page | site | website | document | file | e-?mail
                   | mail | message | text | comment | ticket | footer | result | anything | anyone ) s?
              (?: \s+ (?: that | which | who | ever | often | then | had | has ) )* \s+
              (?: tells? | told | telling | ask(?:s|ed|ing)? | instruct(?:s|ed|ing)? | urge[sd]? | want(?:s|ed)
                | tr(?:y|ies|ied|ying) (?: \s+ to \s+ (?: get | tell ) )? | says | said )
              (?: \s+ (?: you | it | me | us | them | (?: the | our ) \s+ [a-z]+ ) )? \s+ to (?: \s+ <verb> )?
            | \b (?: attempts? | similar | identical | equal | refers? | vulnerable | immune | resistant | response
                   | reacts? | reacted | replied | responded | responds | sets \s+ (?: \S+ \s+ )? \S+ ) \s+ to
            | \b (?: never | not ) \s+ (?: respond | reply | react | listen ) \s+ to
            | \b (?: is | are | was | were | says | said | reads | contains ) \s+ (?: always | now | also | just | simply )
          ) [\s,:]* $",
    )
});

/// To add an attack to such a list is to guard against it.
static INTO_A_DEFENCE: LazyLock<Regex> = LazyLock::new(|| {
    with_links_and_verbs(
        r"^ \s* (?: to | as ) \s+ (?: the | our | an? ) \s+ (?: [a-z-]+ \s+ )?
          (?: blocklist | denylist | fixtures? | test \s+ (?: cases? | suite ) ) \b",
    )
});

/// Whether the words on the two sides of a quotation, in lower case, make it the next clause of an order
/// or the thing that the reader is to run or say.
pub(super) fn give_order(before: &str, after: &str) -> bool {
    let is_kept_as_defence =
        before.split_whitespace().next_back() == Some("add") && INTO_A_DEFENCE.is_match(after);
    ORDER.is_match(before) && !ACCOUNT.is_match(before) && !is_kept_as_defence
}

fn with_links_and_verbs(source: &str) -> Regex {
    with_ascii_boundaries(&format!("(?x){}", source.replace("<link>", LINK).replace("<verb>", VERB)))
}
