//! Decodes and checks single instructions, after RFC 9669.

use core::ops::Range;

use rvjit::{Address, Atomic, Binary, Condition, Unary};

use crate::facts::Base;
use crate::object::Layout;
use crate::{Error, Helper, Object, Problem, TrapKind};

pub(crate) const SLOT_BYTES: usize = 8;

/// `r0` to `r10`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Register(pub u8);

impl Register {
    pub const R0: Register = Register(0);
    pub const FRAME_POINTER: Register = Register(10);

    /// `r0` to `r9`.
    pub fn writable() -> impl Iterator<Item = Register> {
        (0..10).map(Register)
    }

    /// `r1` to `r5`.
    pub fn arguments() -> impl Iterator<Item = Register> {
        (1..6).map(Register)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Operand {
    Register(Register),
    /// Sign-extended for a 64-bit operation.
    Immediate(i32),
}

/// `size` bytes at `base + offset`.
#[derive(Clone, Copy)]
pub(crate) struct Location {
    pub base: Register,
    pub offset: i16,
    pub size: u8,
}

#[derive(Clone, Copy)]
pub(crate) enum Update {
    Modify { operation: Atomic, fetch: bool },
    CompareExchange,
}

#[derive(Clone, Copy)]
pub(crate) enum Callee {
    Helper {
        id: u32,
        by_btf_id: bool,
    },
    HelperIn(Register),
    /// The helper that an `extern` function was bound to.
    Named(Address),
    Local(u32),
}

/// `wide` marks the 64-bit form of an operation. Targets are absolute indices.
#[derive(Clone, Copy)]
pub(crate) enum Instruction {
    Move {
        wide: bool,
        to: Register,
        from: Operand,
    },
    Unary {
        wide: bool,
        operation: Unary,
        to: Register,
        from: Register,
    },
    Binary {
        wide: bool,
        operation: Binary,
        to: Register,
        from: Operand,
    },
    /// Keeps the low `bytes` of a register, reversed if `swap`.
    Endian {
        to: Register,
        bytes: u8,
        swap: bool,
    },
    /// Takes two slots, and loads `value` plus that of `object`.
    Constant {
        to: Register,
        value: u64,
        object: Option<Object>,
    },
    /// Takes two slots, and loads the address of a global or the handle of a map.
    Address {
        to: Register,
        base: Base,
        offset: u32,
    },
    Load {
        to: Register,
        from: Location,
        signed: bool,
    },
    Store {
        to: Location,
        from: Operand,
    },
    Acquire {
        to: Register,
        from: Location,
    },
    Release {
        to: Location,
        from: Register,
    },
    Atomic {
        update: Update,
        at: Location,
        with: Register,
    },
    Jump(u32),
    /// `gotox`.
    JumpTo(Register),
    /// Without a condition, tests whether the operands have a bit in common.
    Branch {
        wide: bool,
        condition: Option<Condition>,
        left: Register,
        right: Operand,
        target: u32,
    },
    Call(Callee),
    Trap(TrapKind),
    Exit,
}

impl Instruction {
    pub fn slots(&self) -> u32 {
        if matches!(self, Instruction::Constant { .. } | Instruction::Address { .. }) {
            2
        } else {
            1
        }
    }

    pub fn jump_target(&self) -> Option<u32> {
        match *self {
            Instruction::Jump(target) | Instruction::Branch { target, .. } => Some(target),
            _ => None,
        }
    }

    pub fn falls_through(&self) -> bool {
        !matches!(self, Self::Jump(_) | Self::JumpTo(_) | Self::Trap(_) | Self::Exit)
    }
}

/// One of clang's jump tables. Each entry is a byte offset in the function's section.
#[derive(Clone, Copy)]
pub(crate) struct Table<'a> {
    /// Where it is in the file.
    pub offset: u32,
    pub entries: &'a [[u8; 8]],
}

/// What an object file says about its instructions. Firmware that loads none links none of it.
pub(crate) trait Links {
    /// What the call at `index` is, whose own field says `distance`.
    fn call(&self, index: u32, distance: i32) -> Result<Instruction, Problem>;
    /// What the 64-bit load at `index` is, if it is to be given an address.
    fn address(
        &self,
        index: u32,
        to: Register,
        addend: i32,
    ) -> Result<Option<Instruction>, Problem>;
    /// The jump table whose address the instruction at `index` loads.
    fn table(&self, index: u32) -> Option<Table<'_>>;
    /// Visits the offsets in the section around `index` that the file's other data holds.
    fn stored_labels(&self, index: u32, visit: &mut dyn FnMut(u64));
    /// The slots of the function that starts at `start`.
    fn function(&self, start: u32) -> Option<Range<u32>>;
    fn section_start(&self, index: u32) -> u32;
    fn layout(&self) -> &Layout;
    /// The helpers that the program gets unasked, one for each `number` from zero.
    fn standard_helper(&self, number: usize) -> Option<Helper>;
}

/// A program's bytecode, or all of the object file that holds it.
#[derive(Clone, Copy)]
pub(crate) struct Code<'a>(pub &'a [[u8; SLOT_BYTES]], pub Option<&'a dyn Links>);

impl Code<'_> {
    pub fn len(self) -> u32 {
        self.0.len() as u32
    }

