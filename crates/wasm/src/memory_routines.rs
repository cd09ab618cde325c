//! The loops behind `memory.copy`, `memory.init`, `memory.fill` and `memory.grow`. Each is
//! generated at most once for a module, and trusts its caller to have checked the bounds. Its
//! addresses count from the start of the lent memory, which saves each caller an addition.

use crate::build::{self, with_constant};
use rvjit::{
    Access, Address, Binary, Builder, Condition, Label, Place, Signature, Type, Unary, Value,
    Variable,
};

const WORD: i32 = 4;
/// Four words an iteration bring the loop's own instructions under a third of the total.
const BLOCK: i32 = 4 * WORD;
/// How much one step moves if the source is not aligned as the destination is.
const SKEWED_STEP: i32 = 2 * WORD;
/// Fewer bytes than this, at odd addresses, are quicker one by one. It allows for aligning the
/// destination, one skewed step, and what that reads ahead.
const FEWEST_TO_ALIGN: i32 = SKEWED_STEP + 2 * (WORD - 1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Routine {
    /// Takes a destination, a source that may overlap it, and a length.
    Copy,
    /// Takes a destination, a byte and a length.
    Fill,
}

impl Routine {
    pub(crate) const ALL: [Self; 2] = [Self::Copy, Self::Fill];

    pub(crate) fn signature(self, is_sandboxed: bool) -> Signature<'static> {
        let params = match self {
            Self::Copy => &[Type::Ptr, Type::Ptr, Type::I32],
            Self::Fill => &[Type::Ptr, Type::I32, Type::I32],
        };
        let signature = Signature::new(params, &[]);
        if is_sandboxed { signature.in_sandbox() } else { signature }
    }

    pub(crate) fn build(self, b: &mut Builder<'_>, memory: Address, misaligned_access: bool) {
        let (offset, from, length) = (b.param(0), b.param(1), b.param(2));
        let (memory, length) = (build::address(b, memory), to_pointer_width(b, length));
        let to = b.add(offset, memory);
        let end = b.add(to, length);
        let mut sweep = Sweep {
            cursor: b.variable(Type::Ptr),
            stop: end,
            length,
            backward: false,
            source: Source::Pattern(from),
            misaligned_access,
        };
        if self == Self::Fill {
            sweep.source = Source::Pattern(repeat_byte(b, from));
            return sweep.build(b, to);
        }
        sweep.source = Source::Memory { distance: b.sub(from, offset) };
        let (ahead, backward) = (b.sub(offset, from), build::label(b));
        b.branch_compare(Condition::LtU, ahead, length, backward);
        sweep.build(b, to);
        b.bind(backward);
        Sweep { stop: to, backward: true, ..sweep }.build(b, end);
    }
}

/// An unsigned `i32` as an integer of a pointer's width.
pub(crate) fn to_pointer_width(b: &mut Builder<'_>, value: Value) -> Value {
    let is_wide = b.constant(Type::Ptr, 0).ty() == Type::I64;
    if is_wide { b.unary(Unary::ZextI64, value) } else { value }
}

/// The low byte of `value` in each byte of an `i32`. A multiplication could be a call.
pub(crate) fn repeat_byte(b: &mut Builder<'_>, value: Value) -> Value {
    let byte = b.unary(Unary::Zext8, value);
    let half = or_shifted(b, byte, byte, 8);
    or_shifted(b, half, half, 16)
}

fn or_shifted(b: &mut Builder<'_>, low: Value, high: Value, shift: i32) -> Value {
    let high = with_constant(b, Binary::Shl, high, shift);
    b.or(low, high)
}

#[derive(Clone, Copy)]
enum Source {
    Pattern(Value),
    /// Memory this far from the destination.
    Memory {
        distance: Value,
    },
    /// Memory that is not aligned as the destination is. Each word is what `rest` has of the last
    /// aligned word, and then a part of the one at `distance`. The two shifts add up to 32.
    Skewed {
        distance: Value,
        rest: Variable,
        down: Value,
        up: Value,
    },
}

/// One pass over the destination, from either end.
#[derive(Clone, Copy)]
struct Sweep {
    cursor: Variable,
    stop: Value,
    length: Value,
    backward: bool,
    source: Source,
    misaligned_access: bool,
}

impl Sweep {
    /// Moves bytes until the cursor is aligned, then blocks, words and bytes, and returns.
    fn build(&self, b: &mut Builder<'_>, start: Value) {
        let bytes = build::label(b);
        b.set(self.cursor, start);
        if !self.misaligned_access {
            self.align(b, start, bytes);
        }
        if !self.backward {
            self.repeat(b, BLOCK);
        }
        self.repeat(b, WORD);
        if !self.misaligned_access {
            b.bind(bytes);
        }
        self.repeat(b, 1);
        b.ret(&[]);
    }

