//! The usual forms of the instructions that make up nine tenths of compiled code.
//!
//! This is a short cut, and refuses nothing: whatever it leaves goes to `any_instruction`. Each
//! method here either does just what `any_instruction` would, or gives `None` having at most made
//! a local's variable. All are in line, so that the [`Cursor`] stays in registers.

use super::Translator;
use super::control::{BlockType, KIND_MASK, Kind, NO_LABEL};
use super::cursor::Cursor;
use super::memory::access_of;
use super::numeric::{Operation, operation_of, word_arithmetic};
use super::stack::EMPTY_CELL;
use crate::reader::{CONTINUES, Reader, long_integer, signed_group};
use crate::{build, opcode};
use rvjit::{Label, Place, Type, Variable};

/// The cursor after a step, or `None` if the short cut gives up.
type Next<'t, 'a> = Option<Cursor<'t, 'a>>;

impl<'t, 'a> Translator<'t, 'a, '_, '_> {
    /// Translates instructions up to the first that has no short cut, and adds them to `done`.
    #[inline(always)]
    pub(super) fn quick_instructions(&mut self, done: &mut u32) {
        let mut at = Cursor::new(self.code.rest(), self.recent);
        while let Some(next) = self.quick_instruction(at) {
            (at, *done) = (next, done.wrapping_add(1));
        }
        (self.code, self.recent) = (Reader::new(at.rest()), at.operands);
    }

    /// Two or three comparisons find the commonest instructions sooner than a jump table does.
    #[inline(always)]
    fn quick_instruction(&mut self, at: Cursor<'t, 'a>) -> Next<'t, 'a> {
        // Only a function's last instruction has no byte after its opcode.
        let bytes: &[u8; 2] = at.peek()?;
        let opcode = bytes[0];
        Some(if opcode > opcode::LOCAL_TEE {
            if opcode >= opcode::FIRST_NUMERIC {
                self.quick_numeric(at, opcode)?.skip(1)
            } else if opcode == opcode::I32_CONST {
                self.quick_constant(at, bytes[1])?
            } else {
                self.quick_access(at, opcode, bytes[1])?
            }
        } else if opcode == opcode::LOCAL_GET {
            self.quick_get(at, bytes[1])?.skip(2)
        } else if opcode > opcode::LOCAL_GET {
            self.quick_set(at, opcode, bytes[1])?.skip(2)
        } else {
            match opcode {
                opcode::END => self.quick_end(at)?.skip(1),
                opcode::BR | opcode::BR_IF => self.quick_branch(at, opcode, bytes[1])?.skip(2),
                opcode::BLOCK | opcode::LOOP => self.quick_open(at, opcode, bytes[1])?.skip(2),
                _ => return None,
            }
        })
    }

    #[inline(always)]
    fn quick_local(&mut self, index: u8) -> Option<Variable> {
        let index = usize::from(index);
        let &cell = self.near_locals.get(index)?;
        if cell < EMPTY_CELL {
            return Some(Variable::from_bits(cell));
        }
        core::hint::cold_path();
        (index < self.locals).then(|| self.make_near_local(index))
    }

    #[inline(always)]
    fn quick_get(&mut self, mut at: Cursor<'t, 'a>, index: u8) -> Next<'t, 'a> {
        if at.operands.is_full() {
            return None;
        }
        let variable = self.quick_local(index)?;
        at.operands.push(self.b.get(variable))?;
        Some(at)
    }

    /// `local.set` or `local.tee`.
    #[inline(always)]
    fn quick_set(&mut self, mut at: Cursor<'t, 'a>, opcode: u8, index: u8) -> Next<'t, 'a> {
        let variable = self.quick_local(index)?;
        let ty = variable.ty();
        let value = if opcode == opcode::LOCAL_SET {
            at.operands.pop(ty)?
        } else {
            at.operands.peek(ty)?
        };
        self.b.set(variable, value);
        Some(at)
    }

    #[inline(always)]
    fn quick_constant(&mut self, mut at: Cursor<'t, 'a>, first: u8) -> Next<'t, 'a> {
        if at.operands.is_full() {
            return None;
        }
        if first < CONTINUES {
            at.operands.push(self.b.i32(signed_group(first).into()))?;
            return Some(at.skip(2));
        }
        let [_, digits @ ..] = at.peek::<6>()?;
        let (bits, length) = long_integer::<true>(digits)?;
        at.operands.push(self.b.i32(bits as i32))?;
        Some(at.skip(1).skip(length))
    }

