//! The emulator's side of `tests/conformance.d/emulator`. Both commands read standard input.
//!
//! - `accepts ISA` writes a byte, 0 or 1, for each little-endian 32-bit word.
//! - `run ISA CODE DATA DATA_SIZE` runs a flat binary at `CODE` up to its `write` system call.

use rvjit_emulator::{CallRules, Cause, Isa, Machine};
use std::io::{Read, Write};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    let output = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["accepts", isa] => {
            let isa: Isa = isa.parse()?;
            let words = input.as_chunks().0.iter();
            words.map(|&word| isa.accepts(u32::from_le_bytes(word)).into()).collect()
        }
        ["run", isa, code, data, data_size] => {
            let mut machine = Machine::new(isa.parse()?);
            machine.set_call_rules(CallRules::NONE);
            machine.load_code_at(code.parse()?, &input)?;
            machine.map(data.parse()?, data_size.parse()?)?;
            match machine.enter(code.parse()?) {
                Err(fault) if fault.cause != Cause::EnvironmentCall => return Err(fault.into()),
                _ => machine.read(machine.argument(1)?, machine.argument(2)? as usize)?.to_vec(),
            }
        }
        _ => return Err("usage: accepts ISA | run ISA CODE DATA DATA_SIZE".into()),
    };
    Ok(std::io::stdout().write_all(&output)?)
}
