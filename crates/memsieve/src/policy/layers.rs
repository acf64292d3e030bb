//! A policy as a stack of files, each extending the one below: reading, merging, and finding the
//! line behind a merged value.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml::de::{DeTable, DeValue};
use toml::{Spanned, Table, Value};

use super::error::{Place, PolicyError};
use crate::location::may_hold_password;

pub(crate) const BUILT_IN: [(&str, &str); 6] = [
    ("default", include_str!("../../../../policies/default.toml")),
    ("strict", include_str!("../../../../policies/strict.toml")),
    ("monitor", include_str!("../../../../policies/monitor.toml")),
    ("fast", include_str!("../../../../policies/fast.toml")),
    ("files", include_str!("../../../../policies/files.toml")),
    ("paper", include_str!("../../../../policies/paper.toml")),
];

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_LAYERS: usize = 16;
/// A file adds to these lists of the policy that it extends. It replaces any other list.
const APPENDED: [&str; 3] = ["rules", "exceptions", "overrides"];

/// One file.
#[derive(Debug)]
pub(super) struct Layer {
    provenance: Provenance,
    /// What messages call it.
    name: String,
    text: String,
    /// What its relative paths start from.
    folder: PathBuf,
    table: Table,
}

/// Where a layer came from.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Provenance {
    BuiltIn(String),
    /// The path is absolute.
    File(PathBuf),
    Text,
}

/// A layer as a state remembers it. This type is part of the state's format.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SavedLayer {
    provenance: Provenance,
    text: String,
    folder: PathBuf,
}

/// The files of a policy, the base first.
#[derive(Debug)]
pub(super) struct Layers(Vec<Layer>);

/// How much of a path one file has.
struct Located {
    /// The number of the path's keys that the file has.
    depth: usize,
    /// Where the last of those is.
    place: Place,
}

/// Which part of a `key = value` line to underline.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Key,
    Value,
}

impl Layer {
    pub fn parse(
        provenance: Provenance,
        name: &str,
        text: String,
        folder: PathBuf,
    ) -> Result<Self, PolicyError> {
        let mut layer = Self { provenance, name: name.to_owned(), text, folder, table: Table::new() };
        layer.table = layer.text.parse().map_err(|error: toml::de::Error| {
            let place = error.span().map(|span| layer.place(span));
            PolicyError::new(format!("not valid TOML: {}", error.message()), place)
        })?;
        Ok(layer)
    }

    /// A built-in policy by name, or else a file. `place` is the `extend` line that names it.
    pub fn open(wanted: &Path, folder: &Path, place: Option<Place>) -> Result<Self, PolicyError> {
        if let Some((name, text)) = BUILT_IN.iter().find(|(name, _)| wanted.as_os_str() == *name) {
            let provenance = Provenance::BuiltIn((*name).to_owned());
            let shown_name = format!("built-in policy {name}");
            return Self::parse(provenance, &shown_name, (*text).to_owned(), PathBuf::new());
        }
        if may_hold_password(wanted) && !folder.join(wanted).exists() {
            return Err(PolicyError::new(
                "the policy's name is a database's address; give that as the state",
                place,
            ));
        }
        let path = folder.join(wanted);
        let name = path.display().to_string();
        match read_limited(&path) {
            Ok(text) => {
                let its_folder = path.parent().unwrap_or(folder).to_owned();
                Self::parse(Provenance::File(absolute(&path)), &name, text, its_folder)
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let message = format!("`{name}` is neither a built-in policy nor a file");
                let built_in_names = BUILT_IN.map(|(name, _)| name);
                Err(PolicyError::new(message, place).suggest(&wanted.to_string_lossy(), built_in_names))
            }
            Err(error) => Err(PolicyError::new(format!("cannot read the policy `{name}`: {error}"), place)),
        }
    }

    fn saved(&self) -> SavedLayer {
        let provenance = self.provenance.clone();
        if self.is_built_in() {
            return SavedLayer { provenance, text: String::new(), folder: PathBuf::new() };
        }
        SavedLayer { provenance, text: self.text.clone(), folder: absolute(&self.folder) }
    }

