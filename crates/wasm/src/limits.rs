//! What a module may not exceed. `docs/wasm.md` and the messages of `Problem` repeat these.

use crate::error::{Checked, Problem};

/// Keeps every offset and size within an `i32`, for the module and for guest memory.
pub(crate) const BYTES: u32 = i32::MAX as u32;
/// Of types and of exports, which are sorted to find equal ones.
pub(crate) const COMPARED_ENTRIES: u32 = 4096;
/// Of imports, functions, globals, segments and table elements. Keeps the state under 2 GiB.
pub(crate) const ENTRIES: u32 = 1_000_000;
pub(crate) const TABLES: u16 = 1000;
/// Where the types must have ended, which leaves three bits beside a `TypeId`.
pub(crate) const TYPES_END: u32 = 1 << 29;
/// Of the parameters, and of the results, of one type.
pub(crate) const ARITY: u32 = 1000;
/// Of one function, parameters included.
pub(crate) const LOCALS: u32 = 50_000;

/// A few bytes can declare thousands of locals, or pass a thousand values. Counting those against
/// the module's size keeps the time to load it, and its code, in proportion to that size.
pub(crate) struct Allowance(u32);

impl Allowance {
    /// What passing one value costs, where declaring a local costs one.
    pub(crate) const VALUE: u32 = 8;

    pub(crate) fn for_module(bytes: &[u8]) -> Self {
        Self((bytes.len() as u32).saturating_mul(32).saturating_add(1 << 16))
    }

    pub(crate) fn spend(&mut self, cost: u32) -> Checked {
        self.0 = self.0.checked_sub(cost).ok_or(Problem::TooDense)?;
        Ok(())
    }

    pub(crate) fn pass_values(&mut self, types: &[u8]) -> Checked {
        self.spend((types.len() as u32).wrapping_mul(Self::VALUE))
    }
}
