//! Keeps a load apart from the first use of its value, which would wait for it.
//!
//! Code arrives last instruction first, so when a load comes, its user is the instruction before.
//! One of the two after that goes between them, if it has nothing to do with those that it passes.
//! Otherwise one of the next two to come may.

use super::Buffer;
use crate::compiler::Config;
use crate::isa::is_wide;

/// What an instruction touches. Registers are one bit each, and memory has that of `x0`.
#[derive(Clone, Copy)]
struct Effects {
    reads: u32,
    writes: u32,
}

const MEMORY: u32 = 1;
const LOAD: u32 = 0x03;
const COMPUTE_IMMEDIATE: u32 = 0x13;
const STORE: u32 = 0x23;
const COMPUTE: u32 = 0x33;
const UPPER_IMMEDIATE: u32 = 0x37;
/// In place of an instruction: nothing may move across here.
const BARRIER: u32 = 0;

fn opcode(word: u32) -> u32 {
    word & 0x7f
}

fn register(word: u32, field: u32) -> u32 {
    1u32.wrapping_shl(word >> field) & !MEMORY
}

/// The registers that `word` may read.
fn sources(word: u32) -> u32 {
    let has_second = !matches!(opcode(word), LOAD | COMPUTE_IMMEDIATE);
    register(word, 15) | if has_second { register(word, 20) } else { 0 }
}

impl Effects {
    /// Accesses keep their order among themselves, since one may trap or be a device's. What writes
    /// one of the `lasting` registers counts as one, since that can be seen after a trap.
    fn of(word: u32, lasting: u32) -> Option<Effects> {
        let (reads, to) = (sources(word), register(word, 7));
        let writes = match opcode(word) {
            LOAD => to | MEMORY,
            STORE => MEMORY,
            COMPUTE | COMPUTE_IMMEDIATE | UPPER_IMMEDIATE if to & lasting != 0 => to | MEMORY,
            COMPUTE | COMPUTE_IMMEDIATE | UPPER_IMMEDIATE => to,
            _ => return None,
        };
        // The stack pointer decides which memory an interrupt may overwrite.
        (writes & register(crate::Reg::SP.index().into(), 0) == 0)
            .then_some(Effects { reads, writes })
    }
}

fn are_unrelated(one: u32, other: u32, config: &Config) -> bool {
    let lasting = config.reserved as u32;
    Effects::of(one, lasting).zip(Effects::of(other, lasting)).is_some_and(|(one, other)| {
        one.writes & (other.reads | other.writes) == 0 && other.writes & one.reads == 0
    })
}

fn reads(word: u32, registers: u32) -> bool {
    sources(word) & registers != 0
}

fn stalls(load: u32, next: u32) -> bool {
    opcode(load) == LOAD && reads(next, register(load, 7))
}

/// The first three instructions of the code so far, in their full forms.
#[derive(Clone, Copy)]
pub(super) struct Window {
    words: [u32; 3],
    /// One bit for each, from the first: it is a load that the next one waits for.
    stalled: u32,
}

impl Window {
    pub const EMPTY: Window = Window { words: [BARRIER; 3], stalled: 0 };

    /// The first is the branch `word`, which stays where it is.
    pub fn note_branch(&mut self, word: u32) {
        *self = Window { words: [word, BARRIER, BARRIER], stalled: 0 };
    }

    /// Whether a load into `reg` would stall if it came next, with no change of places to help it.
    pub fn waits_for(&self, reg: crate::Reg, config: &Config) -> bool {
        let [next, second, _] = self.words;
        reads(next, register(reg.index().into(), 0)) && !are_unrelated(next, second, config)
    }

    /// The register that the first instruction may write, as a bit.
    pub fn next_written(&self) -> u32 {
        register(self.words[0], 7)
    }

    /// `word` has just been put at the front of `buffer`.
    pub fn note(&mut self, word: u32, buffer: &Buffer<'_>, config: &Config) {
        let [next, second, third] = self.words;
        self.words = [word, next, second];
        if self.stalled != 0 || opcode(word) == LOAD {
            self.separate(third, buffer, config);
        }
    }

    #[inline(never)]
    fn separate(&mut self, third: u32, buffer: &Buffer<'_>, config: &Config) {
        let [word, next, second] = self.words;
        let can_pass = |one, other| are_unrelated(one, other, config);
        self.stalled = (self.stalled << 1 | u32::from(stalls(word, next))) & 0b111;
        // Each number names an instruction, from the first, that changes places with the one after it.
        let (words, swaps): (_, &[u8]) = match self.stalled {
            0 => return,
            0b010 | 0b110 if can_pass(word, next) => ([next, word, second], &[0]),
            0b100 if can_pass(word, next) && can_pass(word, second) => {
                ([next, second, word], &[0, 1])
            }
            0b010 | 0b110 | 0b100 => return,
            _ if !stalls(word, second) && !stalls(next, third) && can_pass(next, second) => {
                ([word, second, next], &[1])
            }
            _ if opcode(third) != LOAD
                && !stalls(word, third)
                && can_pass(second, third)
                && can_pass(next, third) =>
            {
                ([word, third, next], &[2, 1])
            }
            _ => return,
        };
        for &skipped in swaps {
            swap_at(
                buffer,
                (0..skipped).fold(buffer.at, |at, _| at.wrapping_add(halves_at(buffer, at))),
            );
        }
        *self = Window { words, stalled: 0 };
    }
}

fn halves_at(buffer: &Buffer<'_>, at: usize) -> usize {
    if buffer.halves.get(at).is_some_and(|half| is_wide(half.number() as u8)) { 2 } else { 1 }
}

/// Makes the instruction at `at` and the next change places.
fn swap_at(buffer: &Buffer<'_>, at: usize) {
    let first = halves_at(buffer, at);
    let len = first.wrapping_add(halves_at(buffer, at.wrapping_add(first)));
    let Some(both @ [front, ..]) = buffer.halves.get(at..at.wrapping_add(len)) else { return };
    for _ in 0..first {
        both.iter().rev().fold(front.get(), |carried, half| {
            let old = half.get();
            half.set(carried);
            old
        });
    }
}
