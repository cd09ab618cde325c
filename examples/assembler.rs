//! Uses the assembler alone, in under 200 bytes of buffers, and runs the result on the emulator.
//!
//! On a board, make the memory with `CodeMemory::executable` and call `code.address()`.

use std::error::Error;

use rvjit::asm::TextAssembler;
use rvjit::isa::Disassembly;
use rvjit::{Address, Assembler, CodeMemory, Reg, Target};
use rvjit_emulator::Machine;

fn main() -> Result<(), Box<dyn Error>> {
    let target = Target::RV32IMAC;
    let (mut bytes, mut scratch) = ([0u8; 64], [0u32; 24]);
    let mut memory = CodeMemory::staging(&mut bytes, Address::new(0x4080_0000));

    // Euclid's algorithm, with typed methods.
    let mut a = Assembler::new(target, &mut memory, &mut scratch);
    let (again, done) = (a.here(), a.label());
    a.beqz(Reg::A1, done);
    a.remu(Reg::A2, Reg::A0, Reg::A1);
    a.mv(Reg::A0, Reg::A1);
    a.mv(Reg::A1, Reg::A2);
    a.j(again);
    a.bind(done);
    a.ret();
    let gcd = a.finish()?.address();

    // A caller, from text.
    let externals = |name: &str| (name == "gcd").then_some(gcd);
    let text = TextAssembler::new(target).externals(&externals);
    let with_360 = text.assemble("li a1, 360; tail gcd", &mut memory, &mut scratch)?.address();
    print!("{}", Disassembly::new(memory.code(), &target));

    let mut machine = Machine::new("rv32imac".parse()?);
    machine.load_code_at(memory.start().get(), memory.code())?;
    println!("gcd(84, 360) = {}", machine.call(with_360.get(), &[84])?);
    Ok(())
}
