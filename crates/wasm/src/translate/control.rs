//! Blocks, loops, conditionals and branches.
//!
//! A block's label is made by the first branch that can be reached, and is bound only if it was
//! made: a label ends the builder's forwarding of variables. The values that a branch carries
//! pass through variables, whose cells lie just under the block's operands. An `if` keeps a copy
//! of its parameters there too, for its `else`:
//!
//! ```text
//! | label cells | saved parameters | operands
//!                                  floor
//! ```

use super::Translator;
use super::stack::{NEAR_FRAMES, UNKNOWN, empty_cell};
use crate::error::{Checked, Problem, refuse, require};
use crate::types::{FunctionType, TypeId, check_value_type};
use crate::{build, calls};
use rvjit::{Label, Type, Value};

/// After its `else`, an `if` is a `Block`. So is the function's body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Block,
    Loop,
    If,
}

/// A control frame: how many frames are around it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Frame(usize);

impl Frame {
    const FUNCTION: Self = Self(0);
}

/// The words of a frame.
#[derive(Clone, Copy)]
enum Field {
    /// The floor's distance from `operand_base`, above the bits of `POLYMORPHIC` and the kind.
    Header,
    /// A [`BlockType`].
    Type,
    Label,
    /// Where an `if` goes when its condition is false.
    ElseLabel,
}

pub(super) const FRAME_WORDS: usize = 4;
const KIND_MASK: u32 = 3;
/// The block has had a branch, so popping past its floor gives unknown operands.
const POLYMORPHIC: u32 = 4;
const FLOOR_SHIFT: u32 = 3;
const NO_LABEL: u32 = UNKNOWN;

/// A block's type in one word: an offset in the module, above a bit that tells a single result's
/// type byte from a function type. Zero is the empty type.
#[derive(Clone, Copy, PartialEq, Eq)]
struct BlockType(u32);

impl BlockType {
    const EMPTY: Self = Self(0);
    const EMPTY_CODE: u8 = 0x40;

    fn single_result(offset: u32) -> Self {
        Self(offset << 1 | 1)
    }

    fn function(id: TypeId) -> Self {
        Self(id.0 << 1)
    }

    fn decode(self, module: &[u8]) -> FunctionType<'_> {
        let offset = self.0 >> 1;
        if self == Self::EMPTY {
            FunctionType::default()
        } else if self.0 & 1 != 0 {
            let result = module.get(offset as usize).map(core::slice::from_ref);
            FunctionType { params: &[], results: result.unwrap_or_default() }
        } else {
            FunctionType::of(module, TypeId(offset))
        }
    }
}

/// What a branch to a block must carry, and the position of the first cell that takes it.
#[derive(Clone, Copy)]
struct Cells<'m> {
    types: &'m [u8],
    position: usize,
}

