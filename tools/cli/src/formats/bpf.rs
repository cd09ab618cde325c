//! `.bpf` files: raw eBPF bytecode.

use crate::Failure;
use crate::input::Input;
use crate::session::Session;
use rvjit::{Address, FunctionId};
use rvjit_ebpf::{Helper, Options, Program, Region, State, TrapKind};

/// The one helper on offer, which returns its first argument, as the BPF conformance suite expects.
const IDENTITY_HELPER: u32 = 5;

pub fn load(input: &Input, session: &mut Session) -> Result<Vec<u64>, Failure> {
    let identity = session.bed.firmware(&Helper::SIGNATURE, |_, arguments| Ok(vec![arguments[1]]));
    session.firmware.push((format!("helper_{IDENTITY_HELPER}"), identity.get()));
    let helpers = [Helper::at(IDENTITY_HELPER, identity)];
    let options = Options::new().helpers(&helpers).bounds_checks(!session.unchecked);
    let program = Program::compile(&mut session.jit, &input.bytes, &options)
        .map_err(|error| Failure::refused(format!("{}: {error}", input.name)))?;
    let ids = (program.id().to_bits()..).map(FunctionId::from_bits);
    for (number, id) in ids.take_while(|&id| session.jit.is_defined(id)).enumerate() {
        let name = if number == 0 { "run".into() } else { format!("local_{number}") };
        session.functions.push((name, id));
    }

    let Some(invocation) = &session.invocation else { return Ok(Vec::new()) };
    invocation.find(["run"].into_iter())?;
    if !invocation.words.is_empty() {
        return Err(Failure::usage(
            "an eBPF program takes no arguments; give its input with --memory",
        ));
    }
    let memory = invocation.memory.as_ref().map_or(&[][..], |memory| &memory.bytes);
    let mut state = State::new();
    state.set_fuel(u32::MAX);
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
