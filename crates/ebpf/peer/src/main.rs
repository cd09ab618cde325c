//! Runs random programs in rbpf's interpreter and on the emulator. Takes the number of programs.

#[path = "../../tests/support/assemble.rs"]
mod assemble;
#[path = "../../tests/support/board.rs"]
mod board;
#[path = "../../tests/support/generate.rs"]
mod generate;

use std::process::ExitCode;

fn main() -> ExitCode {
    let count = std::env::args().nth(1).map_or(10_000, |count| count.parse().expect("a count"));
    let (mut trapped, mut mismatches) = (0, 0);
    for seed in 0..count {
        let generate::Case { program, mut memory } = generate::case(seed, true);
        let mut their_memory = memory.clone();
        let machine = rbpf::EbpfVmRaw::new(Some(&program)).expect("rbpf accepts the program");
        let theirs = machine.execute_program(&mut their_memory).ok();

        let isa = ["rv32imac", "rv64imac", "rv32ec"][seed as usize % 3];
        let mut board = board::Board::new(isa, seed % 2 == 0);
        let compiled = board.compile(&program, &Default::default()).expect("it compiles");
        let ours = board.run(&compiled, &mut memory).ok();
        trapped += u32::from(ours.is_none());
        if (ours, memory) != (theirs, their_memory) {
            println!("seed {seed} on {isa}: {ours:x?}, and {theirs:x?} in rbpf");
            mismatches += 1;
        }
    }
    println!("{count} programs, {trapped} out of bounds, {mismatches} mismatches");
    if mismatches == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
