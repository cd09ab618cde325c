//! Shortens the programs of expansions, which saves both flash and steps on the device.

use std::collections::HashSet;

use crate::select::Spec;
use crate::select::legalize::{Action, Kind, Word};
use crate::select::operation::Type;

/// A word of a program as it is stored.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Packed {
    Word(Word),
    /// A `Word::Local`, and the operation that takes this half of it.
    LowHalf(usize),
    HighHalf(usize),
}

impl Packed {
    pub(super) fn local(number: usize) -> Packed {
        Packed::Word(Word::Local(number))
    }
}

pub(super) struct Shortener {
    /// The operations that give their operand back on every target of this build.
    identities: HashSet<(usize, Type)>,
    low_half: Option<usize>,
    high_half: Option<usize>,
}

impl Shortener {
    pub(super) fn new(spec: &Spec<'_>, actions: &[Action<'_>]) -> Shortener {
        let possible = actions.iter().filter(|row| spec.isa.is_possible(&row.condition));
        let (same, other): (Vec<_>, Vec<_>) = possible.partition(|row| {
            row.kind == Kind::Expand(vec![Word::Local(0)])
                && spec.operations.all[row.op].operands.len() == 1
        });
        let keys = |rows: Vec<&Action<'_>>| -> HashSet<_> {
            rows.iter().map(|row| (row.op, row.ty)).collect()
        };
        Shortener {
            identities: &keys(same) - &keys(other),
            low_half: spec.operations.number("low_half"),
            high_half: spec.operations.number("high_half"),
        }
    }

    pub(super) fn shorten(&self, program: &[Word]) -> Vec<Packed> {
        let mut packed = Vec::new();
        for word in program {
            match (word, packed.last_mut()) {
                (&Word::Apply(op, ty), _) if self.identities.contains(&(op, ty)) => {}
                (&Word::Apply(op, _), Some(last)) if let Some(half) = self.half(op, last) => {
                    *last = half;
                }
                _ => packed.push(Packed::Word(word.clone())),
            }
        }
        packed
    }

    fn half(&self, op: usize, operand: &Packed) -> Option<Packed> {
        match *operand {
            Packed::Word(Word::Local(local)) if Some(op) == self.low_half => {
                Some(Packed::LowHalf(local))
            }
            Packed::Word(Word::Local(local)) if Some(op) == self.high_half => {
                Some(Packed::HighHalf(local))
            }
            _ => None,
        }
    }
}
