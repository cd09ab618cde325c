//! Which earlier positions are sure to have run, during a walk forward.
//!
//! A position stops being so when a label is bound that some edge from before it leads to. That
//! gives up a little where the code in between never gets to that label.

use crate::compiler::record::{Field, Ref};

pub(super) struct Dominance<'a> {
    /// The stretches that may have been passed over: after the first position, and before the
    /// second. They are in order and apart.
    gaps: &'a [[Field; 2]],
    count: usize,
    /// No gap reaches here.
    clear_from: Ref,
}

impl<'a> Dominance<'a> {
    /// `room` has a place for each label, and one more.
    pub fn new(room: &'a [[Field; 2]]) -> Self {
        Dominance { gaps: room, count: 0, clear_from: Ref::FIRST }
    }

    fn gaps(&self) -> &'a [[Field; 2]] {
        self.gaps.get(..self.count).unwrap_or_default()
    }

    /// Notes that control can get from `from` to `to`, which is here, without the code between.
    pub fn pass_over(&mut self, mut from: Ref, to: Ref) {
        while let [.., [start, end]] = self.gaps()
            && end.get() > from
        {
            (from, self.count) = (from.min(start.get()), self.count.wrapping_sub(1));
        }
        if let Some([start, end]) = self.gaps.get(self.count).filter(|_| from != to) {
            start.set(from);
            end.set(to);
            (self.count, self.clear_from) = (self.count.wrapping_add(1), to);
        }
    }

    /// Whether every way here passes `position`. It never passes `NONE`.
    #[inline(always)]
    pub fn holds(&self, position: Ref) -> bool {
        position >= self.clear_from || (position != Ref::NONE && self.is_between_gaps(position))
    }

    fn is_between_gaps(&self, position: Ref) -> bool {
        let gaps = self.gaps();
        let next = gaps.partition_point(|[_, end]| end.get() <= position);
        gaps.get(next).is_none_or(|[start, _]| position <= start.get())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compiler::workspace::overlay;
    use core::cell::Cell;

    #[test]
    fn an_edge_hides_what_it_passes_over_and_nothing_else() {
        let room = [const { Cell::new(0) }; 4];
        let mut dominance = Dominance::new(overlay(&room));
        let holding =
            |it: &Dominance<'_>| [5, 10, 15, 20, 25, 35, 45].map(|at| it.holds(Ref::new(at)));
        dominance.pass_over(Ref::new(10), Ref::new(20));
        dominance.pass_over(Ref::new(30), Ref::new(40));
        assert_eq!(holding(&dominance), [true, true, false, true, true, false, true]);
        dominance.pass_over(Ref::new(15), Ref::new(44));
        assert_eq!(holding(&dominance), [true, true, false, false, false, false, true]);
    }
}
