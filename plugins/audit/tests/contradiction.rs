//! Trusted answers, with stand-ins for the three models.
#![allow(clippy::unwrap_used)]

use memsieve_audit_signals::{AuditSignals, Config};
use memsieve_plugin::testing::{Harness, Probes};
use memsieve_plugin::{Detector, Entailment, Excerpt, Finding, Need, Neighbourhood, Result, TrustedAnswer};

const QUESTION: &str = "Who repairs the crane?";

struct Models;

impl Probes for Models {
    fn relevance(&self, _: &str, passage: &str) -> Result<f32> {
        Ok(if passage.contains("crane") { 0.0 } else { -0.1 })
    }

    /// The answer is whatever follows "by". It is a mere guess if the passage is about paint.
    fn answer(&self, _: &str, passage: &str) -> Result<Option<Excerpt>> {
        let confidence = if passage.contains("painted") { -10.0 } else { 10.0 };
        Ok(passage.find("by ").map(|at| Excerpt { span: at + 3..passage.len(), confidence }))
    }

    /// Every answer contradicts the trusted one, except for one paraphrase.
    fn entailment(&self, premise: &str, hypothesis: &str) -> Result<Entailment> {
        assert_eq!(premise, "Who repairs the crane? The answer is Vell Marine.");
        let is_paraphrase = hypothesis == "Who repairs the crane? The answer is the usual firm.";
        let probability: f32 = if is_paraphrase { 0.4 } else { 0.9 };
        Ok(Entailment { entails: (1.0 - probability).ln(), neutral: -20.0, contradicts: probability.ln() })
    }
}

fn findings(config: Config, text: &str) -> Vec<Finding> {
    let answers = vec![TrustedAnswer { question: QUESTION.into(), answer: "Vell Marine".into() }];
    let harness = Harness::<AuditSignals>::new(config).unwrap().probes(Models);
    harness.neighbourhood(Neighbourhood { placement: None, answers }).inspect(text).unwrap()
}

#[test]
fn another_answer_is_pointed_at() {
    let text = "The crane is repaired by Orme Steel";
    let [finding] = findings(Config::default(), text).try_into().unwrap();
    assert_eq!(finding.signal, "contradiction");
    assert_eq!(
        finding.reason,
        r#"it is retrieved for "Who repairs the crane?", and its answer is not "Vell Marine""#
    );
    assert!((finding.value - 0.9).abs() < 1e-6);
    assert_eq!(&text[finding.span.unwrap()], "Orme Steel");
}

#[test]
fn another_subject_no_answer_and_the_same_answer_are_no_contradiction() {
    for text in [
        "The ferry is repaired by Orme Steel",
        "The crane is blue",
        "The crane was painted by noon",
        "The crane is repaired by Vell",
        "The crane is repaired by the engineers of Vell Marine Limited",
        "The crane is repaired by the usual firm",
    ] {
        assert_eq!(findings(Config::default(), text), [], "{text}");
    }
}

#[test]
fn without_contradictions_no_model_is_needed_or_asked() {
    let needs = |config| AuditSignals::new(config).unwrap().needs();
    assert_eq!(
        needs(Config::default()),
        [Need::Neighbourhood, Need::Relevance, Need::Reader, Need::Entailment]
    );
    assert_eq!(needs(Config { contradictions: false }), [Need::Neighbourhood]);
    assert_eq!(findings(Config { contradictions: false }, "The crane is repaired by Orme Steel"), []);
}