    /// Goes on with the cursor and the source aligned, or else leaves the rest to `bytes`.
    fn align(&self, b: &mut Builder<'_>, start: Value, bytes: Label) {
        let (again, test, aligned) = (build::label(b), build::label(b), build::label(b));
        let both = match self.source {
            Source::Memory { distance } => b.or(start, distance),
            _ => start,
        };
        branch_if_aligned(b, both, aligned);
        let fewest = b.constant(Type::Ptr, FEWEST_TO_ALIGN as u64);
        b.branch_compare(Condition::LtU, self.length, fewest, bytes);
        b.bind(again);
        let cursor = b.get(self.cursor);
        branch_if_aligned(b, cursor, test);
        self.step(b, 1);
        b.jump(again);
        b.bind(test);
        if let Source::Memory { distance } = self.source {
            branch_if_aligned(b, distance, aligned);
            if !self.backward {
                self.shift_words(b, distance);
            }
            b.jump(bytes);
        }
        b.bind(aligned);
    }

    /// Moves most of what is left from a skewed source, and reads no byte outside that.
    fn shift_words(&self, b: &mut Builder<'_>, distance: Value) {
        let cursor = b.get(self.cursor);
        let from = b.add(cursor, distance);
        // Any of these that the first aligned word has too come to the same place in both ways.
        let mut first = build::word(b, 0);
        for offset in (0..WORD - 1).rev() {
            let byte = b.load(Type::I32, Access::U8, self.place(from, offset));
            first = or_shifted(b, byte, first, 8);
        }
        let rest = b.variable(Type::I32);
        b.set(rest, first);
        let low =
            if distance.ty() == Type::I64 { b.unary(Unary::ToI32, distance) } else { distance };
        let (zero, down) = (build::word(b, 0), with_constant(b, Binary::Shl, low, 3));
        let up = b.sub(zero, down);
        let distance = with_constant(b, Binary::Or, distance, WORD - 1);
        let distance = with_constant(b, Binary::Add, distance, 1);
        let stop = with_constant(b, Binary::Add, self.stop, 1 - WORD);
        let source = Source::Skewed { distance, rest, down, up };
        Sweep { source, stop, ..*self }.repeat(b, SKEWED_STEP);
    }

    /// Takes as many steps of `size`, a power of two, as fit before the stop.
    fn repeat(&self, b: &mut Builder<'_>, size: i32) {
        let cursor = b.get(self.cursor);
        let last = if size == 1 {
            self.stop
        } else {
            let (high, low, toward_cursor) = if self.backward {
                (cursor, self.stop, Binary::Add)
            } else {
                (self.stop, cursor, Binary::Sub)
            };
            let is_whole = size == WORD && !self.backward && !self.misaligned_access;
            let left = if is_whole { high } else { b.sub(high, low) };
            let over = with_constant(b, Binary::And, left, size.wrapping_sub(1));
            b.binary(toward_cursor, self.stop, over)
        };
        let (again, done) = (build::label(b), build::label(b));
        b.branch_compare(Condition::Eq, cursor, last, done);
        b.bind(again);
        let cursor = self.step(b, size);
        b.branch_compare(Condition::Ne, cursor, last, again);
        b.bind(done);
    }

    /// Moves `size` bytes, and gives the new cursor.
    fn step(&self, b: &mut Builder<'_>, size: i32) -> Value {
        let (access, width) = if size == 1 { (Access::U8, 1) } else { (Access::Whole, WORD) };
        let cursor = b.get(self.cursor);
        let mut moved = 0;
        while moved < size {
            let next = moved.wrapping_add(width);
            let offset = if self.backward { next.wrapping_neg() } else { moved };
            let mut value = match self.source {
                Source::Pattern(pattern) => pattern,
                Source::Memory { distance } | Source::Skewed { distance, .. } => {
                    let from = b.add(cursor, distance);
                    b.load(Type::I32, access, self.place(from, offset))
                }
            };
            if let Source::Skewed { rest, down, up, .. } = self.source {
                let (low, high) = (b.get(rest), b.binary(Binary::Shl, value, up));
                let word = core::mem::replace(&mut value, b.or(low, high));
                let word = b.binary(Binary::ShrU, word, down);
                b.set(rest, word);
            }
            b.store(access, self.place(cursor, offset), value);
            moved = next;
        }
        let advance = if self.backward { size.wrapping_neg() } else { size };
        let cursor = with_constant(b, Binary::Add, cursor, advance);
        b.set(self.cursor, cursor);
        cursor
    }

    fn place(&self, pointer: Value, offset: i32) -> Place {
        let place = Place::new(pointer).offset(offset);
        if self.misaligned_access { place } else { place.aligned() }
    }
}

fn branch_if_aligned(b: &mut Builder<'_>, address: Value, label: Label) {
    let excess = with_constant(b, Binary::And, address, WORD - 1);
    b.branch_unless(excess, label);
}
