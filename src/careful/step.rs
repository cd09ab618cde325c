//! Runs the instructions, and decides when the core can take over again.

use super::compute::compute;
use super::expand::expand;
use super::{BOUNDS, GROWS, MARGIN, STATE_BYTES, Stretch, Wrapping};
use crate::Reg;
use crate::abi::{RETURN_ADDRESS, SCRATCH, SECOND_SCRATCH, STACK_POINTER};
use crate::compiler::{SANDBOX_LIMIT, TrapWord};
use crate::isa::is_wide;

/// The memory of the core that runs the code. Every access is of 1, 2 or 4 bytes, and aligned.
pub trait Memory {
    /// The bytes at `address`, zero-extended.
    fn load(&mut self, address: u32, bytes: u32) -> u32;
    /// Stores the low bytes of `value`.
    fn store(&mut self, address: u32, bytes: u32, value: u32);
}

/// What the address that [`run`] leaves in `t1` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Next {
    /// The next instruction of the same function.
    Code,
    /// A function that it calls, or the landing of a trap. `ra` is set.
    Call,
}

const LOAD: u32 = 0x03;
const COMPUTE_IMMEDIATE: u32 = 0x13;
const STORE: u32 = 0x23;
const COMPUTE: u32 = 0x33;
const UPPER_IMMEDIATE: u32 = 0x37;
const BRANCH: u32 = 0x63;
const JUMP_REGISTER: u32 = 0x67;
const JUMP: u32 = 0x6f;

/// Whether it runs this instruction, of either size. At any other it lets the core go on.
#[cfg(all(debug_assertions, feature = "trace", not(target_os = "none")))]
pub(crate) fn knows(word: u32) -> bool {
    let word = if is_wide(word as u8) { Some(word) } else { expand(word & 0xffff) };
    word.is_some_and(|word| match word & 0x7f {
        COMPUTE_IMMEDIATE => compute(word, true, 1, (word as i32 >> 20) as u32).is_some(),
        COMPUTE => compute(word, false, 1, 1).is_some(),
        kind => matches!(kind, LOAD | STORE | UPPER_IMMEDIATE | BRANCH | JUMP_REGISTER | JUMP),
    })
}

struct Stepper<'s, M> {
    registers: &'s mut [u32; 32],
    memory: &'s mut M,
    /// Where in the relay calls return to.
    resume: u32,
    pc: u32,
    start: u32,
    end: u32,
    wrapping: Wrapping,
}

/// Runs from the `registers` with which a relay has called the careful path, and leaves in them
/// those with which to go on at the address in `t1`.
pub fn run(registers: &mut [u32; 32], memory: &mut impl Memory) -> Next {
    let mut it = Stepper {
        registers,
        memory,
        resume: 0,
        pc: 0,
        start: u32::MAX,
        end: 0,
        wrapping: Wrapping::Never,
    };
    it.resume = it.get(RETURN_ADDRESS);
    let [return_address] = it.pop();
    it.set(RETURN_ADDRESS, return_address);
    match it.get(SCRATCH) {
        link if link == it.resume.wrapping_add(BOUNDS) => {
            let [pc, start, end, wraps] = it.pop();
            (it.pc, it.start, it.end) = (pc, start, end);
            it.wrapping = if wraps == 0 { Wrapping::Never } else { Wrapping::Always };
        }
        stretch => it.take_on(stretch),
    }
    let next = loop {
        if let Some(next) = it.step() {
            break next;
        }
    };
    it.set(SCRATCH, it.pc);
    next
}

fn register(field: u32) -> Reg {
    Reg::from_index_wrapping((field & 31) as u8)
}

/// How far a branch or a jump goes.
fn distance(word: u32) -> u32 {
    let high = (word as i32 >> 20) as u32;
    let is_jump = word & 0x7f == JUMP;
    let low =
        if is_jump { high & !0xf_f000 | word & 0xf_f000 } else { high & !31 | word >> 7 & 31 };
    low & !0x801 | (low & 1) << 11
}

