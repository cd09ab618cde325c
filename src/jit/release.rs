//! Giving code memory back.

use super::Jit;
use crate::link::{Flags, FunctionId, LinkError, Offset, Row, clear_stub, point_stub};
use crate::{Address, CodeMark, Error};

/// A moment in the life of a [`Jit`], to go back to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Mark {
    memory: Address,
    code: CodeMark,
    functions: usize,
}

impl Jit<'_> {
    /// The present moment.
    pub fn mark(&self) -> Mark {
        let functions = self.totals.functions;
        Mark { memory: self.memory.start(), code: self.memory.mark(), functions }
    }

    /// Gives up the code compiled and the ids declared since `mark`.
    ///
    /// A function that was declared before the mark and defined after it becomes undefined, or
    /// waits for its first call again if it is lazy. Released code must not be running, and raw
    /// addresses of it must not be called again.
    pub fn release(&mut self, mark: Mark) -> Result<(), Error> {
        if mark.memory != self.memory.start() {
            return Err(LinkError::ForeignMark.into());
        }
        let old_end = self.memory.used();
        self.memory.release(mark.code);
        let start = Offset::of(mark.memory.plus(self.memory.used()), self.totals.origin);
        let released = old_end.wrapping_sub(self.memory.used());
        // A mark from before an earlier release can fall inside a function, so the end decides.
        let is_released = |at: Offset, len: u32| {
            let last = at.0.wrapping_add(len.saturating_sub(1));
            at != Offset::NONE && (last.wrapping_sub(start.0) as usize) < released
        };

        let (stub_bytes, mut kept, mut dangling) = (self.totals.stub_bytes as u32, 0, 0usize);
        // The code of the function after this one, which is where a lazy function's stub leads.
        let mut next_code = Offset::NONE;
        for index in (0..self.totals.functions).rev() {
            let id = FunctionId::from_bits(index as u32);
            let mut row = *self.row(id)?;
            if is_released(row.stub, stub_bytes) {
                row.stub = Offset::NONE;
                row.set(Flags::REPLACEABLE, false);
            }
            if is_released(row.code, row.len) {
                row.code = Offset::NONE;
            }
            if row.code == Offset::NONE {
                self.forget_definition(&mut row, next_code);
            }
            if kept == 0 && (index < mark.functions || row.stub != Offset::NONE) {
                kept = index.wrapping_add(1);
            }
            dangling = dangling.wrapping_add(row.is_dangling().into());
            next_code = row.code;
            *self.table().row(id)? = row;
        }
        (self.totals.functions, self.totals.dangling) = (kept, dangling);
        Ok(())
    }

    fn forget_definition(&mut self, row: &mut Row, next_code: Offset) {
        let origin = self.totals.origin;
        let Some(stub) = row.stub.address(origin) else {
            *row = Row::DECLARED;
            return;
        };
        match next_code.address(origin).filter(|_| row.has(Flags::LAZY)) {
            Some(loader) => point_stub(&mut self.memory.lend(), &self.totals, stub, loader),
            None => {
                row.set(Flags::LAZY, false);
                clear_stub(&mut self.memory.lend(), &self.totals, stub);
            }
        }
    }
}
