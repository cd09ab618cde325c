//! Blocks, loops, conditionals and branches.
//!
//! A block's label is made by the first branch that can be reached, and is bound only if it was
//! made: a label ends the builder's forwarding of variables. The values that a branch carries
//! pass through variables, whose cells lie under the block's operands. So does whatever else only
//! some blocks need, which keeps a frame to two words: an `if` has a copy of its parameters and a
//! label for its `else`, and a block that takes or gives values has its type.
//!
//! ```text
//! | label cells | saved parameters | else label | type | operands
//!                                                      floor
//! ```

use super::stack::{Class, UNKNOWN, empty_cell, untagged};
use super::{Mode, Translator};
use crate::error::{Checked, Problem, refuse, require};
use crate::opcode::EMPTY_TYPE;
use crate::types::{FunctionType, TypeId, check_value_type};
use crate::{build, calls};
use rvjit::{Label, Type, Value};

/// The function's body is a `Block`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Block,
    Loop,
    If,
    /// An `if` after its `else`.
    Else,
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
    /// The floor's distance from `operand_base`, above `FILLED`, `TYPED`, `POLYMORPHIC` and the kind.
    Header,
    Label,
}

pub(super) const FRAME_WORDS: usize = 2;
const KIND_MASK: u32 = 3;
/// The block has had a branch, so popping past its floor gives unknown operands.
const POLYMORPHIC: u32 = 4;
/// The block takes or gives values.
const TYPED: u32 = 8;
/// The `br_table` that is being built has set the block's cells.
const FILLED: u32 = 16;
const FLOOR_SHIFT: u32 = 5;
const NO_LABEL: u32 = UNKNOWN;

fn has_else_label(header: u32) -> bool {
    header & KIND_MASK >= Kind::If as u32
}

/// Where the type of the block with this header is, if it has one.
pub(super) fn type_position(header: u32, operand_base: usize) -> Option<usize> {
    let floor = operand_base.wrapping_add((header >> FLOOR_SHIFT) as usize);
    (header & TYPED != 0).then_some(floor.wrapping_sub(1))
}

/// A block's type in one word: an offset in the module, above a bit that tells a single result's
/// type byte from a function type. Zero is the empty type.
#[derive(Clone, Copy, PartialEq, Eq)]
struct BlockType(u32);

impl BlockType {
    const EMPTY: Self = Self(0);

    fn single_result(offset: u32) -> Self {
        Self(offset << 1 | 1)
    }

    fn function(id: TypeId) -> Self {
        Self(id.0 << 1)
    }

    fn decode(self, module: &[u8]) -> FunctionType<'_> {
        let offset = self.0 >> 1;
        if self.0 & 1 != 0 {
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

impl<'a, M: Mode> Translator<'_, 'a, '_, '_, M> {
    fn field(&self, frame: Frame, field: Field) -> u32 {
        self.b.stack_get(self.position_of(frame).wrapping_add(field as usize)).unwrap_or(UNKNOWN)
    }

    fn set_field(&mut self, frame: Frame, field: Field, word: u32) {
        self.set_word(self.position_of(frame).wrapping_add(field as usize), word);
    }

    /// Where on the builder's stack a frame begins.
    fn position_of(&self, frame: Frame) -> usize {
        self.locals.wrapping_add(frame.0.wrapping_mul(FRAME_WORDS))
    }

    pub(super) fn end_of_frames(&self) -> usize {
        self.position_of(Frame(self.depth))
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
        match type_position(self.field(frame, Field::Header), self.operand_base) {
            Some(position) => BlockType(self.word(position)).decode(self.context.module.bytes),
            None => FunctionType::default(),
        }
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
        self.cuts.note_gap();
    }

    /// Whether the block takes and gives no values, as nearly all do.
    fn is_plain(&self, frame: Frame) -> bool {
        self.field(frame, Field::Header) & TYPED == 0
    }

    /// The cells of a block that is not plain.
    fn cells(&self, frame: Frame) -> Cells<'a> {
        let floor = self.floor_of(frame);
        let ty = self.type_of(frame);
        let types = if self.is(frame, Kind::Loop) { ty.params } else { ty.results };
        let is_if = has_else_label(self.field(frame, Field::Header));
        let between = if is_if { ty.params.len().wrapping_add(2) } else { 1 };
        Cells { types, position: floor.wrapping_sub(between).wrapping_sub(types.len()) }
    }

