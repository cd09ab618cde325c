//! The short cut's place in the code and among the operands.

use super::recent::Recent;

/// A copy of the translator's `code` and `recent`, small enough to stay in registers.
///
/// Moving a pointer and comparing it with a limit takes two instructions, where a slice takes six.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'t, 'a> {
    code: &'a [u8],
    /// The next opcode.
    /// Invariant (forwards): it is derived from `code`, and never before its start.
    next: *const u8,
    pub(super) operands: Recent<'t>,
}

impl<'t, 'a> Cursor<'t, 'a> {
    #[inline(always)]
    pub(super) fn new(code: &'a [u8], operands: Recent<'t>) -> Self {
        Self { code, next: code.as_ptr(), operands }
    }

    /// The next `N` bytes, if there are that many. `N` is at least two.
    #[inline(always)]
    pub(super) fn peek<const N: usize>(self) -> Option<&'a [u8; N]> {
        let (next, last) = (self.next.addr(), self.code.as_ptr_range().end.addr().wrapping_sub(1));
        if next >= last || last.wrapping_sub(next) < N.wrapping_sub(1) {
            return None;
        }
        // SAFETY: `next` is not before `code` (forwards), and `N` bytes from there end by its last.
        // So it is not null, and saying so spares each instruction a test.
        unsafe {
            core::hint::assert_unchecked(!self.next.is_null());
            Some(&*self.next.cast())
        }
    }

    /// Moves past bytes that [`Self::peek`] has shown, so the pointer cannot wrap round.
    #[inline(always)]
    pub(super) fn skip(self, bytes: usize) -> Self {
        Self { next: self.next.wrapping_add(bytes), ..self }
    }

    #[inline(always)]
    pub(super) fn rest(self) -> &'a [u8] {
        let read = self.next.addr().wrapping_sub(self.code.as_ptr().addr());
        self.code.get(read..).unwrap_or_default()
    }
}
