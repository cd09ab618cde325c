//! Arithmetic. Each function gives the run-time part of its result, if that has one.

use rvjit::{Binary, Unary, Value};

use super::Translator;
use crate::facts::{Base, Part, Shape};
use crate::instruction::{Operand, Register};

impl Translator<'_, '_> {
    pub fn moved(&mut self, wide: bool, from: Operand) -> Option<Value> {
        match from {
            Operand::Register(register) if wide => self.part(register),
            _ => Some(self.value(wide, from)),
        }
    }

    pub fn binary(
        &mut self,
        wide: bool,
        operation: Binary,
        to: Register,
        from: Operand,
        result: Shape,
    ) -> Option<Value> {
        if result.base != Base::Zero {
            return self.move_pointer(operation, to, from, result.part);
        }
        // Some 64-bit operations with a narrow result need only the lower halves.
        let wide = wide
            && match operation {
                Binary::And | Binary::Or | Binary::Xor => result.part == Part::Wide,
                Binary::DivU | Binary::RemU => {
                    result.part == Part::Wide || !self.facts.shape_of(from).is_narrow()
                }
                _ => true,
            };
        let (left, right) = (self.value(wide, Operand::Register(to)), self.value(wide, from));
        let value = self.on_integers(operation, left, right)?;
        if !matches!(operation, Binary::DivU | Binary::DivS) {
            return Some(value);
        }
        // The library's remainder by zero is already eBPF's, but its quotient is all ones.
        let zero = self.constant(wide, 0);
        Some(self.b.select(right, value, zero))
    }

    pub fn on_integers(&mut self, operation: Binary, left: Value, right: Value) -> Option<Value> {
        (!operation.is_for_floats()).then(|| self.b.binary(operation, left, right))
    }

    /// Adds a number to a pointer, or subtracts one from it, leaving its base aside.
    fn move_pointer(
        &mut self,
        operation: Binary,
        to: Register,
        from: Operand,
        part: Part,
    ) -> Option<Value> {
        let (pointer, number) = match from {
            Operand::Register(from) if self.facts.shape(to).base == Base::Zero => {
                (from, Operand::Register(to))
            }
            _ => (to, from),
        };
        match part {
            Part::None => None,
            // Only one of the two has a part.
            Part::Narrow => self.part(pointer).or_else(|| Some(self.value(false, number))),
            Part::Wide => {
                let (offset, number) = (self.offset(true, pointer, 0), self.value(true, number));
                self.on_integers(operation, offset, number)
            }
        }
    }

    pub fn endian(&mut self, register: Register, bytes: u8, swap: bool) -> Value {
        let value = self.value(bytes == 8, Operand::Register(register));
        match (bytes, swap) {
            (2, true) => {
                let (eight, low) = (self.b.i32(8), self.b.unary(Unary::Zext8, value));
                let high = self.b.binary(Binary::ShrU, value, eight);
                let high = self.b.unary(Unary::Zext8, high);
                let low = self.b.binary(Binary::Shl, low, eight);
                self.b.or(low, high)
            }
            (2, false) => self.b.unary(Unary::Zext16, value),
            (_, true) => self.b.unary(Unary::ByteSwap, value),
            (_, false) => value,
        }
    }
}
