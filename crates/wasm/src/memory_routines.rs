//! The loops behind `memory.copy`, `memory.init`, `memory.fill` and `memory.grow`. Each is
//! generated at most once for a module, and trusts its caller to have checked the bounds.

use crate::build::with_constant;
use rvjit::{Access, Binary, Builder, Condition, Label, Place, Signature, Type, Value, Variable};

const WORD: i32 = 4;
/// Four words an iteration bring the loop's own instructions under a third of the total.
const BLOCK: i32 = 4 * WORD;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Routine {
    /// Takes a destination, a source that may overlap it, and a length.
    Copy,
    /// Takes a destination, a byte and a length.
    Fill,
}

impl Routine {
    pub(crate) const ALL: [Self; 2] = [Self::Copy, Self::Fill];

    pub(crate) fn signature(self) -> &'static Signature<'static> {
        const COPY: Signature<'_> = Signature::new(&[Type::Ptr, Type::Ptr, Type::I32], &[]);
        const FILL: Signature<'_> = Signature::new(&[Type::Ptr, Type::I32, Type::I32], &[]);
        match self {
            Self::Copy => &COPY,
            Self::Fill => &FILL,
        }
    }

    pub(crate) fn build(self, b: &mut Builder<'_>, misaligned_access: bool) {
        let (to, from, length) = (b.param(0), b.param(1), b.param(2));
        let length = to_pointer_width(b, length);
        let end = b.add(to, length);
        let mut sweep = Sweep {
            cursor: b.variable(Type::Ptr),
            stop: end,
            backward: false,
            source: Source::Pattern(from),
            misaligned_access,
        };
        if self == Self::Fill {
            sweep.source = Source::Pattern(repeat_byte(b, from));
            return sweep.build(b, to);
        }
        let distance = b.sub(from, to);
        sweep.source = Source::Memory { distance };
        let ahead = b.sub(to, from);
        let backward = b.label();
        b.branch_compare(Condition::LtU, ahead, length, backward);
        sweep.build(b, to);
        b.bind(backward);
        Sweep { stop: to, backward: true, ..sweep }.build(b, end);
    }
}

/// An unsigned `i32` as an integer of a pointer's width.
pub(crate) fn to_pointer_width(b: &mut Builder<'_>, value: Value) -> Value {
    let is_wide = b.constant(Type::Ptr, 0).ty() == Type::I64;
    if is_wide { b.unary(rvjit::Unary::ZextI64, value) } else { value }
}

/// The low byte of `value` in each byte of an `i32`.
pub(crate) fn repeat_byte(b: &mut Builder<'_>, value: Value) -> Value {
    let byte = b.unary(rvjit::Unary::Zext8, value);
    with_constant(b, Binary::Mul, byte, 0x0101_0101)
}

#[derive(Clone, Copy)]
enum Source {
    Pattern(Value),
    /// Memory this far from the destination.
    Memory {
        distance: Value,
    },
}

/// One pass over the destination, from either end.
#[derive(Clone, Copy)]
struct Sweep {
    cursor: Variable,
    stop: Value,
    backward: bool,
    source: Source,
    misaligned_access: bool,
}

impl Sweep {
    /// Moves bytes until the cursor is aligned, then blocks, words and bytes, and returns.
    fn build(&self, b: &mut Builder<'_>, start: Value) {
        let bytes = b.label();
        b.set(self.cursor, start);
        if !self.misaligned_access {
            self.align(b, bytes);
        }
        self.repeat(b, BLOCK);
        self.repeat(b, WORD);
        if !self.misaligned_access {
            b.bind(bytes);
        }
        self.repeat(b, 1);
        b.ret(&[]);
    }

    /// Aligns the cursor, or leaves for `bytes` if words cannot be used.
    fn align(&self, b: &mut Builder<'_>, bytes: Label) {
        if let Source::Memory { distance } = self.source {
            let skew = with_constant(b, Binary::And, distance, WORD - 1);
            b.branch_if(skew, bytes);
        }
        let (again, aligned) = (b.label(), b.label());
        b.bind(again);
        let cursor = b.get(self.cursor);
        let excess = with_constant(b, Binary::And, cursor, WORD - 1);
        b.branch_unless(excess, aligned);
        b.branch_compare(Condition::Eq, cursor, self.stop, bytes);
        self.step(b, 1);
        b.jump(again);
        b.bind(aligned);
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
            let left = b.sub(high, low);
            let over = with_constant(b, Binary::And, left, size.wrapping_sub(1));
            b.binary(toward_cursor, self.stop, over)
        };
        let (again, done) = (b.label(), b.label());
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
            let value = match self.source {
                Source::Pattern(pattern) => pattern,
                Source::Memory { distance } => {
                    let from = b.add(cursor, distance);
                    b.load(Type::I32, access, self.place(from, offset))
                }
            };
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
