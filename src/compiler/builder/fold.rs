//! Folds constants and applies the identities of `spec/select/identities.td`, for integers that fit
//! a register.
//!
//! Afterwards a constant operand is on the right wherever it can be, so patterns and expansions
//! look for it only there.

use super::Builder;
use super::legalize::Node;
use crate::Type;
use crate::compiler::bounds::width;
use crate::compiler::record::{Flags, Kind, Op, Record, Ref, Word};
use crate::compiler::tables::identities::{Draft, Found, Shortcut};
use crate::compiler::tables::{
    identities_of_any_operands, identities_of_constant_first, identities_of_constant_second,
    property,
};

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
        // Of two opposites, the spec has the one for "equal" or for "less" first.
        return Some((holds != (op.inverse().number() < op.number())).into());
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

/// The comparison that `record` makes, if it is one.
pub(super) fn comparison(record: &Record) -> Option<Node> {
    let it = (record.kind() == Kind::Operation).then(|| record.operation())?;
    it.op().is_comparison().then(|| Node::new(it.op(), record.ty(), it.first(), it.second()))
}

/// Gives nothing if `it` still needs a record.
#[inline(always)]
fn simplify(it: &mut Draft<'_>) -> Option<Found> {
    if let Some(found) = identities_of_any_operands(it) {
        return Some(found);
    }
    let (shortcut, operand) = 'simple: {
        match (it.records.word(*it.first), it.records.word(*it.second)) {
            (None, None) if it.first != it.second => return None,
            (None, None) => break 'simple (Shortcut::SAME, *it.first),
            (None, Some(right)) => it.constant = right,
            (Some(left), Some(right))
                if let Some(number) = evaluate(*it.op, *it.ty, left, right) =>
            {
                return Some(Found::Number(number));
            }
            (Some(left), None) if it.op.has(property::COMMUTATIVE) => {
                (*it.first, *it.second, it.constant) = (*it.second, *it.first, left);
            }
            (Some(left), _) => {
                it.constant = left;
                match identities_of_constant_first(it) {
                    None if it.is_constant_new => {}
                    None => break 'simple (Shortcut::first_is(left)?, *it.second),
                    found => return found,
                }
            }
        }
        it.look_at_first();
        if let Some(found) = identities_of_constant_second(it) {
            return Some(found);
        }
        (Shortcut::second_is(it.constant)?, *it.first)
    };
    shortcut.of(*it.op, operand).map(Found::Value)
}

impl Builder<'_> {
    /// The value of `node` if it needs no new record. Otherwise `node` may have become simpler.
    #[inline(always)]
    pub(super) fn fold(&mut self, node: &mut Node) -> Option<Ref> {
        let Node { op, ty, a, b, c } = node;
        let mut it = Draft::new(self.function.records, &self.config.predicates, op, ty, [a, b, c]);
        match simplify(&mut it) {
            Some(Found::Value(value)) => return Some(value),
            Some(Found::Number(number)) => return Some(self.word(node.ty, number)),
            _ if it.is_constant_new => *it.second = self.word(*it.ty, it.constant),
            _ => {}
        }
        None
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
