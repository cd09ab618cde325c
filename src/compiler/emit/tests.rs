extern crate std;

use std::vec::Vec;

use super::*;
use crate::asm::word::{addi, beq, bne, jal, lw, sw};
use crate::compiler::workspace::overlay_halves;
use crate::link::Positions;
use crate::{Reg, Target as Core};

/// The words of what `write` gives an emitter, last instruction first, on a core without C.
fn laid_out(write: impl FnOnce(&mut Emitter<'_>)) -> Vec<u32> {
    let config = Config::new(Core::parse("rv32i").unwrap());
    let mut code = [0u8; 16 << 10];
    let room = [const { Cell::new(0) }; 256];
    let (labels, room) = room.split_at(2);
    let halves = overlay_halves(&mut code);
    let mut out =
        Emitter::new(halves.cells, Address::new(0), room, overlay(labels), &config).unwrap();
    write(&mut out);
    let len = out.finish(&mut Positions::none(), &Outside::default()).unwrap();
    halves.move_to_start(len);
    code[..len].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

const RETURN: u32 = word::jalr(ZERO, 0, Reg::RA);
const STEP: u32 = addi(Reg::A2, Reg::A2, 1);

#[test]
fn a_jump_to_the_next_instruction_takes_no_room() {
    let words = laid_out(|out| {
        out.leave(RETURN);
        out.bind(Target::label(0), false);
        out.jump(Target::label(0));
        out.emit(STEP);
    });
    assert_eq!(words, [STEP, RETURN]);
}

#[test]
fn an_aside_goes_after_the_hot_code() {
    let words = laid_out(|out| {
        out.leave(RETURN);
        let (back, aside) = (out.here(), out.begin_aside());
        out.jump(back);
        out.emit(STEP);
        let start = out.end_aside(aside);
        out.branch(beq(Reg::A0, ZERO, 0), start);
    });
    assert_eq!(words, [beq(Reg::A0, ZERO, 8), RETURN, STEP, jal(ZERO, -8)]);
}

#[test]
fn a_branch_that_does_not_reach_goes_over_a_jump() {
    let first_two = |steps: i32| {
        let words = laid_out(|out| {
            out.leave(RETURN);
            let end = out.here();
            (0..steps).for_each(|_| out.emit(STEP));
            out.branch(beq(Reg::A0, ZERO, 0), end);
        });
        [words[0], words[1]]
    };
    assert_eq!(first_two(1022), [beq(Reg::A0, ZERO, 4092), STEP]);
    assert_eq!(first_two(1023), [bne(Reg::A0, ZERO, 8), jal(ZERO, 4096)]);
}

#[test]
fn a_load_is_kept_from_its_use_by_an_unrelated_instruction_only() {
    let (load, user) = (lw(Reg::A0, 0, Reg::A1), addi(Reg::A3, Reg::A0, 1));
    let order =
        |words: [u32; 3]| laid_out(|out| words.iter().rev().for_each(|&word| out.emit(word)));
    assert_eq!(order([load, user, STEP]), [load, STEP, user]);
    assert_eq!(order([STEP, load, user]), [load, STEP, user]);
    for related in [addi(Reg::A1, Reg::A1, 4), sw(Reg::A4, 0, Reg::A5)] {
        assert_eq!(order([related, load, user]), [related, load, user]);
    }
}
