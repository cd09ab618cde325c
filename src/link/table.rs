//! The table of functions. It grows down from the end of the workspace, and a compile has the rest.
//!
//! ```text
//! | uses | free ... | newest run | gap | older run | gap | oldest run |
//! ```
//!
//! Ids are never given out twice, so a release leaves a gap in them. A *run* of rows has
//! consecutive ids, and the gap before it takes a row, which describes the run before that.

use core::cell::Cell;
use core::ops::Range;

use super::{Body, FunctionId, LinkError, Offset, Owner, Row};
use crate::Error;

const ROW_WORDS: usize = size_of::<Row>() / size_of::<u32>();

/// Counts rows, from the oldest.
pub(crate) type RowIndex = usize;

#[derive(Clone, Copy, Default)]
struct Run {
    first_row: RowIndex,
    first_number: u32,
}

impl Run {
    fn to_row(self) -> Row {
        let mut row = Row::DECLARED;
        row.body = Body { start: Offset(self.first_number), size: self.first_row as u32 };
        row
    }

    fn from_row(row: &Row) -> Run {
        Run { first_row: row.body.size as RowIndex, first_number: row.body.start.0 }
    }

    fn number(self, row: RowIndex) -> u32 {
        self.first_number.wrapping_add(row.wrapping_sub(self.first_row) as u32)
    }
}

/// Which ids the rows have.
#[derive(Clone, Copy)]
pub(crate) struct Index {
    /// How many rows there are. The workspace holds at least that many.
    len: usize,
    newest: Run,
    next_number: u32,
    owner: Owner,
}

impl Index {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn owner(&self) -> Owner {
        self.owner
    }

    /// The id that the next function will get.
    pub fn next_id(&self) -> FunctionId {
        FunctionId::new(self.next_number, self.owner)
    }

    /// Where `id` is among `rows`, which are these with the newest first.
    #[inline(always)]
    pub fn find(&self, rows: &[Row], id: FunctionId) -> Option<usize> {
        let (mut run, mut end) = (self.newest, self.len);
        while id.to_bits() < run.first_number {
            end = run.first_row.checked_sub(1)?;
            run = Run::from_row(rows.get(self.len.wrapping_sub(run.first_row))?);
        }
        let within = id.to_bits().wrapping_sub(run.first_number) as usize;
        (within < end.wrapping_sub(run.first_row) && id.may_belong_to(self.owner))
            .then(|| self.len.wrapping_sub(run.first_row).wrapping_sub(within).wrapping_sub(1))
    }
}

/// A place among the rows, on the way from the newest to the oldest.
pub(crate) struct Walk {
    run: Run,
    left: usize,
    owner: Owner,
}

impl Walk {
    #[inline(always)]
    pub fn next<'r>(&mut self, rows: &'r [Row]) -> Option<(FunctionId, RowIndex, &'r Row)> {
        loop {
            let row = rows.get(rows.len().wrapping_sub(self.left))?;
            self.left = self.left.wrapping_sub(1);
            if self.left >= self.run.first_row {
                return Some((
                    FunctionId::new(self.run.number(self.left), self.owner),
                    self.left,
                    row,
                ));
            }
            self.run = Run::from_row(row);
        }
    }
}

/// A workspace, with the table at its end.
pub(crate) struct Table<'a> {
    words: &'a mut [u32],
    /// Counts the `Jit`s and the builders that the workspace has served. It stays behind when they
    /// are gone, so that the next can tell their handles from its own.
    uses: Option<&'a mut u32>,
    pub index: Index,
}

/// What one compile borrows of a [`Table`].
pub(crate) struct Parts<'t> {
    pub free: &'t mut [u32],
    pub rows: &'t mut [Row],
    /// Differs from that of any recent compile.
    pub serial: u32,
}

