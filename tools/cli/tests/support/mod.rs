//! Runs the command as a user does.

use std::io::Write;
use std::process::{Child, Command, Stdio};

/// Starts the command with `input` as its standard input.
pub fn start<'a>(arguments: impl IntoIterator<Item = &'a str>, input: &[u8]) -> Child {
    let mut child = Command::new(env!("CARGO_BIN_EXE_rvjit"))
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // Wrong usage ends the command before it reads anything.
    let _ = child.stdin.take().unwrap().write_all(input);
    child
}

/// The exit status, standard output and standard error.
pub fn run<'a>(
    arguments: impl IntoIterator<Item = &'a str>,
    input: &[u8],
) -> (i32, String, String) {
    let output = start(arguments, input).wait_with_output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    (output.status.code().unwrap(), text(&output.stdout), text(&output.stderr))
}
