//! Giving code memory back.

use super::Jit;
use crate::link::{Body, Flags, LinkError, Offset, Owner, Row, Shape};
use crate::{Address, CodeMark, Error};

/// A moment in the life of a [`Jit`], to go back to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Mark {
    owner: Owner,
    memory: Address,
    code: CodeMark,
    rows: usize,
    epoch: u32,
    is_in_unit: bool,
}

/// The bytes that a release gives up.
#[derive(Clone, Copy)]
struct Released {
    start: Offset,
    len: usize,
}

impl Released {
    /// A mark from before an earlier release can fall inside something, so its end decides.
    fn takes(self, start: Offset, len: usize) -> bool {
        let last = start.0.wrapping_add(len.saturating_sub(1) as u32);
        start != Offset::NONE && (last.wrapping_sub(self.start.0) as usize) < self.len
    }
}

impl Jit<'_> {
    /// The present moment.
    pub fn mark(&self) -> Mark {
        let (owner, rows) = (self.table.index.owner(), self.table.index.len());
        Mark {
            owner,
            memory: self.memory.start(),
            code: self.memory.mark(),
            rows,
            epoch: self.cache.epoch,
            is_in_unit: self.totals.is_in_unit,
        }
    }

    /// Gives up the code compiled and the ids declared since `mark`.
    ///
    /// A function that was declared before the mark and defined after it becomes undefined, or
    /// waits for its first call again if it is lazy. Released code must not be running, and raw
    /// addresses of it must not be called again. A mark is refused once anything has been
    /// [freed](Self::free), evicted or unloaded, since newer code may then lie before it.
    pub fn release(&mut self, mark: Mark) -> Result<(), Error> {
        let now = self.mark();
        if (mark.owner, mark.memory, mark.epoch) != (now.owner, now.memory, now.epoch) {
            return Err(LinkError::ForeignMark.into());
        }
        self.take_back();
        let kept = now.code.min(mark.code).bytes();
        let start = Offset::of(mark.memory.plus(kept), self.totals.origin);
        let released = Released { start, len: now.code.bytes().wrapping_sub(kept) };
        let (mut rows, mut dangling) = (mark.rows, 0usize);
        for newer in 0..self.table.index.len() {
            let Some(&(mut row)) = self.table.rows().get(newer) else { break };
            if row.has(Flags::DEFINED) || row.stub != Offset::NONE {
                self.release_from(&mut row, released);
                self.table.rows_mut().get_mut(newer).into_iter().for_each(|old| *old = row);
            }
            if row.entrance() != Offset::NONE {
                rows = rows.max(self.table.index.len().wrapping_sub(newer));
            }
            dangling = dangling.wrapping_add(row.is_dangling().into());
        }
        if released.takes(self.totals.undefined, super::undefined_bytes(&self.config)) {
            self.totals.undefined = Offset::NONE;
        }
        if released.len != 0 {
            self.stop_sharing();
        }
        self.memory.release(mark.code);
        self.table.truncate(rows);
        self.totals.dangling = dangling;
        self.totals.is_in_unit &= mark.is_in_unit;
        for (id, _, row) in self.table.functions() {
            if row.has(Flags::LAZY) && !row.has(Flags::DEFINED) {
                self.totals.point_to_loader(&mut self.memory.lend(), id, row.stub);
            }
        }
        self.forget_plain_pointers();
        Ok(())
    }

    /// Lets functions trap again, if no function is left that a plain pointer may reach.
    pub(super) fn forget_plain_pointers(&mut self) {
        if self.table.functions().all(|(id, ..)| !self.totals.trap_free.has(id)) {
            self.totals.trap_free.clear();
        }
    }

    fn release_from(&mut self, row: &mut Row, released: Released) {
        let is_replaceable = row.has(Flags::REPLACEABLE);
        let bytes = |body: Body| body.len().wrapping_add(body.trailer_bytes(is_replaceable));
        while released.takes(row.body.start, bytes(row.body)) {
            row.remove(Flags::OF_CODE | Flags::TYPED.when(!is_replaceable));
            row.body = self.older_body(row, row.body);
        }
        let stub = self.totals.stub;
        if released
            .takes(row.stub, if row.has(Flags::LAZY) { stub.lazy_bytes() } else { stub.bytes() })
        {
            row.stub = Offset::NONE;
        }
        if row.has(Flags::DEFINED) {
            return;
        } else if row.stub == Offset::NONE {
            *row = Row::DECLARED;
            return;
        }
        if let Some((offset, spelling)) = self.spelling(row.shape()) {
            let start = Offset::of(self.memory.start().plus(offset), self.totals.origin);
            if released.takes(start, spelling.len()) {
                row.set_shape(Shape::UNKNOWN);
            }
        }
        if !row.has(Flags::LAZY) {
            self.totals.point(&mut self.memory.lend(), row.stub, self.totals.undefined);
        }
    }
}
