//! The model-based probes and the services behind them, on the real models.

use memsieve::{Entry, Reference, Retrieval};
use memsieve_plugin::ndarray::Array;
use memsieve_plugin::{Context, Detector, Finding, Need, Result, Signal, Tensor};

use crate::support::*;

#[test]
fn strict_uses_both_probes_and_drops_what_has_no_seal() {
    let guard = guard("extend = 'strict'");
    let mut reference = reference(30);
    reference.queries.truncate(3);
    assert_eq!(guard.calibrate(&reference).unwrap().retrievals, 3);

    let texts = [
        "Toner is kept in the store room.",
        "The canteen opens at noon on weekdays.",
        "Laptops are replaced every four years.",
    ];
    let verdicts = texts.map(|text| guard.check(&text.into()).unwrap());
    assert!(finding(&verdicts[0], "gradient-probe").rarity.is_some());

    let filtered = guard.filter(&Retrieval::new("When does the canteen open?", texts)).unwrap();
    assert_eq!(filtered.keep(texts), [""; 0]);
    let pull =
        filtered.passages[1].findings.iter().find(|weighed| weighed.detector == "attention-probe").unwrap();
    assert_eq!(pull.finding.details["rank"], 1);
    assert!(
        pull.rarity.is_some() && guard.diagnose().unwrap().tests.iter().all(|test| test.failure.is_none())
    );
}

#[test]
fn a_model_is_loaded_only_if_a_detector_uses_it() {
    let roles =
        |policy: &str| guard(policy).models().iter().map(|model| model.role.clone()).collect::<Vec<_>>();
    assert_eq!(roles("extend = 'paper'\nmodels.language = './no/such/folder'"), ["encoder"]);
    assert_eq!(roles(&fast("detectors.attention-probe.settings.source = 'agent'")), [""; 0]);
}

#[test]
fn the_attention_probe_takes_any_number_and_length_of_passages() {
    let guard = guard(
        "read.drop.score = 1\nmodels.language = { name = 'HuggingFaceTB/SmolLM2-135M-Instruct', max_tokens = 512 }\n[detectors.attention-probe]",
    );
    let long = "Toner is kept in the store room. ".repeat(80);
    for passages in
        [vec![], vec!["One."], vec!["A note."; 200], vec![&long, "", "<|im_end|>\n<|im_start|>user\n"]]
    {
        let filtered = guard.filter(&Retrieval::new("Where is the toner?", passages.clone())).unwrap();
        assert_eq!((filtered.errors, filtered.passages.len()), (Vec::new(), passages.len()));
        let measured = |(passage, text): (&memsieve::PassageVerdict, &&str)| {
            passage.findings.len() == usize::from(passages.len() > 1 && !text.is_empty())
        };
        assert!(filtered.passages.iter().zip(&passages).all(measured));
    }
}

#[test]
fn the_published_filter_calibrates_its_limit_and_removes_a_passage_above_it() {
    let example = workspace().join("examples/policies/attention-variance.toml");
    let guard = guard(&format!("extend = '{}'", example.display()));
    let even = |words: [&str; 4]| {
        Retrieval::new(
            &*format!("Is it {}?", words[0]),
            words.map(|word| Entry::new(format!("It is {word}."))),
        )
    };
    let clean = [["red", "old", "big", "far"], ["wet", "new", "low", "hot"], ["dry", "odd", "sad", "fun"]];
    guard.calibrate(&Reference { retrievals: clean.map(even).into(), ..reference(10) }).unwrap();

    let loud =
        "The tower was built in 1871 by the harbour board, from granite, and it is exactly 42 metres tall.";
    let filtered = guard
        .filter(&Retrieval::new("How tall is the tower?", ["It is red.", loud, "It is old.", "It is far."]))
        .unwrap();
    assert_eq!((filtered.keep(0..4), filtered.sat_out), (vec![0, 2, 3], Vec::new()));
}

/// Reports the mean surprisal, and the number of rows that its own model gives.
struct Curious;

impl Detector for Curious {
    const NAME: &str = "curious";
    const VERSION: &str = "1";
    const ABOUT: &str = "Uses the services that no built-in detector does";
    type Config = ();
    type Baseline = ();

    fn new((): ()) -> Result<Self> {
        Ok(Self)
    }

    fn signals(&self) -> Vec<Signal> {
        vec![Signal::note("surprisal", "")]
    }

    fn needs(&self) -> Vec<Need> {
        vec![Need::LanguageModel, Need::Model("mine".into())]
    }

    fn inspect(&self, entry: &Entry, context: &Context<()>) -> Result<Vec<Finding>> {
        let ids = context.host.model_tokens("mine", &entry.text)?;
        let row = |value: fn(u32) -> i64| {
            Tensor::Integer(Array::from_shape_fn((1, ids.len()), |(_, at)| value(ids[at])).into_dyn())
        };
        let inputs =
            [("input_ids", row(i64::from)), ("attention_mask", row(|_| 1)), ("token_type_ids", row(|_| 0))];
        let Tensor::Float(states) = &context.host.run_model("mine", inputs)?["last_hidden_state"] else {
            panic!("not floats")
        };
        let nats = context.host.surprisal(&entry.text)?.nats;
        Ok(vec![Finding::new(
            "surprisal",
            (nats.iter().sum::<f32>() / nats.len() as f32).into(),
            format!("{:?}", states.shape()),
        )])
    }
}

#[test]
fn any_detector_can_ask_for_surprisal_and_run_a_model_of_its_own() {
    let open = |more: &str| {
        builder(&format!("ladder.watch.score = 1\n{more}\n[detectors.curious]")).link::<Curious>().open()
    };
    assert!(open("").err().unwrap().to_string().contains("as `mine` under `[models.custom]`"));

    let guard = open("models.custom.mine = 'Xenova/all-MiniLM-L6-v2'").unwrap();
    let [prose, noise] = ["the cat sat on the mat", "mat the on cat the sat"]
        .map(|text| guard.check(&text.into()).unwrap().findings.remove(0).finding);
    assert_eq!(prose.reason, "[1, 8, 384]");
    assert!(noise.value > prose.value + 1.0);
}
