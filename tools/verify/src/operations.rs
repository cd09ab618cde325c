//! One case for each operation and type, which applies it to every pair of edge values.

use crate::edges::{binary_types, condition_types, edges, narrow, unary_types};
use crate::interpret::to_whole;
use crate::{Call, Case};
use rvjit::trace::Shape;
use rvjit::{Access, Binary, Condition, Rounding, Type, Unary};
use rvjit_ir::*;
use std::collections::BTreeMap;

const INPUTS: Operand = Operand::Symbol(Symbol::Data(0));
const OUTPUTS: Operand = Operand::Symbol(Symbol::Data(1));
/// Each input and each result has this many bytes to itself.
const STRIDE: usize = 8;

/// An operation, and what is done with a comparison's result.
#[derive(Clone, Copy, Debug)]
enum Subject {
    Unary(Unary),
    Binary(Binary),
    Convert(Unary, Rounding),
    /// A conversion of what the second operation gives.
    ConvertWhole(Unary, Unary),
    /// The product of the operands plus the first, with the sign of either term changed or not.
    MulAdd([bool; 2]),
    Compare(Condition),
    Branch(Condition, When),
    Select(Condition),
}

/// Which operands the compiler sees as constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constants {
    /// Neither.
    Neither,
    /// The first.
    Left,
    /// The second.
    Right,
    /// Both, so that the result is folded.
    Both,
}

/// Every operation on every type that it takes, each with a description.
pub fn operation_cases(constants: Constants) -> impl Iterator<Item = (String, Case)> {
    let has_unary = matches!(constants, Constants::Neither | Constants::Both);
    let unary = Unary::ALL.iter().map(|&op| (Subject::Unary(op), unary_types(op)));
    let rounded = CONVERSIONS.into_iter().flat_map(|op| {
        let subjects = ROUNDINGS.into_iter().flat_map(move |(_, rounding)| {
            [Subject::Convert(op, rounding), Subject::ConvertWhole(op, to_whole(rounding))]
        });
        subjects.map(move |subject| (subject, unary_types(op)))
    });
    let fused = [[false, false], [false, true], [true, false], [true, true]]
        .map(|signs| (Subject::MulAdd(signs), binary_types(Binary::FMul)));
    let in_registers = rounded.chain(fused).filter(move |_| constants == Constants::Neither);
    let unary = unary.filter(move |_| has_unary).chain(in_registers);
    let binary = Binary::ALL.iter().map(|&op| (Subject::Binary(op), binary_types(op)));
    let conditions = Condition::ALL.iter().flat_map(move |&op| {
        let uses = [
            Subject::Compare(op),
            Subject::Branch(op, When::If),
            Subject::Branch(op, When::Unless),
            Subject::Select(op),
        ];
        let count = if constants == Constants::Both { 1 } else { uses.len() };
        uses.into_iter().take(count).map(move |subject| (subject, condition_types(op)))
    });
    unary.chain(binary).chain(conditions).flat_map(move |(subject, types)| {
        types.iter().flat_map(move |&ty| {
            // Every pair of constants in one function would be over the limit on operations.
            let parts = if constants == Constants::Both { 3 } else { 1 };
            let name = format!("{subject:?} on {ty}, {constants:?} constant");
            (0..parts).map(move |part| (name.clone(), case(subject, ty, constants, part, parts)))
        })
    })
}

/// The constants on the left are dealt into `parts` hands, and this case has one of them.
fn case(subject: Subject, ty: Type, constants: Constants, part: usize, parts: usize) -> Case {
    let literals: Vec<_> = edges(ty).map(|bits| Operand::Constant(ty, bits)).collect();
    let lefts = || literals.iter().skip(part).step_by(parts);
    let mut writer = Writer::new(ty, edges(ty).collect());
    match (subject, constants) {
        (Subject::Unary(_), Constants::Both) => writer.apply(subject, lefts().map(|&a| (a, a))),
        (Subject::Unary(_) | Subject::Convert(..) | Subject::ConvertWhole(..), _) => {
            writer.for_each_input(|writer, a| writer.apply(subject, [(a, a)]))
        }
        (_, Constants::Neither) => {
            writer.for_each_input(|writer, a| {
                writer.for_each_input(|writer, b| writer.apply(subject, [(a, b)]))
            });
        }
        (_, Constants::Left) => {
            writer.for_each_input(|writer, b| writer.apply(subject, lefts().map(|&a| (a, b))))
        }
        (_, Constants::Right) => writer
            .for_each_input(|writer, a| writer.apply(subject, literals.iter().map(|&b| (a, b)))),
        (_, Constants::Both) => {
            writer.apply(subject, lefts().flat_map(|&a| literals.iter().map(move |&b| (a, b))))
        }
    }
    writer.finish(1)
}

