//! Runs a firmware image from reset, for `tools/board`. The image logs and exits by semihosting, as
//! it does on QEMU, and reads the cycle model in `mcycle`.
//!
//! Usage: `board ISA ENTRY [OPTION]...`, with numbers in hex.
//!
//! | Option | Meaning |
//! |---|---|
//! | `--code ADDRESS SIZE`, `--data ADDRESS SIZE` | Maps RAM that can be run, or that cannot |
//! | `--load ADDRESS FILE` | Copies a file to mapped RAM, as if before reset |
//! | `--misaligned` | Lets misaligned accesses through |
//! | `--misaligned-traps` | Sends them to `mtvec` |
//! | `--profile FILE` | At each read of `minstret`, writes the profile so far and an empty line |

use rvjit_emulator::{CallRules, Fault, Machine, Register};
use std::cell::{Cell, RefCell};
use std::error::Error;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::ExitCode;
use std::rc::Rc;

const EBREAK: u32 = 0x0010_0073;
/// `slli zero, zero, 31`, which comes before an `ebreak` that asks for a service.
const SEMIHOSTING_MARK: [u8; 4] = 0x01f0_1013_u32.to_le_bytes();
const SYS_OPEN: u64 = 0x01;
const SYS_WRITE: u64 = 0x05;
const SYS_EXIT: u64 = 0x18;
const SYS_EXIT_EXTENDED: u64 = 0x20;
/// `csrr rd, minstret`, for any `rd`.
const READ_MINSTRET: (u32, u32) = (0xffff_f07f, 0xb020_2073);
/// The status of a firmware that met a processor exception.
const FAULTED: u8 = 4;
const COULD_NOT_START: u8 = 5;

fn semihost(machine: &mut Machine, status: &Cell<Option<u8>>) -> Result<(), Fault> {
    let stop = machine.fault("ebreak");
    if machine.read(stop.pc.wrapping_sub(4), 4)? != SEMIHOSTING_MARK {
        return Err(stop);
    }
    let (block, step) = (machine.register(Register::A1), u64::from(machine.isa().xlen() / 8));
    let parameter = |index| machine.read_word(block + index * step);
    let result = match machine.register(Register::A0) {
        SYS_OPEN => 1,
        SYS_WRITE => {
            let bytes = machine.read(parameter(1)?, parameter(2)? as usize)?;
            std::io::stdout().write_all(bytes).map_err(|error| machine.fault(error.to_string()))?;
            0
        }
        SYS_EXIT | SYS_EXIT_EXTENDED => {
            status.set(Some(parameter(1)? as u8));
            return Err(stop);
        }
        other => return Err(machine.fault(format!("unknown semihosting call {other:#x}"))),
    };
    machine.set_register(Register::A0, result);
    Ok(())
}

/// Each line is an address, the four bytes there, and its instructions and cycles.
fn write_profile(machine: &Machine, file: &mut impl Write) -> Result<(), Box<dyn Error>> {
    for (address, spent) in machine.profile() {
        let word = u32::from_le_bytes(machine.read(address, 4)?.try_into()?);
        writeln!(file, "{address} {word} {} {}", spent.instructions, spent.total())?;
    }
    writeln!(file)?;
    Ok(file.flush()?)
}

fn run() -> Result<u8, Box<dyn Error>> {
    let words = RefCell::new(std::env::args().skip(1));
    let word = || words.borrow_mut().next().ok_or("an argument is missing");
    let number = || Ok::<_, Box<dyn Error>>(u64::from_str_radix(&word()?, 16)?);
    let mut machine = Machine::with_stack(word()?.parse()?, 0);
    // Start-up code and traps keep no convention, and the host tests check generated code's.
    machine.set_call_rules(CallRules::NONE);
    let entry = number()?;
    while let Ok(option) = word() {
        match option.as_str() {
            "--code" => {
                let address = number()?;
                machine.map_code(address, Some(address), number()?)?;
            }
            "--data" => machine.map(number()?, number()?)?,
            "--load" => {
                let (address, bytes) = (number()?, std::fs::read(word()?)?);
                machine.write(address, &bytes)?;
                // Only code can be published.
                let _ = machine.publish(address, bytes.len());
            }
            "--misaligned" => machine.set_misaligned_access(true),
            "--misaligned-traps" => machine.set_misaligned_traps(true),
            "--profile" => {
                let file = RefCell::new(BufWriter::new(File::create(word()?)?));
                let (mask, pattern) = READ_MINSTRET;
                machine.custom_instruction(mask, pattern, move |machine, word| {
                    machine.set_register(Register::x(word >> 7), machine.instructions());
                    write_profile(machine, &mut *file.borrow_mut())
                        .map_err(|error| machine.fault(error.to_string()))
                });
            }
            _ => return Err(format!("unknown option {option}").into()),
        }
    }
    let status = Rc::new(Cell::new(None));
    let exit = status.clone();
    machine.custom_instruction(!0, EBREAK, move |machine, _| semihost(machine, &exit));
    let fault = machine.enter(entry).err().ok_or("the firmware returned from reset")?;
    std::io::stdout().flush()?;
    Ok(status.get().unwrap_or_else(|| {
        eprintln!("processor exception: {fault}");
        FAULTED
    }))
}

fn main() -> ExitCode {
    ExitCode::from(run().unwrap_or_else(|error| {
        eprintln!("{error}");
        COULD_NOT_START
    }))
}
