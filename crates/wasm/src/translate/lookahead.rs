//! Looks at the rest of a function before it is validated, to tell the builder how to cut it. Code
//! that it cannot read is refused later, so any answer will do for that.

use crate::opcode;

/// How many locals it keeps track of.
pub(super) const LOCALS: usize = 128;
/// How many of the innermost blocks it remembers. A power of two.
const LEVELS: usize = 16;

/// The instructions that are left.
#[derive(Clone, Copy)]
struct Code<'a>(&'a [u8]);

impl Code<'_> {
    #[inline(always)]
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    /// The low bits of an integer.
    #[inline(always)]
    fn number(&mut self) -> Option<u32> {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = self.byte()?;
            number |= u32::from(byte & 0x7f).wrapping_shl(shift);
            if byte < 0x80 {
                return Some(number);
            }
            shift = shift.wrapping_add(7);
        }
    }

    /// Passes an instruction, but for the targets of a table. Gives its opcode and its first number.
    #[inline(never)]
    fn instruction(&mut self) -> Option<(u8, u32)> {
        use opcode::*;
        let opcode = self.byte()?;
        let mut more = 0;
        match opcode {
            FIRST_NUMERIC..=LAST_NUMERIC | UNREACHABLE | NOP | ELSE | END | RETURN | DROP | SELECT => {
                return Some((opcode, 0));
            }
            F32_CONST | F64_CONST => {
                self.0 = self.0.get(if opcode == F32_CONST { 4 } else { 8 }..)?;
                return Some((opcode, 0));
            }
            LOCAL_GET..=GLOBAL_SET | MEMORY_SIZE..=I64_CONST | BLOCK..=IF | BR..=BR_TABLE | CALL => {}
            FIRST_LOAD..=LAST_STORE | CALL_INDIRECT => more = 1,
            PREFIX => {
                more = match (*self.0.first()?).into() {
                    0..=prefixed::LAST_SATURATING => 0,
                    prefixed::DATA_DROP | prefixed::MEMORY_FILL => 1,
                    prefixed::MEMORY_INIT | prefixed::MEMORY_COPY => 2,
                    _ => return None,
                }
            }
            _ => return None,
        }
        let first = self.number()?;
        for _ in 0..more {
            self.number()?;
        }
        Some((opcode, first))
    }
}

/// How many bytes the block at the start of `code` has, if that is at most `most`.
pub(super) fn block_bytes(code: &[u8], most: usize) -> Option<usize> {
    let window = code.get(..most).unwrap_or(code);
    let (mut rest, mut depth) = (Code(window), 0u32);
    loop {
        match rest.instruction()? {
            (opcode::BLOCK..=opcode::IF, _) => depth = depth.wrapping_add(1),
            (opcode::END, _) if depth <= 1 => return Some(window.len().wrapping_sub(rest.0.len())),
            (opcode::END, _) => depth = depth.wrapping_sub(1),
            (opcode::BR_TABLE, count) => (0..=count).try_for_each(|_| rest.number().map(drop))?,
            _ => {}
        }
    }
}

#[derive(Clone, Copy)]
struct Locals([u32; LOCALS / 32]);

impl Locals {
    const NONE: Locals = Locals([0; _]);
    const ALL: Locals = Locals([u32::MAX; _]);

    fn keep_only(&mut self, other: &Locals) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word &= other);
    }
}

/// What every way to a place has assigned since the cut.
struct Assigned {
    here: Locals,
    /// The same for the branches so far to the end of each of the innermost `known` blocks. Any
    /// other block may have been open at the cut, so nothing is sure at its end.
    at_ends: [Locals; LEVELS],
    known: u32,
    innermost: u32,
    /// One bit for each of those that is a loop, from the innermost.
    loops: u32,
}

impl Assigned {
    fn at_end(&mut self, outward: u32) -> Option<&mut Locals> {
        let level = self.innermost.wrapping_sub(outward) as usize % LEVELS;
        self.at_ends.get_mut(level).filter(|_| outward < self.known)
    }

    fn open(&mut self, opcode: u8) {
        self.innermost = self.innermost.wrapping_add(1);
        self.known = self.known.wrapping_add(1).min(LEVELS as u32);
        self.loops = self.loops << 1 | u32::from(opcode == opcode::LOOP);
        let skipping = if opcode == opcode::IF { self.here } else { Locals::ALL };
        self.at_end(0).into_iter().for_each(|end| *end = skipping);
    }

    /// A loop's head has had all that a branch back to it could bring.
    fn branch(&mut self, outward: u32) {
        let (here, is_loop) = (self.here, self.loops.wrapping_shr(outward) & 1 != 0);
        self.at_end(outward).filter(|_| !is_loop).into_iter().for_each(|end| end.keep_only(&here));
    }

    /// Meets the branches to the end of the innermost block. For an `if`, that is no more than what
    /// its `else` starts with.
    fn join(&mut self) {
        let branches = self.at_end(0).map_or(Locals::NONE, |end| *end);
        self.here.keep_only(&branches);
    }
}

/// Adds to `reads` how often `code` may read each local before assigning it, coming from its start
/// or from a branch before that. Gives `None` unless it could read all of `code`.
#[inline(never)]
pub(super) fn count_reads(code: &[u8], reads: &mut [u8; LOCALS]) -> Option<()> {
    let mut rest = Code(code);
    let mut it = Assigned { here: Locals::NONE, at_ends: [Locals::NONE; _], known: 0, innermost: 0, loops: 0 };
    while !rest.0.is_empty() {
        let (opcode, number) = rest.instruction()?;
        match opcode {
            opcode::LOCAL_GET..=opcode::LOCAL_TEE => {
                let place = it.here.0.get_mut(number as usize / 32).zip(reads.get_mut(number as usize));
                let Some((word, reads)) = place else { continue };
                if opcode != opcode::LOCAL_GET {
                    *word |= 1 << (number % 32);
                } else if *word >> (number % 32) & 1 == 0 {
                    *reads = reads.saturating_add(1);
                }
            }
            opcode::BLOCK..=opcode::IF => it.open(opcode),
            opcode::ELSE => {
                it.here = Locals::ALL;
                it.join();
            }
            opcode::END => {
                it.join();
                (it.innermost, it.loops) = (it.innermost.wrapping_sub(1), it.loops >> 1);
                it.known = it.known.saturating_sub(1);
            }
            opcode::BR_IF => it.branch(number),
            opcode::BR | opcode::BR_TABLE | opcode::RETURN | opcode::UNREACHABLE => {
                match opcode {
                    opcode::BR => it.branch(number),
                    opcode::BR_TABLE => (0..=number).try_for_each(|_| rest.number().map(|to| it.branch(to)))?,
                    _ => {}
                }
                it.here = Locals::ALL;
            }
            _ => {}
        }
    }
    Some(())
}
