//! The builder's stack, which holds what a function's translation remembers:
//!
//! ```text
//! | locals | control frames, room for more | ... of outer blocks ... | operands |
//! 0                                        operand_base              floor
//! ```
//!
//! An operand is the bits of a `Value`, or [`UNKNOWN`]. A local is a *cell*: the bits of a
//! `Variable`, or a mark that has only the type, until the first use makes the variable.
//!
//! The builder knows only four types, so the handle of a reference is *tagged* while it is on the
//! stack: its [`Class`] is one that no value or variable has.

use super::{Mode, Translator};
use crate::NEWER_PROPOSALS;
use crate::error::{Checked, Problem, require};
use crate::types::{EXTERNREF, FUNCREF, is_reference, value_type};
use rvjit::{Type, Value, Variable};

/// An operand of any type, which only unreachable code has.
pub(super) const UNKNOWN: u32 = u32::MAX;
/// With a [`Class`] added, a cell without a variable.
pub(super) const EMPTY_CELL: u32 = 0xffff_fff0;

pub(super) fn empty_cell(type_code: u8) -> u32 {
    EMPTY_CELL | Class::of_code(type_code).0
}

/// The type of an operand or a cell: the bits of a handle that have its `Type`, and the one that
/// only labels and slots set. A label's type bits are zero, and no slot is on the stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Class(u32);

const CLASS_SHIFT: u32 = 16;
const _: () = assert!(matches!(Value::from_bits(1 << CLASS_SHIFT).ty(), Type::I64));

impl Class {
    const TAG: u32 = 8;
    const MASK: u32 = Self::TAG | 3;
    const FUNCREF: Self = Self(Self::TAG | Type::I64 as u32);
    const EXTERNREF: Self = Self(Self::TAG | 2);

    /// [`UNKNOWN`] has a class of its own.
    #[inline(always)]
    pub(super) fn of(word: u32) -> Self {
        Self(word >> CLASS_SHIFT & Self::MASK)
    }

    #[inline(always)]
    pub(super) fn of_cell(cell: u32) -> Self {
        if cell >= EMPTY_CELL { Self(cell & Self::MASK) } else { Self::of(cell) }
    }

    fn of_code(code: u8) -> Self {
        match code {
            FUNCREF if NEWER_PROPOSALS => Self::FUNCREF,
            EXTERNREF if NEWER_PROPOSALS => Self::EXTERNREF,
            _ => Self((!code & 3).into()),
        }
    }

    /// Its type byte.
    pub(super) fn code(self) -> u8 {
        match self {
            Self::FUNCREF if NEWER_PROPOSALS => FUNCREF,
            Self::EXTERNREF if NEWER_PROPOSALS => EXTERNREF,
            _ => 0x7f ^ self.0 as u8 & 3,
        }
    }

    #[inline(always)]
    pub(super) fn is_reference(self) -> bool {
        NEWER_PROPOSALS && matches!(self, Self::FUNCREF | Self::EXTERNREF)
    }

    /// The word for a handle of this class. A number's handle stays as it is.
    #[inline(always)]
    pub(super) fn tag(self, handle: u32) -> u32 {
        if NEWER_PROPOSALS { handle | self.0 << CLASS_SHIFT } else { handle }
    }
}

/// Whether `word` is the handle of a number or of its variable, and so needs no untagging.
#[inline(always)]
pub(super) fn is_plain_handle(word: u32) -> bool {
    if NEWER_PROPOSALS { word & Class::TAG << CLASS_SHIFT == 0 } else { word < EMPTY_CELL }
}

/// The handle that `word` stands for.
pub(super) fn untagged(word: u32) -> u32 {
    match Class::of(word) {
        Class::FUNCREF if NEWER_PROPOSALS => word ^ Class::TAG << CLASS_SHIFT,
        Class::EXTERNREF if NEWER_PROPOSALS => word ^ Class::EXTERNREF.0 << CLASS_SHIFT,
        _ => word,
    }
}

impl<M: Mode> Translator<'_, '_, '_, '_, M> {
    pub(super) fn push(&mut self, value: Value) {
        self.push_word(value.to_bits());
    }

    /// The word at `position`. It is missing only after the builder has failed.
    pub(super) fn word(&self, position: usize) -> u32 {
        self.b.stack_get(position).unwrap_or(UNKNOWN)
    }

    pub(super) fn set_word(&mut self, position: usize, word: u32) {
        self.b.stack_set(position, word);
    }

    pub(super) fn push_word(&mut self, word: u32) {
        self.b.push(word);
    }

    /// The position of the lowest of the top `count` words.
    pub(super) fn top(&self, count: usize) -> usize {
        self.b.stack_len().wrapping_sub(count)
    }

    /// Moves the words from `position` on up by `count`, and fills the gap with [`UNKNOWN`].
    pub(super) fn open_gap(&mut self, position: usize, count: usize) {
        let end = self.b.stack_len();
        for _ in 0..count {
            self.push_word(UNKNOWN);
        }
        for from in (position..end).rev() {
            self.set_word(from.wrapping_add(count), self.word(from));
            self.set_word(from, UNKNOWN);
        }
    }