impl<'a> Translator<'_, 'a, '_, '_> {
    #[inline(never)]
    fn field(&self, frame: Frame, field: Field) -> u32 {
        match self.near_frames.get(frame.0).and_then(|words| words.get(field as usize)) {
            Some(&near) => near,
            None => self.word(self.far_position(frame).wrapping_add(field as usize)),
        }
    }

    #[inline(never)]
    fn set_field(&mut self, frame: Frame, field: Field, word: u32) {
        match self.near_frames.get_mut(frame.0).and_then(|words| words.get_mut(field as usize)) {
            Some(near) => *near = word,
            None => self.set_word(self.far_position(frame).wrapping_add(field as usize), word),
        }
    }

    /// Where on the builder's stack a frame that is not near begins.
    fn far_position(&self, frame: Frame) -> usize {
        self.far_locals().wrapping_add(frame.0.wrapping_sub(NEAR_FRAMES).wrapping_mul(FRAME_WORDS))
    }

    pub(super) fn far_frames_end(&self) -> usize {
        self.far_position(Frame(self.depth.max(NEAR_FRAMES)))
    }

    fn innermost(&self) -> Frame {
        Frame(self.depth.wrapping_sub(1))
    }

    fn is(&self, frame: Frame, kind: Kind) -> bool {
        self.field(frame, Field::Header) & KIND_MASK == kind as u32
    }

    fn floor_of(&self, frame: Frame) -> usize {
        self.floor_in(self.field(frame, Field::Header))
    }

    fn floor_in(&self, header: u32) -> usize {
        self.operand_base.wrapping_add((header >> FLOOR_SHIFT) as usize)
    }

    fn type_of(&self, frame: Frame) -> FunctionType<'a> {
        BlockType(self.field(frame, Field::Type)).decode(self.context.module.bytes)
    }

    fn header(&self, kind: Kind, floor: usize) -> u32 {
        (floor.wrapping_sub(self.operand_base) as u32) << FLOOR_SHIFT | kind as u32
    }

    /// Gives the innermost frame a new kind and floor, and makes it not polymorphic.
    fn set_header(&mut self, kind: Kind, floor: usize) {
        self.set_field(self.innermost(), Field::Header, self.header(kind, floor));
        self.floor = floor;
    }

    pub(super) fn is_polymorphic(&self) -> bool {
        self.field(self.innermost(), Field::Header) & POLYMORPHIC != 0
    }

    /// Notes that the last instruction does not fall through.
    pub(super) fn end_path(&mut self) {
        let frame = self.innermost();
        self.set_field(frame, Field::Header, self.field(frame, Field::Header) | POLYMORPHIC);
        build::truncate(self.b, self.floor);
        self.reachable = false;
    }

    /// Whether the block takes and gives no values, as nearly all do.
    fn is_plain(&self, frame: Frame) -> bool {
        BlockType(self.field(frame, Field::Type)) == BlockType::EMPTY
    }

    #[inline(never)]
    fn cells(&self, frame: Frame) -> Cells<'a> {
        let floor = self.floor_of(frame);
        let ty = self.type_of(frame);
        let types = if self.is(frame, Kind::Loop) { ty.params } else { ty.results };
        let saved = if self.is(frame, Kind::If) { ty.params.len() } else { 0 };
        Cells { types, position: floor.wrapping_sub(saved).wrapping_sub(types.len()) }
    }

    /// Sets the cells' variables to the top operands, which have been checked.
    fn fill_cells(&mut self, cells: Cells<'_>) {
        if !self.reachable {
            return;
        }
        let first = self.top(cells.types.len());
        for index in 0..cells.types.len() {
            let variable = self.make_variable(cells.position.wrapping_add(index));
            self.b.set(variable, Value::from_bits(self.word(first.wrapping_add(index))));
        }
    }

    /// Falls into a block's label, after which the top operands come from its cells.
    fn join(&mut self, label: Label, cells: Cells<'_>) {
        self.fill_cells(cells);
        self.b.bind(label);
        self.reachable = true;
        let first = self.top(cells.types.len());
        for index in 0..cells.types.len() {
            let variable = self.make_variable(cells.position.wrapping_add(index));
            let value = self.b.get(variable);
            self.set_word(first.wrapping_add(index), value.to_bits());
        }
    }

    fn made_label(&self, frame: Frame, field: Field) -> Option<Label> {
        Some(self.field(frame, field)).filter(|&word| word != NO_LABEL).map(Label::from_bits)
    }

    fn label(&mut self, frame: Frame, field: Field) -> Label {
        self.made_label(frame, field).unwrap_or_else(|| {
            let label = build::label(self.b);
            self.set_field(frame, field, label.to_bits());
            label
        })
    }

    fn read_block_type(&mut self) -> Checked<BlockType> {
        let offset = self.code.offset_in(self.context.module.bytes);
        // A type byte reads as a negative number, and a type index as a positive one.
        if let Some(BlockType::EMPTY_CODE..0x80) = self.code.peek() {
            return match self.code.byte_in_line()? {
                BlockType::EMPTY_CODE => Ok(BlockType::EMPTY),
                code => check_value_type(code).and(Ok(BlockType::single_result(offset))),
            };
        }
        Ok(BlockType::function(self.context.state.type_id(self.code.i32()? as u32)?))
    }

    pub(super) fn open_function(&mut self, id: TypeId) {
        self.operand_base = self.b.stack_len();
        for &code in self.ty.results {
            self.push_word(empty_cell(code));
        }
        (self.depth, self.floor) = (1, self.b.stack_len());
        let header = self.header(Kind::Block, self.floor);
        self.near_frames[0] = [header, BlockType::function(id).0, NO_LABEL, NO_LABEL];
    }

    #[inline(never)]
    pub(super) fn open(&mut self, kind: Kind) -> Checked {
        self.mark_position();
        let hint = if kind == Kind::If { self.hint() } else { None };
        let block_type = self.read_block_type()?;
        let condition = if kind == Kind::If { Some(self.pop(Type::I32)?) } else { None };
        self.push_frame(kind, block_type)?;
        if block_type != BlockType::EMPTY {
            self.make_cells(kind, &block_type.decode(self.context.module.bytes))?;
        }
        if !self.reachable {
            return Ok(());
        }
        let frame = self.innermost();
        if let Some(condition) = condition {
            let otherwise = self.label(frame, Field::ElseLabel);
            self.branch(condition, false, otherwise, hint);
        } else if kind == Kind::Loop {
            let header = self.label(frame, Field::Label);
            if block_type == BlockType::EMPTY {
                self.b.bind(header);
            } else {
                self.join(header, self.cells(frame));
            }
            self.use_fuel();
        }
        Ok(())
    }

    /// Opens a block whose floor is the top of the stack.
    fn push_frame(&mut self, kind: Kind, block_type: BlockType) -> Checked {
        let frame = Frame(self.depth);
        if frame.0 >= NEAR_FRAMES && self.far_position(frame) >= self.operand_base {
            self.make_room_for_frames()?;
        }
        self.depth = self.depth.wrapping_add(1);
        self.set_header(kind, self.b.stack_len());
        self.set_field(frame, Field::Type, block_type.0);
        self.set_field(frame, Field::Label, NO_LABEL);
        self.set_field(frame, Field::ElseLabel, NO_LABEL);
        Ok(())
    }

    fn make_room_for_frames(&mut self) -> Checked {
        // Room for at least as many words as have to move keeps the cost of moving linear.
        let operands = self.top(self.operand_base);
        let room = (operands | (FRAME_WORDS - 1)).wrapping_add(1);
        self.open_gap(self.operand_base, room);
        self.operand_base = self.operand_base.wrapping_add(room);
        // A failed builder has stopped growing its stack, and floors read from frames that are not
        // there would make for very long loops.
        require(self.b.error().is_none(), Problem::MissingOperand)
    }

    /// Gives the block that was just opened its parameters, and cells for what its label takes.
    #[inline(never)]
    fn make_cells(&mut self, kind: Kind, ty: &FunctionType<'_>) -> Checked {
        self.context.allowance.pass_values(ty.results)?;
        if !ty.params.is_empty() {
            // The parameters are operands of the block around this one.
            self.depth = self.depth.wrapping_sub(1);
            self.floor = self.floor_of(self.innermost());
            self.check_top(ty.params, true)?;
            self.depth = self.depth.wrapping_add(1);
        }
        let mut floor = self.top(ty.params.len());
        let carried = if kind == Kind::Loop { ty.params } else { ty.results };
        if !carried.is_empty() {
            self.open_gap(floor, carried.len());
        }
        for &code in carried {
            self.set_word(floor, empty_cell(code));
            floor = floor.wrapping_add(1);
        }
        if kind == Kind::If {
            for _ in ty.params {
                self.push_word(self.word(floor));
                floor = floor.wrapping_add(1);
            }
        }
        self.set_header(kind, floor);
        // A failed builder has stopped growing its stack, so there is no point in going on.
        require(self.b.stack_len() >= floor, Problem::MissingOperand)
    }

    /// Checks that the block's operands are exactly its results.
    fn expect_results(&mut self, results: &[u8]) -> Checked {
        self.expect(results)?;
        require(self.top(results.len()) == self.floor, Problem::ExtraOperand)
    }

    #[inline(never)]
    pub(super) fn begin_else(&mut self) -> Checked {
        let frame = self.innermost();
        require(self.is(frame, Kind::If), Problem::ElseWithoutIf)?;
        let ty = self.type_of(frame);
        self.expect_results(ty.results)?;
        self.jump_to(frame)?;
        // The saved parameters are now the top of the stack, and become the operands.
        self.set_header(Kind::Block, self.floor.wrapping_sub(ty.params.len()));
        self.bind_if_made(self.field(frame, Field::ElseLabel));
        Ok(())
    }

    fn bind_if_made(&mut self, label: u32) {
        if label != NO_LABEL {
            self.reachable = true;
            self.b.bind(Label::from_bits(label));
        }
    }

    #[inline(never)]
    pub(super) fn end(&mut self) -> Checked {
        let frame = self.innermost();
        if frame == Frame::FUNCTION {
            return self.end_function();
        }
        if self.is_plain(frame) {
            require(self.b.stack_len() == self.floor, Problem::ExtraOperand)?;
            let kind = self.field(frame, Field::Header) & KIND_MASK;
            if kind != Kind::Loop as u32 {
                self.bind_if_made(self.field(frame, Field::Label));
            }
            if kind == Kind::If as u32 {
                self.bind_if_made(self.field(frame, Field::ElseLabel));
            }
        } else {
            self.end_with_values(frame)?;
        }
        self.depth = frame.0;
        self.floor = self.floor_of(self.innermost());
        Ok(())
    }

    fn end_function(&mut self) -> Checked {
        let results = self.ty.results;
        self.expect_results(results)?;
        if let Some(label) = self.made_label(Frame::FUNCTION, Field::Label) {
            self.join(label, self.cells(Frame::FUNCTION));
        }
        if self.reachable {
            calls::ret(self.b, &self.ty);
        }
        self.depth = 0;
        Ok(())
    }

    #[inline(never)]
    fn end_with_values(&mut self, frame: Frame) -> Checked {
        if self.is(frame, Kind::If) {
            // The missing `else` passes its parameters on as results.
            self.begin_else()?;
        }
        let (results, cells) = (self.type_of(frame).results, self.cells(frame));
        self.expect_results(results)?;
        if let Some(label) = self.made_label(frame, Field::Label)
            && !self.is(frame, Kind::Loop)
        {
            self.join(label, cells);
        }
        if cells.position != self.floor {
            for index in 0..results.len() {
                let result = self.word(self.floor.wrapping_add(index));
                self.set_word(cells.position.wrapping_add(index), result);
            }
            build::truncate(self.b, cells.position.wrapping_add(results.len()));
        }
        Ok(())
    }

    fn read_target(&mut self) -> Checked<Frame> {
        let inner = self.code.small_u32()? as usize;
        let outer = self.depth.wrapping_sub(1).checked_sub(inner).ok_or(Problem::UnknownLabel)?;
        Ok(Frame(outer))
    }

    /// Passes the top operands to `frame`.
    fn prepare_branch(&mut self, frame: Frame) -> Checked {
        if self.is_plain(frame) { Ok(()) } else { self.pass_operands(frame, true) }
    }

    #[inline(never)]
    fn pass_operands(&mut self, frame: Frame, settle: bool) -> Checked {
        let cells = self.cells(frame);
        self.check_top(cells.types, settle)?;
        self.fill_cells(cells);
        Ok(())
    }

    fn jump_to(&mut self, frame: Frame) -> Checked {
        self.prepare_branch(frame)?;
        if self.reachable {
            let label = self.label(frame, Field::Label);
            self.b.jump(label);
        }
        self.end_path();
        Ok(())
    }

    pub(super) fn br(&mut self) -> Checked {
        let frame = self.read_target()?;
        if frame == Frame::FUNCTION { self.ret() } else { self.jump_to(frame) }
    }

    pub(super) fn br_if(&mut self) -> Checked {
        let hint = self.hint();
        let frame = self.read_target()?;
        let condition = self.pop(Type::I32)?;
        self.prepare_branch(frame)?;
        if self.reachable {
            let label = self.label(frame, Field::Label);
            self.branch(condition, true, label, hint);
        }
        Ok(())
    }

    /// What the module expects of the condition of the instruction whose opcode was just read.
    fn hint(&mut self) -> Option<bool> {
        let offset = self.code.offset_in(self.context.module.bytes).wrapping_sub(self.start);
        self.context.hints.is_likely(offset.wrapping_sub(1))
    }

    /// Goes to `label` if the truth of `condition` is `when`. The way that is not `expected` is cold.
    fn branch(&mut self, condition: Value, when: bool, label: Label, expected: Option<bool>) {
        let onward = (expected == Some(!when)).then(|| build::label(self.b));
        if expected.unwrap_or(when) {
            self.b.branch_if(condition, onward.unwrap_or(label));
        } else {
            self.b.branch_unless(condition, onward.unwrap_or(label));
        }
        if expected.is_some() {
            let cold = build::label(self.b);
            self.b.bind_cold(cold);
        }
        if let Some(onward) = onward {
            self.b.jump(label);
            self.b.bind(onward);
        }
    }

    /// Reads the table twice: the builder wants the default first, and nothing between cases.
    #[inline(never)]
    pub(super) fn br_table(&mut self) -> Checked {
        let index = self.pop(Type::I32)?;
        let count = self.code.u32()?;
        let cases = self.code;
        let (mut arity, mut default) = (None, Frame::FUNCTION);
        let mut previous = None;
        for _ in 0..=count {
            let frame = self.read_target()?;
            let own = if self.is_plain(frame) { 0 } else { self.cells(frame).types.len() };
            if *arity.get_or_insert(own) != own {
                return refuse(Problem::TypeMismatch);
            }
            if own != 0 && previous.replace(frame) != Some(frame) {
                self.pass_operands(frame, false)?;
            }
            default = frame;
        }
        if self.reachable {
            let default = self.label(default, Field::Label);
            let end = core::mem::replace(&mut self.code, cases);
            self.b.begin_switch(index, count, default);
            for _ in 0..count {
                self.consider_case(end.rest());
                let frame = self.read_target()?;
                let label = self.label(frame, Field::Label);
                self.b.case(label);
            }
            self.code = end;
        }
        self.end_path();
        Ok(())
    }

    pub(super) fn ret(&mut self) -> Checked {
        let results = self.ty.results;
        self.expect(results)?;
        calls::ret(self.b, &self.ty);
        self.end_path();
        Ok(())
    }
}
