//! Looks ahead in a function before it is validated: for where to cut it, for `table.grow` and for leaves. Code
//! that it cannot read is refused later, so any answer will do for that.

use crate::{NEWER_PROPOSALS, opcode};

type Code<'a> = core::slice::Iter<'a, u8>;

/// How many locals it keeps track of.
pub(crate) const LOCALS: usize = 128;
/// How many of the innermost blocks it remembers. A power of two.
const LEVELS: usize = 8;

/// Passes an integer, and gives its low bits.
#[inline(always)]
fn number(code: &mut Code<'_>) -> Option<u32> {
    let mut byte = *code.next()?;
    let (mut number, mut shift) = (u32::from(byte & 0x7f), 0u32);
    while byte >= 0x80 {
        (byte, shift) = (*code.next()?, shift.wrapping_add(7));
        number |= u32::from(byte & 0x7f).wrapping_shl(shift);
    }
    Some(number)
}

#[derive(Clone, Copy)]
struct Locals([u32; LOCALS / 32]);

impl Locals {
    const NONE: Locals = Locals([0; _]);
    const ALL: Locals = Locals([u32::MAX; _]);

    fn keep_only(&mut self, other: &Locals) {
        let ([a, b, c, d], [e, f, g, h]) = (self.0, other.0);
        self.0 = [a & e, b & f, c & g, d & h];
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
    lowest_untracked: u32,
}

/// How far a look has got.
#[derive(Clone, Copy)]
pub(crate) struct Seen {
    pub bytes_left: usize,
    /// The first local after the [`LOCALS`] that the code names.
    pub lowest_untracked: u32,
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

    fn read(&mut self, local: u32, reads: &mut [u8]) {
        match self.here.0.get(local as usize / 32) {
            Some(word) if word >> (local % 32) & 1 != 0 => {}
            Some(_) => reads
                .get_mut(local as usize)
                .into_iter()
                .for_each(|reads| *reads = reads.saturating_add(1)),
            None => self.lowest_untracked = self.lowest_untracked.min(local),
        }
    }

    fn write(&mut self, local: u32) {
        match self.here.0.get_mut(local as usize / 32) {
            Some(word) => *word |= 1 << (local % 32),
            None => self.lowest_untracked = self.lowest_untracked.min(local),
        }
    }

