//! A record of what the compiler meant and what it wrote, for checks that run on a host.
//!
//! This exists only with the Cargo feature `trace`, and is no part of the stable API. Without the
//! feature, and on bare metal, `trace!` expands to nothing.

use std::cell::{Cell, RefCell};
use std::string::String;
use std::vec::Vec;

pub use crate::compiler::{Row, Shape, rows};

/// Something that the compiler did. It writes a function in pieces, and each piece from its last
/// instruction to its first. What follows describes the events of a piece once they are reversed.
#[derive(Clone, Debug)]
pub enum Event {
    /// It used this one of [`rows`].
    Used(usize),
    /// It starts on a function.
    Function {
        /// The registers that it must give back, one bit for each.
        saved: u64,
        /// The labels of its return, of a return before its prologue, and of its tail calls.
        exits: [u32; 3],
        /// More labels of its tail calls.
        tail_calls: std::ops::Range<u32>,
    },
    /// The function has other segments.
    Cut,
    /// The events since the last piece are this one.
    EndPiece(Piece),
    /// The [`Piece::LatePrologue`] goes here, if there is one.
    Gap,
    /// What follows is written for this step of the function.
    Step(Step),
    /// The next words are those of these templates. The result's register must hold any source first.
    Pattern(Vec<Template>, Option<Source>),
    /// The branch that was written last for this step is this one, or its inverse.
    Test(Template),
    /// The next words compute the step's value, in the register that the first writes.
    Computed,
    /// This register must hold this here.
    Reads(u8, Source),
    /// The next word loads the address that a switch goes to.
    Dispatch,
    /// The next word jumps to the address that a switch goes to.
    ComputedJump,
    /// The switch before this can go to this label.
    Case(u32),
    /// An instruction, before compression and without any offset that depends on the layout.
    Word(u32),
    /// A label is bound.
    Label(u32),
    /// A conditional branch, and its label.
    Branch(u32, u32),
    /// A jump to a label.
    Jump(u32),
    /// Control passes over all up to the matching `EndAside`, which only its labels lead into.
    Aside,
    /// Where that ends.
    EndAside,
    /// A line for `rvjit compile --dump`.
    Dump(Stage, String),
}

/// A part of a function that is written in one go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    /// The regions that are not cold.
    Body,
    /// The others.
    Cold,
    /// What comes before the body.
    Prologue,
    /// The same, at the body's [`Event::Gap`].
    LatePrologue,
    /// The epilogue of returns.
    Return,
    /// A bare return, for those before a late prologue.
    EarlyReturn,
    /// The epilogues of tail calls, which are all alike.
    TailCall,
    /// What side exits share.
    SideExit,
}

/// What a dump shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The records, as the allocator gets them.
    Records,
    /// The variables that are live at each label, and their homes.
    Liveness,
    /// What is demanded before each record.
    Demand,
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
    /// A register that is never allocated.
    Register(u8),
    /// The present value of a variable.
    Variable(u32),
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
    /// The first operand if its test holds, and otherwise the second.
    Select(Source, Source),
    /// The value is the sum of this variable and this register, wherever that was made.
    Based(u32, u8),
    /// A branch that compares an operand plus an addend with a limit.
    CheckRange(Source, i32, Source),
    /// The value is that of this variable.
    Get(u32),
    /// The value is what this register holds.
    Receive(u8),
    /// This register must end up holding the operand.
    WriteRegister(u8, Source),
    /// The next call or return wants the operand there.
    Send(Site, Source),
    /// A call, through any pointer, which these registers survive.
    Call(Option<Source>, u64),
    /// A return.
    Return,
    /// A side exit, whose next jump that links wants its sends.
    SideExit,
    /// A tail call, through any pointer.
    TailCall(Option<Source>),
    /// A jump to this address.
    Switch(Source),
}

std::thread_local! {
    static EVENTS: RefCell<Option<Vec<Event>>> = const { RefCell::new(None) };
    static WANTED: Cell<Option<Stage>> = const { Cell::new(None) };
    static HAS_FAILED: Cell<bool> = const { Cell::new(false) };
    static IS_CAREFUL: Cell<bool> = const { Cell::new(false) };
    static SERIAL: Cell<u32> = const { Cell::new(0) };
}

/// Runs `work`, and returns everything that the compiler did meanwhile on this thread.
pub fn capture<T>(work: impl FnOnce() -> T) -> (T, Vec<Event>) {
    let outer = EVENTS.replace(Some(Vec::new()));
    let result = work();
    (result, EVENTS.replace(outer).unwrap_or_default())
}

/// The same with an [`Event::Dump`] for each line of `stage`.
pub fn capture_with_dump<T>(stage: Stage, work: impl FnOnce() -> T) -> (T, Vec<Event>) {
    let outer = WANTED.replace(Some(stage));
    let captured = capture(work);
    WANTED.set(outer);
    captured
}

pub(crate) fn is_on() -> bool {
    EVENTS.with_borrow(Option::is_some)
}

pub(crate) fn note(event: impl FnOnce() -> Event) {
    if let Some(event) = is_on().then(event) {
        EVENTS.with_borrow_mut(|events| events.as_mut().map(|events| events.push(event)));
    }
}

pub(crate) fn dump(stage: Stage, line: impl FnOnce() -> String) {
    if WANTED.get() == Some(stage) {
        note(|| Event::Dump(stage, line()));
    }
}

/// Notes whether the function that is being compiled has met an error. Invariants lapse then.
pub(crate) fn set_failed(has_failed: bool) {
    HAS_FAILED.set(has_failed);
}

#[cfg(debug_assertions)]
pub(crate) fn has_failed() -> bool {
    HAS_FAILED.get()
}

/// Notes whether the careful path may run the code that is emitted next.
pub(crate) fn set_careful(is_careful: bool) {
    IS_CAREFUL.set(is_careful);
}

#[cfg(debug_assertions)]
pub(crate) fn is_careful() -> bool {
    IS_CAREFUL.get()
}

/// Tells apart the places that share a site.
pub(crate) fn next_serial() -> u32 {
    SERIAL.replace(SERIAL.get().wrapping_add(1))
}
