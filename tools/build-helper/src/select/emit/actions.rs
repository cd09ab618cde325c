//! Writes the legalisation table in the format that `src/compiler/tables/actions.rs` describes.

use std::fmt::Write;

use super::programs::{Body, Instruction, Operand, Translator, Work};
use super::{Tables, describe, integer_type};
use crate::select::Spec;
use crate::select::legalize::{Action, Kind, RoutineCall};
use crate::select::operation::Type;

/// The operations below this have a short form, and operands from this up are constants. The
/// library checks both as it compiles the table.
const SHORT_OPERATIONS: usize = 23;
const FIRST_CONSTANT: usize = 136;

/// The table so far.
#[derive(Default)]
pub(super) struct Codes {
    /// Each row's codes, as Rust.
    rows: Vec<Vec<String>>,
    len: usize,
    largest: usize,
    has_calls_in_programs: bool,
}

impl Codes {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    fn number(&mut self, number: usize) -> String {
        self.largest = self.largest.max(number);
        number.to_string()
    }

    fn push_row(&mut self, mut codes: Vec<String>) {
        codes.insert(0, self.number(codes.len() - 1));
        self.len += codes.len();
        self.rows.push(codes);
    }

    pub(super) fn text(&self) -> String {
        let mut rows = String::new();
        for row in &self.rows {
            let _ = writeln!(rows, "    {},", row.join(", "));
        }
        format!(
            "
pub(in crate::compiler) type Code = {};
pub(in crate::compiler) const HAS_CALLS_IN_PROGRAMS: bool = {};
pub(in crate::compiler) static ACTIONS: [Code; {}] = [\n{rows}];\n",
            integer_type(self.largest),
            self.has_calls_in_programs,
            self.len,
        )
    }
}

/// The rows of one operation that differ only in their type, which are stored as one.
struct Row<'r, 'a> {
    actions: Vec<&'r Action<'a>>,
    /// The numbers of the predicate and of the leaf.
    guard: (usize, usize),
    body: Body,
}

impl Row<'_, '_> {
    /// Whether an instruction that has `ty` works on the type being expanded, whichever that is.
    fn is_own(&self, ty: Option<Type>) -> bool {
        ty.is_none_or(|ty| self.actions.iter().all(|action| action.ty == ty))
    }

    /// A body that serves both rows.
    fn common_body(&self, other: &Row<'_, '_>) -> Option<Body> {
        let common = |(left, right): (&Instruction, &Instruction)| match (&left.work, &right.work) {
            _ if left == right => Some(left.clone()),
            (&Work::Apply(op, ty), &Work::Apply(other_op, other_type))
                if (op, &left.operands, left.drops) == (other_op, &right.operands, right.drops)
                    && self.is_own(ty)
                    && other.is_own(other_type) =>
            {
                Some(Instruction { work: Work::Apply(op, None), ..left.clone() })
            }
            _ => None,
        };
        match (&self.body, &other.body) {
            _ if self.guard != other.guard => None,
            (Body::Program(left), Body::Program(right)) if left.len() == right.len() => {
                left.iter().zip(right).map(common).collect::<Option<_>>().map(Body::Program)
            }
            (left, right) => (left == right).then(|| left.clone()),
        }
    }
}

/// Adds the rows for one more type to `rows`, in their order, merging those that it can.
fn merge<'r, 'a>(rows: &mut Vec<Row<'r, 'a>>, added: impl Iterator<Item = Row<'r, 'a>>) {
    let (mut next, mut unmatched) = (0, Vec::new());
    for row in added {
        let twin = (next..rows.len()).find_map(|at| Some((at, rows[at].common_body(&row)?)));
        let Some((at, body)) = twin else {
            unmatched.push(row);
            continue;
        };
        rows[at].body = body;
        rows[at].actions.extend(row.actions);
        next = at + unmatched.len() + 1;
        rows.splice(at..at, unmatched.drain(..));
    }
    rows.append(&mut unmatched);
}

impl Tables {
    /// In a program, the operations from this number up are the rows of `ROUTINE_CALLS`. The one
    /// before it stands for any that this build lacks, and the builder refuses it.
    pub(super) fn first_call(&self) -> usize {
        self.numbers.iter().flatten().count() + 1
    }