    fn restored(SavedLayer { provenance, text, folder }: SavedLayer) -> Result<Self, PolicyError> {
        let name = match &provenance {
            Provenance::BuiltIn(name) => return Self::open(Path::new(name), &folder, None),
            Provenance::File(path) => format!("the state's copy of {}", path.display()),
            Provenance::Text => "the state's policy".to_owned(),
        };
        Self::parse(provenance, &name, text, folder)
    }

    fn is_built_in(&self) -> bool {
        matches!(self.provenance, Provenance::BuiltIn(_))
    }

    fn place(&self, span: Range<usize>) -> Place {
        Place { file: self.name.clone(), text: self.text.clone(), span }
    }

    /// Finds as much of `path` as this file has.
    fn locate(&self, path: &[String], part: Part) -> Option<Located> {
        let root = DeValue::Table(DeTable::parse(&self.text).ok()?.into_inner());
        let mut parent = &root;
        let mut deepest = None;
        for (index, key) in path.iter().enumerate() {
            let Some((key_span, value)) = spanned_child(parent, key) else { break };
            let depth = index + 1;
            let is_wanted_key = matches!(part, Part::Key) && depth == path.len();
            let span = if is_wanted_key { key_span } else { value.span() };
            deepest = Some((depth, span));
            parent = value.get_ref();
        }
        let (depth, span) = deepest?;
        Some(Located { depth, place: self.place(span) })
    }

    /// The number of items that this file adds to a list.
    fn items_in(&self, list: &str) -> usize {
        self.table.get(list).and_then(Value::as_array).map_or(0, Vec::len)
    }

    /// The table with its shorthands written out and its paths made absolute.
    fn expanded(&self) -> Table {
        let mut table = self.table.clone();
        table.remove("extend");
        for (role, model) in children(&mut table, "models") {
            match (role.as_str(), model) {
                ("custom", Value::Table(models)) => {
                    for (_, model) in models.iter_mut() {
                        self.expand_model(model);
                    }
                }
                ("device" | "precision" | "custom", _) => {}
                (_, model) => self.expand_model(model),
            }
        }
        for (_, detector) in children(&mut table, "detectors") {
            self.anchor_path(detector);
        }
        for list in APPENDED {
            let Some(Value::Array(items)) = table.get_mut(list) else { continue };
            for item in items.iter_mut().filter_map(Value::as_table_mut) {
                expand_selector(item);
            }
        }
        table
    }

    /// A model may be given as one string, which is its name or its path.
    fn expand_model(&self, model: &mut Value) {
        if let Value::String(text) = model {
            let key = if text.starts_with('.') || Path::new(text).is_absolute() { "path" } else { "name" };
            *model = Value::Table(Table::from_iter([(key.to_owned(), model.clone())]));
        }
        self.anchor_path(model);
    }

    fn anchor_path(&self, table: &mut Value) {
        if let Some(Value::String(path)) = table.get_mut("path")
            && let Ok(absolute) = std::path::absolute(self.folder.join(&path))
        {
            *path = absolute.to_string_lossy().into_owned();
        }
    }
}

impl Layers {
    /// `top`, and all that it extends.
    pub fn below(top: Layer) -> Result<Self, PolicyError> {
        let mut layers = vec![top];
        while let Some(base) = layers[0].table.get("extend") {
            let place = layers[0].locate(&["extend".to_owned()], Part::Value).map(|located| located.place);
            let Some(base) = base.as_str() else {
                return Err(PolicyError::new("`extend` must be the name or path of one policy", place));
            };
            if layers.len() == MAX_LAYERS {
                let message =
                    format!("policies extend each other in a circle, or more than {MAX_LAYERS} deep");
                return Err(PolicyError::new(message, place));
            }
            let base = Layer::open(Path::new(base), &layers[0].folder, place)?;
            layers.insert(0, base);
        }
        Ok(Self(layers))
    }

    /// The layers that are needed to make these again. Built-in policies are named and not copied,
    /// so that a remembered policy follows an upgrade just as its file would.
    pub fn saved(&self) -> Vec<SavedLayer> {
        let first_needed = self.0.iter().rposition(Layer::is_built_in).unwrap_or(0);
        self.0[first_needed..].iter().map(Layer::saved).collect()
    }

