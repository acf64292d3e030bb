//! What the schema knows of the built-in detectors: their names, settings and signals.

use std::collections::BTreeMap;

use schemars::Schema;
use serde_json::{Map, Value, json};

use super::file_form::built_in_name;
use super::{change_each, pointer_to, reference, remove_key};
use crate::ensemble::{Registry, inventory};
use crate::error::Result;
use crate::policy::{BUILT_IN, Policy};

struct BuiltIn {
    about: String,
    /// The schema that it gives of its settings.
    settings: Value,
    /// What each signal is about, by its name.
    signals: BTreeMap<String, String>,
}

type BuiltIns = BTreeMap<String, BuiltIn>;

pub(super) fn describe(schema: &mut Value, own_detectors: &[String]) -> Result<()> {
    let built_ins = built_ins()?;
    for (name, detector) in &built_ins {
        schema["properties"]["detectors"]["properties"][name] = table(name, detector);
        define_settings(&mut schema["definitions"], name, detector.settings.clone());
    }
    suggest_names(&mut schema["definitions"], &built_ins);
    require_paths(schema, built_ins.keys().chain(own_detectors));
    Ok(())
}

/// A detector's signals can depend on its settings, so this has those of every built-in policy.
fn built_ins() -> Result<BuiltIns> {
    let registry = Registry::built_in();
    let mut built_ins = BuiltIns::new();
    for (policy, _) in BUILT_IN {
        for info in inventory(&Policy::load(policy)?, &registry)? {
            let new = BuiltIn { about: info.about, settings: info.settings, signals: BTreeMap::new() };
            let known = built_ins.entry(info.name).or_insert(new);
            known.signals.extend(info.signals.into_iter().map(|signal| (signal.name, signal.about)));
        }
    }
    Ok(built_ins)
}

/// The schema of `[detectors.NAME]`. With a `path` it is another detector of that name, so the
/// settings are then only suggested.
fn table(name: &str, detector: &BuiltIn) -> Value {
    let settings = reference(&settings_name(name));
    let own_keys = json!({
        "signals": {"properties": weights(&detector.signals)},
        "settings": {"anyOf": [settings, {"type": "object"}]},
    });
    json!({
        "description": detector.about,
        "allOf": [reference("Detector"), {"properties": own_keys}],
        "if": {"required": ["path"]},
        "else": {"properties": {"settings": settings}},
    })
}

fn weights<'a>(described: impl IntoIterator<Item = (&'a String, &'a String)>) -> Map<String, Value> {
    let weight = |about| json!({"description": about, "type": "number"});
    described.into_iter().map(|(name, about)| (name.clone(), weight(about))).collect()
}

fn settings_name(detector: &str) -> String {
    format!("{detector}.settings")
}

/// Adds a detector's schema to the definitions, and its own definitions under names that cannot clash.
fn define_settings(definitions: &mut Value, detector: &str, mut settings: Value) {
    // A detector with no settings has the schema of `()`.
    if settings["type"] == "null" {
        settings = json!({"type": "object", "properties": {}});
    }
    let renamed = |definition: &str| format!("{detector}.{definition}");
    change_each(&mut settings, |schema: &mut Schema| {
        refuse_unknown_keys(schema);
        let target = schema.get("$ref").and_then(Value::as_str);
        if let Some(definition) = target.and_then(|target| target.strip_prefix("#/$defs/")) {
            schema.insert("$ref".to_owned(), pointer_to(&renamed(definition)).into());
        }
    });
    remove_key(&mut settings, "$schema");
    remove_key(&mut settings, "title");
    if let Some(Value::Object(own)) = remove_key(&mut settings, "$defs") {
        for (name, definition) in own {
            definitions[renamed(&name)] = definition;
        }
    }
    definitions[settings_name(detector)] = settings;
}

/// The SDK refuses an unknown setting, whatever the detector's type says.
fn refuse_unknown_keys(schema: &mut Schema) {
    if schema.get("properties").is_some() {
        schema.insert("additionalProperties".to_owned(), false.into());
    }
}

/// Other names are accepted too, since plugins and a detector's settings add to these.
fn suggest_names(definitions: &mut Value, built_ins: &BuiltIns) {
    let mut findings = Vec::new();
    for (name, detector) in built_ins {
        findings.push(json!({"const": name, "description": detector.about}));
        for (signal, about) in &detector.signals {
            findings.push(json!({"const": format!("{name}.{signal}"), "description": about}));
        }
    }
    findings.push(json!({"type": "string"}));
    definitions["FindingName"]["anyOf"] = findings.into();

    let detectors = built_ins.iter().map(|(name, detector)| (name, &detector.about));
    definitions["Override"]["properties"]["weights"]["properties"] = weights(detectors).into();
}

/// Any other detector needs a `path`, unless the policy extends a file, which may have given it one.
fn require_paths<'a>(schema: &mut Value, linked: impl Iterator<Item = &'a String>) {
    let linked: Map<_, _> = linked.map(|name| (name.clone(), json!({}))).collect();
    let detectors = json!({"properties": linked, "additionalProperties": {"required": ["path"]}});
    schema["if"] = json!({"properties": {"extend": built_in_name()}});
    schema["then"] = json!({"properties": {"detectors": detectors}});
}
