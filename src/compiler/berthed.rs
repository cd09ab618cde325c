//! A builder that is itself in the workspace. A cut runs the passes under the front end's frames, and
//! the stack has no room for those and the builder too.

use core::cell::Cell;

use super::workspace::{Arena, Berth};
use super::{Builder, Compiled, Error};

pub(crate) struct Berthed<'a>(Berth<'a, Builder<'a>>);

impl<'a> Berthed<'a> {
    /// `make` gets the rest of `workspace`.
    #[inline(always)]
    pub fn new(
        workspace: &'a mut [u32],
        make: impl FnOnce(&'a mut [u32]) -> Builder<'a>,
    ) -> Option<Self> {
        let (own, rest) = workspace.split_at_mut_checked(Berth::<Builder<'a>>::WORDS)?;
        let mut berth = Arena::new(Cell::from_mut(own).as_slice_of_cells()).berth()?;
        berth.room().write(make(rest));
        Some(Berthed(berth))
    }

    pub fn builder(&mut self) -> &mut Builder<'a> {
        // SAFETY: `new` has written it.
        unsafe { self.0.room().assume_init_mut() }
    }

    #[inline]
    pub fn finish(&mut self) -> Result<Compiled, Error> {
        self.builder().finish_in_place(4 * Berth::<Builder<'a>>::WORDS)
    }
}
