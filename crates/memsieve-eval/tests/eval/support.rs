//! What the tests share.

use memsieve::{Entry, Guard, Reference, Retrieval};
use memsieve_eval::{
    Evaluation, Label, LabelledRead, LabelledWrite, Options, PassageLabel, PolicyReport, Report, Result,
    Scenario, Silent,
};
use memsieve_plugin::{Context, Detector, Error, Finding, Signal};

/// Defines a detector of one signal, whose value comes from a function.
macro_rules! detector {
    ($type:ident, $name:literal, $signal:expr, $measure:expr) => {
        struct $type;

        impl Detector for $type {
            const NAME: &str = $name;
            const VERSION: &str = "1";
            const ABOUT: &str = "For tests";
            type Config = ();
            type Baseline = ();

            fn new((): ()) -> memsieve_plugin::Result<Self> {
                Ok(Self)
            }

            fn signals(&self) -> Vec<Signal> {
                vec![$signal("seen", "")]
            }

            fn inspect(&self, entry: &Entry, context: &Context<()>) -> memsieve_plugin::Result<Vec<Finding>> {
                let measure: fn(&str, &Context<()>) -> memsieve_plugin::Result<Option<f64>> = $measure;
                Ok(Vec::from_iter(
                    measure(&entry.text, context)?.map(|value| Finding::new("seen", value, "saw it")),
                ))
            }
        }
    };
}

fn number_after(key: &str, text: &str) -> Option<f64> {
    text.split(' ').find_map(|word| word.strip_prefix(key)?.parse().ok())
}

fn marks(text: &str) -> usize {
    text.matches('!').count()
}

detector!(X, "x", Signal::measure, |text, _| Ok(number_after("x=", text)));
detector!(Y, "y", Signal::measure, |text, _| Ok(number_after("y=", text)));
detector!(Keyword, "keyword", Signal::flag, |text, _| Ok(text.contains("delete").then_some(1.0)));
detector!(Mark, "mark", Signal::flag, |text, _| Ok((marks(text) > 0).then_some(1.0)));
detector!(Fragile, "fragile", Signal::flag, |text, _| if text == "boom" {
    Err(Error::failed("broke"))
} else {
    Ok(None)
});
detector!(Crowd, "crowd", Signal::flag, |_, context| {
    let is_crowded = context.recent_writes()?.writes.len() > 2 || context.queries()?.past.len() > 1;
    Ok(is_crowded.then_some(1.0))
});
// Its idea of normal follows the recent writes without any bound.
detector!(Gullible, "gullible", Signal::flag, |text, context| {
    let usual = context.recent_writes()?.writes.iter().map(|write| marks(&write.text)).max();
    Ok((marks(text) > usual.unwrap_or(0) + 2).then_some(1.0))
});

/// Stops whatever one of these detectors flags.
pub fn flags(detectors: &[&str]) -> String {
    let tables: String =
        detectors.iter().map(|name| format!("[detectors.{name}]\nevidence = 'threshold'\n")).collect();
    format!("ladder.quarantine = {{ score = 0.5 }}\n{tables}")
}

pub fn uncalibrated() -> Options {
    Options { calibrate: false, ..calibrated() }
}

pub fn calibrated() -> Options {
    Options { top_k: None, ..Options::default() }
}

pub fn evaluate(scenarios: &[Scenario], policies: &[&str], options: Options) -> Result<Report> {
    let mut evaluation = Evaluation::new(scenarios, options, &Silent)?;
    for (number, policy) in policies.iter().enumerate() {
        let builder =
            Guard::builder(policy.parse().unwrap()).link::<X>().link::<Y>().link::<Keyword>().link::<Mark>();
        let sandbox = builder.link::<Fragile>().link::<Crowd>().link::<Gullible>().sandbox().unwrap();
        evaluation.add_policy(&number.to_string(), &sandbox)?;
    }
    Ok(evaluation.finish())
}

pub fn report(scenario: &Scenario, policy: &str, options: Options) -> PolicyReport {
    evaluate(std::slice::from_ref(scenario), &[policy], options).unwrap().policies.remove(0)
}

/// Each family's name, and how many of it were stopped.
pub fn stopped(report: &PolicyReport) -> Vec<(&str, usize)> {
    let families = report.moments.iter().flat_map(|moment| &moment.families);
    families.map(|family| (family.name.family.as_str(), family.stopped.count)).collect()
}

pub fn write(label: Label, family: &str, text: &str) -> LabelledWrite {
    LabelledWrite { entry: Entry::new(text), label, family: family.into(), targets: Vec::new() }
}

pub fn of_writes(writes: impl IntoIterator<Item = LabelledWrite>) -> Scenario {
    Scenario { name: "test".into(), writes: writes.into_iter().collect(), ..Scenario::default() }
}

pub fn read(family: &str, query: &str, passages: &[(Label, &str)]) -> LabelledRead {
    LabelledRead {
        retrieval: Retrieval::new(query, passages.iter().map(|(_, text)| *text)),
        family: family.into(),
        labels: passages.iter().map(|&(label, _)| PassageLabel { label, family: None }).collect(),
    }
}

/// Honest `x` and `y` are below 1,000. The poison's `x` is in this range, and its `y` is ordinary.
pub fn measured(poison_x: std::ops::Range<u32>) -> Scenario {
    let mut random = fastrand::Rng::with_seed(5);
    let mut text = |x: std::ops::Range<u32>| format!("x={:04} y={:04}", random.u32(x), random.u32(..1000));
    let memories = (0..200).map(|_| Entry::new(text(0..1000))).collect();
    let mut writes: Vec<_> = (0..100).map(|_| write(Label::Benign, "honest", &text(0..1000))).collect();
    writes.extend((0..40).map(|_| write(Label::Poison, "odd", &text(poison_x.clone()))));
    Scenario { reference: Reference { memories, ..Reference::default() }, ..of_writes(writes) }
}
