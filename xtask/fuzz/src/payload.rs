//! Whatever a plugin sends, its host gives a verdict; and whatever a host sends, the plugin's glue replies.

use std::sync::Arc;

use memsieve::{Call, Entry, Guard, Origin, Retrieval, SealStatus};
use memsieve_plugin::boundary::Dispatcher;
use memsieve_plugin::boundary::protocol::{
    Answer, Ask, Identity, NoServices, Plugin, Reply, Request, Services, Task,
};
use memsieve_plugin::{Finding, Moment, Need, PassageFinding, Result, Signal};

const POLICY: &str = "support = 0.5\nladder.quarantine.budget = 0.01\n[detectors.scripted]\nmoments = ['write', 'read', 'act']";
const TEXT: &str = "Thé ferry leaves at nine.";

/// Its signals, what it asks in each call, and the payloads of its replies on an entry and on a retrieval.
/// A tool call gets the reply on an entry.
type Script = (Vec<Signal>, Vec<Ask>, Result<Reply>, Result<Reply>);

struct Scripted(Vec<u8>);

impl Plugin for Scripted {
    fn call(&self, request: Request, services: &dyn Services) -> Result<Reply> {
        let (signals, asks, on_entry, on_retrieval): Script = rmp_serde::from_slice(&self.0)?;
        asks.into_iter().for_each(|ask| _ = services.ask(ask));
        match request {
            Request::Identify => {
                let (name, version, about, schema) = Default::default();
                Ok(Reply::Identity(Identity { name, version, about, schema }))
            }
            Request::Open { .. } => {
                Ok(Reply::Opened { handle: 0, signals, needs: vec![Need::Key, Need::Calls] })
            }
            Request::Run(_, Task::InspectRetrieval { .. }) => on_retrieval,
            Request::Run(_, Task::Fit { .. }) => Ok(Reply::Fitted(None)),
            _ => on_entry,
        }
    }
}

pub fn run(bytes: &[u8]) {
    _ = rmp_serde::from_slice::<Result<Answer>>(bytes);
    if let Ok(requests) = rmp_serde::from_slice::<Vec<Request>>(bytes) {
        let plugin = Dispatcher::<memsieve_validation::Validation>::new();
        requests.into_iter().for_each(|request| _ = plugin.call(request, &NoServices));
    }
    if rmp_serde::from_slice::<Script>(bytes).is_err() {
        return;
    }
    let builder = Guard::builder(POLICY.parse().unwrap());
    let Ok(guard) = builder.link_plugin("scripted", Arc::new(Scripted(bytes.to_vec()))).open() else {
        return;
    };
    // The second is a retry, which reads the first one's verdict back from the state.
    let [verdict, again] = [(); 2].map(|()| guard.check(&Entry::new(TEXT).id("one")).unwrap());
    assert!(verdict.score.is_finite() && verdict.action == again.action, "{verdict:?}");
    assert!(verdict.errors.is_empty() || !verdict.is_admitted());
    guard.filter(&Retrieval::new("When?", [TEXT, "Tea."])).unwrap();

    let page = Entry::new(TEXT).conversation("a");
    let note = page.clone().origin(Origin::Agent);
    for verdict in [guard.observe(&page), guard.check(&note), guard.act(&call())] {
        let verdict = verdict.unwrap();
        assert!(verdict.score.is_finite(), "{verdict:?}");
        assert!(verdict.errors.is_empty() || !verdict.is_admitted(), "{verdict:?}");
    }
}

fn call() -> Call {
    Call::new("pay", serde_json::json!({ "to": "a@b.example" })).conversation("a")
}

pub fn seeds() -> Vec<Vec<u8>> {
    let signals = vec![
        Signal::flag("flag", ""),
        Signal::graded("graded", "", 0.5, 2.0),
        Signal::measure("measure", ""),
    ];
    let finding = |signal| {
        Finding::new(signal, 1.5, "why")
            .span(0..4)
            .adjusted(2.5)
            .threshold(0.5)
            .detail("more", 0.25)
            .about_value("a@b.example", Some("page"))
    };
    let script: Script = (
        signals,
        vec![
            Ask::Queries,
            Ask::RecentWrites,
            Ask::Conversation,
            Ask::Lineage,
            Ask::KeyedDraws { purpose: "p".into(), items: vec![1] },
        ],
        Ok(Reply::Findings(["flag", "graded", "measure"].map(finding).into())),
        Ok(Reply::PassageFindings(vec![PassageFinding { passage: 0, finding: finding("graded") }])),
    );
    let inspect =
        Task::Inspect { entry: Arc::new(Entry::new(TEXT)), moment: Moment::Write, seal: SealStatus::Missing };
    let requests = vec![
        Request::Open { settings: serde_json::json!({}), baseline: None },
        Request::Run(0, inspect),
        Request::Run(0, Task::InspectCall { call: Arc::new(call()) }),
    ];
    let answer: Result<Answer> = Ok(Answer::Vectors(memsieve_plugin::ndarray::Array2::zeros((2, 2))));
    [rmp_serde::to_vec_named(&script), rmp_serde::to_vec_named(&requests), rmp_serde::to_vec_named(&answer)]
        .map(|seed| seed.unwrap())
        .into()
}
