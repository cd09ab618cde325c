//! The layout of the generated tables. `rvjit-build` writes them; nothing here knows an ABI.
//!
//! An automaton has one column for each class of inputs that its rules treat
//! alike, and one [`Step`] in each column for each state. The columns that the
//! compiler's five types reach come first, and live in [`Automaton`]. The rest
//! live in [`Classifier`], beside the decision diagram that finds a column for
//! any C type.

use super::{Fit, Location, Places, ValueType};
use crate::isa::{Reg, Target};

/// What scalar signatures need of a convention.
pub(super) struct Tables {
    pub saved: u64,
    /// The saved integer registers that carry no value.
    pub kept: u32,
    pub reserved: u64,
    pub arguments: Automaton,
    pub results: Automaton,
    /// What the rules ask about the target.
    pub predicates: &'static [fn(&Target) -> bool],
    /// This convention's place in the generated lists.
    pub index: u8,
    pub stack_alignment: u8,
    pub saved_float_size: u8,
    pub pointer_size: u8,
    pub interrupt: bool,
    /// Scalars go unconverted, in whole words or float registers.
    pub plain: bool,
}

pub(super) struct Automaton {
    /// Column after column.
    pub steps: &'static [Step],
    pub forms: &'static [Form],
    /// The first state. Bit 0 of the index says that the function is variadic,
    /// and bit `n + 1` that number `n` of [`Tables::predicates`] holds.
    pub starts: &'static [u16],
    /// Where in `steps` the column of each `Type` starts.
    pub columns: [u16; 5],
    /// The stack bytes that come before the first value.
    pub stack_start: u8,
}

/// A transition: from bit 0 up, the next state (10 bits), two places (7 each) and a form (8).
///
/// A place below 64 is a register. Any other is 64 plus a distance from the
/// end of the stack bytes used so far. A place that the value does not need is
/// zero, which names a register that no convention may use.
#[derive(Clone, Copy)]
pub(super) struct Step(pub u32);

impl Step {
    #[inline]
    pub fn next(self) -> u32 {
        self.0 & 0x3ff
    }

    #[inline]
    pub fn form(self) -> usize {
        (self.0 >> 24) as usize
    }

    #[inline]
    pub fn place(self, second: bool) -> u32 {
        (self.0 >> if second { 17 } else { 10 }) & 0x7f
    }

    #[inline]
    pub fn location(self, second: bool, stack: u32) -> Location {
        let place = self.place(second);
        match place.checked_sub(Places::STACK) {
            Some(distance) => Location::Stack(stack.wrapping_add(distance)),
            None => Location::Reg(Reg::from_index_wrapping(place as u8)),
        }
    }
}

/// What a step says besides its places. Few differ, so steps share them.
///
/// A step whose form is past the end of the list means that no rule matches.
/// Eight bytes, so that one shift indexes the list.
#[derive(Clone, Copy)]
#[repr(align(8))]
pub(super) struct Form {
    pub cut: Cut,
    /// How many stack bytes the step uses, padding included.
    pub stack_bytes: u8,
    pub pieces: [(Fit, ValueType); 2],
}

/// How a value is cut into pieces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(dead_code, reason = "which are generated depends on the spec and the Cargo features")]
pub(super) enum Cut {
    /// No pieces.
    Ignored,
    /// One piece.
    Whole,
    /// One piece, as large as the value. The step accounts for the size
    /// modulo 16, which decides the next phase; the placer adds the rest.
    Sized,
    /// Two pieces: as much as the first location holds, and the remainder.
    Halves,
    /// One piece, for the only field.
    OneField,
    /// A piece for each of two fields.
    TwoFields,
    /// A result that is stored through a pointer, which goes before the arguments.
    HiddenPointer,
}

/// What only C signatures need of a convention.
pub(super) struct Extension {
    pub arguments: Classifier,
    pub results: Classifier,
    /// The name and the number of outcomes of each `CCCustom`.
    pub questions: &'static [(&'static str, u8)],
}

pub(super) struct Classifier {
    /// A decision diagram. A link below [`COLUMN`] is a node's index.
    pub nodes: &'static [Node],
    /// The columns that follow those of [`Automaton::steps`].
    pub steps: &'static [Step],
    pub root: u16,
    /// The length of a column.
    pub states: u16,
}

/// Links from this number up name a column.
pub(super) const COLUMN: u16 = 0x8000;

/// `Node(attribute, threshold, below, otherwise)`: compares one attribute of
/// the input with a threshold and follows one of two links.
#[derive(Clone, Copy)]
pub(super) struct Node(pub u8, pub u8, pub u16, pub u16);

impl Tables {
    pub fn bytes(&self) -> usize {
        let (arguments, results) = (&self.arguments, &self.results);
        // The two automata share one list of forms.
        size_of::<Tables>()
            + size_of_val(self.predicates)
            + size_of_val(arguments.forms)
            + size_of_val(arguments.steps)
            + size_of_val(arguments.starts)
            + size_of_val(results.steps)
            + size_of_val(results.starts)
    }
}

impl Extension {
    pub fn bytes(&self) -> usize {
        let part = |part: &Classifier| size_of_val(part.nodes) + size_of_val(part.steps);
        size_of::<Extension>()
            + part(&self.arguments)
            + part(&self.results)
            + size_of_val(self.questions)
    }
}
