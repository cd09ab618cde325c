//! What is known about the registers before an instruction runs.
//!
//! eBPF's registers all have 64 bits, but most hold a 32-bit number or a pointer that comes from
//! `r1`, `r10` or a global. Knowing which is what lets a register live in one machine register on RV32, and
//! an access be checked against one region instead of looked up among them all.

use rvjit::Binary;

use crate::Region;
use crate::instruction::{Instruction, Location, Operand, Register, Update};

/// What a register's value is counted from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Base {
    Zero,
    /// The start of the program's memory.
    Memory,
    /// `r10`.
    Frame,
    /// The start of the object file, for its constants.
    File,
    /// The start of the file's variables and maps.
    Storage,
}

impl Base {
    /// The address at which a program sees the start of its region.
    pub fn address(self) -> u64 {
        match self {
            Base::Zero => 0,
            Base::Memory => Region::MEMORY.address(),
            Base::Frame => Region::STACK.address(),
            Base::File => Region::FILE.address(),
            Base::Storage => Region::STORAGE.address(),
        }
    }
}

/// The part of a register's value that is known only at run time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    None,
    /// 32 bits, zero-extended.
    Narrow,
    Wide,
}

/// A register's value is `base + constant + part`. The constant is zero if the part is wide, and
/// also if it is narrow and the base is zero.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(align(4))]
pub(crate) struct Shape {
    pub base: Base,
    pub part: Part,
    pub constant: i16,
}

impl Shape {
    pub const ZERO: Shape = Shape::at(Base::Zero, Part::None);
    pub const NARROW: Shape = Shape::at(Base::Zero, Part::Narrow);
    pub const WIDE: Shape = Shape::at(Base::Zero, Part::Wide);

    pub const fn at(base: Base, part: Part) -> Shape {
        Shape { base, part, constant: 0 }
    }

    fn number(wide: bool) -> Shape {
        if wide { Shape::WIDE } else { Shape::NARROW }
    }

    fn of_immediate(value: i32) -> Shape {
        match i16::try_from(value) {
            Ok(constant) => Shape { constant, ..Shape::ZERO },
            Err(_) => Shape::number(value < 0),
        }
    }

    /// Whether the upper half of the value is zero.
    pub fn is_narrow(self) -> bool {
        self.base == Base::Zero && self.part != Part::Wide && self.constant >= 0
    }

    /// The most exact shape that covers both.
    pub fn join(self, other: Shape) -> Shape {
        if self == other {
            self
        } else if self.is_narrow() && other.is_narrow() {
            Shape::NARROW
        } else if self.base != other.base {
            Shape::WIDE
        } else if self.constant == other.constant {
            Shape { part: self.part.max(other.part), ..self }
        } else if self.can_hold(other) {
            self
        } else if other.can_hold(self) {
            other
        } else {
            Shape::at(self.base, Part::Wide)
        }
    }

    /// Whether this pointer's narrow part can make up the distance to `fixed`, from the same base.
    fn can_hold(self, fixed: Shape) -> bool {
        self.part == Part::Narrow && fixed.part == Part::None && fixed.constant >= self.constant
    }

    /// The shape of this pointer plus or minus `number`.
    fn moved(self, number: Shape, subtract: bool) -> Shape {
        let constant = match subtract {
            true => self.constant.checked_sub(number.constant),
            false => self.constant.checked_add(number.constant),
        };
        match (self.part, number.part, constant) {
            (Part::None | Part::Narrow, Part::None, Some(constant)) => Shape { constant, ..self },
            (Part::None, Part::Narrow, _) if !subtract => Shape { part: Part::Narrow, ..self },
            _ => Shape::at(self.base, Part::Wide),
        }
    }

    /// The shape of a 64-bit operation's result.
    fn of_binary(operation: Binary, left: Shape, right: Shape) -> Shape {
        let is_narrow = match (operation, left.base, right.base) {
            (Binary::Add | Binary::Sub, base, Base::Zero) if base != Base::Zero => {
                return left.moved(right, operation == Binary::Sub);
            }
            (Binary::Add, Base::Zero, base) if base != Base::Zero => {
                return right.moved(left, false);
            }
            (Binary::And, ..) => left.is_narrow() || right.is_narrow(),
            (Binary::Or | Binary::Xor, ..) => left.is_narrow() && right.is_narrow(),
            (Binary::ShrU, _, Base::Zero) if right.constant & 32 != 0 => true,
            (Binary::ShrU | Binary::ShrS | Binary::DivU | Binary::RemU, ..) => left.is_narrow(),
            _ => false,
        };
        Shape::number(!is_narrow)
    }

