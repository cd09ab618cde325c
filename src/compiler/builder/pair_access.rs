//! Zilsd: a 64-bit access on RV32 stays whole until the allocator knows where its halves are.

use super::Builder;
use super::legalize::Node;
use crate::compiler::record::{Op, Ref};
use crate::{Feature, Type};

const PAIR_BYTES: u32 = 8;

impl Builder<'_> {
    /// Loads or stores all of a `ty`, if that is a pair and one instruction may do so. The address
    /// is aligned if that `is_promised`, and otherwise if its low bits say so.
    pub(super) fn pair_access(
        &mut self,
        ty: Type,
        stored: Option<Ref>,
        (base, offset): (Ref, i32),
        is_promised: bool,
    ) -> Option<Ref> {
        // Sharing guards gains more, and the careful path cannot run these instructions.
        let pays = self.config.target.has(Feature::Zilsd) && self.function.sandbox.is_none();
        if !pays || !self.is_pair(ty) {
            return None;
        }
        // Compilers for an ABI with a lesser alignment of the stack promise no more than that.
        let is_promised =
            is_promised && self.config.abi.convention().stack_alignment() >= PAIR_BYTES;
        let low_bits = self.function.records.possible_low_bits(base) | offset as u32;
        if !is_promised && !low_bits.is_multiple_of(PAIR_BYTES) {
            return None;
        }
        self.function.traits.is_exotic = true;
        let (a, b) = (base, Ref::tiny(offset as u32));
        self.expand(&mut match stored {
            Some(c) => Node { op: Op::STORE_PAIR, ty: Type::I32, a, b, c },
            None => Node::new(Op::LOAD_PAIR, Type::I64, a, b),
        })
    }
}
