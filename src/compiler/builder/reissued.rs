//! The old values that the builder has lately given to the front end again.
//!
//! A variable's value, an equal expression or a constant may have been made long before it is asked
//! for. Its record does not show that it is about to be used, so a cut by guess would drop it.

use super::{Builder, FIRST_REISSUE_BUCKET, Value};
use crate::Type;
use crate::compiler::record::{Field, Ref};

/// How many are remembered, each with the position at which it was given.
pub(super) const REISSUES: usize = 12;
/// A cut by guess keeps the values that were made or given this recently.
pub(super) const RECENT: u32 = 32;

impl<'a> Builder<'a> {
    /// The handle for `at`, which may be an old value.
    pub(super) fn issue(&mut self, ty: Type, at: Ref) -> Value {
        self.note_issue(at);
        self.value(ty, at)
    }

    pub(super) fn note_issue(&mut self, at: Ref) {
        if !cfg!(feature = "lean") && self.next_look != Ref::NEVER {
            self.note_reissue(at);
        }
    }

    #[cold]
    fn note_reissue(&mut self, at: Ref) {
        let (end, count) = (self.function.end, self.function.counts.reissues);
        if at.after(RECENT / 2) < end
            && let Some([value, position]) = self.reissues().get(count as usize % REISSUES)
        {
            value.set(at);
            position.set(end);
            self.function.counts.reissues = count.wrapping_add(1);
        }
    }

    fn reissues(&self) -> &'a [[Field; 2]] {
        self.buckets.get(FIRST_REISSUE_BUCKET..).unwrap_or_default().as_chunks().0
    }

    pub(super) fn lately_reissued(&self) -> impl Iterator<Item = Ref> + use<'a> {
        let (end, count) = (self.function.end, self.function.counts.reissues as usize);
        let noted = self.reissues().iter().take(count.min(REISSUES));
        noted
            .filter(move |[_, position]| position.get().after(RECENT) >= end)
            .map(|[it, _]| it.get())
    }
}
