//! The `memsieve` binary.

fn main() -> std::process::ExitCode {
    memsieve_cli::main(std::env::args_os()).into()
}
