//! The firmware's side of [roots](crate::Builder::link_roots).

use core::cell::Cell;

/// The words of a linked frame.
pub(crate) const OUTER: usize = 0;
pub(crate) const COUNT: usize = 1;
pub(crate) const FIRST_ROOT: usize = 2;

/// The references that generated code has [linked](crate::Builder::link_roots).
///
/// It is one pointer, to the innermost frame or null. A frame is pointer-sized words: the frame
/// outside it, a count, and that many references.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct RootList(Cell<usize>);

impl RootList {
    /// An empty list.
    pub const fn new() -> RootList {
        RootList(Cell::new(0))
    }

    /// Runs `call`, which enters generated code, and then drops any frames that a trap left linked.
    pub fn scope<T>(&self, call: impl FnOnce() -> T) -> T {
        let outer = self.0.get();
        let result = call();
        self.0.set(outer);
        result
    }

    /// Replaces each reference with what `visit` makes of it, the innermost frame's first.
    ///
    /// # Safety
    ///
    /// Each linked frame must belong to a function that is waiting for a call to return. So an
    /// entry that can trap must be in a [`scope`](Self::scope), and no interrupt handler may walk
    /// the list of the code that it interrupted.
    pub unsafe fn update(&self, mut visit: impl FnMut(usize) -> usize) {
        let mut next = self.0.get();
        while next != 0 {
            let frame = core::ptr::with_exposed_provenance_mut::<usize>(next);
            // SAFETY: the frame is live, has this layout, and its function is not running.
            let roots = unsafe {
                next = frame.add(OUTER).read();
                core::slice::from_raw_parts_mut(frame.add(FIRST_ROOT), frame.add(COUNT).read())
            };
            roots.iter_mut().for_each(|root| *root = visit(*root));
        }
    }
}
