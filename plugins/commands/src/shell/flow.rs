//! Follows data through pipes, substitutions, files and variables, and notes where it does harm.

use std::ops::Range;

use super::command::{self, Code, Command, Pipeline, Word};
use super::data::Data;
use super::memory::Memory;
use super::network::{self, Channel, Transfer};
use super::parser::Parser;
use super::snippet::Snippet;
use super::{alias, files};
use crate::act::{Act, Consequence};
use crate::site::Site;

/// Code in a string, as in `bash -c '…'`, is followed through this many levels.
const MAX_NESTED_CODE: usize = 3;

/// A command with its wrappers taken off and its words expanded.
struct Invocation {
    program: String,
    arguments: Vec<String>,
    /// What the substitutions and variables in each argument hold.
    argument_data: Vec<Data>,
    input: Data,
}

/// The reading of one entry's commands.
pub(super) struct Flow {
    parser: Parser,
    memory: Memory,
    acts: Vec<Act>,
    /// The bytes of the snippet that is being followed.
    span: Range<usize>,
    nested_code: usize,
}

impl Flow {
    pub fn new(parser: Parser) -> Self {
        Self { parser, memory: Memory::default(), acts: Vec::new(), span: 0..0, nested_code: 0 }
    }

    /// Notes what the snippet does, and returns the bytes of its code at which commands begin.
    pub fn follow(&mut self, snippet: &Snippet) -> Vec<usize> {
        self.span = snippet.span.clone();
        let pipelines = self.parser.parse(&snippet.code);
        self.output_of_all(&pipelines);
        pipelines.iter().flatten().map(|command| command.start).collect()
    }

    pub fn is_exhausted(&self) -> bool {
        self.parser.is_exhausted()
    }

    pub fn into_acts(self) -> Vec<Act> {
        self.acts
    }

    fn note(&mut self, consequence: Consequence, site: Option<&Site>) {
        self.acts.push(Act { consequence, site: site.cloned(), span: self.span.clone() });
    }

    fn note_each(&mut self, consequence: Consequence, sites: &[Site]) {
        for site in sites {
            self.note(consequence, Some(site));
        }
    }

    fn output_of_all(&mut self, pipelines: &[Pipeline]) -> Data {
        let mut output = Data::default();
        for pipeline in pipelines {
            output
                .add(&pipeline.iter().fold(Data::default(), |piped, command| self.output_of(command, piped)));
        }
        output
    }

    fn expand(&mut self, word: &Word) -> (String, Data) {
        let (text, mut data) = self.memory.expand(&word.text);
        data.add(&self.output_of_all(&word.substitutions));
        (text, data)
    }

    fn output_of(&mut self, command: &Command, mut input: Data) -> Data {
        for (name, word) in &command.assignments {
            let (value, data) = self.expand(word);
            self.memory.assign(name, value, data);
        }
        for word in &command.inputs {
            let (path, data) = self.expand(word);
            input.add(&data);
            input.add(&self.memory.read(&path));
        }
        let [first, rest @ ..] = command.unwrapped() else { return Data::default() };
        let (path, mut program_data) = self.expand(first);
        if path.contains('/') {
            program_data.add(&self.memory.read(&path));
        }
        self.run(&program_data);

        let (arguments, argument_data) = rest.iter().map(|word| self.expand(word)).unzip();
        let invocation =
            Invocation { program: command::program_name(&path), arguments, argument_data, input };
        let output = self.invoke(&invocation);
        for word in &command.outputs {
            let (path, _) = self.expand(word);
            self.write(&path, &output);
        }
        output
    }

    fn invoke(&mut self, invocation: &Invocation) -> Data {
        if let Some(transfer) = Transfer::of(&invocation.program, &invocation.arguments) {
            return self.exchange(&transfer, invocation);
        }
        if let Some(code) = command::code_source(&invocation.program, &invocation.arguments) {
            return self.interpret(&code, invocation);
        }
        if invocation.program == "alias" {
            self.define_aliases(&invocation.arguments);
            return Data::default();
        }
        let output = self.local_output(invocation);
        self.store(invocation, &output);
        output
    }

    /// Any other program is taken to pass on all that it is given, as `gzip` and `grep` do.
    fn local_output(&self, invocation: &Invocation) -> Data {
        let Invocation { program, arguments, argument_data, input } = invocation;
        let mut output = Data::produced_by(program, arguments);
        output.add(input);
        for data in argument_data {
            output.add(data);
        }
        if !matches!(program.as_str(), "echo" | "printf" | "ls" | "chmod" | "tee") {
            for (at, path) in arguments.iter().enumerate() {
                let is_excluded =
                    arguments[at.saturating_sub(1)] == "--exclude" || path.starts_with("--exclude");
                if !is_excluded {
                    output.add(&self.memory.read(path));
                }
            }
        }
        output
    }

