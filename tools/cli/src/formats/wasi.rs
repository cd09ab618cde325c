//! WebAssembly programs that start at `_start`, and print and exit through WASI.

use crate::Failure;
use crate::input::Input;
use crate::session::Session;
use rvjit_wasm::plugin::{Host, HostFunction, Plugin, Settings};
use rvjit_wasm::wasi::{self, Clock, Stream, Wasi};
use rvjit_wasm::{Kind, Module, Trap};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::time::{Instant, SystemTime};

const START: &str = "_start";

struct Process {
    arguments: Vec<String>,
    started: Instant,
    /// The system's randomness keys it, and it hashes a count.
    random: (RandomState, u64),
}

enum End {
    Exit(u32),
    Trap(Trap),
    Output(io::Error),
}

impl From<Trap> for End {
    fn from(trap: Trap) -> Self {
        Self::Trap(trap)
    }
}

impl Host for Process {
    type Error = End;

    fn import(module: &str, name: &str) -> Option<HostFunction<Self>> {
        wasi::import(module, name)
    }
}

impl Wasi for Process {
    fn write(&mut self, stream: Stream, bytes: &[u8]) -> Result<(), End> {
        let written = match stream {
            Stream::Output => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
            Stream::Error => io::stderr().write_all(bytes),
        };
        written.map_err(End::Output)
    }

    fn exit(&mut self, status: u32) -> End {
        End::Exit(status)
    }

    fn argument(&self, index: usize) -> Option<&str> {
        self.arguments.get(index).map(String::as_str)
    }

    fn now(&mut self, clock: Clock) -> Option<u64> {
        let time = match clock {
            Clock::Real => SystemTime::UNIX_EPOCH.elapsed().ok()?,
            _ => self.started.elapsed(),
        };
        time.as_nanos().try_into().ok()
    }

    fn random(&mut self) -> Option<u32> {
        self.random.1 += 1;
        Some(self.random.0.hash_one(self.random.1) as u32)
    }
}

/// Whether what the session is to run is the module's `_start`.
pub fn is_wanted(module: &Module<'_>, session: &Session) -> bool {
    let has = |name| module.exports().any(|it| it.kind == Kind::Function && it.name == name);
    let is_chosen = session.program.as_ref().map_or(!has("run"), |name| name == START);
    session.invocation.is_some() && is_chosen && has(START)
}

pub fn run(
    input: &Input,
    module: &Module<'_>,
    memory_bytes: usize,
    window_start: Option<u32>,
    session: &mut Session,
) -> Result<(), Failure> {
    if session.unchecked {
        return Err(Failure::usage(
            "a program that starts at `_start` is always checked; leave out --unchecked",
        ));
    }
    let words = session.invocation.iter().flat_map(|invocation| &invocation.words);
    let arguments = [&input.name].into_iter().chain(words).cloned().collect();
    let mut process = Process { arguments, started: Instant::now(), random: Default::default() };
    let refuse =
        |reason: &dyn std::fmt::Display| Failure::refused(format!("{}: {reason}", input.name));

    let settings = window_start.map_or(Settings::new(), |start| Settings::new().window(start));
    let mut plugin =
        Plugin::emulated(&mut session.bed, &mut session.jit, module, memory_bytes, settings)
            .map_err(|error| refuse(&error))?;
    // The module's functions come first in the `Jit`, and then what was made for them.
    let ids = session.jit.functions().enumerate();
    session.functions.extend(ids.map(|(index, id)| (format!("func{index}"), id)));

    let start = plugin.function::<(), ()>(START).map_err(|error| refuse(&error))?;
    match plugin.call(&mut process, start, ()) {
        Ok(()) | Err(End::Exit(0)) => Ok(()),
        Err(End::Exit(status)) => Err(Failure::exited(status)),
        Err(End::Output(error)) => Err(error.into()),
        Err(End::Trap(trap)) => {
            let what = plugin.fault().map_or(trap.to_string(), |fault| fault.cause.to_string());
            let places: String =
                plugin.backtrace().map(|function| format!("\n  in {function}")).collect();
            Err(Failure::trapped(what + &places))
        }
    }
}
