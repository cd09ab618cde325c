//! Reads and writes eBPF registers according to their shapes.

use rvjit::{Type, Unary, Value, Variable};

use super::Translator;
use crate::facts::{Base, Facts, Part, Shape};
use crate::instruction::{Operand, Register};
use crate::targets::Target;

/// The registers, one bit each, whose 64-bit variable went from a pointer's offset to its whole
/// value for the sake of a jump.
#[derive(Clone, Copy)]
pub(super) struct Displaced(u16);

impl Translator<'_, '_> {
    fn variable(&self, register: Register, part: Part) -> Option<Variable> {
        let variables = match part {
            Part::None => return None,
            Part::Narrow => &self.narrow,
            Part::Wide => &self.wide,
        };
        variables.get(usize::from(register.0)).copied()
    }

    /// The run-time part of a register, in its own type.
    pub fn part(&mut self, register: Register) -> Option<Value> {
        let variable = self.variable(register, self.facts.shape(register).part)?;
        Some(self.b.get(variable))
    }

    /// Stores `value`, truncated or zero-extended, as the given part of `register`.
    pub fn write(&mut self, register: Register, part: Part, value: Value) {
        if let Some(variable) = self.variable(register, part) {
            let value = self.resize(part == Part::Wide, value);
            self.b.set(variable, value);
        }
    }

    /// Stores the part that `register`'s present shape has.
    pub fn set_part(&mut self, register: Register, value: Value) {
        self.write(register, self.facts.shape(register).part, value);
    }

    pub fn resize(&mut self, wide: bool, value: Value) -> Value {
        self.b.unary(if wide { Unary::ZextI64 } else { Unary::ToI32 }, value)
    }

    pub fn constant(&mut self, wide: bool, value: i32) -> Value {
        if wide { self.b.i64(value.into()) } else { self.b.i32(value) }
    }

    /// A register's value less its base, plus `extra`: 64 bits of it, or the lower 32.
    pub fn offset(&mut self, wide: bool, register: Register, extra: i32) -> Value {
        let constant = i32::from(self.facts.shape(register).constant) + extra;
        let Some(part) = self.part(register) else { return self.constant(wide, constant) };
        let part = self.resize(wide, part);
        if constant == 0 {
            return part;
        }
        let constant = self.constant(wide, constant);
        self.b.add(part, constant)
    }

    /// The address at which the program sees `base`.
    fn base_address(&mut self, base: Base) -> Option<Value> {
        match base {
            Base::Zero => None,
            Base::Memory | Base::File | Base::Storage => {
                Some(self.b.constant(Type::I64, base.address()))
            }
            Base::Frame => {
                let region = self.b.constant(Type::I64, base.address());
                let frame_end = self.resize(true, self.frame_end);
                Some(self.b.or(region, frame_end))
            }
        }
    }

    /// An operand's whole value: 64 bits of it, or the lower 32.
    #[inline(never)]
    pub fn value(&mut self, wide: bool, operand: Operand) -> Value {
        let register = match operand {
            Operand::Register(register) => register,
            Operand::Immediate(value) => return self.constant(wide, value),
        };
        let offset = self.offset(wide, register, 0);
        let Some(base) = self.base_address(self.facts.shape(register).base) else { return offset };
        let base = self.resize(wide, base);
        self.b.add(offset, base)
    }

    /// Sets the variables that the code at `target` expects. The present ones stay valid, apart
    /// from those displaced.
    pub fn conform_to(&mut self, target: Target) -> Displaced {
        let mut wanted = Facts::UNKNOWN;
        self.targets.rows.load(self.b, target, &mut wanted);
        self.conform(&wanted)
    }

    #[inline(never)]
    pub fn conform(&mut self, wanted: &Facts) -> Displaced {
        let mut displaced = 0;
        for register in Register::writable() {
            let (have, want) = (self.facts.shape(register), wanted.shape(register));
            if have != want {
                let value = self.converted(register, have, want);
                self.write(register, want.part, value);
                displaced |= u16::from(have.part == want.part) << register.0;
            }
        }
        Displaced(displaced)
    }

    /// The part that gives `register` its value under the weaker shape `want`.
    fn converted(&mut self, register: Register, have: Shape, want: Shape) -> Value {
        let wide = want.part == Part::Wide;
        if have.base == want.base {
            self.offset(wide, register, -i32::from(want.constant))
        } else {
            self.value(wide, Operand::Register(register))
        }
    }

    /// Undoes `conform_to` on the path that does not take the jump.
    pub fn restore(&mut self, displaced: Displaced) {
        for register in Register::writable().filter(|register| displaced.0 >> register.0 & 1 != 0) {
            let base = self.base_address(self.facts.shape(register).base);
            if let (Some(whole), Some(base)) = (self.part(register), base) {
                let offset = self.b.sub(whole, base);
                self.set_part(register, offset);
            }
        }
    }
}
