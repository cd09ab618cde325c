//! Soft float reaches the flash only of firmware that may build an operation on floats.
//!
//! Each method that takes an operation starts, in line, with [`Builder::link_soft_float_if`]. Where the
//! operation is known, as it mostly is, nothing is left of that unless it is for floats.

use super::Builder;
use crate::compiler::tables::INTEGERS_NEED_SOFT_FLOAT;
use crate::routines::{Lookup, native_address};

/// The routines that any builder has.
pub(super) const ALWAYS_LINKED: Lookup = native_address::<INTEGERS_NEED_SOFT_FLOAT>;

impl Builder<'_> {
    #[inline(always)]
    pub(super) fn link_soft_float_if(&mut self, is_for_floats: bool) {
        if is_for_floats {
            self.native_routines = native_address::<true>;
        }
    }
}