    /// Pops an operand of any type.
    pub(super) fn pop_any(&mut self) -> Checked<u32> {
        if self.b.stack_len() > self.floor {
            return Ok(self.b.pop().unwrap_or(UNKNOWN));
        }
        self.missing_operand()
    }

    #[cold]
    fn missing_operand(&self) -> Checked<u32> {
        require(self.is_polymorphic(), Problem::MissingOperand)?;
        Ok(UNKNOWN)
    }

    /// Pops an operand of type `ty`.
    pub(super) fn pop(&mut self, ty: Type) -> Checked<Value> {
        self.pop_in_line(ty)
    }

    /// The same for the commonest instructions, where the call would be much of what validating costs.
    #[inline(always)]
    pub(super) fn pop_often(&mut self, ty: Type) -> Checked<Value> {
        if M::BUILDS { self.pop(ty) } else { self.pop_in_line(ty) }
    }

    #[inline(always)]
    fn pop_in_line(&mut self, ty: Type) -> Checked<Value> {
        let word = if self.b.stack_len() > self.floor { self.b.pop() } else { None };
        match word {
            Some(word) if Class::of(word) == Class(ty as u32) => Ok(Value::from_bits(word)),
            _ => self.odd_operand(word, ty),
        }
    }

    #[cold]
    #[inline(never)]
    fn odd_operand(&mut self, word: Option<u32>, ty: Type) -> Checked<Value> {
        let word = word.map_or_else(|| self.missing_operand(), Ok)?;
        self.typed(word, Class(ty as u32).code())
    }

    /// Pops an operand whose type byte is `code`.
    pub(super) fn pop_as(&mut self, code: u8) -> Checked<Value> {
        let word = self.pop_any()?;
        self.typed(word, code)
    }

    /// Like [`give`](Self::give), for a result that may be a reference.
    #[inline(always)]
    pub(super) fn give_as(&mut self, code: u8, build: impl FnOnce(&mut Self) -> Value) {
        let value = if M::BUILDS { build(self) } else { self.mode.stand_in(value_type(code)) };
        self.push_word(Class::of_code(code).tag(value.to_bits()));
    }

    /// Tags the references among the top words, which have `types`, or untags them for the builder.
    fn retag_top(&mut self, types: &[u8], is_tagged: bool) {
        let first = self.top(types.len());
        for (index, &code) in types.iter().enumerate().filter(|&(_, &code)| is_reference(code)) {
            let position = first.wrapping_add(index);
            let handle = untagged(self.word(position));
            self.set_word(
                position,
                if is_tagged { Class::of_code(code).tag(handle) } else { handle },
            );
        }
    }

    #[inline(always)]
    pub(super) fn tag_top(&mut self, types: &[u8]) {
        if NEWER_PROPOSALS && self.context.module.tables.passes_references {
            self.retag_top(types, true);
        }
    }

    #[inline(always)]
    pub(super) fn untag_top(&mut self, types: &[u8]) {
        if NEWER_PROPOSALS && self.context.module.tables.passes_references {
            self.retag_top(types, false);
        }
    }

    /// The operand `word` as a value whose type byte is `code`.
    fn typed(&mut self, word: u32, code: u8) -> Checked<Value> {
        if word == UNKNOWN {
            let ty = value_type(code);
            return Ok(if M::BUILDS { self.b.constant(ty, 0) } else { self.mode.stand_in(ty) });
        }
        require(Class::of(word) == Class::of_code(code), Problem::TypeMismatch)?;
        Ok(Value::from_bits(untagged(word)))
    }

    /// Checks that the top operands have `types`, and leaves them there, all as values.
    pub(super) fn expect(&mut self, types: &[u8]) -> Checked {
        if types.is_empty() { Ok(()) } else { self.check_top(types, true) }
    }

    /// With `settle` off, unknown operands stay unknown and can match another type later.
    pub(super) fn check_top(&mut self, types: &[u8], settle: bool) -> Checked {
        self.context.allowance.pass_values(types)?;
        let missing = self.floor.wrapping_add(types.len()).saturating_sub(self.b.stack_len());
        if missing != 0 {
            require(self.is_polymorphic(), Problem::MissingOperand)?;
            self.open_gap(self.floor, missing);
        }
        let mut position = self.top(types.len());
        for &code in types {
            let word = self.word(position);
            if Class::of(word) != Class::of_code(code) {
                let value = self.typed(word, code)?;
                if settle {
                    self.set_word(position, Class::of_code(code).tag(value.to_bits()));
                }
            }
            position = position.wrapping_add(1);
        }
        Ok(())
    }

    /// The variable of the cell at `position`.
    pub(super) fn make_variable(&mut self, position: usize) -> Variable {
        let mut cell = self.word(position);
        if cell >= EMPTY_CELL {
            let class = Class::of_cell(cell);
            cell = class.tag(self.b.variable(value_type(class.code())).to_bits());
            self.set_word(position, cell);
        }
        Variable::from_bits(untagged(cell))
    }
}
