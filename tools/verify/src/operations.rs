//! One case for each operation and type, which applies it to every pair of edge values.

use crate::edges::{binary_types, condition_types, edges, unary_types};
use crate::{Call, Case};
use rvjit::{Access, Binary, Condition, Type, Unary};
use rvjit_cli::ir::*;

const INPUTS: Operand = Operand::Symbol(Symbol::Data(0));
const OUTPUTS: Operand = Operand::Symbol(Symbol::Data(1));
/// Each input and each result has this many bytes to itself.
const STRIDE: usize = 8;

/// An operation, and what is done with a comparison's result.
#[derive(Clone, Copy, Debug)]
enum Subject {
    Unary(Unary),
    Binary(Binary),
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
    let unary = Unary::ALL
        .iter()
        .filter(move |_| has_unary)
        .map(|&op| (Subject::Unary(op), unary_types(op)));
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
        types.iter().map(move |&ty| {
            (format!("{subject:?} on {ty}, {constants:?} constant"), case(subject, ty, constants))
        })
    })
}

fn case(subject: Subject, ty: Type, constants: Constants) -> Case {
    let inputs: Vec<u64> = edges(ty).collect();
    let literals: Vec<_> = inputs.iter().map(|&bits| Operand::Constant(ty, bits)).collect();
    let mut function = Function { name: "run".into(), ..Function::default() };
    let written = function.new_variable(Type::I32);
    let mut writer = Writer { function, subject, ty, written, count: inputs.len() };
    match (subject, constants) {
        (Subject::Unary(_), Constants::Both) => writer.apply(literals.iter().map(|&a| (a, a))),
        (Subject::Unary(_), _) => writer.for_each_input(|writer, a| writer.apply([(a, a)])),
        (_, Constants::Neither) => {
            writer.for_each_input(|writer, a| {
                writer.for_each_input(|writer, b| writer.apply([(a, b)]))
            });
        }
        (_, Constants::Left) => {
            writer.for_each_input(|writer, b| writer.apply(literals.iter().map(|&a| (a, b))))
        }
        (_, Constants::Right) => {
            writer.for_each_input(|writer, a| writer.apply(literals.iter().map(|&b| (a, b))))
        }
        (_, Constants::Both) => {
            writer.apply(literals.iter().flat_map(|&a| literals.iter().map(move |&b| (a, b))))
        }
    }
    writer.effect(Operation::Return(Vec::new()));
    let data = vec![
        Data {
            name: "inputs".into(),
            bytes: inputs.iter().flat_map(|bits| bits.to_le_bytes()).collect(),
        },
        Data { name: "outputs".into(), bytes: vec![0; inputs.len().pow(2) * STRIDE] },
    ];
    let module = Module { data, firmware: Vec::new(), functions: vec![writer.function] };
    Case { module, calls: vec![Call { function: 0, arguments: Vec::new() }] }
}

struct Writer {
    function: Function,
    subject: Subject,
    ty: Type,
    /// How many bytes of `@outputs` hold results.
    written: VariableId,
    /// How many inputs there are.
    count: usize,
}

fn size(bytes: usize) -> Operand {
    Operand::Constant(Type::I32, bytes as u64)
}

impl Writer {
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
        let more =
            Operation::Compare(Condition::Ne, Operand::Variable(at), size(self.count * STRIDE));
        let more = self.value(Type::I32, more);
        self.effect(Operation::Branch(When::If, more, next));
    }

    /// Appends the subject's result for each pair to `@outputs`.
    fn apply(&mut self, pairs: impl IntoIterator<Item = (Operand, Operand)>) {
        let written = Operand::Variable(self.written);
        let mut offset = 0;
        for (a, b) in pairs {
            let place = Place {
                index: Some(written),
                offset: offset as i32,
                aligned: true,
                ..Place::new(OUTPUTS)
            };
            self.store_result(place, a, b);
            offset += STRIDE;
        }
        self.set(self.written, Operation::Binary(Binary::Add, written, size(offset)));
    }

    fn store_result(&mut self, place: Place, a: Operand, b: Operand) {
        let result = match self.subject {
            Subject::Unary(op) => self.value(unary_result(op, self.ty), Operation::Unary(op, a)),
            Subject::Binary(op) => {
                self.value(binary_result(op, self.ty), Operation::Binary(op, a, b))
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
        // On RV64 this shows whether an `i32` was left in its register as later code assumes.
        let result = match self.function.type_of(result) {
            Type::I32 => self.value(Type::I64, Operation::Unary(Unary::SextI64, result)),
            _ => result,
        };
        self.effect(Operation::Store(Access::Whole, place, result));
    }
}