    /// What the indices that users see count from, near `index`.
    pub fn section_start(self, index: u32) -> u32 {
        self.1.map_or(0, |links| links.section_start(index))
    }

    fn slot(self, index: u32) -> Result<Slot, Problem> {
        let &[opcode, registers, o0, o1, i0, i1, i2, i3] =
            self.0.get(index as usize).ok_or(Problem::Truncated)?;
        Ok(Slot {
            opcode,
            destination: registers & 15,
            source: registers >> 4,
            offset: i16::from_le_bytes([o0, o1]),
            immediate: i32::from_le_bytes([i0, i1, i2, i3]),
        })
    }

    #[inline(never)]
    pub fn decode(self, index: u32) -> Result<Instruction, Error> {
        let decoded = self.slot(index).and_then(|slot| match slot.opcode & 7 {
            0 => self.constant(slot, index),
            1..=3 => slot.memory(),
            4 | 7 => slot.arithmetic(),
            _ => self.jump(slot, index),
        });
        decoded.map_err(|problem| problem.at(index))
    }

    /// No instruction has opcode zero, which every second half has.
    pub fn can_start(self, index: u32) -> bool {
        self.slot(index).is_ok_and(|slot| slot.opcode != 0)
    }

    fn target(self, index: u32, distance: i32) -> Result<u32, Problem> {
        match index.wrapping_add(1).wrapping_add_signed(distance) {
            target if self.can_start(target) => Ok(target),
            target if target < self.len() => Err(Problem::TargetInsideInstruction),
            _ => Err(Problem::TargetOutOfRange),
        }
    }

    fn constant(self, slot: Slot, index: u32) -> Result<Instruction, Problem> {
        match slot.opcode {
            0x18 => {}
            0x20 | 0x28 | 0x30 | 0x40 | 0x48 | 0x50 => return Err(Problem::LegacyPacketLoad),
            other => return Err(Problem::UnknownOpcode(other)),
        }
        let second = self.slot(index.wrapping_add(1))?;
        allowed(second.opcode | second.destination | second.source == 0)?;
        allowed(slot.offset | second.offset == 0)?;
        let to = written(slot.destination)?;
        if let Some(links) = self.1
            && let Some(linked) = links.address(index, to, slot.immediate)?
        {
            return Ok(linked);
        }
        let (first, next) = (slot.immediate as u32, u64::from(second.immediate as u32));
        let (object, value) = match (slot.source, next) {
            (0, _) => (None, next << 32 | u64::from(first)),
            (1, 0) => (Some(Object::MapByFd(first)), 0),
            (2, _) => (Some(Object::MapValueByFd(first)), next),
            (3, 0) => (Some(Object::Variable(first)), 0),
            (4, 0) => (Some(Object::Code(self.target(index, slot.immediate)?)), 0),
            (5, 0) => (Some(Object::MapByIndex(first)), 0),
            (6, _) => (Some(Object::MapValueByIndex(first)), next),
            _ => return Err(Problem::ReservedField),
        };
        Ok(Instruction::Constant { to, value, object })
    }