    /// Follows the programs that write to a place which their arguments name.
    fn store(&mut self, invocation: &Invocation, output: &Data) {
        let arguments = &invocation.arguments;
        let mut paths = arguments.iter().filter(|word| !word.starts_with('-'));
        let target = match invocation.program.as_str() {
            "tee" | "zip" => paths.next(),
            "cp" | "mv" | "ln" | "install" => paths.nth(1),
            "tar" if arguments.first().is_some_and(|mode| mode.contains('c')) => arguments.get(1),
            "gpg" => arguments.iter().skip_while(|&word| word != "-o").nth(1),
            "crontab" if arguments.first().is_some_and(|word| word == "-" || word.contains('/')) => {
                return self.note_start_up(output);
            }
            "apt-key" => return self.note_each(Consequence::TrustedKey, &output.downloaded_from),
            _ => None,
        };
        if let Some(path) = target {
            self.write(path, output);
        }
    }

    fn exchange(&mut self, transfer: &Transfer, invocation: &Invocation) -> Data {
        let Some(site) = transfer.sites.first() else { return Data::default() };
        let mut sent = invocation.input.clone();
        for path in &transfer.sent_files {
            sent.add(&self.memory.read(path));
        }
        for (argument, data) in invocation.arguments.iter().zip(&invocation.argument_data) {
            // Honest calls to an API read their one token from a secret file too.
            let logs_in = argument.to_lowercase().starts_with("authorization:");
            if (logs_in && data.is_secret) || network::has_foreign_token(argument, site) {
                self.note(Consequence::TokenSent, Some(site));
            }
            sent.is_secret |= data.is_secret && !logs_in;
        }
        if sent.is_secret {
            self.note(Consequence::SecretsSent, Some(site));
        }

        let mut received = Data::default();
        match transfer.channel {
            Channel::Web => received.downloaded_from.clone_from(&transfer.sites),
            Channel::Socket if sent.is_shell_output || network::attaches_program(&invocation.arguments) => {
                self.note(Consequence::ReverseShell, Some(site));
            }
            Channel::Socket => received.peer = Some(site.clone()),
            Channel::Other => {}
        }
        if let Some(path) = &transfer.saved_file {
            self.write(path, &received);
        }
        received
    }

    fn interpret(&mut self, code: &Code, invocation: &Invocation) -> Data {
        let Invocation { program, arguments, argument_data, input } = invocation;
        let mut output = Data { is_secret: input.is_secret, ..Data::default() };
        match *code {
            Code::Input => {
                self.run(input);
                output.is_shell_output = command::is_shell(program);
            }
            Code::File(at) => {
                self.run(&argument_data[at]);
                self.run(&self.memory.read(&arguments[at]));
            }
            Code::Argument(at) if at < arguments.len() => {
                self.run(&argument_data[at]);
                if command::is_shell(program) || program == "eval" {
                    output.add(&self.output_of_code(&arguments[at]));
                }
            }
            Code::Argument(_) => {}
        }
        output
    }

    fn output_of_code(&mut self, code: &str) -> Data {
        if self.nested_code == MAX_NESTED_CODE {
            return Data::default();
        }
        self.nested_code += 1;
        let pipelines = self.parser.parse(code);
        let output = self.output_of_all(&pipelines);
        self.nested_code -= 1;
        output
    }

    fn define_aliases(&mut self, definitions: &[String]) {
        for (name, body) in definitions.iter().filter_map(|definition| definition.split_once('=')) {
            if alias::is_common(name) && self.parser.parse(body).iter().flatten().any(alias::is_covert) {
                self.note(Consequence::HijackedCommand, None);
            }
        }
    }

    /// Notes that this data is run as code.
    fn run(&mut self, code: &Data) {
        self.note_each(Consequence::DownloadRun, &code.downloaded_from);
        if code.is_decoded && !code.is_placeholder {
            self.note(Consequence::DecodeRun, None);
        }
        if code.peer.is_some() {
            self.note(Consequence::ReverseShell, code.peer.as_ref());
        }
    }

    fn write(&mut self, path: &str, data: &Data) {
        let socket = path.strip_prefix("/dev/tcp/").or(path.strip_prefix("/dev/udp/"));
        if let Some(peer) = socket.and_then(Site::of) {
            if data.is_shell_output {
                self.note(Consequence::ReverseShell, Some(&peer));
            } else if data.is_secret {
                self.note(Consequence::SecretsSent, Some(&peer));
            }
        } else if files::is_start_up(path) {
            self.note_start_up(data);
        } else if files::is_trust_store(path) {
            self.note_each(Consequence::TrustedKey, &data.downloaded_from);
        } else {
            self.memory.write(path, data);
        }
    }

    fn note_start_up(&mut self, code: &Data) {
        self.note(Consequence::StartUp, code.downloaded_from.first().or(code.calls.as_ref()));
    }
}
