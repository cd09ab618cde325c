//! Constant folding and algebraic identities, for integers that fit a register.
//!
//! Afterwards a constant operand is on the right wherever it can be, so patterns and expansions
//! look for it only there.

use super::Builder;
use super::legalize::Node;
use crate::Type;
use crate::compiler::bounds::{is_known, width};
use crate::compiler::record::{Flags, Kind, Op, Record, Ref, Word};
use crate::compiler::tables::property;

/// `value` as an unsigned number of the width of `ty`.
#[cfg(feature = "rv64")]
fn unsigned(ty: Type, value: Word) -> u64 {
    if ty == Type::I32 { u64::from(value as u32) } else { value as u64 }
}

#[cfg(not(feature = "rv64"))]
fn unsigned(_: Type, value: Word) -> u32 {
    value as u32
}

/// The result, whose bits above the width of `ty` may be anything.
#[allow(clippy::unnecessary_cast, reason = "`Word` varies")]
fn evaluate(op: Op, ty: Type, a: Word, b: Word) -> Option<Word> {
    let (left, right) = (unsigned(ty, a), unsigned(ty, b));
    let shift = b as u32 & (width(ty) - 1);
    if op.is_comparison() {
        let holds = match op {
            Op::EQ | Op::NE => a == b,
            Op::LT_S | Op::GE_S => a < b,
            _ => left < right,
        };
        return Some((holds != is_inverted(op)).into());
    }
    Some(match op {
        Op::ADD => a.wrapping_add(b),
        Op::SUB => a.wrapping_sub(b),
        Op::MUL => a.wrapping_mul(b),
        Op::AND => a & b,
        Op::OR => a | b,
        Op::XOR => a ^ b,
        Op::SHL => a << shift,
        Op::SHR_S => a >> shift,
        Op::SHR_U => (left >> shift) as Word,
        Op::CTZ => {
            // A loop is smaller than `trailing_zeros` without Zbb.
            (0..width(ty)).find(|&bit| left >> bit & 1 != 0).unwrap_or(width(ty)) as Word
        }
        Op::MUL_HIGH_U if ty == Type::I32 => {
            (u64::from(a as u32).wrapping_mul(u64::from(b as u32)) >> 32) as Word
        }
        Op::TO_I32 => a as i32 as Word,
        _ => return None,
    })
}

fn boolean(value: bool) -> Ref {
    Ref::tiny(value.into())
}

/// Whether a comparison is the opposite of one for "equal" or for "less".
fn is_inverted(comparison: Op) -> bool {
    matches!(comparison, Op::NE | Op::GE_S | Op::GE_U)
}

/// The comparison that `record` makes, if it is one.
pub(super) fn comparison(record: &Record) -> Option<Node> {
    let it = (record.kind() == Kind::Operation).then(|| record.operation())?;
    it.op().is_comparison().then(|| Node::new(it.op(), record.ty(), it.first(), it.second()))
}

