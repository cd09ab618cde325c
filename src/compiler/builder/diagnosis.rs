//! What the builder knows about its first error, besides its kind.

use core::fmt;

use super::handles::Handle;
use super::{Builder, Label};
use crate::Type;
use crate::compiler::Error;
use crate::compiler::record::{Kind, Ref};
use crate::compiler::segment::Sort;

/// It stays as it is from the first error on.
#[derive(Default)]
pub(super) struct Context {
    pub position: Option<u32>,
    /// The bits of the label that is bound twice.
    pub label: u32,
    /// The type that an operand should have had, and the one that it had.
    pub types: Option<[Type; 2]>,
}

/// A builder's error, and where and what it was about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Diagnosis {
    /// What [`Builder::finish`] gives.
    pub error: Error,
    /// The latest [position](Builder::position) before it, whether or not those are tracked.
    pub position: Option<u32>,
    /// The label that is bound twice, or never.
    pub label: Option<Label>,
    /// The type that an operand should have had, if only one would do.
    pub expected: Option<Type>,
    /// The type that it had.
    pub given: Option<Type>,
}

impl Builder<'_> {
    /// Tells more than [`finish`](Self::finish) does about a function that is wrongly built. Call
    /// it just before that.
    ///
    /// # Errors
    /// The first error so far, or one in how the function ends.
    pub fn check(&mut self) -> Result<(), Diagnosis> {
        self.check_control_flow();
        let Some(error) = self.error else { return Ok(()) };
        let Context { position, label, types } = self.context;
        let label = match error {
            Error::LabelBoundTwice => Some(Label(label)),
            Error::UnboundLabel => self.unbound_label(),
            _ => None,
        };
        let types = types.filter(|_| matches!(error, Error::TypeMismatch(_)));
        let expected = types.filter(|[expected, given]| expected != given).map(|[it, _]| it);
        Err(Diagnosis { error, position, label, expected, given: types.map(|[_, it]| it) })
    }

    fn unbound_label(&self) -> Option<Label> {
        let is_unbound = |at: Ref| self.at(at).label().position() == Ref::NONE;
        let entries = self.function.segments().map_or(&[][..], |it| it.entries).iter();
        let mut older =
            entries.filter(|it| it.is(Sort::Label) && it.border().is_some() && !it.is_bound());
        if let Some(entry) = older.find(|it| it.record() == Ref::NONE || is_unbound(it.record())) {
            let (brand, at) = entry.key().parts();
            return Some(Label(self.handle(Handle::Label, Type::I32, at) ^ self.brand ^ brand));
        }
        let mut labels = (0..self.function.end.index())
            .map(Ref::new)
            .filter(|&at| self.at(at).kind() == Kind::Label);
        let at = labels
            .find(|&at| is_unbound(at) && self.at(at).label().first_edge() > Ref::ELSEWHERE)?;
        Some(Label(self.handle(Handle::Label, Type::I32, at)))
    }

    /// Fails for an operand of type `given`. If that is also `expected`, several others would do.
    #[cold]
    pub(super) fn refuse_type(&mut self, expected: Type, given: Type) {
        if self.error.is_none() {
            self.context.types = Some([expected, given]);
        }
        self.refuse(Error::TypeMismatch);
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(position) = self.position {
            write!(f, "at position {position}: ")?;
        }
        self.error.fmt(f)?;
        match (self.label, self.expected, self.given) {
            (Some(label), ..) => write!(f, " (it is {label:?})"),
            (_, Some(expected), Some(given)) => write!(f, " (it is {given}, not {expected})"),
            (_, None, Some(given)) => write!(f, " (it is {given})"),
            _ => Ok(()),
        }
    }
}

impl core::error::Error for Diagnosis {}

impl From<Diagnosis> for Error {
    fn from(diagnosis: Diagnosis) -> Error {
        diagnosis.error
    }
}