impl<M: Memory> Stepper<'_, M> {
    fn get(&self, reg: Reg) -> u32 {
        self.registers.get(usize::from(reg.index())).copied().unwrap_or(0)
    }

    fn set(&mut self, reg: Reg, value: u32) {
        let place = self.registers.get_mut(usize::from(reg.index())).filter(|_| reg != Reg::ZERO);
        place.into_iter().for_each(|place| *place = value);
    }

    fn word(&mut self, base: u32, index: u32) -> u32 {
        self.memory.load(base.wrapping_add(index.wrapping_mul(4)), 4)
    }

    fn pop<const N: usize>(&mut self) -> [u32; N] {
        let top = self.get(STACK_POINTER);
        self.set(STACK_POINTER, top.wrapping_add(STATE_BYTES));
        core::array::from_fn(|index| self.word(top, index as u32))
    }

    /// Some cores read their code only in aligned words.
    fn half_at(&mut self, address: u32) -> u32 {
        self.word(address & !3, 0) >> ((address & 2) * 8) & 0xffff
    }

    fn code_at(&mut self, address: u32) -> u32 {
        self.half_at(address) | self.half_at(address.wrapping_add(2)) << 16
    }

    /// Goes to the start of the stretch whose halfword is `at`, and sees it through as well.
    fn take_on(&mut self, at: u32) {
        let (stretch, retry) = (Stretch(self.half_at(at)), at.wrapping_sub(8));
        let start = retry.wrapping_add(distance(self.code_at(retry)));
        let end = stretch.end(start);
        self.wrapping = stretch.wrapping();
        (self.pc, self.start, self.end) = (start, self.start.min(start), self.end.max(end));
    }

    fn bound(&mut self, index: u32) -> u32 {
        self.word(self.resume.wrapping_add(BOUNDS), index)
    }

    fn trap_record(&mut self) -> Reg {
        register(self.bound(2))
    }

    /// Says so if the core is to go on at `pc`. The scratch register then holds nothing.
    fn step(&mut self) -> Option<Next> {
        let half = self.half_at(self.pc);
        let (word, len) =
            if is_wide(half as u8) { (Some(self.code_at(self.pc)), 4) } else { (expand(half), 2) };
        let Some(word) = word.filter(|_| self.pc != self.end) else { return Some(Next::Code) };
        let (to, first, minor) = (register(word >> 7), register(word >> 15), word >> 12 & 7);
        let (a, b) = (self.get(first), self.get(register(word >> 20)));
        let (immediate, after) = ((word as i32 >> 20) as u32, self.pc.wrapping_add(len));
        let split_immediate = immediate & !31 | word >> 7 & 31;
        let value = match word & 0x7f {
            // What is below the stack pointer is this code's own.
            COMPUTE_IMMEDIATE if to == STACK_POINTER && (immediate as i32) < 0 => {
                return Some(Next::Code);
            }
            // This starts a check of the stack or raises a trap, and nothing after those relies on a guard.
            LOAD if first == self.trap_record() => return Some(Next::Code),
            UPPER_IMMEDIATE => word & !0xfff,
            COMPUTE_IMMEDIATE | COMPUTE => {
                let is_immediate = word & 0x7f == COMPUTE_IMMEDIATE;
                let value =
                    compute(word, is_immediate, a, if is_immediate { immediate } else { b });
                let Some(value) = value else { return Some(Next::Code) };
                value
            }
            LOAD => {
                let Some(value) = self.access(first, immediate, minor, None) else {
                    return self.trap(after);
                };
                let unused = if minor < 2 { 24 - 8 * minor } else { 0 };
                ((value << unused) as i32 >> unused) as u32
            }
            STORE if self.access(first, split_immediate, minor, Some(b)).is_none() => {
                return self.trap(after);
            }
            STORE => return self.go_to(after),
            BRANCH => {
                let holds = match minor >> 1 {
                    0 => a == b,
                    2 => (a as i32) < b as i32,
                    _ => a < b,
                };
                return self.go_to(if holds != (minor & 1 != 0) {
                    self.pc.wrapping_add(distance(word))
                } else {
                    after
                });
            }
            JUMP => return self.jump(to, self.pc.wrapping_add(distance(word)), after),
            // A return, or a tail call.
            JUMP_REGISTER if to == Reg::ZERO && first != SCRATCH => return Some(Next::Code),
            JUMP_REGISTER => return self.jump(to, a.wrapping_add(immediate) & !1, after),
            _ => return Some(Next::Code),
        };
        self.set(to, value);
        self.go_to(after)
    }

    /// A jump back to outside the stretch leads to no code that relies on its guards. A tail call is
    /// either that or a jump through a register.
    fn go_to(&mut self, address: u32) -> Option<Next> {
        let is_back = core::mem::replace(&mut self.pc, address) > address;
        (is_back && !(self.start..self.end).contains(&address)).then_some(Next::Code)
    }

    fn jump(&mut self, link: Reg, address: u32, after: u32) -> Option<Next> {
        if link == Reg::ZERO {
            return self.go_to(address);
        } else if link == SCRATCH {
            self.take_on(after);
            return None;
        }
        let top = self.get(STACK_POINTER).wrapping_sub(STATE_BYTES);
        for (offset, word) in
            [(0, after), (4, self.start), (8, self.end), (12, self.wrapping as u32)]
        {
            self.memory.store(top.wrapping_add(offset), 4, word);
        }
        self.set(STACK_POINTER, top);
        self.set(RETURN_ADDRESS, self.resume);
        self.pc = address;
        Some(Next::Call)
    }

    /// Gives what a load loads, or `None` if the access would leave the sandbox.
    fn access(&mut self, base: Reg, offset: u32, minor: u32, stored: Option<u32>) -> Option<u32> {
        let (pointer, bytes) = (self.get(base), 1 << (minor & 3));
        if !matches!(base, STACK_POINTER | RETURN_ADDRESS | SCRATCH) {
            let size = self.bound(1);
            let size = if self.bound(2) & GROWS != 0 { self.word(size, 0) } else { size };
            self.set(SANDBOX_LIMIT, size.wrapping_sub(MARGIN - 1));
            let (within, has_wrapped) =
                pointer.wrapping_sub(self.bound(0)).overflowing_add_signed(offset as i32);
            let is_allowed = !has_wrapped || self.wrapping == Wrapping::Always;
            within.checked_add(bytes).filter(|&end| end <= size && is_allowed)?;
            if self.wrapping == Wrapping::AfterFirst {
                self.wrapping = Wrapping::Always;
            }
        }
        let address = pointer.wrapping_add(offset);
        let unit = if address & (bytes - 1) == 0 { bytes } else { 1 };
        let (mut loaded, mut done) = (0, 0);
        while done < bytes {
            let (at, shift) = (address.wrapping_add(done), done.wrapping_mul(8));
            match stored {
                Some(value) => self.memory.store(at, unit, value.wrapping_shr(shift)),
                None => loaded |= self.memory.load(at, unit).wrapping_shl(shift),
            }
            done = done.wrapping_add(unit);
        }
        Some(loaded)
    }

    /// Raises the sandbox's trap, for the instruction that ends at `after`.
    fn trap(&mut self, after: u32) -> Option<Next> {
        let (code, record) = (self.bound(2) >> 8, self.trap_record());
        self.set(SECOND_SCRATCH, code);
        self.set(RETURN_ADDRESS, after);
        self.pc = self.word(self.get(record).wrapping_add_signed(TrapWord::Landing.offset(4)), 0);
        Some(Next::Call)
    }
}
