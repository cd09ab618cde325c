//! Turns the postfix programs of expansions into instructions that name their operands, so
//! that the device takes one step for each operation.

use std::collections::BTreeSet;

use crate::select::Spec;
use crate::select::legalize::{Action, Kind, OPERANDS, RoutineCall, Word};
use crate::select::operation::Type;

/// An operand can be a half of one of this many places at the bottom of the stack.
const HALVED_PLACES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    Place(usize),
    LowHalf(usize),
    HighHalf(usize),
    Constant(i32),
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Work {
    /// With no type, it works on that of the operation being expanded.
    Apply(usize, Option<Type>),
    Pair,
    Call(RoutineCall),
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Instruction {
    pub work: Work,
    pub operands: Vec<Operand>,
    /// How many values go from the top of the stack before the result is pushed.
    pub drops: usize,
}

/// What a row of the legalisation table does.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Body {
    /// One of the library's `ActionKind`s that needs nothing more.
    Bare(String),
    Call(RoutineCall),
    Program(Vec<Instruction>),
}

/// A value on the stack of a postfix program.
#[derive(Clone, Copy)]
struct Pending {
    operand: Operand,
    /// It takes a place on the device's stack, which is free once it is popped.
    owns_place: bool,
}

pub(super) struct Translator<'s, 'a> {
    spec: &'s Spec<'a>,
    /// The operations that give their operand back on every target of this build.
    identities: BTreeSet<(usize, Type)>,
}

impl<'s, 'a> Translator<'s, 'a> {
    pub(super) fn new(spec: &'s Spec<'a>, actions: &[Action<'_>]) -> Translator<'s, 'a> {
        let possible = actions.iter().filter(|row| spec.isa.is_possible(&row.condition));
        let (same, other): (Vec<_>, Vec<_>) = possible.partition(|row| {
            row.kind == Kind::Expand(vec![Word::Local(0)])
                && spec.operations.all[row.op].operands.len() == 1
        });
        let keys = |rows: Vec<&Action<'_>>| -> BTreeSet<_> {
            rows.iter().map(|row| (row.op, row.ty)).collect()
        };
        Translator { spec, identities: &keys(same) - &keys(other) }
    }

    pub(super) fn body(&self, action: &Action<'_>) -> Body {
        let words = match &action.kind {
            Kind::Legal if action.has_pairs => return Body::Bare("InPairs".to_owned()),
            Kind::Legal => return Body::Bare("Legal".to_owned()),
            Kind::Custom(hook) => return self.hook(hook),
            Kind::Expand(words) => words,
        };
        let (mut program, result) = self.instructions(words, action.leaf.is_some());
        match (&program[..], result) {
            ([], Pending { operand: Operand::Place(0), .. }) => {
                return Body::Bare("Unchanged".to_owned());
            }
            (_, Pending { operand, owns_place: false }) => program.push(self.copy(operand)),
            ([Instruction { work: Work::Call(call), operands, .. }], _)
                if operands.iter().copied().eq((0..call.arity).map(Operand::Place)) =>
            {
                return Body::Call(call.clone());
            }
            _ => {}
        }
        Body::Program(program)
    }

    /// Programs have their own forms for two hooks, so a rare look-up of those needs no more code.
    fn hook(&self, name: &str) -> Body {
        match name {
            "HighHalf" => Body::Program(vec![self.copy(Operand::HighHalf(0))]),
            "Pair" => Body::Program(vec![Instruction {
                work: Work::Pair,
                operands: vec![Operand::Place(0), Operand::Place(1)],
                drops: 0,
            }]),
            _ => Body::Bare(name.to_owned()),
        }
    }

    /// With `has_leaf`, the second operand is a constant of 32 bits.
    fn instructions(&self, words: &[Word], has_leaf: bool) -> (Vec<Instruction>, Pending) {
        let named = |operand| Pending { operand, owns_place: false };
        let mut stack: Vec<_> = (0..OPERANDS).map(Operand::Place).map(named).collect();
        let (mut program, mut places) = (Vec::new(), OPERANDS);
        for word in words {
            let (work, arity) = match *word {
                Word::Local(local) => {
                    stack.push(named(stack[local].operand));
                    continue;
                }
                Word::Constant(value) => {
                    stack.push(named(Operand::Constant(value)));
                    continue;
                }
                Word::Apply(op, ty) if self.identities.contains(&(op, ty)) => continue,
                Word::Apply(op, _)
                    if let Some(last) = stack.last_mut()
                        && let Some(half) = self.half(op, *last, has_leaf) =>
                {
                    last.operand = half;
                    continue;
                }
                Word::Apply(op, _) if self.spec.operations.name(op) == "pair" => (Work::Pair, 2),
                Word::Apply(op, ty) => {
                    (Work::Apply(op, Some(ty)), self.spec.operations.all[op].operands.len())
                }
                Word::Call(ref call) => (Work::Call(call.clone()), call.arity),
            };
            let popped = stack.split_off(stack.len() - arity);
            let drops = popped.iter().filter(|value| value.owns_place).count();
            let operands = popped.iter().map(|value| value.operand).collect();
            program.push(Instruction { work, operands, drops });
            places -= drops;
            stack.push(Pending { operand: Operand::Place(places), owns_place: true });
            places += 1;
        }
        (program, stack[stack.len() - 1])
    }

    /// The operand that stands for `op` on `whole`, if `op` takes a half and there is one.
    fn half(&self, op: usize, whole: Pending, has_leaf: bool) -> Option<Operand> {
        let Pending { operand: Operand::Place(place @ ..HALVED_PLACES), owns_place: false } = whole
        else {
            return None;
        };
        match self.spec.operations.name(op) {
            "low_half" if has_leaf && place == 1 => Some(whole.operand),
            "low_half" => Some(Operand::LowHalf(place)),
            "high_half" => Some(Operand::HighHalf(place)),
            _ => None,
        }
    }

    /// An instruction whose result is `operand`, of whatever type. Folding would mind the type.
    fn copy(&self, operand: Operand) -> Instruction {
        let unfolded = self.identities.iter().find(|row| row.0 > self.spec.operations.last_folded);
        let &(op, ty) = unfolded.expect("`sext32` leaves an `i32` as it is");
        Instruction { work: Work::Apply(op, Some(ty)), operands: vec![operand], drops: 0 }
    }
}
