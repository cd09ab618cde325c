//! Each encoding must do what it does on an emulated core that allows misaligned access.

extern crate std;

use std::vec::Vec;

use rvjit_emulator::{Cause, Machine, Register};

use super::{Core, complete_on};
use crate::Target;

const DATA: u64 = 0x1000_0000;
/// With each base register near the middle, every offset stays inside.
const DATA_BYTES: usize = 4224;
/// `c.mv ra, gp`, since a call from the host sets `ra`.
const RESTORE_RA: [u8; 2] = 0x808e_u16.to_le_bytes();
const EBREAK: [u8; 4] = 0x0010_0073_u32.to_le_bytes();

struct Emulated {
    machine: Machine,
    mask: u64,
}

impl Core for Emulated {
    fn code(&self, address: u64) -> u32 {
        assert_eq!(address % 4, 0);
        u32::from_le_bytes(self.machine.read(address, 4).unwrap().try_into().unwrap())
    }

    fn load_byte(&self, address: u64) -> u8 {
        self.machine.read(address & self.mask, 1).unwrap()[0]
    }

    fn store_byte(&mut self, address: u64, byte: u8) {
        self.machine.write(address & self.mask, &[byte]).unwrap();
    }

    fn integer(&self, number: u32) -> u64 {
        self.machine.register(Register::x(number))
    }

    fn set_integer(&mut self, number: u32, value: u64) {
        self.machine.set_register(Register::x(number), value);
    }

    fn float(&self, number: u32, _: u32) -> u64 {
        self.machine.register(Register::f(number))
    }

    fn set_float(&mut self, number: u32, bytes: u32, bits: u64) {
        let boxing = u64::MAX.checked_shl(8 * bytes).unwrap_or(0);
        self.machine.set_register(Register::f(number), bits | boxing);
    }
}

/// All but `sp`, which the emulator restores when it stops.
fn registers() -> impl Iterator<Item = Register> {
    (1..32).filter(|&number| number != 2).map(Register::x).chain((0..32).map(Register::f))
}

impl Emulated {
    fn reset(&mut self, seed: u64, data: &[u8]) {
        let mut random = fastrand::Rng::with_seed(seed);
        self.machine.write(DATA, data).unwrap();
        for number in 0..32 {
            self.set_integer(number, DATA + DATA_BYTES as u64 / 2 + random.u64(..48));
            self.machine.set_register(Register::f(number), random.u64(..));
        }
        self.set_integer(1, self.integer(3));
    }

    fn state(&self) -> (Vec<u64>, Vec<u8>) {
        let registers = registers().map(|register| self.machine.register(register));
        (registers.collect(), self.machine.read(DATA, DATA_BYTES).unwrap().to_vec())
    }
}

/// Gives how many of `codes` were completed.
fn compare(isa: &str, codes: &[u32]) -> usize {
    let target = Target::parse(isa).unwrap();
    let mut machine = Machine::new(isa.parse().unwrap());
    machine.set_call_rules(rvjit_emulator::CallRules::NONE);
    machine.set_instruction_limit(3);
    machine.map(DATA, DATA_BYTES as u64).unwrap();
    // Each takes ten bytes, so that every other one starts in the middle of a word.
    let length = |code: u32| if code & 3 == 3 { 4 } else { 2 };
    let slot = |&code: &u32| {
        let bytes = code.to_le_bytes().into_iter().take(length(code));
        RESTORE_RA.into_iter().chain(bytes).chain(EBREAK).chain([0; 4]).take(10)
    };
    let start = machine.load_code(&codes.iter().flat_map(slot).collect::<Vec<_>>()).unwrap();
    let mut core = Emulated { machine, mask: u64::MAX >> if target.is_rv64() { 0 } else { 32 } };
    let mut data = [0; DATA_BYTES];
    fastrand::Rng::with_seed(1).fill(&mut data);

    let mut completed = 0;
    for (pc, &code) in (start + 2..).step_by(10).zip(codes) {
        let run = |core: &mut Emulated, is_allowed| {
            core.reset(pc, &data);
            core.machine.set_misaligned_access(is_allowed);
            core.machine.enter(pc - 2).err()
        };
        let traps =
            run(&mut core, false).is_some_and(|it| matches!(it.cause, Cause::Misaligned(_)));
        // An atomic access traps on any core.
        let end = run(&mut core, true).filter(|it| traps && it.cause == Cause::Breakpoint);
        if end.is_none() {
            core.reset(pc, &data);
        }
        let expected = (end.map(|it| it.pc), core.state());
        core.reset(pc, &data);
        let next = complete_on(&mut core, &target, pc);
        completed += usize::from(next.is_some());
        assert!((next, core.state()) == expected, "{isa}: {code:#x} goes on at {next:x?}");
    }
    completed
}

const TARGETS: [&str; 5] =
    ["rv32imac", "rv32imafc_zcb_zfhmin", "rv32gc", "rv32imac_zcb_zilsd_zclsd", "rv64gc_zcb_zfhmin"];

#[test]
fn compressed_accesses_are_completed_and_nothing_else() {
    // A sample, with a step that is prime to the length of every field.
    let halves: Vec<_> = (0..1 << 16).step_by(11).filter(|half| half & 3 != 3).collect();
    for isa in TARGETS {
        assert!(compare(isa, &halves) > 400, "{isa}");
    }
}

#[test]
fn wide_accesses_are_completed_and_nothing_else() {
    let mut random = fastrand::Rng::with_seed(2);
    let opcodes = [0x03, 0x07, 0x23, 0x27, 0x2f, 0x13].into_iter().cycle();
    let words = opcodes.map(|opcode| random.u32(..) & !0x7f | opcode);
    // `x0` points at no memory.
    let words = words.filter(|word| word >> 15 & 31 != 0);
    let words: Vec<_> = words.take(3000).collect();
    for isa in TARGETS {
        assert!(compare(isa, &words) > 100, "{isa}");
    }
}
