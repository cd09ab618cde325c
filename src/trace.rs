//! A record of what the compiler meant and what it wrote, for checks that run on a host.
//!
//! This exists only with the Cargo feature `trace`, and is no part of the stable API. Without the
//! feature, and on bare metal, `trace!` expands to nothing.

use std::cell::RefCell;
use std::vec::Vec;

pub use crate::compiler::{Row, Shape, rows};

/// Something that the compiler did. It writes a function in pieces, and each piece from its last
/// instruction to its first. What follows describes the events of a piece once they are reversed.
#[derive(Clone, Debug)]
pub enum Event {
    /// It used this one of [`rows`].
    Used(usize),
    /// It starts on a function that must give these registers back, one bit for each.
    Function(u64),
    /// The events since the last piece are the body, or the epilogue of tail calls or of returns.
    EndPiece(Option<Exit>),
    /// What follows is written for this step of the function.
    Step(Step),
    /// The next words are those of the step's pattern.
    Pattern,
    /// The switch before this can go to this label.
    Case(u32),
    /// An instruction, before compression and without any offset that depends on the layout.
    Word(u32),
    /// A label is bound.
    Label(u32),
    /// A branch or jump instruction, and its label.
    Branch(u32, u32),
    /// A branch to code that raises a trap.
    Trap(u32),
    /// A branch to the matching `EndSkip`.
    Skip(u32),
    /// Where that lands.
    EndSkip,
    /// A jump to the next `EndAside`, which writes a register as this instruction does.
    Aside(u32),
    /// Where that lands. Only a trap leads to the code between.
    EndAside,
    /// A jump to this epilogue.
    Epilogue(Exit),
}

/// A way out of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// To its caller: restores the registers that were saved late, and runs into the next.
    Return,
    /// To its caller, from before those saves.
    EarlyReturn,
    /// To the callee of a tail call.
    TailCall,
}

/// One step of the function as it was before allocation.
#[derive(Clone, Debug)]
pub struct Step {
    /// The number of the value that it makes, if it makes one.
    pub value: u32,
    /// What it needs.
    pub intent: Intent,
    /// The variables that it assigns, with what.
    pub assigns: Vec<(u32, Source)>,
}

impl Step {
    /// What code that belongs to no step is written for.
    pub const NOTHING: Step = Step { value: 0, intent: Intent::Nothing, assigns: Vec::new() };
    /// The parameters are in place.
    pub const ENTRY: Step = Step { value: 0, intent: Intent::Entry, assigns: Vec::new() };
}

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The value of an earlier step.
    Value(u32),
    /// A constant, sign-extended.
    Constant(i32),
    /// The stack pointer.
    StackPointer,
}

/// The register fields of one instruction of a pattern, each by the position of its lowest bit.
#[derive(Clone, Debug, Default)]
pub struct Template {
    /// The instruction with zeros in its fields.
    pub word: u32,
    /// What must be in the register of each, and whether it is a float register.
    pub reads: Vec<(u8, Source, bool)>,
    /// The register of the pattern's result, and whether it is a float register.
    pub result: Option<(u8, bool)>,
}

/// Where a call or a return wants a value.
#[derive(Clone, Copy, Debug)]
pub enum Site {
    /// In the register with this index.
    Register(u8),
    /// At this offset from the stack pointer.
    Stack(u32),
}

/// What a step needs from the allocator.
#[derive(Clone, Debug)]
pub enum Intent {
    /// Nothing but its assignments.
    Nothing,
    /// Every variable becomes zero.
    Entry,
    /// These instructions, with what the result's register must hold before them.
    Pattern(Vec<Template>, Option<Source>),
    /// This conditional branch, or its inverse.
    Test(Template),
    /// The first operand if the branch would be taken, and otherwise the second.
    Select(Template, Source, Source),
    /// A branch that compares an operand plus an addend with a limit.
    CheckRange(Source, i32, Source),
    /// The value is that of this variable.
    Get(u32),
    /// The value is what this register holds.
    Receive(u8),
    /// The value is what its last instruction computes.
    Compute,
    /// This register must end up holding the operand.
    WriteRegister(u8, Source),
    /// The next call or return wants the operand there.
    Send(Site, Source),
    /// A call, through any pointer, which these registers survive.
    Call(Option<Source>, u64),
    /// A return, or a tail call through any pointer.
    Leave(Option<Source>),
    /// A jump to this address.
    Switch(Source),
}

std::thread_local! {
    static EVENTS: RefCell<Option<Vec<Event>>> = const { RefCell::new(None) };
}

/// Runs `work`, and returns everything that the compiler did meanwhile on this thread.
pub fn capture<T>(work: impl FnOnce() -> T) -> (T, Vec<Event>) {
    let outer = EVENTS.replace(Some(Vec::new()));
    let result = work();
    (result, EVENTS.replace(outer).unwrap_or_default())
}

pub(crate) fn note(event: impl FnOnce() -> Event) {
    EVENTS.with_borrow_mut(|events| events.as_mut().map(|events| events.push(event())));
}
