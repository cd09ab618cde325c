//! Places the compiler's own types, one table step each.

use super::table::{Automaton, Cut, Form, Step, Tables};
use super::{Convention, Fit, Location, Piece, ValueType, generated};
use crate::Type;
use crate::isa::Target;

/// Hands out the locations of a function's arguments, or of its results, in order.
#[derive(Clone)]
pub struct Placer {
    pub(super) automaton: &'static Automaton,
    pub(super) state: u32,
    pub(super) stack: u32,
}

impl Placer {
    /// Starts on the arguments of a function that is not variadic.
    #[inline(always)]
    pub fn arguments(convention: Convention, target: &Target) -> Placer {
        Placer::new(convention, target, false)
    }

    /// Starts on the results of a function that is not variadic.
    #[inline(always)]
    pub fn results(convention: Convention, target: &Target) -> Placer {
        Placer::new(convention, target, true)
    }

    #[inline(always)]
    pub(crate) fn new(convention: Convention, target: &Target, of_results: bool) -> Placer {
        let automaton = if of_results { &convention.0.results } else { &convention.0.arguments };
        if generated::ANY_ASKS_TARGET {
            return Placer::start(automaton, context(convention.0, target));
        }
        // States are numbered as they are found, and the search begins with this context.
        Placer { automaton, state: 0, stack: automaton.stack_start.into() }
    }

    pub(super) fn start(automaton: &'static Automaton, context: usize) -> Placer {
        let state = automaton.starts.get(context).copied().unwrap_or_default();
        Placer { automaton, state: state.into(), stack: automaton.stack_start.into() }
    }

    /// Places the next value. Gives `None`, and changes nothing, if no rule matches it.
    #[inline]
    pub fn place(&mut self, ty: Type) -> Option<Placement> {
        self.take(self.step_for(ty)?)
    }

    /// [`place`](Self::place), for a caller that needs only to know where, and that stops at
    /// the first value without a rule.
    #[inline(always)]
    pub(crate) fn places(&mut self, ty: Type) -> Places {
        let Some(step) = self.step_for(ty) else { return Places::NO_RULE };
        let (first, second) = (step.place(false), step.place(true));
        self.state = step.next();
        if first != Places::NOWHERE && (first | second) < Places::STACK {
            return Places { first, second };
        }
        let Some(form) = self.automaton.forms.get(step.form()) else { return Places::NO_RULE };
        let stack = self.stack;
        self.stack = stack.wrapping_add(form.stack_bytes.into());
        let fixed =
            |place: u32| if place < Places::STACK { place } else { place.wrapping_add(stack) };
        Places { first: fixed(first), second: fixed(second) }
    }

    /// [`places`](Self::places) in fewer instructions, for as long as values go in registers. It
    /// does not count stack bytes, and gives no place at all for a value without a rule.
    #[inline(always)]
    pub(crate) fn registers(&mut self, ty: Type) -> Places {
        let step = self.step_for(ty).unwrap_or(Step(0));
        self.state = step.next();
        Places { first: step.place(false), second: step.place(true) }
    }

    #[inline(always)]
    fn step_for(&self, ty: Type) -> Option<Step> {
        let column = *self.automaton.columns.get(ty as usize)?;
        self.automaton.steps.get(usize::from(column).wrapping_add(self.state as usize)).copied()
    }

    #[inline]
    pub(super) fn take(&mut self, step: Step) -> Option<Placement> {
        let form = self.automaton.forms.get(step.form())?;
        let stack = self.stack;
        self.state = step.next();
        self.stack = stack.wrapping_add(form.stack_bytes.into());
        Some(Placement { step, form, stack })
    }

    /// The stack bytes that the values so far take, not rounded up to the stack's alignment.
    #[inline]
    pub fn stack_size(&self) -> u32 {
        self.stack
    }
}

/// The index into [`Automaton::starts`] of a function that is not variadic.
pub(super) fn context(tables: &Tables, target: &Target) -> usize {
    let predicates = tables.predicates.iter().rev();
    predicates.fold(0, |bits, holds| (bits | usize::from(holds(target))) << 1)
}

/// Where a value or its low half goes, and where its high half does. A place is the index of a
/// register, or [`STACK`](Self::STACK) plus an offset, or [`NOWHERE`](Self::NOWHERE).
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Places {
    pub first: u32,
    pub second: u32,
}

impl Places {
    pub const NOWHERE: u32 = 0;
    pub const STACK: u32 = 64;

    /// A result that is stored through a hidden pointer.
    pub const HIDDEN: Places = Places { first: Places::NOWHERE, second: Places::NOWHERE };
    const NO_RULE: Places = Places { first: Places::NOWHERE, second: 1 };
}

/// Where one value went.
#[derive(Clone, Copy)]
pub struct Placement {
    step: Step,
    pub(super) form: &'static Form,
    stack: u32,
}

impl Placement {
    /// The location of the value, or of its low half if it is split.
    ///
    /// A result that is stored through a hidden pointer has none, nor has an ignored value.
    #[inline]
    pub fn first(&self) -> Option<Location> {
        let placed = !matches!(self.form.cut, Cut::Ignored | Cut::HiddenPointer);
        placed.then(|| self.step.location(false, self.stack))
    }

    /// The location of the high half of a value that is split.
    #[inline]
    pub fn second(&self) -> Option<Location> {
        let split = matches!(self.form.cut, Cut::Halves | Cut::TwoFields);
        split.then(|| self.step.location(true, self.stack))
    }

    /// How the value sits in its first location.
    #[inline]
    pub fn fit(&self) -> Fit {
        self.form.pieces[0].0
    }

    /// The type that the first location holds.
    #[inline]
    pub fn location_type(&self) -> ValueType {
        self.form.pieces[0].1
    }

    /// The pieces, given the type and the byte range of each.
    pub(super) fn pieces(&self, parts: [(ValueType, u32, u32); 2]) -> [Option<Piece>; 2] {
        let piece = |location, (fit, location_type), (value_type, offset, size)| Piece {
            location,
            value_type,
            location_type,
            fit,
            offset,
            size,
        };
        [
            self.first().map(|location| piece(location, self.form.pieces[0], parts[0])),
            self.second().map(|location| piece(location, self.form.pieces[1], parts[1])),
        ]
    }
}

impl core::fmt::Debug for Placer {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Placer").field("state", &self.state).field("stack", &self.stack).finish()
    }
}

impl core::fmt::Debug for Placement {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        let (first, second) = (self.first(), self.second());
        f.debug_tuple("Placement").field(&first).field(&second).field(&self.fit()).finish()
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Placer {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Placer {{ state: {}, stack: {} }}", self.state, self.stack);
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Placement {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Placement({}, {}, {})", self.first(), self.second(), self.fit());
    }
}
