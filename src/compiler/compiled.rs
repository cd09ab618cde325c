//! What a successful compile reports.

use crate::Address;
use crate::link::FunctionId;

/// A function that was compiled and published, and what that took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Compiled {
    pub(super) id: FunctionId,
    pub(super) address: Address,
    pub(super) code_bytes: usize,
    pub(super) workspace_bytes: usize,
    pub(super) frame_bytes: usize,
    pub(super) may_trap: bool,
}

impl Compiled {
    /// The function's id in its [`Jit`](crate::Jit).
    pub fn id(&self) -> FunctionId {
        self.id
    }

    /// The address at which to call the function. If it is replaceable, that always leads to its
    /// latest definition.
    pub fn address(&self) -> Address {
        self.address
    }

    /// The code memory that this compile took, with its stubs, tables and positions.
    pub fn code_bytes(&self) -> usize {
        self.code_bytes
    }

    /// A workspace that is enough for this compile, with the table of functions. For a function
    /// that was [cut](crate::Builder::cut), it is all that was lent.
    pub fn workspace_bytes(&self) -> usize {
        self.workspace_bytes
    }

    /// The stack that the function takes, without the functions that it calls.
    pub fn frame_bytes(&self) -> usize {
        self.frame_bytes
    }

    /// Whether a call may end in a trap. Firmware must then call it through an entry, which
    /// [`Jit::call`](crate::Jit::call) and [`Jit::entry`](crate::Jit::entry) provide.
    pub fn may_trap(&self) -> bool {
        self.may_trap
    }
}