/// How many constants of each kind a shape is tried with.
const MOST_CONSTANTS: usize = 8;
/// How many of the edge values a shape is tried on, beside as many random ones.
const SHAPE_INPUTS: usize = 6;

/// A case that computes `shape` on edge and random operands, if it is made of the builder's own
/// arithmetic. A new pattern in the spec thus gets a test unasked.
pub fn shape_case(shape: &Shape) -> Option<Case> {
    let Shape::Operation(_, ty, _) = *shape else { return None };
    let rng = &mut fastrand::Rng::with_seed(0);
    let inputs =
        edges(ty).take(3).chain(edges(ty).skip(3).step_by(edges(ty).count() / SHAPE_INPUTS));
    let random: Vec<_> = (0..SHAPE_INPUTS).map(|_| narrow(ty, rng.u64(..))).collect();
    let mut writer = Writer::new(ty, inputs.chain(random).collect());
    let mut is_possible = true;
    writer.for_each_input(|writer, a| {
        writer.for_each_input(|writer, b| {
            for variant in 0..MOST_CONSTANTS {
                let result = writer.shape(
                    shape,
                    variant,
                    &mut [a, b].into_iter().cycle(),
                    &mut BTreeMap::new(),
                );
                is_possible &= result.is_some();
                writer.store(writer.output(variant * STRIDE), result.unwrap_or(a));
            }
            writer.advance(MOST_CONSTANTS * STRIDE);
        });
    });
    is_possible.then(|| writer.finish(MOST_CONSTANTS))
}

struct Writer {
    function: Function,
    ty: Type,
    /// How many bytes of `@outputs` hold results.
    written: VariableId,
    inputs: Vec<u64>,
}

fn size(bytes: usize) -> Operand {
    Operand::Constant(Type::I32, bytes as u64)
}

impl Writer {
    fn new(ty: Type, inputs: Vec<u64>) -> Self {
        let mut function = Function { name: "run".into(), ..Function::default() };
        Self { written: function.new_variable(Type::I32), function, ty, inputs }
    }

    /// There is room for `results` results of each pair of inputs.
    fn finish(mut self, results: usize) -> Case {
        self.effect(Operation::Return(Vec::new()));
        let data = vec![
            Data {
                name: "inputs".into(),
                bytes: self.inputs.iter().flat_map(|bits| bits.to_le_bytes()).collect(),
            },
            Data {
                name: "outputs".into(),
                bytes: vec![0; self.inputs.len().pow(2) * results * STRIDE],
            },
        ];
        let module = Module { data, firmware: Vec::new(), functions: vec![self.function] };
        Case { module, calls: vec![Call { function: 0, arguments: Vec::new() }] }
    }

    /// `variant` chooses the constants, from the least to the greatest.
    fn shape(
        &mut self,
        shape: &Shape,
        variant: usize,
        inputs: &mut dyn Iterator<Item = Operand>,
        holes: &mut BTreeMap<usize, Operand>,
    ) -> Option<Operand> {
        let (name, operands) = match shape {
            Shape::Any(hole) => return Some(*holes.entry(*hole).or_insert(inputs.next()?)),
            Shape::Constant(members) => {
                let number =
                    members.get(variant * members.len().checked_sub(1)? / (MOST_CONSTANTS - 1))?;
                return Some(Operand::Constant(
                    self.ty,
                    narrow(self.ty, i64::from(*number) as u64),
                ));
            }
            Shape::Operation(name, ty, operands) => (*name, (*ty == self.ty).then_some(operands)?),
        };
        let operands = operands.iter().map(|operand| self.shape(operand, variant, inputs, holes));
        let operands: Vec<_> = operands.collect::<Option<_>>()?;
        let (ty, operation) = match operands[..] {
            _ if operands.iter().any(|&operand| self.function.type_of(operand) != self.ty) => {
                return None;
            }
            [a] => Unary::ALL
                .iter()
                .find(|op| op.name() == name)
                .map(|&op| (unary_result(op, self.ty), Operation::Unary(op, a)))?,
            [a, b] => match Binary::ALL.iter().find(|op| op.name() == name) {
                Some(&op) => (binary_result(op, self.ty), Operation::Binary(op, a, b)),
                None => (
                    Type::I32,
                    Operation::Compare(*Condition::ALL.iter().find(|op| op.name() == name)?, a, b),
                ),
            },
            _ => return None,
        };
        Some(self.value(ty, operation))
    }

