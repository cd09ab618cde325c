//! The builder's stack, which holds what a function's translation remembers:
//!
//! ```text
//! | locals | control frames, room for more | ... of outer blocks ... | operands |
//! 0                                        operand_base              floor
//! ```
//!
//! An operand is the bits of a `Value`, or [`UNKNOWN`]. A local is a *cell*: the bits of a
//! `Variable`, or a mark that has only the type, until the first use makes the variable.

use super::{Mode, Translator};
use crate::error::{Checked, Problem, refuse, require};
use crate::types::value_type;
use rvjit::{Type, Value, Variable};

/// An operand of any type, which only unreachable code has.
pub(super) const UNKNOWN: u32 = u32::MAX;
/// With a type byte's low two bits added, a cell without a variable.
pub(super) const EMPTY_CELL: u32 = 0xffff_fff0;

pub(super) fn empty_cell(type_code: u8) -> u32 {
    EMPTY_CELL | u32::from(type_code & 3)
}

impl<M: Mode> Translator<'_, '_, '_, '_, M> {
    pub(super) fn push(&mut self, value: Value) {
        self.push_word(value.to_bits());
    }

    /// The word at `position`. It is missing only after the builder has failed.
    #[inline(never)]
    pub(super) fn word(&self, position: usize) -> u32 {
        self.b.stack_get(position).unwrap_or(UNKNOWN)
    }

    #[inline(never)]
    pub(super) fn set_word(&mut self, position: usize, word: u32) {
        self.b.stack_set(position, word);
    }

    #[inline(never)]
    pub(super) fn push_word(&mut self, word: u32) {
        self.b.push(word);
    }

    /// The position of the lowest of the top `count` words.
    pub(super) fn top(&self, count: usize) -> usize {
        self.b.stack_len().wrapping_sub(count)
    }

    /// Moves the words from `position` on up by `count`, and fills the gap with [`UNKNOWN`].
    #[inline(never)]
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
    #[inline(never)]
    fn missing_operand(&self) -> Checked<u32> {
        require(self.is_polymorphic(), Problem::MissingOperand)?;
        Ok(UNKNOWN)
    }

    /// Pops an operand of type `ty`.
    #[inline(never)]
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
            Some(word) if word != UNKNOWN && Value::from_bits(word).ty() == ty => {
                Ok(Value::from_bits(word))
            }
            _ => self.odd_operand(word, ty),
        }
    }

    #[cold]
    #[inline(never)]
    fn odd_operand(&mut self, word: Option<u32>, ty: Type) -> Checked<Value> {
        let word = word.map_or_else(|| self.missing_operand(), Ok)?;
        self.typed(word, ty)
    }

    /// The operand `word` as a value of type `ty`.
    #[inline(never)]
    pub(super) fn typed(&mut self, word: u32, ty: Type) -> Checked<Value> {
        if word == UNKNOWN {
            return Ok(if M::BUILDS { self.b.constant(ty, 0) } else { self.mode.stand_in(ty) });
        }
        let value = Value::from_bits(word);
        if value.ty() == ty { Ok(value) } else { refuse(Problem::TypeMismatch) }
    }

    /// Checks that the top operands have `types`, and leaves them there, all as values.
    pub(super) fn expect(&mut self, types: &[u8]) -> Checked {
        if types.is_empty() { Ok(()) } else { self.check_top(types, true) }
    }

    /// With `settle` off, unknown operands stay unknown and can match another type later.
    #[inline(never)]
    pub(super) fn check_top(&mut self, types: &[u8], settle: bool) -> Checked {
        self.context.allowance.pass_values(types)?;
        let missing = self.floor.wrapping_add(types.len()).saturating_sub(self.b.stack_len());
        if missing != 0 {
            require(self.is_polymorphic(), Problem::MissingOperand)?;
            self.open_gap(self.floor, missing);
        }
        let mut position = self.top(types.len());
        for &code in types {
            let value = self.typed(self.word(position), value_type(code))?;
            if settle {
                self.set_word(position, value.to_bits());
            }
            position = position.wrapping_add(1);
        }
        Ok(())
    }

    /// The variable of the cell at `position`.
    #[inline(never)]
    pub(super) fn make_variable(&mut self, position: usize) -> Variable {
        let mut cell = self.word(position);
        if cell >= EMPTY_CELL {
            cell = self.b.variable(value_type(cell as u8)).to_bits();
            self.set_word(position, cell);
        }
        Variable::from_bits(cell)
    }
}