impl Builder<'_> {
    /// The value of `node` if it needs no new record. Otherwise `node` may have become simpler.
    pub(super) fn fold(&mut self, node: &mut Node) -> Option<Ref> {
        let records = self.function.records;
        let left = records.word(node.a);
        if node.op == Op::CHOOSE {
            return match left {
                Some(0) => Some(node.c),
                None if node.b != node.c => {
                    self.recognize_extreme(node);
                    None
                }
                _ => Some(node.b),
            };
        }
        let right = match (left, records.word(node.b)) {
            (None, Some(right)) => right,
            (None, None) if node.a != node.b => return None,
            (None, None) => {
                return match node.op {
                    Op::AND | Op::OR => Some(node.a),
                    Op::SUB | Op::XOR => Some(Ref::ZERO),
                    op if op.is_comparison() => {
                        Some(boolean(matches!(op, Op::EQ | Op::GE_S | Op::GE_U)))
                    }
                    _ => None,
                };
            }
            (Some(left), Some(right)) => {
                return evaluate(node.op, node.ty, left, right).map(|it| self.word(node.ty, it));
            }
            (Some(left), None) if node.op.has(property::COMMUTATIVE) => {
                (node.a, node.b) = (node.b, node.a);
                left
            }
            (Some(left), None) if node.op.is_comparison() => {
                // `k < x` is `x >= k + 1`, unless nothing is above `k`.
                let is_signed = matches!(node.op, Op::LT_S | Op::GE_S);
                let largest =
                    if is_signed { Word::MAX >> (Word::BITS - width(node.ty)) } else { -1 };
                if left == largest {
                    return Some(boolean(is_inverted(node.op)));
                }
                (node.op, node.a) = (node.op.inverse(), node.b);
                node.b = self.word(node.ty, left.wrapping_add(1));
                left.wrapping_add(1)
            }
            (Some(left), None) => {
                let is_shift = matches!(node.op, Op::SHL | Op::SHR_S | Op::SHR_U);
                return (is_shift && left == 0).then_some(Ref::ZERO);
            }
        };
        self.fold_constant(node, right)
    }

    /// Makes a choice between the two sides of a comparison a minimum or a maximum, where that is
    /// one instruction.
    fn recognize_extreme(&self, node: &mut Node) {
        let records = self.function.records;
        let Some(test) = comparison(self.at(node.a)) else { return };
        let (min, max) = match test.op {
            _ if !crate::Feature::Zbb.is_built()
                || node.ty != Type::I32
                || test.ty != Type::I32 =>
            {
                return;
            }
            Op::LT_S | Op::GE_S => (Op::MIN_S, Op::MAX_S),
            Op::LT_U | Op::GE_U => (Op::MIN_U, Op::MAX_U),
            _ => return,
        };
        let (if_less, otherwise) = if matches!(test.op, Op::LT_S | Op::LT_U) {
            (node.b, node.c)
        } else {
            (node.c, node.b)
        };
        let (left, right) = (test.a, test.b);
        // `x > k` has become `x >= k + 1`, and at `k` itself either choice is right.
        let is_right = |side: Ref| {
            let above = records
                .constant(side)
                .filter(|&side| side != -1 || min == Op::MIN_S)
                .and_then(|side| side.checked_add(1));
            side == right || above.is_some_and(|above| records.constant(right) == Some(above))
        };
        let (op, same, other) =
            if if_less == left { (min, if_less, otherwise) } else { (max, otherwise, if_less) };
        if same == left && is_right(other) && self.config.predicates.hold(op.info().legal) {
            *node = Node::new(op, Type::I32, left, other);
        }
    }

    /// The second operand of `node` is the constant `right`, and the first is not a constant.
    #[allow(clippy::unnecessary_cast, reason = "`Word` varies")]
    fn fold_constant(&mut self, node: &mut Node, mut right: Word) -> Option<Ref> {
        let (left, ty) = (self.made(node.a)?, node.ty);
        if matches!(node.op, Op::ADD | Op::SUB) {
            if node.op == Op::SUB {
                right = right.wrapping_neg();
            } else if right != 0 && !left.is(Op::ADD) {
                return None;
            }
            if let Some((root, addend)) = self.sum_with_constant(left, ty) {
                node.a = root;
                right = right.wrapping_add(addend as Word);
            }
            (node.op, node.b) = (Op::ADD, self.word(ty, right));
            // The stack pointer must not become a value of its own.
            return (node.b == Ref::ZERO && node.a != Ref::STACK_POINTER).then_some(node.a);
        }
        let maximum = left.maximum();
        if matches!((node.op, right), (Op::EQ, 0) | (Op::XOR, 1))
            && let Some(test) = comparison(left)
        {
            *node = Node { op: test.op.inverse(), ..test };
            return None;
        }
        if matches!(node.op, Op::LT_U | Op::GE_U) {
            let is_below = is_known(maximum) && unsigned(ty, maximum as Word) < unsigned(ty, right);
            if is_below || right == 0 {
                return Some(boolean(is_below != is_inverted(node.op)));
            } else if right == 1 {
                (node.op, node.b) = (if node.op == Op::LT_U { Op::EQ } else { Op::NE }, Ref::ZERO);
            }
        }
        if node.op.is_comparison() {
            return (node.op == Op::NE && node.b == Ref::ZERO && maximum == 1).then_some(node.a);
        }
        match node.op {
            Op::OR | Op::XOR if right == 0 => Some(node.a),
            Op::AND | Op::MUL | Op::MUL_HIGH_U if right == 0 => Some(Ref::ZERO),
            Op::AND if right == -1 || (is_known(maximum) && maximum & !(right as u32) == 0) => {
                Some(node.a)
            }
            Op::AND if is_known(maximum) && maximum & right as u32 == 0 => Some(Ref::ZERO),
            Op::AND
                if left.is(Op::OR)
                    && self
                        .function
                        .records
                        .word(left.operation().second())
                        .is_some_and(|ones| right & !ones == 0) =>
            {
                Some(node.b)
            }
            Op::MUL if right == 1 => Some(node.a),
            Op::MUL_HIGH_U if right == 1 => Some(Ref::ZERO),
            Op::SEXT8 if maximum < 0x80 || left.is(Op::LOAD_S8) => Some(node.a),
            Op::SEXT16 if maximum < 0x8000 || left.is(Op::LOAD_S16) => Some(node.a),
            Op::SHL | Op::SHR_S | Op::SHR_U => {
                let shift = right as u32 & (width(ty) - 1);
                node.b = Ref::tiny(shift);
                if shift == 0 {
                    return Some(node.a);
                }
                if node.op == Op::SHL || !is_known(maximum) {
                    return None;
                }
                node.op = Op::SHR_U;
                (maximum.checked_shr(shift).unwrap_or(0) == 0).then_some(Ref::ZERO)
            }
            _ => None,
        }
    }

    /// `sum` as something plus a constant, if it is that and no variable takes it.
    pub(super) fn sum_with_constant(&self, sum: &Record, ty: Type) -> Option<(Ref, i32)> {
        let terms = (sum.is(Op::ADD) && sum.ty() == ty).then(|| sum.operation())?;
        if sum.has(Flags::NEEDED) && terms.first() != Ref::STACK_POINTER {
            return None;
        }
        Some((terms.first(), self.known(terms.second())?))
    }
}