    /// Adds the `actions` of the operation that the library calls `number`.
    pub(super) fn actions_of(
        &mut self,
        spec: &Spec<'_>,
        number: usize,
        actions: &[&Action<'_>],
        programs: &Translator<'_, '_>,
    ) {
        let mut rows = Vec::new();
        for of_type in actions.chunk_by(|left, right| left.ty == right.ty) {
            let added = of_type.iter().map(|&action| Row {
                actions: vec![action],
                guard: (self.predicate(spec, &action.condition), self.leaf(action.leaf.as_ref())),
                body: programs.body(action),
            });
            merge(&mut rows, added);
        }
        for row in rows {
            let codes = self.row(&row);
            self.actions.push_row(codes);
            for action in row.actions.iter().filter(|action| action.kind != Kind::Legal) {
                let (ty, leaf, end) = (action.ty, row.guard.1, self.actions.len());
                self.action_sources.0.push(describe(spec, action.record, ty, &action.condition));
                let listed = format!("(Op::numbered({number}), Type::{ty:?}, Leaf({leaf}), {end})");
                self.listed_actions.0.push(listed);
            }
        }
    }

    fn row(&mut self, row: &Row<'_, '_>) -> Vec<String> {
        let (kind, body) = match &row.body {
            Body::Bare(kind) => (kind.as_str(), Vec::new()),
            Body::Call(call) => {
                let call = self.routine_call(call);
                ("Call", vec![self.actions.number(call)])
            }
            Body::Program(program) => {
                let codes = program.iter().flat_map(|one| self.instruction(row, one));
                ("Expand", codes.collect())
            }
        };
        let types = row.actions.iter().fold(0, |types, action| types | 1 << action.ty as u8);
        let header = match row.guard {
            (0, 0) => vec![format!("code::header({types:#06b}, ActionKind::{kind})")],
            (predicate, leaf) => vec![
                format!("code::guarded({types:#06b})"),
                predicate.to_string(),
                leaf.to_string(),
                format!("ActionKind::{kind} as Code"),
            ],
        };
        [header, body].concat()
    }

    fn instruction(&mut self, row: &Row<'_, '_>, instruction: &Instruction) -> Vec<String> {
        let drops = instruction.drops;
        let has_third = instruction.operands.len() > 2;
        let form = if has_third { "ternary" } else { "long" };
        let long = |ty: Type, is_own| format!("code::{form}(Type::{ty:?}, {is_own}, {drops})");
        let (head, number) = match instruction.work {
            Work::Pair => (format!("code::pair({drops})"), None),
            Work::Apply(op, ty) => match (self.numbers[op], row.is_own(ty)) {
                (Some(op @ ..SHORT_OPERATIONS), is_own)
                    if !has_third && (is_own || ty == Some(Type::I32)) =>
                {
                    (format!("code::short({op}, {is_own}, {drops})"), None)
                }
                (number, is_own) => (
                    long(ty.unwrap_or(Type::I32), is_own),
                    Some(number.unwrap_or(self.first_call() - 1)),
                ),
            },
            Work::Call(ref call) => {
                self.actions.has_calls_in_programs = true;
                (long(Type::I32, false), Some(self.first_call() + self.routine_call(call)))
            }
        };
        // The builder expects zero for an operand that an operation does not have.
        let operand = |n: usize| instruction.operands.get(n).copied();
        let [a, b] = [0, 1].map(|n| self.operand(operand(n).unwrap_or(Operand::Constant(0))));
        let number = number.map(|number| self.actions.number(number));
        let c = operand(2).map(|c| self.operand(c));
        [head, a, b].into_iter().chain(number).chain(c).collect()
    }

    fn operand(&mut self, operand: Operand) -> String {
        match operand {
            Operand::Place(place) => place.to_string(),
            Operand::LowHalf(place) => format!("code::low_half({place})"),
            Operand::HighHalf(place) => format!("code::high_half({place})"),
            Operand::Constant(value) => {
                let number = self.constants.one(value.to_string());
                self.actions.largest = self.actions.largest.max(FIRST_CONSTANT + number);
                format!("code::constant({number})")
            }
        }
    }

    fn routine_call(&mut self, call: &RoutineCall) -> usize {
        self.routine_calls.one(format!(
            "RoutineCall::new(Routine::{}, {}, Type::{:?}, Type::{:?})",
            call.name, call.arity, call.argument, call.result
        ))
    }
}