    /// Sets the cells' variables to the top operands, which have been checked.
    fn fill_cells(&mut self, cells: Cells<'_>) {
        if !self.is_live() {
            return;
        }
        let first = self.top(cells.types.len());
        for index in 0..cells.types.len() {
            let variable = self.make_variable(cells.position.wrapping_add(index));
            self.b.set(variable, Value::from_bits(untagged(self.word(first.wrapping_add(index)))));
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
            let (value, position) = (self.b.get(variable), first.wrapping_add(index));
            self.set_word(position, Class::of(self.word(position)).tag(value.to_bits()));
        }
    }

    fn made_label(&self, frame: Frame) -> Option<Label> {
        let word = M::BUILDS.then(|| self.field(frame, Field::Label));
        word.filter(|&word| word != NO_LABEL).map(Label::from_bits)
    }

    fn label(&mut self, frame: Frame) -> Label {
        self.made_label(frame).unwrap_or_else(|| {
            let label = build::label(self.b);
            self.set_field(frame, Field::Label, label.to_bits());
            label
        })
    }

    fn read_block_type(&mut self) -> Checked<BlockType> {
        let offset = self.code.offset_in(self.context.module.bytes);
        // A type byte reads as a negative number, and a type index as a positive one.
        if let Some(EMPTY_TYPE..0x80) = self.code.peek() {
            return match self.code.byte_in_line()? {
                EMPTY_TYPE => Ok(BlockType::EMPTY),
                code => check_value_type(code).and(Ok(BlockType::single_result(offset))),
            };
        }
        Ok(BlockType::function(self.context.state.type_id(self.code.i32()? as u32)?))
    }

    pub(super) fn open_function(&mut self, id: TypeId) {
        (0..FRAME_WORDS).for_each(|_| self.push_word(UNKNOWN));
        self.operand_base = self.b.stack_len();
        for &code in self.ty.results {
            self.push_word(empty_cell(code));
        }
        self.push_word(BlockType::function(id).0);
        self.push_frame(Kind::Block as u32 | TYPED, self.b.stack_len());
    }

    pub(super) fn open(&mut self, kind: Kind) -> Checked {
        self.mark_position();
        let hint = if kind == Kind::If { self.hint() } else { None };
        let block_type = self.read_block_type()?;
        let condition = if kind == Kind::If { Some(self.pop(Type::I32)?) } else { None };
        let otherwise = condition.filter(|_| self.is_live()).map(|_| build::label(self.b));
        let else_label = otherwise.map_or(NO_LABEL, Label::to_bits);
        let frame = Frame(self.depth);
        if self.position_of(frame) >= self.operand_base {
            self.make_room_for_frames()?;
        }
        if block_type != BlockType::EMPTY {
            self.open_with_values(kind, block_type, else_label)?;
        } else {
            if kind == Kind::If {
                self.push_word(else_label);
            }
            self.push_frame(kind as u32, self.b.stack_len());
        }
        if let Some((condition, otherwise)) = condition.zip(otherwise) {
            self.branch(condition, false, otherwise, hint);
        } else if kind == Kind::Loop && self.is_live() {
            let header = self.label(frame);
            if block_type == BlockType::EMPTY {
                self.b.bind(header);
            } else {
                self.join(header, self.cells(frame));
            }
            self.use_fuel();
        }
        Ok(())
    }

