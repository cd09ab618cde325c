//! Applies operations and instructions to terms, and collects what else they do.

use super::dags::{Operand, Scope};
use super::memory::Memory;
use super::term::{Term, Terms};
use super::{Model, Problem};
use crate::isa::{self, Instruction, OperandType};
use crate::select::{Spec, Type, Typing};
use crate::tablegen::Record;

/// The bits in an `i32`, except in a proof on a smaller scale.
pub(crate) const WORD: u32 = 32;

pub(crate) struct Run<'m, 'a> {
    pub spec: &'m Spec<'a>,
    pub model: &'m Model<'a>,
    pub rv64: bool,
    /// The bits in an `i32`.
    pub word: u32,
    pub terms: Terms,
    pub memory: Memory<'m>,
    /// Whether control comes here. Only then do stores happen and requirements count.
    pub is_reached: Term,
    /// What must hold for the semantics so far to say anything.
    pub required: Vec<Term>,
    /// Whether the last instruction jumps, and where to.
    pub jump: Option<(Term, Term)>,
    /// A register that the last instruction writes without naming it.
    pub written: Option<(Record<'a>, Term)>,
    /// The addresses of an instruction and of the one after it, once something has asked.
    pub addresses: [Option<Term>; 2],
    /// What the semantics so far leave out.
    pub caveats: Vec<&'a str>,
    pub(super) depth: usize,
    pub(super) steps: usize,
}

impl<'m, 'a> Run<'m, 'a> {
    pub(crate) fn new(
        spec: &'m Spec<'a>,
        model: &'m Model<'a>,
        rv64: bool,
        word: u32,
    ) -> Run<'m, 'a> {
        let mut terms = Terms::default();
        Run {
            spec,
            model,
            rv64,
            word,
            is_reached: terms.constant(1, 1),
            terms,
            memory: Memory::default(),
            required: Vec::new(),
            jump: None,
            written: None,
            addresses: [None; 2],
            caveats: Vec::new(),
            depth: 0,
            steps: 0,
        }
    }

    pub(crate) fn xlen(&self) -> u32 {
        self.width_of(Type::of_register(self.rv64))
    }

    pub(crate) fn width_of(&self, ty: Type) -> u32 {
        if matches!(ty, Type::I64 | Type::F64) { 2 * self.word } else { self.word }
    }

    /// The width of an operand or the result of an operation that works on `own` bits.
    pub(crate) fn width_by(&self, typing: Typing, own: u32) -> Option<u32> {
        match typing {
            Typing::Same | Typing::OtherKind => Some(own),
            Typing::Fixed(ty) => Some(self.width_of(ty)),
            Typing::Pointer => Some(self.xlen()),
            Typing::Nothing => None,
        }
    }

    /// An immediate is as wide as an integer register.
    pub(crate) fn width_in(&self, operand: &isa::Operand<'_>) -> u32 {
        let OperandType::Register(class) = operand.ty else { return self.xlen() };
        let class = &self.spec.isa.classes[class];
        match class.types.first().and_then(|name| Type::named(name)) {
            Some(ty) if ty.is_float() || class.span > 1 => self.width_of(ty),
            _ => self.xlen(),
        }
    }

    /// On a smaller scale, the numbers that stand for widths shrink too.
    pub(crate) fn scaled(&self, number: i64) -> i128 {
        let word = i128::from(self.word);
        match number {
            31 => word - 1,
            32 => word,
            63 => 2 * word - 1,
            64 => 2 * word,
            _ => number.into(),
        }
    }

    pub(crate) fn require(&mut self, condition: Term) {
        let condition = self.terms.implies(self.is_reached, condition);
        self.required.push(condition);
    }

    /// The result of operation number `op` when it works on `width` bits, if it has one.
    pub(crate) fn operation(
        &mut self,
        op: usize,
        width: u32,
        operands: &[Term],
    ) -> Result<Option<Term>, Problem> {
        let operation = &self.spec.operations.all[op];
        // An intrinsic can have an instruction's semantics.
        let may_extend = operation.is_intrinsic;
        let result = self.width_by(self.spec.operations.all[op].result, width);
        self.apply(operation.record, width, operands, result, may_extend)
    }

    /// What `instruction` writes to its output, if it has one.
    pub(crate) fn instruction(
        &mut self,
        instruction: &Instruction<'a>,
        inputs: &[Term],
    ) -> Result<Option<Term>, Problem> {
        if instruction.outs.len() > 1 {
            return Err(Problem::Unstated(instruction.name.to_owned()));
        }
        let result = instruction.outs.first().map(|&out| self.width_in(&instruction.operands[out]));
        self.apply(instruction.record, self.xlen(), inputs, result, true)
    }

    /// With `may_extend`, a result of 32 bits is sign-extended to fit.
    fn apply(
        &mut self,
        what: Record<'a>,
        width: u32,
        inputs: &[Term],
        result: Option<u32>,
        may_extend: bool,
    ) -> Result<Option<Term>, Problem> {
        let stated =
            self.model.of(what).ok_or_else(|| Problem::Unstated(what.name().to_owned()))?;
        self.caveats.extend(Some(stated.record.string("Caveat")?).filter(|text| !text.is_empty()));
        let names =
            stated.inputs.iter().zip(inputs).map(|(&name, &term)| (name, Operand::Term(term)));
        let mut scope = Scope { owner: stated.record, width, names: names.collect() };
        let value = self.dag(&stated.body, &mut scope)?;
        let Some(wanted) = result else { return Ok(None) };
        let value = self.term(value, wanted, &scope)?;
        match self.terms.width(value) {
            found if found == wanted || (may_extend && found == self.word && found < wanted) => {
                Ok(Some(self.terms.signed(value, wanted)))
            }
            found => Err(scope.error(format!(
                "this gives {found} bits, but the result of `{what}` has {wanted}"
            ))),
        }
    }
}
