//! Keeps an entry that is made under another one within that one's stack limit.
//!
//! The entries of a `Jit` share two words at the end of its executable memory, which lasts as long
//! as they can be called. Those say which stack the innermost entry may use.

use crate::CodeMemory;

/// How far below an entry's limit firmware that it calls may be, and still count as being under
/// it. Anything lower is taken for another task's stack.
const FIRMWARE_BYTES: usize = 1024;

/// The addresses that an entry's stack may have. Both are zero while no entry runs.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Span {
    limit: usize,
    top: usize,
}

/// Where the innermost entry's [`Span`] is, if anywhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(super) struct Nesting(usize);

impl Nesting {
    pub fn in_memory(memory: &mut CodeMemory<'_>) -> Nesting {
        if !memory.is_executable() {
            return Nesting(0);
        }
        let room = memory.set_aside(size_of::<Span>(), align_of::<Span>());
        Nesting(room.map_or(0, |room| {
            room.fill(0);
            room.as_mut_ptr().expose_provenance()
        }))
    }

    /// Calls `enter` with the limit for an entry at `top` that asks for `bytes` of stack.
    ///
    /// # Safety
    /// The code memory must still be there.
    #[inline(always)]
    pub unsafe fn enter(self, top: usize, bytes: usize, enter: impl FnOnce(usize)) {
        let mut unshared = Span::default();
        let shared = match self.0 {
            0 => &raw mut unshared,
            address => core::ptr::with_exposed_provenance_mut(address),
        };
        // SAFETY: `in_memory` set these aligned bytes aside. Whatever interrupts puts them back.
        let outer = unsafe { shared.read_volatile() };
        let mut own = Span { limit: top.saturating_sub(bytes), top };
        let is_under = top < outer.top && top.saturating_add(FIRMWARE_BYTES) >= outer.limit;
        if is_under {
            own.limit = own.limit.max(outer.limit);
        }
        // An entry on another stack may outlast the one that it found, so it must not put that back.
        let shares = outer.top == 0 || is_under && top >= outer.limit;
        if shares {
            // SAFETY: as above.
            unsafe { shared.write_volatile(own) };
        }
        enter(own.limit);
        if shares {
            // SAFETY: as above.
            unsafe { shared.write_volatile(outer) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The limits of entries that are made one under the other, each at a `top` for some `bytes`.
    fn limits<const N: usize>(entries: [(usize, usize); N]) -> [usize; N] {
        fn nest(nesting: Nesting, entries: &[(usize, usize)], limits: &mut [usize]) {
            let ([(top, bytes), inner @ ..], [own, rest @ ..]) = (entries, limits) else { return };
            let enter = |limit| {
                *own = limit;
                nest(nesting, inner, rest);
            };
            // SAFETY: the span outlives this.
            unsafe { nesting.enter(*top, *bytes, enter) };
        }
        let (mut span, mut limits) = (Span::default(), [0; N]);
        nest(Nesting((&raw mut span).expose_provenance()), &entries, &mut limits);
        assert_eq!((span.limit, span.top), (0, 0));
        limits
    }

    #[test]
    fn an_inner_entry_stays_within_the_outer_limit() {
        assert_eq!(
            limits([(9000, 2000), (8000, 2000), (7500, 100), (6900, 2000)]),
            [7000, 7000, 7400, 7400]
        );
    }

    #[test]
    fn an_entry_on_another_stack_has_its_own() {
        assert_eq!(limits([(9000, 2000), (50_000, 2000), (3000, 500)]), [7000, 48_000, 2500]);
    }
}