    /// Arithmetic on two operands that cannot trap, or a comparison.
    #[inline(always)]
    fn quick_numeric(&mut self, mut at: Cursor<'t, 'a>, opcode: u8) -> Next<'t, 'a> {
        if let Some(binary) = word_arithmetic(opcode) {
            let right = at.operands.pop(Type::I32)?;
            at.operands.replace(Type::I32, |left| Some(self.b.binary(binary, left, right)))?;
            return Some(at);
        }
        let &(ty, ref operation) = operation_of(opcode)?;
        let right = at.operands.pop(ty)?;
        at.operands.replace(ty, |left| match *operation {
            Operation::Arithmetic(binary) => Some(self.b.binary(binary, left, right)),
            Operation::Compare(condition) => Some(self.b.compare(condition, left, right)),
            _ => None,
        })?;
        Some(at)
    }

    /// A load or a store.
    #[inline(always)]
    fn quick_access(&mut self, mut at: Cursor<'t, 'a>, opcode: u8, alignment: u8) -> Next<'t, 'a> {
        let &(ty, access, width_shift) = access_of(opcode)?;
        // There is a base only after an earlier instruction has found that there is a memory.
        let base = self.memory_base?;
        if alignment > width_shift || self.marks_positions {
            return None;
        }
        let (offset, length) = match at.peek()? {
            &[_, _, byte @ ..CONTINUES] => (byte.into(), 1),
            _ => long_integer::<false>(at.skip(2).peek()?)?,
        };
        let reach = offset.checked_add(1u32.wrapping_shl(width_shift.into()))?;
        let place = |address| Place::new(base).index(address).offset(offset as i32);
        if opcode >= opcode::FIRST_STORE {
            let (value, address) = (at.operands.pop(ty)?, at.operands.pop(Type::I32)?);
            self.check_bounds(address, reach);
            self.b.store(access, place(address), value);
        } else {
            at.operands.replace(Type::I32, |address| {
                self.check_bounds(address, reach);
                Some(self.b.load(ty, access, place(address)))
            })?;
        }
        Some(at.skip(2).skip(length))
    }

    /// Opens a block or loop that takes and gives no values.
    #[inline(always)]
    fn quick_open(&mut self, at: Cursor<'t, 'a>, opcode: u8, block_type: u8) -> Next<'t, 'a> {
        if block_type != BlockType::EMPTY_CODE || !at.operands.is_empty() || self.marks_positions {
            return None;
        }
        let kind = if opcode == opcode::LOOP { Kind::Loop } else { Kind::Block };
        let floor = self.b.stack_len();
        let header = self.header(kind, floor);
        let frame = self.near_frames.get_mut(self.depth)?;
        (self.depth, self.floor) = (self.depth.wrapping_add(1), floor);
        let label = (kind == Kind::Loop && self.reachable).then(|| build::label(self.b));
        *frame = [header, BlockType::EMPTY.0, label.map_or(NO_LABEL, Label::to_bits), NO_LABEL];
        if let Some(label) = label {
            self.b.bind(label);
            self.use_fuel();
        }
        Some(at)
    }

    /// Ends a block that gives no values. The function's own block never has the empty type.
    #[inline(always)]
    fn quick_end(&mut self, at: Cursor<'t, 'a>) -> Next<'t, 'a> {
        let around = self.near_frames.get(self.depth.wrapping_sub(2)..)?;
        let &[[outer_header, ..], [header, ty, label, otherwise]] = around.first_chunk()?;
        if BlockType(ty) != BlockType::EMPTY
            || !at.operands.is_empty()
            || self.b.stack_len() != self.floor
        {
            return None;
        }
        (self.depth, self.floor) = (self.depth.wrapping_sub(1), self.floor_in(outer_header));
        if header & KIND_MASK != Kind::Loop as u32 {
            self.bind_if_made(label);
            if header & KIND_MASK == Kind::If as u32 {
                self.bind_if_made(otherwise);
            }
        }
        Some(at)
    }

    /// A `br` or `br_if` that can be reached and carries no values.
    #[inline(always)]
    fn quick_branch(&mut self, mut at: Cursor<'t, 'a>, opcode: u8, inner: u8) -> Next<'t, 'a> {
        let outer = self.depth.wrapping_sub(1).wrapping_sub(inner.into());
        let [_, ty, label, _] = self.near_frames.get_mut(outer)?;
        if inner >= CONTINUES || BlockType(*ty) != BlockType::EMPTY || !self.reachable {
            return None;
        }
        let condition =
            if opcode == opcode::BR_IF { Some(at.operands.pop(Type::I32)?) } else { None };
        if *label == NO_LABEL {
            *label = build::label(self.b).to_bits();
        }
        let label = Label::from_bits(*label);
        match condition {
            Some(condition) => self.b.branch_if(condition, label),
            None => {
                self.b.jump(label);
                at.operands.clear();
                self.end_path();
            }
        }
        Some(at)
    }
}
