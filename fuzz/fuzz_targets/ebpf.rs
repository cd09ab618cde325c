//! A program is refused, or it stays in its regions, ends within its fuel, and does the same on a
//! 32-bit core as on a 64-bit one.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rvjit::{Address, Config, Target};
use rvjit_ebpf::{Error, Helper, Options, Program, Region, State, TrapKind};
use rvjit_emulator::{Stop, Testbed};
use rvjit_fuzz::choose;

const FUEL: u32 = 2000;
/// Far more than the fuel allows.
const INSTRUCTION_LIMIT: u64 = 50_000_000;
const MEMORY_BYTES: u8 = 200;

fuzz_target!(|input: &[u8]| {
    let narrow = *choose(input, &["rv32imac", "rv32ec", "rv32imac_zba_zbb_zbs_zicond_zcb"]);
    let bytes = if input.len() < 8 { input } else { input.as_chunks::<8>().0.as_flattened() };
    assert_eq!(run(bytes, narrow, false), run(bytes, "rv64imac", true), "on {narrow}");
});

type Outcome = (Result<u64, TrapKind>, Vec<u8>);

/// How the program ends and what it leaves in memory, unless it is refused.
fn run(bytes: &[u8], isa: &str, misaligned: bool) -> Option<Outcome> {
    let config = Config::new(Target::parse(isa).unwrap()).misaligned_access(misaligned);
    let mut bed = Testbed::with_config(config).unwrap();
    bed.machine.set_instruction_limit(INSTRUCTION_LIMIT);
    let sum = bed.firmware(&Helper::SIGNATURE, |_, arguments| {
        Ok(vec![arguments[1..].iter().fold(0, |sum: u64, &next| sum.wrapping_add(next))])
    });
    let helpers = [Helper::at(1, sum), Helper::at(1, sum).by_btf_id()];
    let options = Options::new().helpers(&helpers).objects(&|_| Some(u64::MAX / 3));
    let room = 8192 + 128 * bytes.len();
    let mut buffers = bed.buffers(room, room).unwrap();
    let program = match Program::compile(&mut buffers.jit(), bytes, &options) {
        Ok(program) => program,
        Err(Error::Refused { .. }) => return None,
        Err(error) => panic!("on {isa}: {error}"),
    };

    let mut state = State::new();
    state.set_fuel(FUEL);
    // Each region is a mapping of its own, so the emulator faults on an access just outside it.
    let mut grant = |region, bytes: Vec<u8>| {
        let address = bed.machine.load_data(&bytes).unwrap();
        state.grant(region, Address::new(address), bytes.len(), true);
        address
    };
    grant(Region::STACK, vec![0; program.stack_bytes()]);
    let memory = grant(Region::MEMORY, (0..MEMORY_BYTES).map(|at| at.wrapping_mul(157)).collect());
    let outcome = match bed.call_entry(&program.entry(), state.values()) {
        Ok(()) => Ok(state.result()),
        Err(Stop::Trap { code, .. }) => Err(TrapKind::of(code)),
        Err(Stop::Fault(fault)) => panic!("on {isa}: {fault}"),
    };
    Some((outcome, bed.machine.read(memory, MEMORY_BYTES.into()).unwrap().to_vec()))
}
