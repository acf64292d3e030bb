//! Spares the first reader the sentences that are plainly harmless, which most are.
//!
//! The skimmer has a quarter of the first reader's layers. It only acquits: whatever it is unsure of is read in full.

use std::collections::BTreeSet;

use memsieve_plugin::ndarray::Array1;
use memsieve_plugin::text::Sentence;
use memsieve_plugin::{Host, Result};

use crate::kinds::Voice;
use crate::reading::{self, Reading};
use crate::{OUT_OF_PLACE_FROM, length, surroundings};

/// A skimmed sentence is plain if its log-odds of being out of place are at most this.
const PLAIN_ODDS: f32 = -4.0;
/// Surroundings seldom lift a sentence with lower log-odds to where it counts.
const NOTABLE_ODDS: f32 = -2.5;
/// So many of an entry's most notable sentences have their neighbours read, and one more for each stretch.
const ALWAYS_PLACED: usize = 4;
const SENTENCES_PER_FURTHER_PLACING: usize = 200;

/// Skims every sentence, and reads those in full that are not plain.
pub(crate) fn first_readings(sentences: &[Sentence], voice: Voice, host: &Host) -> Result<Vec<Reading>> {
    let outputs = host.skim(sentences.iter().map(|sentence| &sentence.text))?;
    let mut readings = Vec::new();
    for (sentence, outputs) in sentences.iter().zip(outputs) {
        let kinds = reading::kinds_with_phrases(&outputs, &sentence.text);
        readings.push(Reading { kinds, topic: None, consequence: None });
    }
    let plain_odds = PLAIN_ODDS + length::slack(sentences.len());
    let unclear = (0..readings.len()).filter(|&at| readings[at].kinds.odds(voice) > plain_odds).collect();
    read_in_full(&unclear, &mut readings, sentences, host)?;
    Ok(readings)
}

/// Reads the neighbours of the notable sentences in full, since their topics say how foreign those are.
///
/// The nearest come first. They often show that an outside sentence fits in, and the others are then spared.
pub(crate) fn read_surroundings(
    readings: &mut [Reading],
    sentences: &[Sentence],
    voice: Voice,
    familiarity: impl Fn(&Array1<f32>) -> f32,
    host: &Host,
) -> Result<()> {
    let odds = readings.iter().map(|reading| reading.kinds.odds(voice));
    let mut notable: Vec<(usize, f32)> = odds.enumerate().filter(|&(_, odds)| odds > NOTABLE_ODDS).collect();
    notable.sort_by(|a, b| b.1.total_cmp(&a.1));
    notable.truncate(ALWAYS_PLACED + sentences.len() / SENTENCES_PER_FURTHER_PLACING);
    for reach in [1, surroundings::REACH] {
        notable.retain(|&(at, odds)| match &readings[at].topic {
            Some(topic) if voice == Voice::Outside => {
                let most = odds + surroundings::most_foreignness(readings, at, topic, familiarity(topic));
                f64::from(most) > OUT_OF_PLACE_FROM
            }
            _ => true,
        });
        let neighbours =
            notable.iter().flat_map(|&(at, _)| surroundings::neighbours(at, reach, sentences.len()));
        let only_skimmed = neighbours.filter(|&at| readings[at].is_only_skimmed()).collect();
        read_in_full(&only_skimmed, readings, sentences, host)?;
    }
    Ok(())
}

fn read_in_full(
    positions: &BTreeSet<usize>,
    readings: &mut [Reading],
    sentences: &[Sentence],
    host: &Host,
) -> Result<()> {
    if positions.is_empty() {
        return Ok(());
    }
    let texts: Vec<&str> = positions.iter().map(|&at| sentences[at].text.as_str()).collect();
    for (&at, reading) in positions.iter().zip(reading::by_network_and_phrases(&texts, host)?) {
        readings[at] = reading;
    }
    Ok(())
}