    fn effect(&mut self, operation: Operation) {
        self.function.body.push(Statement::new([], operation));
    }

    fn value(&mut self, ty: Type, operation: Operation) -> Operand {
        let id = self.function.new_value(ty);
        self.function.body.push(Statement::new([Destination::Value(id)], operation));
        Operand::Value(id)
    }

    fn set(&mut self, variable: VariableId, operation: Operation) {
        self.function.body.push(Statement::new([Destination::Variable(variable)], operation));
    }

    fn label(&mut self) -> LabelId {
        self.function.labels.push(None);
        LabelId(self.function.labels.len() - 1)
    }

    fn for_each_input(&mut self, body: impl FnOnce(&mut Self, Operand)) {
        let (at, next) = (self.function.new_variable(Type::I32), self.label());
        self.set(at, Operation::Copy(size(0)));
        self.effect(Operation::Bind(next));
        let place =
            Place { index: Some(Operand::Variable(at)), aligned: true, ..Place::new(INPUTS) };
        let input = self.value(self.ty, Operation::Load(self.ty, Access::Whole, place));
        body(self, input);
        self.set(at, Operation::Binary(Binary::Add, Operand::Variable(at), size(STRIDE)));
        let more = Operation::Compare(
            Condition::Ne,
            Operand::Variable(at),
            size(self.inputs.len() * STRIDE),
        );
        let more = self.value(Type::I32, more);
        self.effect(Operation::Branch(When::If, more, next));
    }

    /// Appends the subject's result for each pair to `@outputs`.
    fn apply(&mut self, subject: Subject, pairs: impl IntoIterator<Item = (Operand, Operand)>) {
        let mut offset = 0;
        for (a, b) in pairs {
            self.store_result(subject, self.output(offset), a, b);
            offset += STRIDE;
        }
        self.advance(offset);
    }

    fn output(&self, offset: usize) -> Place {
        let index = Some(Operand::Variable(self.written));
        Place { index, offset: offset as i32, aligned: true, ..Place::new(OUTPUTS) }
    }

    fn advance(&mut self, bytes: usize) {
        self.set(
            self.written,
            Operation::Binary(Binary::Add, Operand::Variable(self.written), size(bytes)),
        );
    }

    fn store_result(&mut self, subject: Subject, place: Place, a: Operand, b: Operand) {
        let result = match subject {
            Subject::Unary(op) => self.value(unary_result(op, self.ty), Operation::Unary(op, a)),
            Subject::Binary(op) => {
                self.value(binary_result(op, self.ty), Operation::Binary(op, a, b))
            }
            Subject::Convert(op, rounding) => {
                self.value(unary_result(op, self.ty), Operation::Convert(op, rounding, a))
            }
            Subject::ConvertWhole(op, rounding) => {
                let whole = self.value(self.ty, Operation::Unary(rounding, a));
                self.value(unary_result(op, self.ty), Operation::Unary(op, whole))
            }
            Subject::MulAdd(signs) => {
                let [factor, addend] = signs.map(|is_negated| match is_negated {
                    true => self.value(self.ty, Operation::Unary(Unary::FNeg, a)),
                    false => a,
                });
                self.value(self.ty, Operation::FMulAdd(factor, b, addend))
            }
            Subject::Compare(op) => self.value(Type::I32, Operation::Compare(op, a, b)),
            Subject::Select(op) => {
                let holds = self.value(Type::I32, Operation::Compare(op, a, b));
                self.value(self.ty, Operation::Select(holds, a, b))
            }
            Subject::Branch(op, when) => {
                let (holds, skip) =
                    (self.value(Type::I32, Operation::Compare(op, a, b)), self.label());
                self.effect(Operation::Branch(when, holds, skip));
                self.effect(Operation::Store(Access::Whole, place, size(1)));
                return self.effect(Operation::Bind(skip));
            }
        };
        self.store(place, result);
    }

    fn store(&mut self, place: Place, result: Operand) {
        // On RV64 this shows whether an `i32` was left in its register as later code assumes.
        let result = match self.function.type_of(result) {
            Type::I32 => self.value(Type::I64, Operation::Unary(Unary::SextI64, result)),
            _ => result,
        };
        self.effect(Operation::Store(Access::Whole, place, result));
    }
}
