//! How the legalisation table is stored in `ACTIONS`: rows of `Code`s, which are bytes if all that
//! this build has fits one.
//!
//! ```text
//! row:         length, kind << 4 | types, body
//! guarded row: length, Guarded << 4 | types, predicate, leaf, kind, body
//! ```
//!
//! The length leaves out the first two codes. The first row of an operation that applies decides.
//!
//! The body of an expansion is a program of instructions. It has a stack of values, which starts
//! with three operands whether the operation has them or not. An instruction reads its operands,
//! drops what nothing will read again, and pushes its result. The last one gives the program's.
//!
//! ```text
//! short:   drops << 6 | own type << 5 | operation, a, b
//! long:    drops << 6 | own type << 5 | LONG + type, a, b, operation
//! ternary: drops << 6 | own type << 5 | TERNARY + type, a, b, operation, c
//! ```

use super::{Code, Leaf, Op, Predicate, Type};
use crate::compiler::record::type_from_bits;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::compiler) enum ActionKind {
    /// A pattern selects it.
    Legal,
    /// Its result is its operand.
    Unchanged,
    /// The body is a program. Promotions are expansions too.
    Expand,
    /// The body is the row of `ROUTINE_CALLS` that takes the operands.
    Call,
    /// Legal, by a rule that has register pairs.
    InPairs,
    // The hooks that the spec's `Custom` rows can name. `Pair` and `HighHalf` become programs.
    LowHalf,
    Select,
    Reciprocal,
}

impl ActionKind {
    fn numbered(number: Code) -> ActionKind {
        match number {
            0 => ActionKind::Legal,
            1 => ActionKind::Unchanged,
            2 => ActionKind::Expand,
            3 => ActionKind::Call,
            4 => ActionKind::InPairs,
            5 => ActionKind::LowHalf,
            6 => ActionKind::Select,
            _ => ActionKind::Reciprocal,
        }
    }
}

const KIND_SHIFT: u32 = 4;
/// In place of a kind: the row has a condition on the target or on the second operand.
const GUARDED: Code = 15;

impl Op {
    /// The kind and the body of the first row for `ty` that has no guard, or one that `holds`.
    pub(in crate::compiler) fn action(
        self,
        ty: Type,
        holds: impl Fn(Predicate, Leaf) -> bool,
    ) -> Option<(ActionKind, &'static [Code])> {
        let mut rows = self.actions();
        loop {
            let &[length, header, ref rest @ ..] = rows else { return None };
            let mut body;
            (body, rows) = rest.split_at_checked(length.into())?;
            if usize::from(header) >> ty as u32 & 1 == 0 {
                continue;
            }
            let mut kind = header >> KIND_SHIFT;
            if kind == GUARDED {
                let &[predicate, leaf, guarded, ref rest @ ..] = body else { return None };
                #[allow(clippy::unnecessary_cast, reason = "`Code` varies")]
                if !holds(Predicate(predicate as u8), Leaf(leaf as u8)) {
                    continue;
                }
                (kind, body) = (guarded, rest);
            }
            return Some((ActionKind::numbered(kind), body));
        }
    }
}

/// The first code of an instruction.
#[derive(Clone, Copy)]
pub(in crate::compiler) struct Head(pub Code);

impl Head {
    /// A selector below this is the number of an operation on `i32`.
    const PAIR: u32 = 23;
    /// From here up, a selector is a type, and the operation's number follows the operands.
    const LONG: u32 = 24;
    /// From here up, a third operand follows that.
    const TERNARY: u32 = 28;
    /// The operation works on the type of the one being expanded, whatever the selector says.
    const OWN_TYPE: u32 = 1 << 5;
    const DROPS_SHIFT: u32 = 6;

    pub(in crate::compiler) fn drops(self) -> usize {
        usize::from(self.0) >> Head::DROPS_SHIFT
    }

    pub(in crate::compiler) fn selector(self) -> Selector {
        match u32::from(self.0) % Head::OWN_TYPE {
            number @ ..Head::PAIR => Selector::Short(Op::numbered(number)),
            Head::PAIR => Selector::Pair,
            long => Selector::Long { ty: type_from_bits(long), has_third: long >= Head::TERNARY },
        }
    }

    pub(in crate::compiler) fn has_own_type(self) -> bool {
        u32::from(self.0) & Head::OWN_TYPE != 0
    }
}

pub(in crate::compiler) enum Selector {
    Short(Op),
    Pair,
    Long { ty: Type, has_third: bool },
}

/// An operand below this is a place on the stack.
pub(in crate::compiler) const LOW_HALVES: usize = 128;
/// Only so many places, from the bottom, can have a half taken.
pub(in crate::compiler) const HALVED_PLACES: usize = 4;
pub(in crate::compiler) const HIGH_HALVES: usize = LOW_HALVES + HALVED_PLACES;
/// From here up, an operand is one of `CONSTANTS`.
pub(in crate::compiler) const FIRST_CONSTANT: usize = HIGH_HALVES + HALVED_PLACES;

/// What the generator writes `ACTIONS` with. All of it runs at compile time.
#[allow(dead_code, reason = "which codes occur depends on the Cargo features")]
pub(super) mod code {
    use super::*;

    const fn checked(number: usize, end: usize) -> Code {
        assert!(number < end && number <= Code::MAX as usize);
        number as Code
    }

    pub const fn header(types: Code, kind: ActionKind) -> Code {
        (kind as Code) << KIND_SHIFT | types
    }

    pub const fn guarded(types: Code) -> Code {
        GUARDED << KIND_SHIFT | types
    }

    const fn head(selector: u32, has_own_type: bool, drops: u32) -> Code {
        let own_type = if has_own_type { Head::OWN_TYPE } else { 0 };
        (drops << Head::DROPS_SHIFT | own_type | selector) as Code
    }

    pub const fn short(op: usize, has_own_type: bool, drops: u32) -> Code {
        head(checked(op, Head::PAIR as usize) as u32, has_own_type, drops)
    }

    pub const fn pair(drops: u32) -> Code {
        head(Head::PAIR, false, drops)
    }

    pub const fn long(ty: Type, has_own_type: bool, drops: u32) -> Code {
        head(Head::LONG + ty as u32, has_own_type, drops)
    }

    pub const fn ternary(ty: Type, has_own_type: bool, drops: u32) -> Code {
        head(Head::TERNARY + ty as u32, has_own_type, drops)
    }

    pub const fn low_half(place: usize) -> Code {
        checked(LOW_HALVES + place, HIGH_HALVES)
    }

    pub const fn high_half(place: usize) -> Code {
        checked(HIGH_HALVES + place, FIRST_CONSTANT)
    }

    pub const fn constant(number: usize) -> Code {
        checked(FIRST_CONSTANT + number, usize::MAX)
    }
}
