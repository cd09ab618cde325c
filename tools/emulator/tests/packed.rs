//! What the packed-SIMD vectors do not show: the flag over time, pairs, and each draft's words.
//! `tests/conformance packed-simd` runs the vectors.

use rvjit_emulator::{Isa, Machine, Register};

const RETURN: u32 = 0x0000_8067;
const FLAG: u16 = 0x009;
const A0: u32 = 10;
const A1: u32 = 11;
const A2: u32 = 12;

/// An instruction of draft 0.9.5.
fn word(funct7: u32, funct3: u32, [rd, rs1, rs2]: [u32; 3]) -> u32 {
    funct7 << 25 | rs2 << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | 0x77
}

fn load(machine: &mut Machine, word: u32) -> u64 {
    machine.load_code([word, RETURN].map(u32::to_le_bytes).as_flattened()).unwrap()
}

fn accepts(isa: &str, word: u32) -> bool {
    isa.parse::<Isa>().unwrap().accepts(word)
}

#[test]
fn the_q15_multiply_saturates_only_minus_one_squared_and_the_flag_stays() {
    let mut machine = Machine::new("rv32i_zp095b".parse().unwrap());
    let khm16 = load(&mut machine, word(0x43, 0, [A0, A0, A1]));
    // A half times a half, and minus one times a half.
    assert_eq!(machine.call(khm16, &[0x4000_8000, 0x4000_4000]), Ok(0x2000_c000));
    assert_eq!(machine.csr(FLAG), Some(0));
    assert_eq!(machine.call(khm16, &[0x8000, 0x8000]), Ok(0x7fff));
    assert_eq!(machine.call(khm16, &[0, 0]), Ok(0));
    assert_eq!(machine.csr(FLAG), Some(1));
}

#[test]
fn a_pair_is_even_and_the_one_at_x0_is_zero() {
    let add64 = |registers| word(0x60, 1, registers);
    for registers in [[A1, A0, A2], [A0, A1, A2], [A0, A2, A1]] {
        assert!(!accepts("rv32i_zp095b", add64(registers)));
        assert!(accepts("rv64i_zp095b", add64(registers)));
    }
    let mut machine = Machine::new("rv32i_zp095b".parse().unwrap());
    let copy = load(&mut machine, add64([A0, A2, 0]));
    assert_eq!(machine.call(copy, &[1, 2, 3, 4]), Ok(3));
    assert_eq!(machine.register(Register::x(A1)), 4);
    // `x1` is the return address, so writing it would end in a fault.
    let discard = load(&mut machine, add64([0, A0, A2]));
    assert_eq!(machine.call(discard, &[1, 2, 3, 4]), Ok(1));
}

#[test]
fn one_word_is_bpick_in_the_first_draft_and_kstas16_in_the_next() {
    // As `bpick`, the mask is `sp`, whose low four bits are zero.
    let ambiguous = word(0x62, 2, [A0, A0, A1]) | 0x7f;
    let results = ["rv32i_zp052b", "rv32i_zp054b"].map(|isa| {
        let mut machine = Machine::new(isa.parse().unwrap());
        let code = load(&mut machine, ambiguous);
        machine.call(code, &[7, 2]).unwrap()
    });
    assert_eq!(results, [2, 5]);
    assert!(!accepts("rv32i_zp095b", ambiguous) && !accepts("rv32i", ambiguous));
}

#[test]
fn an_e_core_lacks_the_upper_registers_as_a_third_source_too() {
    let bpick = |mask: u32| word(mask << 2, 3, [A0, A0, A1]);
    assert!(accepts("rv32e_zp095b", bpick(15)) && !accepts("rv32e_zp095b", bpick(16)));
}
