//! The arguments of the commands that follow a conversation.

use std::path::PathBuf;

use clap::Args;
use memsieve_input::Format as InputFormat;

use super::input::input_format;
use super::{FailOnArg, FormatArg, PolicyArg, StateArg};

#[derive(Args)]
pub struct Observe {
    /// The messages and tools' results, or - for standard input. Each names its `conversation` and `origin`
    pub file: PathBuf,
    #[command(flatten)]
    pub state: StateArg,
    #[command(flatten)]
    pub policy: PolicyArg,
    /// The field or column that holds the text
    #[arg(long, default_value = "text", value_name = "NAME")]
    pub text_field: String,
    /// How the input is written [default: by the file's name, or else its first lines]
    #[arg(long, value_name = "FORMAT", value_parser = input_format())]
    pub input_format: Option<InputFormat>,
    #[command(flatten)]
    pub output: FormatArg,
    #[command(flatten)]
    pub limit: FailOnArg,
}

#[derive(Args)]
pub struct Act {
    /// The calls as JSON, or - for standard input. Each has a `tool`, its `arguments` and a `conversation`
    pub file: PathBuf,
    #[command(flatten)]
    pub state: StateArg,
    #[command(flatten)]
    pub policy: PolicyArg,
    #[command(flatten)]
    pub output: FormatArg,
    #[command(flatten)]
    pub limit: FailOnArg,
}

#[derive(Args)]
pub struct CallAnswer {
    /// The `challenge` of the call's verdict
    pub id: String,
    /// The call's scope
    #[arg(long)]
    pub scope: Option<String>,
    #[command(flatten)]
    pub state: StateArg,
}