impl<'a> Table<'a> {
    pub fn new(workspace: &'a mut [u8]) -> Table<'a> {
        let index =
            Index { len: 0, newest: Run::default(), next_number: 0, owner: Owner::new(0, 0) };
        // SAFETY: any four bytes are a word, and any word is four bytes.
        let words: &mut [u32] = unsafe { workspace.align_to_mut().1 };
        let Some((uses, words)) = words.split_first_mut() else {
            return Table { words: &mut [], uses: None, index };
        };
        *uses = uses.wrapping_add(1);
        let owner = Owner::new(*uses, words.as_ptr().addr());
        Table { words, uses: Some(uses), index: Index { owner, ..index } }
    }

    /// The bytes of the workspace that a table of `rows` takes.
    pub fn bytes_for(rows: &[Row]) -> usize {
        size_of_val(rows).wrapping_add(size_of::<u32>())
    }

    /// Moves to `workspace`, if that can hold the rows.
    pub fn move_to(&mut self, workspace: &'a mut [u8]) -> Result<(), Error> {
        let mut new = Table { index: self.index, ..Table::new(workspace) };
        let rows = new.split(self.index.len).ok_or(Error::WorkspaceFull)?.1;
        rows.iter_mut().zip(self.rows()).for_each(|(new, old)| *new = *old);
        *self = new;
        Ok(())
    }

    /// What a compile may use, and `count` rows.
    fn split(&mut self, count: usize) -> Option<(&mut [u32], &mut [Row])> {
        let at = self.words.len().checked_sub(count.wrapping_mul(ROW_WORDS))?;
        let (free, rows) = self.words.split_at_mut_checked(at)?;
        // SAFETY: a row is `ROW_WORDS` plain words, and `rows` holds `count` times that many.
        Some((free, unsafe { core::slice::from_raw_parts_mut(rows.as_mut_ptr().cast(), count) }))
    }

    /// The rows, newest first.
    #[inline]
    pub fn rows(&self) -> &[Row] {
        let end = self.words.as_ptr_range().end.cast::<Row>();
        // SAFETY: a row is plain words, and a row is counted only once the workspace holds it.
        unsafe { core::slice::from_raw_parts(end.sub(self.index.len), self.index.len) }
    }

    #[inline(always)]
    pub fn row(&self, id: FunctionId) -> Result<&Row, LinkError> {
        let rows = self.rows();
        self.index.find(rows, id).and_then(|at| rows.get(at)).ok_or(LinkError::Unknown(id))
    }

    pub fn row_mut(&mut self, id: FunctionId) -> Result<&mut Row, LinkError> {
        let at = self.index.find(self.rows(), id);
        at.and_then(|at| self.rows_mut().get_mut(at)).ok_or(LinkError::Unknown(id))
    }

    /// The rows, newest first. Those of gaps have no stub and no flags.
    pub fn rows_mut(&mut self) -> &mut [Row] {
        self.split(self.index.len).unwrap_or_default().1
    }

    /// Every function with the index of its row, newest first.
    pub fn functions(&self) -> impl Iterator<Item = (FunctionId, RowIndex, &Row)> {
        let (mut walk, rows) = (self.walk(), self.rows());
        core::iter::from_fn(move || walk.next(rows))
    }

    /// The same, for a loop that changes rows on its way. It must add and remove none.
    pub fn walk(&self) -> Walk {
        Walk { run: self.index.newest, left: self.index.len, owner: self.index.owner }
    }

    /// The oldest function whose row is `at` or after it, with the index of that row.
    pub fn function_from(&self, at: RowIndex) -> Option<(FunctionId, RowIndex)> {
        let (mut run, rows) = (self.index.newest, self.rows());
        while at.wrapping_add(1) < run.first_row {
            run = Run::from_row(rows.get(rows.len().wrapping_sub(run.first_row))?);
        }
        let at = at.max(run.first_row);
        (at < rows.len()).then(|| (FunctionId::new(run.number(at), self.index.owner), at))
    }

    /// Writes a row for a new function. It counts once `index` is replaced by the one given.
    pub fn propose(&mut self) -> Result<(FunctionId, Index), Error> {
        let old = self.index;
        let (Some(next_number), true) =
            (old.next_number.checked_add(1), old.len < FunctionId::LIMIT)
        else {
            return Err(LinkError::TooManyFunctions.into());
        };
        let mut new = Index { len: old.len.wrapping_add(1), next_number, ..old };
        let starts_run = old.newest.number(old.len) != old.next_number;
        if starts_run {
            let first_row = if old.len == 0 { 0 } else { new.len };
            new.newest = Run { first_row, first_number: old.next_number };
            new.len = first_row.wrapping_add(1);
        }
        let Some((_, [row, older @ ..])) = self.split(new.len) else {
            return Err(Error::WorkspaceFull);
        };
        *row = Row::DECLARED;
        if let (true, [gap, ..]) = (starts_run, older) {
            *gap = old.newest.to_row();
        }
        Ok((FunctionId::new(old.next_number, old.owner), new))
    }

    /// Keeps the oldest `len` rows, less a gap that they end with.
    pub fn truncate(&mut self, len: usize) {
        let (rows, mut index) = (self.rows(), self.index);
        index.len = len.min(rows.len());
        while index.newest.first_row >= index.len.max(1)
            && let Some(gap) = rows.get(rows.len().wrapping_sub(index.newest.first_row))
        {
            index.len = index.len.min(index.newest.first_row.wrapping_sub(1));
            index.newest = Run::from_row(gap);
        }
        self.index = index;
    }

    /// Gives up the rows of `ids`, wherever they are.
    pub fn remove(&mut self, ids: &Range<FunctionId>) {
        loop {
            let mut doomed = self.functions().filter(|(id, ..)| ids.contains(id));
            let Some((last, newest, _)) = doomed.next() else { return };
            let older = (0..newest).rev().zip(doomed).take_while(|(next, (_, at, _))| next == at);
            let rows = newest.wrapping_sub(older.count())..newest.wrapping_add(1);
            if rows.end == self.index.len {
                self.truncate(rows.start);
            } else if self.cut(rows, last.to_bits().wrapping_add(1)).is_none() {
                return;
            }
        }
    }

    /// Takes out rows of one run that are not the newest. `next_number` comes after their ids.
    fn cut(&mut self, doomed: Range<RowIndex>, next_number: u32) -> Option<()> {
        let mut index = self.index;
        let rows = Cell::from_mut(self.rows_mut()).as_slice_of_cells();
        let row = |at: RowIndex| rows.get(rows.len().wrapping_add(!at));
        let (mut run, mut end) = (index.newest, index.len);
        while run.first_row > doomed.start {
            end = run.first_row.wrapping_sub(1);
            run = Run::from_row(&row(end)?.get());
        }
        // A run that is parted needs one more gap, and one that is emptied needs one fewer.
        let (keeps_older, keeps_newer) = (run.first_row < doomed.start, doomed.end < end);
        let from = doomed.start.wrapping_add((keeps_older && keeps_newer).into());
        let to = doomed.end.wrapping_add((!keeps_older && !keeps_newer).into());
        let count = to.wrapping_sub(from);
        let moved = |old: Run| match old.first_row > doomed.start {
            true => Run { first_row: old.first_row.wrapping_sub(count), ..old },
            false if keeps_newer => Run { first_row: from, first_number: next_number },
            false => old,
        };
        let mut newer = index.newest;
        index.newest = moved(newer);
        while newer.first_row > doomed.start {
            let gap = row(newer.first_row.wrapping_sub(1))?;
            newer = Run::from_row(&gap.get());
            gap.set(moved(newer).to_row());
        }
        if keeps_older && keeps_newer {
            row(doomed.start)?.set(run.to_row());
        }
        for at in to..index.len {
            row(at.wrapping_sub(count))?.set(row(at)?.get());
        }
        self.index = Index { len: index.len.wrapping_sub(count), ..index };
        Some(())
    }

    /// Divides the workspace for a compile that sees `len` rows, and gives the index to update.
    pub fn lend(&mut self, len: usize) -> (Parts<'_>, &mut Index) {
        let uses = self.uses.as_deref_mut().map_or(0, |uses| {
            *uses = uses.wrapping_add(1);
            *uses
        });
        let serial =
            uses.wrapping_add((self.words.as_ptr().addr() as u32).wrapping_mul(0x9e37_79b9) >> 20);
        let at = self.words.len().saturating_sub(len.wrapping_mul(ROW_WORDS));
        let (free, rows) = self.words.split_at_mut_checked(at).unwrap_or_default();
        // SAFETY: a row is `ROW_WORDS` plain words, and the count is rounded down.
        let rows = unsafe {
            core::slice::from_raw_parts_mut(rows.as_mut_ptr().cast(), rows.len() / ROW_WORDS)
        };
        (Parts { free, rows, serial }, &mut self.index)
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use super::*;
    use std::vec::Vec;

    #[test]
    fn rows_follow_their_ids_through_any_removals() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut workspace = [0; 4096];
        let (mut table, mut live) = (Table::new(&mut workspace), Vec::new());
        for _ in 0..3000 {
            if live.is_empty() || (live.len() < 40 && rng.u8(..4) != 0) {
                let id;
                (id, table.index) = table.propose().unwrap();
                table.row_mut(id).unwrap().stub = Offset(id.to_bits());
                live.push(id);
            } else {
                let first = live[rng.usize(..live.len())];
                let ids = first..first.plus(rng.u32(1..6));
                table.remove(&ids);
                live.retain(|id| !ids.contains(id));
                assert!(table.row(first).is_err());
            }
            assert!(table.functions().map(|(id, ..)| id).eq(live.iter().rev().copied()));
            assert!(live.iter().all(|&id| table.row(id).unwrap().stub.0 == id.to_bits()));
            assert!(table.index.len() <= 2 * live.len());
        }
    }
}
