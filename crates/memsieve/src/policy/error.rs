//! A fault in a policy, shown with its line underlined.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// A fault in a policy: what is wrong, where, and what to do.
#[derive(Debug, Clone)]
pub struct PolicyError {
    message: String,
    help: Option<String>,
    place: Option<Box<Place>>,
}

#[derive(Debug, Clone)]
pub(super) struct Place {
    pub file: String,
    pub text: String,
    pub span: Range<usize>,
}

impl PolicyError {
    pub(super) fn new(message: impl fmt::Display, place: Option<Place>) -> Self {
        Self { message: message.to_string(), help: None, place: place.map(Box::new) }
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Offers the nearest of the `known` names, or all of them if none is near.
    pub(crate) fn suggest<'a>(self, wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        let likeness = |name: &str| strsim::normalized_damerau_levenshtein(&wrong.to_lowercase(), name);
        match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
            Some(nearest) if likeness(nearest) >= 0.5 => self.help(format!("did you mean `{nearest}`?")),
            Some(_) => self.help(format!("use one of `{}`", known.join("`, `"))),
            None => self,
        }
    }
}

impl fmt::Display for PolicyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut report = Group::with_title(Level::ERROR.no_name().primary_title(&self.message));
        if let Some(place) = &self.place {
            let underline = AnnotationKind::Primary.span(place.span.clone());
            report = report.element(Snippet::source(&place.text).path(&place.file).annotation(underline));
        }
        if let Some(help) = &self.help {
            report = report.element(Level::HELP.message(help));
        }
        f.write_str(&Renderer::plain().render(&[report]))
    }
}

impl std::error::Error for PolicyError {}