    /// Where an access through this pointer starts, from the start of its region or frame, if
    /// that is `start` plus a narrow part or none.
    pub fn fixed_start(self, offset: i16) -> Option<u32> {
        let bias = if self.base == Base::Frame { crate::FRAME_BYTES as i32 } else { 0 };
        let start = u32::try_from(i32::from(self.constant) + i32::from(offset) + bias).ok()?;
        (self.part != Part::Wide).then_some(start)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Facts {
    /// `r0` to `r9`.
    pub shapes: [Shape; 10],
    /// Earlier checks have shown that the program's memory has at least this many bytes.
    pub proven_length: u32,
}

impl Facts {
    pub const UNKNOWN: Facts = Facts { shapes: [Shape::WIDE; 10], proven_length: 0 };

    /// Registers that carry nothing into a function start at zero.
    pub fn on_entry(is_program_entry: bool) -> Facts {
        let mut facts = Facts { shapes: [Shape::ZERO; 10], proven_length: 0 };
        if is_program_entry {
            facts.set(Register(1), Shape::at(Base::Memory, Part::None));
            facts.set(Register(2), Shape::NARROW);
        } else {
            Register::arguments().for_each(|register| facts.set(register, Shape::WIDE));
        }
        facts
    }

    pub fn shape(&self, register: Register) -> Shape {
        let frame_pointer = Shape::at(Base::Frame, Part::None);
        self.shapes.get(usize::from(register.0)).copied().unwrap_or(frame_pointer)
    }

    pub fn shape_of(&self, operand: Operand) -> Shape {
        match operand {
            Operand::Register(register) => self.shape(register),
            Operand::Immediate(value) => Shape::of_immediate(value),
        }
    }

    fn set(&mut self, register: Register, shape: Shape) {
        if let Some(old) = self.shapes.get_mut(usize::from(register.0)) {
            *old = shape;
        }
    }

    /// Weakens these to cover `other` too. Returns whether that changed them.
    pub fn join(&mut self, other: &Facts) -> bool {
        let mut changed = other.proven_length < self.proven_length;
        self.proven_length = self.proven_length.min(other.proven_length);
        for (shape, &other) in self.shapes.iter_mut().zip(&other.shapes) {
            let joined = shape.join(other);
            changed |= core::mem::replace(shape, joined) != joined;
        }
        changed
    }

    /// The register that `instruction` writes its result to, and the result's shape.
    #[inline(never)]
    pub fn result(&self, instruction: &Instruction) -> Option<(Register, Shape)> {
        Some(match *instruction {
            Instruction::Move { wide, to, from } => match self.shape_of(from) {
                shape if wide || shape.is_narrow() => (to, shape),
                _ => (to, Shape::NARROW),
            },
            Instruction::Binary { wide: true, operation, to, from } => {
                (to, Shape::of_binary(operation, self.shape(to), self.shape_of(from)))
            }
            Instruction::Binary { to, .. } => (to, Shape::NARROW),
            Instruction::Unary { wide, to, .. } => (to, Shape::number(wide)),
            Instruction::Endian { to, bytes, .. } => (to, Shape::number(bytes == 8)),
            Instruction::Constant { to, value, object } => {
                (to, Shape::number(object.is_some() || value >> 32 != 0))
            }
            Instruction::Address { to, base, offset } => match i16::try_from(offset) {
                Ok(constant) => (to, Shape { base, part: Part::None, constant }),
                Err(_) => (to, Shape::at(base, Part::Narrow)),
            },
            Instruction::Acquire { to, from } => (to, Shape::number(from.size == 8)),
            Instruction::Load { to, from, signed } => (to, Shape::number(signed || from.size == 8)),
            Instruction::Atomic { update: Update::Modify { fetch: true, .. }, at, with } => {
                (with, Shape::number(at.size == 8))
            }
            Instruction::Atomic { update: Update::CompareExchange, at, .. } => {
                (Register::R0, Shape::number(at.size == 8))
            }
            Instruction::Call(_) => (Register::R0, Shape::WIDE),
            _ => return None,
        })
    }

    /// Steps over `instruction`.
    #[inline(never)]
    pub fn apply(&mut self, instruction: &Instruction) {
        let result = self.result(instruction);
        match *instruction {
            Instruction::Load { from: at, .. }
            | Instruction::Store { to: at, .. }
            | Instruction::Acquire { from: at, .. }
            | Instruction::Release { to: at, .. }
            | Instruction::Atomic { at, .. } => self.note_access(at),
            Instruction::Call(_) => Register::arguments().for_each(|r| self.set(r, Shape::ZERO)),
            _ => {}
        }
        if let Some((register, shape)) = result {
            self.set(register, shape);
        }
    }

    /// An access that did not trap shows that the memory reaches at least to its end.
    fn note_access(&mut self, at: Location) {
        let pointer = self.shape(at.base);
        if pointer.base == Base::Memory {
            let end = pointer.fixed_start(at.offset).unwrap_or(0) + u32::from(at.size);
            self.proven_length = self.proven_length.max(end);
        }
    }
}
