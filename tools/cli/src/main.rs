//! The `rvjit` command.

fn main() -> std::process::ExitCode {
    rvjit_cli::main()
}