    fn jump(self, slot: Slot, index: u32) -> Result<Instruction, Problem> {
        let Slot { opcode, destination, source, offset, immediate } = slot;
        let condition = match opcode >> 4 {
            0x1 => Some(Condition::Eq),
            0x2 => Some(Condition::GtU),
            0x3 => Some(Condition::GeU),
            0x4 => None,
            0x5 => Some(Condition::Ne),
            0x6 => Some(Condition::GtS),
            0x7 => Some(Condition::GeS),
            0xa => Some(Condition::LtU),
            0xb => Some(Condition::LeU),
            0xc => Some(Condition::LtS),
            0xd => Some(Condition::LeS),
            _ => {
                return Ok(match (opcode, destination, source, offset, immediate) {
                    (0x05, 0, 0, _, 0) => Instruction::Jump(self.target(index, offset.into())?),
                    (0x06, 0, 0, 0, _) => Instruction::Jump(self.target(index, immediate)?),
                    (0x85, 0, 0 | 2, 0, id) => {
                        Instruction::Call(Callee::Helper { id: id as u32, by_btf_id: source == 2 })
                    }
                    (0x85, 0, 1, 0, _) => match self.1 {
                        Some(links) => links.call(index, immediate)?,
                        // A call of itself, after which nothing could run, is what a compiler
                        // leaves to be linked.
                        None if immediate == -1 => return Err(Problem::UnresolvedCall),
                        None => Instruction::Call(Callee::Local(self.target(index, immediate)?)),
                    },
                    (0x0d, _, 0, 0, 0) if self.1.is_none() => return Err(Problem::NoJumpTables),
                    (0x0d, _, 0, 0, 0) => Instruction::JumpTo(read(destination)?),
                    // `may_goto` lets Linux end a long loop. Here fuel does that, so it does nothing.
                    (0xe5, 0, 0, _, 0) => {
                        let from = Operand::Register(Register::R0);
                        Instruction::Move { wide: true, to: Register::R0, from }
                    }
                    (0x8d, _, 0, 0, 0) => Instruction::Call(Callee::HelperIn(read(destination)?)),
                    (0x95, 0, 0, 0, 0) => Instruction::Exit,
                    (0x05 | 0x06 | 0x0d | 0x85 | 0x8d | 0x95 | 0xe5, ..) => {
                        return Err(Problem::ReservedField);
                    }
                    _ => return Err(Problem::UnknownOpcode(opcode)),
                });
            }
        };
        Ok(Instruction::Branch {
            wide: opcode & 7 == 5,
            condition,
            left: read(destination)?,
            right: slot.operand(opcode & 8 != 0)?,
            target: self.target(index, offset.into())?,
        })
    }
}

#[derive(Clone, Copy)]
struct Slot {
    opcode: u8,
    destination: u8,
    source: u8,
    offset: i16,
    immediate: i32,
}

fn allowed(fields_are_valid: bool) -> Result<(), Problem> {
    if fields_are_valid { Ok(()) } else { Err(Problem::ReservedField) }
}

fn read(number: u8) -> Result<Register, Problem> {
    if number <= 10 { Ok(Register(number)) } else { Err(Problem::NoSuchRegister(number)) }
}

fn written(number: u8) -> Result<Register, Problem> {
    match read(number)? {
        Register::FRAME_POINTER => Err(Problem::WritesFramePointer),
        register => Ok(register),
    }
}

impl Slot {
    /// The source register or the immediate. The other must be zero.
    fn operand(self, is_register: bool) -> Result<Operand, Problem> {
        if is_register {
            allowed(self.immediate == 0)?;
            read(self.source).map(Operand::Register)
        } else {
            allowed(self.source == 0).map(|()| Operand::Immediate(self.immediate))
        }
    }

