//! eBPF: object files, and raw bytecode in `.bpf` files.

use crate::Failure;
use crate::input::Input;
use crate::session::Session;
use rvjit::{Address, FunctionId};
use rvjit_ebpf::{Helper, ObjectFile, Options, Program, Region, State, TrapKind};

/// The one helper on offer, which returns its first argument, as the BPF conformance suite expects.
const IDENTITY_HELPER: u32 = 5;

pub fn load(input: &Input, session: &mut Session) -> Result<Vec<u64>, Failure> {
    let identity = session.bed.firmware(&Helper::SIGNATURE, |_, arguments| Ok(vec![arguments[1]]));
    session.firmware.push((format!("helper_{IDENTITY_HELPER}"), identity.get()));
    let helpers = [Helper::at(IDENTITY_HELPER, identity)];
    let options = Options::new().helpers(&helpers).bounds_checks(!session.unchecked);
    let refuse = |error| Failure::refused(format!("{}: {error}", input.name));
    let (name, program) = if input.bytes.starts_with(b"\x7fELF") {
        let file = ObjectFile::parse(&input.bytes).map_err(refuse)?;
        let name = chosen_program(&file, session)?;
        (name, Program::from_object(&mut session.jit, &file, name, &options))
    } else {
        session.invocation.as_ref().map(|it| it.find(["run"].into_iter())).transpose()?;
        ("run", Program::compile(&mut session.jit, &input.bytes, &options))
    };
    let program = program.map_err(refuse)?;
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
    for (region, bytes) in
        [(Region::STACK, &vec![0; program.stack_bytes()][..]), (Region::MEMORY, memory)]
    {
        let address = session.bed.machine.load_data(bytes).map_err(Failure::refused)?;
        state.grant(region, Address::new(address), bytes.len(), true);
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

/// The program that `--invoke` names, or else the file's only one.
fn chosen_program<'f>(file: &ObjectFile<'f>, session: &Session) -> Result<&'f str, Failure> {
    let programs: Vec<_> = file.programs().collect();
    match (session.program.as_deref(), &programs[..]) {
        (None, [only]) => Ok(only),
        (name, _) => {
            let name = name.unwrap_or("run");
            let found = programs.iter().copied().find(|&program| program == name);
            found.ok_or_else(|| {
                Failure::refused(format!(
                    "there is no program {name:?}; choose one of {programs:?} with --invoke"
                ))
            })
        }
    }
}
