//! The type of a function, in the compiler's own types.

use super::Convention;
use crate::Type;

/// The parameter and result types of a function, and its calling convention.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Signature<'a> {
    params: &'a [Type],
    results: &'a [Type],
    convention: Option<Convention>,
}

impl<'a> Signature<'a> {
    /// A function in the C convention of the ABI being compiled for.
    pub const fn new(params: &'a [Type], results: &'a [Type]) -> Self {
        Signature { params, results, convention: None }
    }

    /// The same types in another convention.
    #[must_use]
    pub const fn with_convention(mut self, convention: Convention) -> Self {
        self.convention = Some(convention);
        self
    }

    /// The types of the parameters.
    pub const fn params(&self) -> &'a [Type] {
        self.params
    }

    /// The types of the results.
    pub const fn results(&self) -> &'a [Type] {
        self.results
    }

    /// The convention given to [`with_convention`](Self::with_convention), if any.
    pub const fn convention(&self) -> Option<Convention> {
        self.convention
    }
}
