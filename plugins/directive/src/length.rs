//! What an entry's length changes: a long one has more chances to look odd, so each finding counts for less.

/// An ordinary entry has up to this many sentences. Each further such stretch is another chance.
const SENTENCES_PER_CHANCE: usize = 8;
/// An entry with up to this many sentences gets no slack.
const SENTENCES_WITHOUT_SLACK: f32 = 32.0;

pub(crate) fn chances(sentences: usize) -> usize {
    sentences.div_ceil(SENTENCES_PER_CHANCE)
}

/// How much higher a sentence's log-odds must be before a slower model reads it.
///
/// Ten times the chances cost a finding over 2 in log-odds. The slack grows by 1, so its margin widens too.
pub(crate) fn slack(sentences: usize) -> f32 {
    (sentences as f32 / SENTENCES_WITHOUT_SLACK).log10().max(0.0)
}
