//! Standard output, and the use of colour.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

/// Standard output, buffered unless a person is watching it.
pub struct Output {
    buffer: BufWriter<StdoutLock<'static>>,
}

impl Output {
    pub fn new() -> Output {
        let capacity = if io::stdout().is_terminal() { 0 } else { 1 << 16 };
        Output { buffer: BufWriter::with_capacity(capacity, io::stdout().lock()) }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.buffer.flush()
    }
}

/// Whether standard error is a terminal whose user wants colour.
pub fn errors_in_colour() -> bool {
    io::stderr().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|value| value != "dumb")
}
