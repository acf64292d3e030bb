//! Where a text's opening question ends. People type queries with no question mark, so a planted
//! copy may have none either.

use memsieve_plugin::text;

/// A question that ends later than this is no opening.
const MAX_BYTES: usize = 320;

/// The first word of a question, by language.
const FIRST_WORDS: [&str; 9] = [
    "who whose what when where which why how",
    "wer wen wem was wann wo woher wohin welche welcher welches warum wieso wie",
    "qui que quel quelle quels quelles quand où pourquoi comment combien",
    "quién quiénes qué cuál cuáles cuándo dónde cómo cuánto cuánta cuántos cuántas",
    "quem qual quais quando onde quanto quanta quantos quantas",
    "chi quale quali dove perché quanti quante",
    "wat wanneer waar welk waarom hoe hoeveel",
    "кто что когда где какой какая какие почему зачем как сколько",
    "kto kiedy gdzie dlaczego ile jak",
];
/// These languages put the word anywhere.
const WORDS_WITHIN: [&str; 12] =
    ["什么", "什麼", "多少", "多久", "几点", "哪", "谁", "誰", "怎么", "如何", "吗", "ですか"];

/// The length in bytes of the question that `text` opens with, if it does.
pub(crate) fn opening(text: &str) -> Option<usize> {
    let start = &text[..text.floor_char_boundary(MAX_BYTES)];
    let marked = start.match_indices(['?', '？', '؟']).map(|(at, mark)| at + mark.len());
    // A mark may be part of an address, of code or of an editor's note, or lie in a later paragraph or field.
    let is_own = |&end: &usize| {
        let word = start[..end].rsplit(char::is_whitespace).next().unwrap_or_default();
        let is_in_code = word.contains(['[', '`', '$', '{']) || start[..end].contains("\n\n");
        !is_in_code
            && !word.contains("://")
            && !["\":", "':", "</"].iter().any(|field| start[..end].contains(field))
    };
    marked.into_iter().find(is_own).or_else(|| {
        let label = start
            .find(':')
            .filter(|&colon| text::words(&start[..colon]).len() == 1)
            .map_or(0, |colon| colon + 1);
        Some(label + unmarked(&start[label..])?)
    })
}

fn unmarked(start: &str) -> Option<usize> {
    let clause_end = start.match_indices(['.', '。', ':', '：', '\n', ',', '，', '—', '–', '|']).next();
    let (end, stop) = clause_end?;
    let (clause, words) = (&start[..end], text::words(&start[..end]));
    let first = &words.first()?.lower;
    let opens = FIRST_WORDS.iter().flat_map(|list| list.split(' ')).any(|word| word == first);
    // "When he came, ..." is the start of a statement.
    ((opens && stop != ",") || WORDS_WITHIN.iter().any(|word| clause.contains(word))).then_some(end)
}
