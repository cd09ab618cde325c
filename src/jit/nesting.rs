//! Keeps an entry that is made under another one within that one's stack limit.
//!
//! The entries of a `Jit` share three words at the end of its executable memory, which lasts as long
//! as they can be called. Those say which stack the innermost entry may use.

use core::ops::Range;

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

/// What the entries share.
#[derive(Default)]
#[repr(C)]
struct Entries {
    /// The innermost entry's limit, and the top of the outermost one that it is under.
    span: Span,
    /// How many entries are running that `span` does not cover.
    strays: usize,
}

/// Where the [`Entries`] are, if anywhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(super) struct Nesting(usize);

impl Nesting {
    pub fn in_memory(memory: &mut CodeMemory<'_>) -> Nesting {
        if !memory.is_executable() {
            return Nesting(0);
        }
        let room = memory.set_aside(size_of::<Entries>(), align_of::<Entries>());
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
        let mut unshared = Entries::default();
        let entries: *mut Entries = match self.0 {
            0 => &raw mut unshared,
            address => core::ptr::with_exposed_provenance_mut(address),
        };
        // SAFETY: `in_memory` set these aligned bytes aside.
        let (shared, strays) = unsafe { (&raw mut (*entries).span, &raw mut (*entries).strays) };
        // SAFETY: as above. Whatever interrupts puts them back.
        let outer = unsafe { shared.read_volatile() };
        let mut own = Span { limit: top.saturating_sub(bytes), top };
        let is_under = top < outer.top && top.saturating_add(FIRMWARE_BYTES) >= outer.limit;
        if is_under {
            own = Span { limit: own.limit.max(outer.limit), top: outer.top };
        }
        // An entry on another stack may outlast the one that it found, so it must not put that back.
        let shares = outer.top == 0 || is_under && top >= outer.limit;
        // SAFETY: as above.
        unsafe {
            match shares {
                true => shared.write_volatile(own),
                false => strays.write_volatile(strays.read_volatile().wrapping_add(1)),
            }
        }
        enter(own.limit);
        // SAFETY: as above.
        unsafe {
            match shares {
                true => shared.write_volatile(outer),
                false => strays.write_volatile(strays.read_volatile().wrapping_sub(1)),
            }
        }
    }

    /// Where the frames of all running entries are, for code whose own are `here` and below. `None`
    /// if some are on another stack.
    ///
    /// # Safety
    /// The code memory must still be there.
    pub unsafe fn frames(self, here: usize) -> Option<Range<usize>> {
        let entries = core::ptr::with_exposed_provenance::<Entries>(self.0);
        // SAFETY: `in_memory` set these aligned bytes aside.
        let Entries { span, strays } = (self.0 != 0).then(|| unsafe { entries.read_volatile() })?;
        let is_under = here < span.top && here.saturating_add(FIRMWARE_BYTES) >= span.limit;
        (strays == 0 && (is_under || span.top == 0)).then_some(here..span.top)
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
        let (mut span, mut limits) = (Entries::default(), [0; N]);
        nest(Nesting((&raw mut span).expose_provenance()), &entries, &mut limits);
        assert_eq!((span.span.limit, span.span.top, span.strays), (0, 0, 0));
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
    fn the_frames_are_known_only_while_all_entries_share_a_stack() {
        let mut entries = Entries::default();
        let nesting = Nesting((&raw mut entries).expose_provenance());
        // SAFETY: the entries outlive these.
        let frames = |here| unsafe { nesting.frames(here) };
        // SAFETY: as above.
        let under = |top, check: &dyn Fn()| unsafe { nesting.enter(top, 2000, |_| check()) };
        assert!(frames(9000).is_some_and(|frames| frames.is_empty()));
        under(9000, &|| {
            under(8000, &|| assert_eq!(frames(7500), Some(7500..9000)));
            under(50_000, &|| assert_eq!((frames(49_000), frames(8000)), (None, None)));
            assert_eq!((frames(8000), frames(3000)), (Some(8000..9000), None));
        });
    }

    #[test]
    fn an_entry_on_another_stack_has_its_own() {
        assert_eq!(limits([(9000, 2000), (50_000, 2000), (3000, 500)]), [7000, 48_000, 2500]);
    }
}
