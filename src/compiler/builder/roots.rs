//! References that a collector can find and move while a call is in progress.
//!
//! [`RootList`](crate::RootList) says what a linked frame holds.

use super::{Builder, Slot, Value, Variable};
use crate::Type;
use crate::compiler::{Error, Operation};
use crate::roots::{COUNT, FIRST_ROOT, OUTER};

/// Room in a function's frame for the references that are live across a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Roots {
    slot: Slot,
    capacity: u16,
}

impl Roots {
    /// The bits of the handle that a [cut](Builder::cut) must keep.
    pub fn to_bits(self) -> u32 {
        self.slot.to_bits()
    }
}

impl Builder<'_> {
    /// Room for up to `capacity` references. One serves all of a function's calls.
    pub fn roots(&mut self, capacity: u16) -> Roots {
        let bytes = self.root_offset(FIRST_ROOT.wrapping_add(capacity.into()));
        Roots { slot: self.slot(bytes as u32, self.config.word_bytes()), capacity }
    }

    /// Shows `variables`, which are as wide as pointers, to whatever walks the
    /// [`RootList`](crate::RootList) that `list` points to. Put it before a call that may collect,
    /// and [`unlink_roots`](Self::unlink_roots) after that. Elsewhere they cost nothing.
    pub fn link_roots(&mut self, roots: Roots, list: Value, variables: &[Variable]) {
        self.check_roots(roots, variables);
        self.uncut(|b| {
            let (outer, frame) = (b.load_aligned(Type::Ptr, list, 0), b.slot_address(roots.slot));
            let count = b.constant(Type::Ptr, variables.len() as u64);
            b.store_aligned(frame, b.root_offset(OUTER), outer);
            b.store_aligned(frame, b.root_offset(COUNT), count);
            b.store_aligned(list, 0, frame);
        });
        for (index, &variable) in (FIRST_ROOT..).zip(variables) {
            self.make_room();
            self.uncut(|b| {
                let (frame, root) = (b.slot_address(roots.slot), b.get(variable));
                b.store_aligned(frame, b.root_offset(index), root);
            });
        }
    }

    /// Undoes the [`link_roots`](Self::link_roots) that had these arguments, and gives the variables
    /// what the collector left. A [`Value`] that was read from one before is out of date.
    pub fn unlink_roots(&mut self, roots: Roots, list: Value, variables: &[Variable]) {
        self.check_roots(roots, variables);
        self.uncut(|b| {
            let outer = b.load_root(roots, OUTER);
            b.store_aligned(list, 0, outer);
        });
        for (index, &variable) in (FIRST_ROOT..).zip(variables) {
            self.make_room();
            self.uncut(|b| {
                let root = b.load_root(roots, index);
                b.set(variable, root);
            });
        }
    }

    fn check_roots(&mut self, roots: Roots, variables: &[Variable]) {
        self.begin(Operation::Roots);
        let ty = self.pointer_type();
        if variables.len() > roots.capacity.into() {
            self.refuse(Error::WrongCount);
        } else if let Some(other) = variables.iter().find(|it| it.ty() != ty) {
            self.refuse_type(ty, other.ty());
        }
    }

    fn load_root(&mut self, roots: Roots, index: usize) -> Value {
        let frame = self.slot_address(roots.slot);
        self.load_aligned(Type::Ptr, frame, self.root_offset(index))
    }

    fn root_offset(&self, index: usize) -> i32 {
        (index as u32).wrapping_mul(self.config.word_bytes()) as i32
    }
}