    fn close(&mut self) {
        self.join();
        (self.innermost, self.loops) = (self.innermost.wrapping_sub(1), self.loops >> 1);
        self.known = self.known.saturating_sub(1);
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

/// Where to stop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Until {
    TheEnd,
    /// The end of the block that the code starts with.
    EndOfBlock,
    /// The first `table.grow`.
    TableGrow,
}

/// Whether a function's locals and instructions have a `table.grow`.
pub(crate) fn has_table_grow(body: &[u8]) -> bool {
    let is_like_one = |pair: &[u8]| matches!(pair, [opcode::PREFIX, 0x0f | 0x8f]);
    let find = || {
        body.windows(2).find(|pair| is_like_one(pair))?;
        let mut code = body.iter();
        let groups = number(&mut code)?;
        (0..groups.saturating_mul(2)).try_for_each(|_| number(&mut code).map(drop))?;
        count_reads(code.as_slice(), &mut [], Until::TableGrow)
    };
    find().is_some()
}

/// What matters about an opcode here.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    NoNumber,
    OneNumber,
    TwoNumbers,
    Read,
    Write,
    /// It changes the flow of control.
    ControlWithNumber,
    Control,
    Rare,
}

/// It ends after the opcodes that most code has.
#[allow(clippy::indexing_slicing, reason = "it runs when the crate is built")]
const CLASSES: [Class; opcode::LAST_NUMERIC as usize + 1] = {
    use opcode::*;
    let (mut classes, mut opcode) = ([Class::Rare; _], 0);
    while opcode <= LAST_NUMERIC {
        classes[opcode as usize] = match opcode {
            FIRST_NUMERIC.. | NOP | DROP | SELECT => Class::NoNumber,
            GLOBAL_GET | GLOBAL_SET | MEMORY_SIZE..=I64_CONST | CALL => Class::OneNumber,
            FIRST_LOAD..=LAST_STORE | CALL_INDIRECT => Class::TwoNumbers,
            LOCAL_GET => Class::Read,
            LOCAL_SET | LOCAL_TEE => Class::Write,
            BLOCK..=IF | BR..=BR_TABLE => Class::ControlWithNumber,
            UNREACHABLE | ELSE | END | RETURN => Class::Control,
            _ => Class::Rare,
        };
        opcode += 1;
    }
    classes
};

fn class_of(opcode: u8) -> Class {
    CLASSES.get(usize::from(opcode)).copied().unwrap_or(Class::Rare)
}

#[inline(always)]
fn skip_number(code: &mut Code<'_>) -> Option<()> {
    while *code.next()? >= 0x80 {}
    Some(())
}

/// Gives the number after any prefix, and the code after the instruction.
fn read_rare_instruction(opcode: u8, mut code: Code<'_>) -> Option<(u32, Code<'_>)> {
    use opcode::*;
    let first = if opcode == PREFIX { number(&mut code)? } else { 0 };
    let numbers = match opcode {
        PREFIX => match first {
            0..=prefixed::LAST_SATURATING => 0,
            prefixed::DATA_DROP | prefixed::MEMORY_FILL | prefixed::ELEM_DROP => 1,
            prefixed::TABLE_GROW..=prefixed::TABLE_FILL => 1,
            prefixed::MEMORY_INIT | prefixed::MEMORY_COPY => 2,
            prefixed::TABLE_INIT | prefixed::TABLE_COPY => 2,
            _ => return None,
        },
        F32_CONST => return code.nth(3).and(Some((0, code))),
        F64_CONST => return code.nth(7).and(Some((0, code))),
        _ if !NEWER_PROPOSALS => return None,
        REF_IS_NULL => 0,
        RETURN_CALL | TABLE_GET | TABLE_SET | REF_NULL | REF_FUNC => 1,
        RETURN_CALL_INDIRECT | TYPED_SELECT => 2,
        _ => return None,
    };
    (0..numbers).try_for_each(|_| skip_number(&mut code))?;
    Some((first, code))
}

/// Passes an instruction, and gives its opcode.
pub(crate) fn skip_instruction(code: &mut Code<'_>) -> Option<u8> {
    let opcode = *code.next()?;
    let numbers = match class_of(opcode) {
        Class::NoNumber | Class::Control => 0,
        Class::TwoNumbers => 2,
        Class::Rare => {
            return read_rare_instruction(opcode, code.clone())
                .map(|(_, rest)| *code = rest)
                .and(Some(opcode));
        }
        _ if opcode == opcode::BR_TABLE => number(code)?.checked_add(1)?,
        _ => 1,
    };
    (0..numbers).try_for_each(|_| skip_number(code)).and(Some(opcode))
}

/// Adds to `reads` how often `code` may read each local before assigning it, coming from its start
/// or from a branch before that. Gives `None` if it cannot read as far as `until`.
#[inline(never)]
pub(crate) fn count_reads(code: &[u8], reads: &mut [u8], until: Until) -> Option<Seen> {
    use opcode::*;
    let mut code = code.iter();
    let mut it = Assigned {
        here: Locals::NONE,
        at_ends: [Locals::NONE; _],
        known: 0,
        innermost: 0,
        loops: 0,
        lowest_untracked: u32::MAX,
    };
    loop {
        let opcode = *code.next()?;
        match class_of(opcode) {
            Class::NoNumber => {}
            Class::OneNumber => skip_number(&mut code)?,
            Class::TwoNumbers => skip_number(&mut code).and(skip_number(&mut code))?,
            Class::Read => it.read(number(&mut code)?, reads),
            Class::Write => it.write(number(&mut code)?),
            Class::ControlWithNumber => match (opcode, number(&mut code)?) {
                (..=IF, _) => it.open(opcode),
                (BR_IF, outward) => it.branch(outward),
                (BR, outward) => {
                    it.branch(outward);
                    it.here = Locals::ALL;
                }
                (_, count) => {
                    (0..=count).try_for_each(|_| number(&mut code).map(|to| it.branch(to)))?;
                    it.here = Locals::ALL;
                }
            },
            Class::Control if opcode == END => {
                it.close();
                if code.len() == 0 && until == Until::TheEnd
                    || it.innermost == 0 && until == Until::EndOfBlock
                {
                    break;
                }
            }
            Class::Control => {
                it.here = Locals::ALL;
                if opcode == ELSE {
                    it.join();
                }
            }
            Class::Rare => {
                let first;
                (first, code) = read_rare_instruction(opcode, code)?;
                if first == prefixed::TABLE_GROW && until == Until::TableGrow {
                    break;
                }
            }
        }
    }
    Some(Seen { bytes_left: code.len(), lowest_untracked: it.lowest_untracked })
}
