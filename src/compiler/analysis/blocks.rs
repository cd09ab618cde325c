//! Sums up the code between one label, edge or call and the next, so that the other passes need not
//! read the records again.

use core::cell::Cell;
use core::slice::Iter;

use crate::compiler::function::Function;
use crate::compiler::record::{Field, Flags, Kind, Record, Ref};
use crate::compiler::sets::VarSet;
use crate::compiler::workspace::{Arena, Overlay};

/// A label, an edge, a call or the function's entry, and the code after it.
#[repr(C)]
pub(super) struct Block {
    /// The variables that the code reads before it assigns them, and those that it assigns.
    pub reads: Cell<VarSet>,
    pub assigns: Cell<VarSet>,
    /// What is live just before the code, and for an edge, also where that leads.
    pub live: Cell<VarSet>,
    pub position: Field,
    /// The number of the label that is bound or gone to.
    pub label: Field,
    start: Cell<u8>,
    /// Whether control runs on into the next block.
    goes_on: Cell<u8>,
    /// How often it runs, as a power of two; or [`Block::SELDOM`].
    pub heat: Cell<u8>,
    is_backward: Cell<u8>,
}

// SAFETY: integer `Cell`s with no padding.
unsafe impl Overlay for Block {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    Entry,
    Label,
    Edge,
    Call,
}

impl Block {
    /// The heat of cold code, and of code that can only end in a trap.
    pub const SELDOM: u8 = u8::MAX;

    pub fn start(&self) -> Start {
        match self.start.get() {
            start if start == Start::Label as u8 => Start::Label,
            start if start == Start::Edge as u8 => Start::Edge,
            start if start == Start::Call as u8 => Start::Call,
            _ => Start::Entry,
        }
    }

    pub fn goes_on(&self) -> bool {
        self.goes_on.get() != 0
    }

    /// Whether it is an edge to a label before it, or a label that such an edge leads to.
    pub fn is_backward(&self) -> bool {
        self.is_backward.get() != 0
    }

    pub fn weight(&self) -> u32 {
        1u32.checked_shl(self.heat.get().into()).unwrap_or(0)
    }
}

/// Gives the blocks in their order, as temporaries of the arena.
pub(super) fn summarize<'a>(function: &Function<'_>, arena: &mut Arena<'a>) -> Option<&'a [Block]> {
    let blocks =
        arena.temporaries::<Block>((function.counts.boundaries as usize).checked_add(1)?)?;
    let records = function.records;
    let bit = |variable| records.at(variable).tracking().number().bit();
    let mut unfilled = blocks.iter();
    let mut code = Code::ending(true, false);
    let (mut position, mut region_end) = (function.end, blocks.len());
    let mut next_kind = Kind::Nothing;
    for record in function.body().iter().rev() {
        position = position.previous();
        let kind = record.kind();
        let (start, bind) = match kind {
            Kind::Bind => (Start::Label, position),
            Kind::Branch | Kind::Jump | Kind::Case => (Start::Edge, records.destination(record)),
            Kind::Call => (Start::Call, Ref::NONE),
            Kind::TrapIf if record.has(Flags::SIDE_EXIT) => {
                code.is_doomed = false;
                continue;
            }
            Kind::Send if function.side_exits.is_some() => {
                code.for_exits |=
                    records.get(record.taker().value()).map_or(VarSet::EMPTY, Record::bit);
                continue;
            }
            Kind::Switch | Kind::Trap | Kind::Return | Kind::TailCall => {
                // A switch goes on to its cases.
                code = Code::ending(
                    kind == Kind::Switch,
                    kind == Kind::Trap && !record.is_side_exit(),
                );
                continue;
            }
            _ => {
                code.pass(record, bit);
                continue;
            }
        };
        if kind == Kind::Jump || (kind == Kind::Case && next_kind != Kind::Case) {
            code = Code::ending(false, false);
        }
        next_kind = kind;
        let block = code.fill_in(&mut unfilled, start, position)?;
        if start != Start::Call {
            block.label.set_number(records.at(bind).bind().number());
            let is_returned_to = start == Start::Label && record.has(Flags::RETURNED_TO);
            block.is_backward.set((bind < position || is_returned_to).into());
        }
        code = Code::ending(true, code.is_doomed && start == Start::Call);
        if start == Start::Label {
            if record.has(Flags::COLD) {
                let region = blocks.get(unfilled.len()..region_end)?;
                region.iter().for_each(|block| block.heat.set(Block::SELDOM));
            }
            region_end = unfilled.len();
        }
    }
    code.fill_in(&mut unfilled, Start::Entry, Ref::STACK_POINTER)?;
    blocks.get(unfilled.len()..)
}

/// The code from some record to the end of its block.
#[derive(Clone, Copy)]
struct Code {
    reads: VarSet,
    assigns: VarSet,
    /// What side exits take from variables that the region has not assigned by then.
    for_exits: VarSet,
    goes_on: bool,
    is_doomed: bool,
}

impl Code {
    fn ending(goes_on: bool, is_doomed: bool) -> Code {
        Code {
            reads: VarSet::EMPTY,
            assigns: VarSet::EMPTY,
            for_exits: VarSet::EMPTY,
            goes_on,
            is_doomed,
        }
    }

    fn pass(&mut self, record: &Record, bit: impl Fn(Ref) -> VarSet) {
        let mut assign = |variable| {
            self.reads -= bit(variable) - VarSet::UNTRACKED;
            self.assigns |= bit(variable);
        };
        if record.has(Flags::PROMOTED) {
            assign(record.binding().hidden());
        }
        if record.has(Flags::ASSIGNS) {
            assign(record.binding().variable());
        }
        match record.kind() {
            Kind::Set => assign(record.assignment().variable()),
            Kind::Get if !record.has(Flags::UNUSED) => {
                self.reads |= bit(record.binding().variable());
            }
            _ => {}
        }
    }

    /// Fills in the last of `blocks`. What only side exits read goes in one more after it, which
    /// seldom runs.
    fn fill_in<'a>(
        mut self,
        blocks: &mut Iter<'a, Block>,
        start: Start,
        position: Ref,
    ) -> Option<&'a Block> {
        if !self.for_exits.is_empty() {
            let only_reads =
                Code { reads: self.for_exits - self.assigns, ..Code::ending(self.goes_on, true) };
            only_reads.write(blocks.next_back()?, Start::Entry, position);
            (self.reads, self.goes_on) = (self.reads | (self.for_exits & self.assigns), true);
        }
        let block = blocks.next_back()?;
        self.write(block, start, position);
        Some(block)
    }

    fn write(&self, block: &Block, start: Start, position: Ref) {
        block.reads.set(self.reads);
        block.assigns.set(self.assigns);
        block.position.set(position);
        block.start.set(start as u8);
        block.goes_on.set(self.goes_on.into());
        block.heat.set(if self.is_doomed { Block::SELDOM } else { 0 });
        block.is_backward.set(0);
    }
}
