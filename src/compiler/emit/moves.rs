//! The instructions that move values about, and make constants.

use super::Emitter;
use super::schedule::Window;
use crate::abi::SCRATCH;
use crate::compiler::roles::is_float;
use crate::compiler::tables::{
    LISTED_SINGLES, ZERO_REGISTER, addend_fits, listed_float, load_immediate, primitive,
};
use crate::{Feature, Reg, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Load,
    Store,
}

impl Emitter<'_> {
    pub fn copy(&mut self, to: Reg, from: Reg, ty: Type) {
        if to != from {
            self.emit(match ty {
                Type::F32 if is_float(ty) => primitive::copy_f32(to, from),
                Type::F64 if is_float(ty) => primitive::copy_f64(to, from),
                _ => primitive::copy(to, from),
            });
        }
    }

    /// Puts `bits` in an integer register, sign-extended, or in a float register as an `f32`.
    pub fn load_constant(&mut self, reg: Reg, bits: i32) {
        let mut integer = reg;
        if Feature::F.is_built() && reg.is_float() {
            if self.config.target.has(Feature::Zfa)
                && let Some(number) = listed_float(&LISTED_SINGLES, bits as u32)
            {
                return self.emit(primitive::listed_f32(reg, number as i32));
            }
            integer = if bits == 0 { ZERO_REGISTER } else { SCRATCH };
            self.emit(primitive::f32_from_bits(reg, integer));
        }
        if integer != ZERO_REGISTER {
            load_immediate(&self.config.target, integer, bits, |word| self.emit(word));
        }
    }

    /// Loads a number as wide as a register.
    pub fn load_wide_number(&mut self, reg: Reg, value: i64) {
        if !self.config.target.is_rv64() || i32::try_from(value).is_ok() {
            return self.load_constant(reg, value as i32);
        }
        let sequence = crate::asm::wide_constant(reg, value, &self.config.target);
        sequence.words().iter().rev().for_each(|&word| self.emit(word));
    }

    /// `to = from + addend`, at the width of a register. It may overwrite `temporary`.
    pub fn add_constant(&mut self, to: Reg, from: Reg, addend: i32, temporary: Reg) {
        if !addend_fits(addend) {
            self.emit(primitive::add_register(to, from, temporary));
            self.load_constant(temporary, addend);
        } else if addend != 0 || to != from {
            self.emit(primitive::add_immediate(to, from, addend));
        }
    }

    /// Puts an instruction that names a pair of registers. The scheduler would see only one of them.
    pub fn emit_unmoved(&mut self, word: u32) {
        self.window = Window::EMPTY;
        self.emit(word);
        self.window = Window::EMPTY;
    }

    /// Loads or stores a whole integer register, or a float of type `ty`.
    pub fn access(&mut self, direction: Direction, reg: Reg, base: Reg, at: i32, ty: Type) {
        let is_rv64 = self.config.target.is_rv64();
        self.emit(match (direction, ty) {
            (Direction::Load, Type::F32) if is_float(ty) => primitive::load_f32(reg, base, at),
            (Direction::Load, Type::F64) if is_float(ty) => primitive::load_f64(reg, base, at),
            (Direction::Load, _) if is_rv64 => primitive::load_i64(reg, base, at),
            (Direction::Load, _) => primitive::load_i32(reg, base, at),
            (_, Type::F32) if is_float(ty) => primitive::store_f32(reg, base, at),
            (_, Type::F64) if is_float(ty) => primitive::store_f64(reg, base, at),
            _ if is_rv64 => primitive::store_i64(reg, base, at),
            _ => primitive::store_i32(reg, base, at),
        });
    }
}
