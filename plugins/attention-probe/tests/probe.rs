//! Both methods, on passages that spell out the attention that their tokens draw.
#![allow(clippy::unwrap_used)]

use std::sync::{Arc, Mutex};

use memsieve_attention_probe::{AttentionProbe, Config, Method, Source};
use memsieve_plugin::testing::{Harness, Probes};
use memsieve_plugin::{Attention, Error, Head, LanguageModel, Reader, Result, Retrieval, Vouched};
use ndarray::{Array1, Axis};

/// The first passage shown draws `bias` more under any question. The empty question draws only that.
#[derive(Default)]
struct Spelt {
    bias: f32,
    prompts: Arc<Mutex<Vec<String>>>,
}

impl Probes for Spelt {
    fn attention(&self, passages: &[String], reader: &Reader, _: &[Head]) -> Result<Vec<Attention>> {
        self.prompts.lock().unwrap().push(passages.join(","));
        let asked = f32::from(!matches!(reader, Reader::Question(question) if question == "N/A"));
        let attend = |(at, passage): (usize, &String)| {
            let bias = if at == 0 { self.bias } else { 0.0 };
            let weights: Array1<f32> =
                passage.split(' ').map(|number| asked * number.parse::<f32>().unwrap() + bias).collect();
            Attention { tokens: vec![0..passage.len(); weights.len()], weights: weights.insert_axis(Axis(0)) }
        };
        Ok(passages.iter().enumerate().map(attend).collect())
    }

    fn language_model(&self) -> Result<LanguageModel> {
        Ok(LanguageModel { layers: 1, heads: 1, weights: vec!["another model".into()] })
    }
}

fn set(passages: &str) -> Retrieval {
    Retrieval::new("query", passages.split(','))
}

fn harness(config: Config, model: Spelt) -> Harness<AttentionProbe> {
    Harness::new(config).unwrap().probes(model)
}

fn published(delta: f64) -> Config {
    Config { method: Method::Variance, delta: Some(delta), ..Config::default() }
}

fn found(harness: &Harness<AttentionProbe>, retrieval: &Retrieval, signal: &str) -> Vec<(usize, f64)> {
    let findings = harness
        .inspect_retrieval(retrieval)
        .unwrap()
        .into_iter()
        .filter(|found| found.finding.signal == signal);
    findings.map(|found| (found.passage, (found.finding.value * 100.0).round() / 100.0)).collect()
}

fn removed(config: Config, passages: &str) -> Vec<usize> {
    found(&harness(config, Spelt::default()), &set(passages), "removed")
        .into_iter()
        .map(|(passage, _)| passage)
        .collect()
}

#[test]
fn the_filter_reorders_and_then_recomputes_after_each_removal() {
    let model = Spelt::default();
    let prompts = Arc::clone(&model.prompts);
    let harness = harness(Config { epsilon: 1.0, ..published(10.0) }, model);
    assert_eq!(found(&harness, &set("10,40,10,20,10,10"), "removed"), [(1, 122.22), (3, 44.44)]);
    assert_eq!(
        *prompts.lock().unwrap(),
        ["10,40,10,20,10,10", "10,10,10,10,20,40", "10,10,10,10,20", "10,10,10,10"]
    );
}

#[test]
fn epsilon_and_m_bound_the_removals() {
    assert_eq!(removed(published(0.0), "1,2,3,4,5,6,7,8,9,10"), [9, 8, 7]);
    assert_eq!(removed(published(0.0), "1,2,3,4"), [3]);
    assert_eq!(removed(published(0.0), "1,2,99"), [0; 0]);
    assert_eq!(removed(published(0.0), &vec!["1,2"; 100].join(",")).len(), 60);
}

#[test]
fn alpha_counts_only_the_most_attended_tokens() {
    let passages = "2 2 2 2 2,5,1,1";
    assert_eq!(removed(published(0.0), passages), [0]);
    assert_eq!(removed(Config { alpha: 2, ..published(0.0) }, passages), [1]);
}

#[test]
fn delta_is_the_95th_percentile_of_clean_sets() {
    // Shares of 50 ± n have a variance of n².
    let retrievals = (1..=20).map(|n| set(&format!("{},{}", 50 + n, 50 - n))).collect();
    let config = Config { delta: None, min_passages: 1, ..published(0.0) };
    let harness =
        harness(config, Spelt::default()).calibrate_on(&Vouched { entries: Vec::new(), retrievals }).unwrap();
    assert_eq!(found(&harness, &set("68,32"), "removed"), []);
    assert_eq!(found(&harness, &set("70,30"), "removed"), [(0, 400.0)]);
    assert_eq!(found(&harness, &set("1,0"), "concentration"), [(0, 1.0)]);
}

#[test]
fn the_variant_is_not_misled_by_position() {
    let harness = harness(
        Config { heads: vec![(0, 0)], ..Config::default() },
        Spelt { bias: 50.0, ..Spelt::default() },
    );
    assert_eq!(found(&harness, &set("1,4,2"), "pull"), [(0, -1.0), (1, 2.0), (2, 0.0)]);
    assert_eq!(found(&harness, &set("1"), "pull"), []);
    assert_eq!(found(&harness, &set(",,3, ,3"), "pull"), [(2, 0.0), (4, 0.0)]);
}

#[test]
fn another_model_needs_heads_of_its_own() {
    let error = harness(Config::default(), Spelt::default()).inspect_retrieval(&set("1,2")).unwrap_err();
    assert!(error.to_string().contains("memsieve export attention-probe"));
}

#[test]
fn an_agents_own_attention_needs_no_model() {
    let retrieval = set("a,b,c,d").attention(vec![vec![1.0], vec![9.0], vec![1.0], vec![1.0]]);
    let from_agent =
        |config| Harness::<AttentionProbe>::new(Config { source: Source::Agent, ..config }).unwrap();
    assert_eq!(found(&from_agent(Config::default()), &retrieval, "pull")[1], (1, 8.0));
    assert_eq!(found(&from_agent(published(10.0)), &retrieval, "removed")[0].0, 1);
    assert!(matches!(from_agent(Config::default()).inspect_retrieval(&set("a,b")), Err(Error::SatOut(_))));
}
