//! The assembler alone: a small template JIT, which turns each bytecode into a few instructions.

#![no_std]
#![no_main]

use core::hint::black_box;
use rvjit::asm::{Assembler, Error};
use rvjit::{Address, CodeMemory, Reg, Target};
use rvjit_firmware::{Exit, board, exit, measure, or_explain, ram};

const BYTECODES: i32 = 240;

/// Returns the code's address and how many instructions it has.
fn assemble(memory: &mut CodeMemory, scratch: &mut [u32]) -> Result<(Address, u32), Error> {
    let mut a = Assembler::new(Target::RV32IMAC, memory, scratch);
    let (data, sum, temporary) = (Reg::A0, Reg::A1, Reg::A2);
    a.li(sum, 1);
    let mut emitted = 3;
    for bytecode in 0..BYTECODES {
        // As in a real template JIT, registers and immediates are known only at run time.
        let (operand, other) = black_box((bytecode, Reg::A3));
        emitted += match bytecode % 6 {
            0 => {
                a.sw(sum, operand * 4, data);
                a.lw(other, operand * 4, data);
                a.add(sum, sum, other);
                3
            }
            1 => {
                a.li(temporary, i64::from(0x12345 + operand));
                a.mul(sum, sum, temporary);
                3
            }
            2 => {
                a.srli(other, sum, operand % 31 + 1);
                a.xor(sum, sum, other);
                2
            }
            3 => {
                let skip = a.label();
                a.bge(sum, other, skip);
                a.sub(sum, other, sum);
                a.addi(sum, sum, operand);
                a.bind(skip);
                3
            }
            4 => {
                a.sb(sum, operand, data);
                a.lbu(temporary, operand, data);
                a.andi(other, temporary, 7);
                3
            }
            _ => {
                let again = a.here();
                a.slli(temporary, sum, 1);
                a.or(sum, temporary, other);
                a.addi(other, other, -1);
                a.bge(other, Reg::ZERO, again);
                4
            }
        };
    }
    a.mv(Reg::A0, sum);
    a.ret();
    Ok((a.finish()?.address(), emitted))
}

#[riscv_rt::entry]
fn main() -> ! {
    let (mut memory, mut scratch) = (board::code_memory(ram::take_code(0)), [0; 512]);
    let (assembled, compile) = measure::cost(|| assemble(&mut memory, &mut scratch));
    let (address, emitted) = or_explain(assembled);
    let data = ram::take(1024).as_mut_ptr();
    // SAFETY: the code is a published function of this type, which stays within 1 KiB of data.
    let function: extern "C" fn(*mut u8) -> u32 = unsafe { core::mem::transmute(address.as_ptr()) };
    let (result, run) = measure::time(|| function(data));
    measure::log_result(result.into());
    defmt::println!("instructions_emitted {=u32}", emitted);
    let workspace_bytes = size_of_val(&scratch);
    measure::Report { run, compile, code_bytes: memory.used(), workspace_bytes }.log();
    exit(Exit::Success)
}