    /// Opens a block whose header has these low `bits`.
    fn push_frame(&mut self, bits: u32, floor: usize) {
        let frame = Frame(self.depth);
        let header = (floor.wrapping_sub(self.operand_base) as u32) << FLOOR_SHIFT | bits;
        (self.depth, self.floor) = (frame.0.wrapping_add(1), floor);
        self.set_field(frame, Field::Header, header);
        self.set_field(frame, Field::Label, NO_LABEL);
    }

    fn make_room_for_frames(&mut self) -> Checked {
        // Room for at least as many words as have to move keeps the cost of moving linear.
        let operands = self.top(self.operand_base);
        let room = (operands | (4 * FRAME_WORDS - 1)).wrapping_add(1);
        self.open_gap(self.operand_base, room);
        self.operand_base = self.operand_base.wrapping_add(room);
        self.floor = self.floor.wrapping_add(room);
        // A failed builder has stopped growing its stack, and floors read from frames that are not
        // there would make for very long loops.
        require(self.b.error().is_none(), Problem::MissingOperand)
    }

    /// Opens a block that is not plain, and puts what it needs under its parameters.
    fn open_with_values(&mut self, kind: Kind, block_type: BlockType, else_label: u32) -> Checked {
        let ty = block_type.decode(self.context.module.bytes);
        self.context.allowance.pass_values(ty.results)?;
        self.expect(ty.params)?;
        let carried = if kind == Kind::Loop { ty.params } else { ty.results };
        let saved = if kind == Kind::If { ty.params.len() } else { 0 };
        let words =
            carried.len().wrapping_add(if kind == Kind::If { saved.wrapping_add(2) } else { 1 });
        let mut position = self.top(ty.params.len());
        let floor = position.wrapping_add(words);
        self.open_gap(position, words);
        for &code in carried {
            self.set_word(position, empty_cell(code));
            position = position.wrapping_add(1);
        }
        self.copy_words(floor, position, saved);
        // Any other block has its type there instead.
        self.set_word(position.wrapping_add(saved), else_label);
        self.set_word(floor.wrapping_sub(1), block_type.0);
        self.push_frame(kind as u32 | TYPED, floor);
        // A failed builder has stopped growing its stack, so there is no point in going on.
        require(self.b.stack_len() >= floor, Problem::MissingOperand)
    }

    /// Copies `count` words of the stack to a lower place.
    pub(super) fn copy_words(&mut self, from: usize, to: usize, count: usize) {
        for index in 0..count {
            self.set_word(to.wrapping_add(index), self.word(from.wrapping_add(index)));
        }
    }

    /// Checks that the block's operands are exactly its results.
    pub(super) fn expect_results(&mut self, results: &[u8]) -> Checked {
        self.expect(results)?;
        require(self.top(results.len()) == self.floor, Problem::ExtraOperand)
    }

    pub(super) fn begin_else(&mut self) -> Checked {
        let frame = self.innermost();
        require(self.is(frame, Kind::If), Problem::ElseWithoutIf)?;
        let ty = self.type_of(frame);
        self.expect_results(ty.results)?;
        self.jump_to(frame)?;
        let header = self.field(frame, Field::Header);
        self.set_field(frame, Field::Header, header & !POLYMORPHIC | Kind::Else as u32);
        let else_label = self.floor.wrapping_sub(if header & TYPED != 0 { 2 } else { 1 });
        for saved in else_label.wrapping_sub(ty.params.len())..else_label {
            self.push_word(self.word(saved));
        }
        self.bind_if_made(self.word(else_label));
        // A cut would keep it, as the head of a loop.
        self.set_word(else_label, NO_LABEL);
        Ok(())
    }

    fn bind_if_made(&mut self, label: u32) {
        if M::BUILDS && label != NO_LABEL {
            self.reachable = true;
            self.b.bind(Label::from_bits(label));
        }
    }

