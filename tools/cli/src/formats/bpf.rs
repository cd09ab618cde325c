//! eBPF: object files, and raw bytecode in `.bpf` files.

mod linux;

use crate::Failure;
use crate::input::Input;
use crate::session::Session;
use rvjit::{Address, FunctionId};
use rvjit_ebpf::{
    CoreMemory, Error, FileProblem, Globals, Helper, ObjectFile, Options, Problem, Program, Region,
    StandardHelper, State, TrapKind,
};
use rvjit_emulator::Machine;
use std::io::Write;

/// The helper that returns its first argument, as the BPF conformance suite expects.
const IDENTITY_HELPER: u32 = 5;

pub fn load(input: &Input, session: &mut Session) -> Result<Vec<u64>, Failure> {
    let refuse = |error| Failure::refused(format!("{}: {error}", input.name));
    let is_object = input.bytes.starts_with(b"\x7fELF");
    let file = is_object.then(|| ObjectFile::parse(&input.bytes)).transpose().map_err(refuse)?;
    let helpers = helpers(session, is_object);
    let options = Options::new().helpers(&helpers).bounds_checks(!session.unchecked);
    let (name, program) = if let Some(file) = &file {
        let name = session.program.as_deref().unwrap_or_else(|| default_program(file)).to_owned();
        let program = Program::from_object(&mut session.jit, file, &name, &options);
        (name, program.map_err(|error| explain(error, file, input))?)
    } else {
        session.invocation.as_ref().map(|it| it.find(["run"].into_iter())).transpose()?;
        ("run".into(), Program::compile(&mut session.jit, &input.bytes, &options).map_err(refuse)?)
    };
    let ids = (program.id().to_bits()..).map(FunctionId::from_bits);
    for (number, id) in ids.take_while(|&id| session.jit.is_defined(id)).enumerate() {
        let name =
            if number == 0 { name.escape_debug().to_string() } else { format!("local_{number}") };
        session.functions.push((name, id));
    }

    let Some(invocation) = &session.invocation else { return Ok(Vec::new()) };
    if !invocation.words.is_empty() {
        return Err(Failure::usage(
            "an eBPF program takes no arguments; give its input with --memory",
        ));
    }
    let memory = invocation.memory.as_ref().map_or(&[][..], |memory| &memory.bytes);
    let mut state = State::new();
    let mut place = |bytes: &[u8]| {
        session.bed.machine.load_data(bytes).map(Address::new).map_err(Failure::refused)
    };
    for (region, bytes) in
        [(Region::STACK, &vec![0; program.stack_bytes()][..]), (Region::MEMORY, memory)]
    {
        state.grant(region, place(bytes)?, bytes.len(), true);
    }
    if let Some(file) = &file {
        let mut storage = vec![0; file.storage_bytes() / size_of::<u64>()];
        let mut globals = Globals::new(file, &mut storage).map_err(refuse)?;
        state.grant_globals(file, place(&input.bytes)?, place(globals.storage())?);
    }
    match session.bed.call_entry(&program.entry(), state.values()) {
        Ok(()) => Ok(vec![state.result()]),
        Err(stop) => {
            let describe = |index| format!("instruction {index}");
            Err(match stop.trap_code().map(TrapKind::of) {
                Some(kind) => session.stopped_as(&kind.to_string(), &stop, describe),
                None => session.stopped(stop, describe),
            })
        }
    }
}

/// The file's only program, or else `run`.
fn default_program<'f>(file: &ObjectFile<'f>) -> &'f str {
    match file.programs().collect::<Vec<_>>()[..] {
        [only] => only,
        _ => "run",
    }
}

/// The library's message, with what only a host has room to add.
fn explain(error: Error, file: &ObjectFile<'_>, input: &Input) -> Failure {
    const MOST_LISTED: usize = 20;
    let more = match error {
        Error::File(FileProblem::NoSuchFunction(_)) => {
            let programs: Vec<_> = file.programs().take(MOST_LISTED).collect();
            Some(format!("; choose one of {programs:?} with --invoke"))
        }
        Error::Refused { problem: Problem::UnknownHelper(id), .. } => {
            linux::helper_name(id).map(|name| format!(", which in Linux is `{name}`"))
        }
        _ => None,
    };
    Failure::refused(format!("{}: {error}{}", input.name, more.unwrap_or_default()))
}

/// Gives each helper on offer an address on the board.
fn helpers(session: &mut Session, is_object: bool) -> Vec<Helper> {
    let identity = session.bed.firmware(&Helper::SIGNATURE, |_, arguments| Ok(vec![arguments[1]]));
    session.firmware.push((format!("helper_{IDENTITY_HELPER}"), identity.get()));
    let mut helpers = vec![Helper::at(IDENTITY_HELPER, identity)];
    for &helper in StandardHelper::ALL.iter().filter(|_| is_object) {
        let address = session.bed.firmware(&Helper::SIGNATURE, move |bed, arguments| {
            let result = helper.serve(&mut Board(&mut bed.machine), arguments);
            Ok(vec![result.ok_or_else(|| bed.machine.fault("a helper was given no state"))?])
        });
        session.firmware.extend(linux::helper_name(helper as u32).zip(Some(address.get())));
        helpers.push(helper.at(address));
    }
    helpers
}

struct Board<'a>(&'a mut Machine);

impl CoreMemory for Board<'_> {
    fn read(&self, address: Address, len: usize) -> Option<&[u8]> {
        self.0.read(address.get(), len).ok()
    }

    fn write(&mut self, address: Address, bytes: &[u8]) -> Option<()> {
        self.0.write(address.get(), bytes).ok()
    }

    /// To standard error, which leaves standard output to the result. A program's control
    /// characters must not reach the terminal.
    fn log(&mut self, line: &[u8]) {
        let text = String::from_utf8_lossy(line.strip_suffix(b"\n").unwrap_or(line));
        let shown = |c: char| match c.is_control() && !matches!(c, '\n' | '\t') {
            true => c.escape_default().to_string(),
            false => c.to_string(),
        };
        // A closed standard error is no reason to stop the program.
        let _ = writeln!(std::io::stderr(), "{}", text.chars().map(shown).collect::<String>());
    }
}