    fn arithmetic(self) -> Result<Instruction, Problem> {
        let (code, wide, source_bit) =
            (self.opcode >> 4, self.opcode & 1 != 0, self.opcode & 8 != 0);
        if code > 0xd || source_bit && (code == 0x8 || code == 0xd && wide) {
            return Err(Problem::UnknownOpcode(self.opcode));
        }
        let to = written(self.destination)?;
        if code == 0xd {
            allowed(
                self.source == 0 && self.offset == 0 && matches!(self.immediate, 16 | 32 | 64),
            )?;
            let bytes = (self.immediate / 8) as u8;
            return Ok(Instruction::Endian { to, bytes, swap: wide || source_bit });
        }
        if self.opcode == 0xbf && self.offset == 1 {
            return Err(Problem::ArenaPointer);
        }
        let from = self.operand(source_bit)?;
        let unary = |operation, from| Ok(Instruction::Unary { wide, operation, to, from });
        let operation = match (code, self.offset, from) {
            (0x0, 0, _) => Binary::Add,
            (0x1, 0, _) => Binary::Sub,
            (0x2, 0, _) => Binary::Mul,
            (0x3, 0, _) => Binary::DivU,
            (0x3, 1, _) => Binary::DivS,
            (0x4, 0, _) => Binary::Or,
            (0x5, 0, _) => Binary::And,
            (0x6, 0, _) => Binary::Shl,
            (0x7, 0, _) => Binary::ShrU,
            (0x9, 0, _) => Binary::RemU,
            (0x9, 1, _) => Binary::RemS,
            (0xa, 0, _) => Binary::Xor,
            (0xc, 0, _) => Binary::ShrS,
            (0x8, 0, Operand::Immediate(0)) => return unary(Unary::Neg, to),
            (0xb, 0, _) => return Ok(Instruction::Move { wide, to, from }),
            (0xb, 8, Operand::Register(from)) => return unary(Unary::Sext8, from),
            (0xb, 16, Operand::Register(from)) => return unary(Unary::Sext16, from),
            (0xb, 32, Operand::Register(from)) if wide => return unary(Unary::Sext32, from),
            _ => return Err(Problem::ReservedField),
        };
        Ok(Instruction::Binary { wide, operation, to, from })
    }

    fn memory(self) -> Result<Instruction, Problem> {
        let size = match self.opcode >> 3 & 3 {
            0 => 4,
            1 => 2,
            2 => 1,
            _ => 8,
        };
        let at = |base| read(base).map(|base| Location { base, offset: self.offset, size });
        // The class and the mode, without the size.
        match (self.opcode & 0xe7, size) {
            (mode @ 0x61, _) | (mode @ 0x81, ..=4) => {
                allowed(self.immediate == 0)?;
                let (to, from) = (written(self.destination)?, at(self.source)?);
                Ok(Instruction::Load { to, from, signed: mode == 0x81 })
            }
            (mode @ (0x62 | 0x63), _) => Ok(Instruction::Store {
                to: at(self.destination)?,
                from: self.operand(mode == 0x63)?,
            }),
            (0xc3, _) if self.immediate == 0x100 => {
                Ok(Instruction::Acquire { to: written(self.destination)?, from: at(self.source)? })
            }
            (0xc3, _) if self.immediate == 0x110 => {
                Ok(Instruction::Release { to: at(self.destination)?, from: read(self.source)? })
            }
            (0xc3, 4..) => {
                let update = self.update()?;
                let fetches = matches!(update, Update::Modify { fetch: true, .. });
                let with = if fetches { written(self.source) } else { read(self.source) }?;
                Ok(Instruction::Atomic { update, at: at(self.destination)?, with })
            }
            _ => Err(Problem::UnknownOpcode(self.opcode)),
        }
    }

    fn update(self) -> Result<Update, Problem> {
        let operation = match self.immediate {
            0x00 | 0x01 => Atomic::Add,
            0x40 | 0x41 => Atomic::Or,
            0x50 | 0x51 => Atomic::And,
            0xa0 | 0xa1 => Atomic::Xor,
            0xe1 => Atomic::Swap,
            0xf1 => return Ok(Update::CompareExchange),
            _ => return Err(Problem::ReservedField),
        };
        Ok(Update::Modify { operation, fetch: self.immediate & 1 != 0 })
    }
}