    pub(super) fn end(&mut self) -> Checked {
        if let Some(&leaf) = self.inlined() {
            return self.leave_leaf(leaf);
        }
        let frame = self.innermost();
        if frame == Frame::FUNCTION {
            return self.end_function();
        }
        let header = self.field(frame, Field::Header);
        if header & TYPED == 0 {
            require(self.b.stack_len() == self.floor, Problem::ExtraOperand)?;
            if M::BUILDS && header & KIND_MASK != Kind::Loop as u32 {
                self.bind_if_made(self.field(frame, Field::Label));
            }
            if has_else_label(header) {
                let else_label = self.b.pop().unwrap_or(NO_LABEL);
                if header & KIND_MASK == Kind::If as u32 {
                    self.bind_if_made(else_label);
                }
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
        if let Some(label) = self.made_label(Frame::FUNCTION) {
            self.join(label, self.cells(Frame::FUNCTION));
        }
        if self.is_live() {
            self.untag_top(results);
            calls::ret(self.b, &self.ty);
        }
        self.depth = 0;
        Ok(())
    }

    fn end_with_values(&mut self, frame: Frame) -> Checked {
        if self.is(frame, Kind::If) {
            // The missing `else` passes its parameters on as results.
            self.begin_else()?;
        }
        let (results, cells) = (self.type_of(frame).results, self.cells(frame));
        self.expect_results(results)?;
        if let Some(label) = self.made_label(frame)
            && !self.is(frame, Kind::Loop)
        {
            self.join(label, cells);
        }
        self.copy_words(self.floor, cells.position, results.len());
        build::truncate(self.b, cells.position.wrapping_add(results.len()));
        Ok(())
    }

    fn read_target(&mut self) -> Checked<Frame> {
        let inner = self.code.small_u32()? as usize;
        let outer = self.depth.wrapping_sub(1).checked_sub(inner).ok_or(Problem::UnknownLabel)?;
        Ok(Frame(outer))
    }

    /// Passes the top operands to `frame`.
    fn prepare_branch(&mut self, frame: Frame) -> Checked {
        if self.is_plain(frame) { Ok(()) } else { self.pass_operands(frame) }
    }

    fn pass_operands(&mut self, frame: Frame) -> Checked {
        let cells = self.cells(frame);
        self.check_top(cells.types, true)?;
        self.fill_cells(cells);
        Ok(())
    }

    /// The same for a target of a `br_table`, which may name it any number of times.
    fn pass_operands_once(&mut self, frame: Frame) -> Checked {
        let (cells, header) = (self.cells(frame), self.field(frame, Field::Header));
        self.check_top(cells.types, false)?;
        if self.is_live() && header & FILLED == 0 {
            self.set_field(frame, Field::Header, header | FILLED);
            self.fill_cells(cells);
        }
        Ok(())
    }

    /// The label of such a target, whose cells the next `br_table` must set again.
    fn label_of_case(&mut self, frame: Frame) -> Label {
        self.set_field(frame, Field::Header, self.field(frame, Field::Header) & !FILLED);
        self.label(frame)
    }

    fn jump_to(&mut self, frame: Frame) -> Checked {
        self.prepare_branch(frame)?;
        if self.is_live() {
            let label = self.label(frame);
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
        if self.is_live() {
            let label = self.label(frame);
            self.branch(condition, true, label, hint);
        }
        Ok(())
    }

    /// What the module expects of the condition of the instruction whose opcode was just read.
    fn hint(&mut self) -> Option<bool> {
        let offset = self.code.offset_in(self.context.module.bytes).wrapping_sub(self.start);
        M::BUILDS.then(|| self.context.hints.is_likely(offset.wrapping_sub(1)))?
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
                self.pass_operands_once(frame)?;
            }
            default = frame;
        }
        if self.is_live() {
            let default = self.label_of_case(default);
            let end = core::mem::replace(&mut self.code, cases);
            self.b.begin_switch(index, count, default);
            for _ in 0..count {
                self.consider_case(end.rest());
                let frame = self.read_target()?;
                let label = self.label_of_case(frame);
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
        if M::BUILDS {
            self.untag_top(results);
            calls::ret(self.b, &self.ty);
        }
        self.end_path();
        Ok(())
    }
}