    /// The layers that [`saved`](Self::saved) gave. No file is read.
    pub fn restored(saved: Vec<SavedLayer>) -> Result<Self, PolicyError> {
        let mut layers = Vec::new();
        for layer in saved {
            let layer = Layer::restored(layer)?;
            if layer.is_built_in() {
                layers = Self::below(layer)?.0;
            } else {
                layers.push(layer);
            }
        }
        Ok(Self(layers))
    }

    pub fn top(&self) -> Option<&Provenance> {
        self.0.last().map(|layer| &layer.provenance)
    }

    pub fn merged(&self) -> Table {
        let mut merged = Table::new();
        for layer in &self.0 {
            merge(&mut merged, layer.expanded(), &[]);
        }
        merged
    }

    /// How many items of an appended list come from built-in policies. They are its first.
    pub fn built_in_items(&self, list: &str) -> usize {
        let built_in = self.0.iter().filter(|layer| layer.is_built_in());
        built_in.map(|layer| layer.items_in(list)).sum()
    }

    /// Where the merged value at `path` was written.
    pub fn locate(&self, path: &[String], part: Part) -> Option<Place> {
        if let [list, index, rest @ ..] = path
            && APPENDED.contains(&list.as_str())
            && let Ok(index) = index.parse::<usize>()
        {
            return self.locate_in_list(list, index, rest, part);
        }
        // Of equally good matches `max_by_key` takes the last, which is the file that wins the merge.
        let matches = self.0.iter().filter_map(|layer| layer.locate(path, part));
        let deepest = matches.max_by_key(|located| located.depth)?;
        Some(deepest.place)
    }

    /// The same for an item of an appended list, whose index counts the items of every file below it.
    fn locate_in_list(&self, list: &str, mut index: usize, rest: &[String], part: Part) -> Option<Place> {
        for layer in &self.0 {
            if index < layer.items_in(list) {
                let path = [&[list.to_owned(), index.to_string()], rest].concat();
                return layer.locate(&path, part).map(|located| located.place);
            }
            index -= layer.items_in(list);
        }
        None
    }
}

/// The value under a table's key or at a list's position, with the span of that key or item.
fn spanned_child<'a, 'text>(
    parent: &'a DeValue<'text>,
    key: &str,
) -> Option<(Range<usize>, &'a Spanned<DeValue<'text>>)> {
    match parent {
        DeValue::Table(table) => {
            let (name, value) = table.iter().find(|(name, _)| name.get_ref() == key)?;
            Some((name.span(), value))
        }
        DeValue::Array(items) => {
            let position: usize = key.parse().ok()?;
            let item = items.get(position)?;
            Some((item.span(), item))
        }
        _ => None,
    }
}

/// Under an item's `for`, one string stands for a list of that string.
fn expand_selector(item: &mut Table) {
    for (_, value) in children(item, "for") {
        if value.is_str() {
            *value = Value::Array(vec![value.clone()]);
        }
    }
}

/// The path from the root, or as it is if there is no working folder.
fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.to_owned())
}

fn read_limited(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is over the limit of 1 MiB"));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8; save it as UTF-8"))
}

fn children<'a>(
    table: &'a mut Table,
    key: &str,
) -> impl Iterator<Item = (&'a String, &'a mut Value)> + use<'a> {
    table.get_mut(key).and_then(Value::as_table_mut).into_iter().flatten()
}

fn merge(base: &mut Table, over: Table, path: &[&str]) {
    for (key, value) in over {
        // Half of one rung or model and half of another would mean neither.
        let replaces_whole = matches!(path, ["ladder" | "read"] | ["models", "custom"])
            || (path == ["models"] && key != "custom");
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(over)) if !replaces_whole => {
                merge(base, over, &[path, &[&key]].concat())
            }
            (Some(Value::Array(base)), Value::Array(over)) if APPENDED.contains(&key.as_str()) => {
                base.extend(over)
            }
            (_, value) => {
                base.insert(key, value);
            }
        }
    }
}
