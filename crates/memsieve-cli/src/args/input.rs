//! The arguments that say how to read a file.

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use memsieve_input::{Format, TextFields};

#[derive(Args)]
pub struct InputArgs {
    /// The field or column that holds an entry's text [default: text, or where its store keeps it]
    #[arg(long, value_name = "NAME")]
    pub text_field: Option<String>,
    /// The field or column that holds a query's text [default: text or query]
    #[arg(long, value_name = "NAME")]
    pub query_field: Option<String>,
    /// How the input is written [default: by each file's name, or else its first lines]
    #[arg(long, value_name = "FORMAT", value_parser = input_format())]
    pub input_format: Option<Format>,
}

impl InputArgs {
    /// The field for an entry's text in a file that is no store's export.
    pub fn passage_field(&self) -> &str {
        self.text_field.as_deref().unwrap_or("text")
    }

    pub fn query_fields(&self) -> Vec<&str> {
        self.query_field.as_deref().map_or_else(|| vec!["query", "text"], |field| vec![field])
    }

    pub fn text_fields(&self) -> TextFields {
        let query = self.query_fields().into_iter().map(String::from).collect();
        TextFields { entry: self.passage_field().to_owned(), query }
    }
}

pub fn input_format() -> impl TypedValueParser<Value = Format> {
    let names = [PossibleValue::new("jsonl").alias("json"), "csv".into(), "markdown".into(), "lines".into()];
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Format>())
}
