//! Cuts a function that does not fit the workspace.
//!
//! The builder could do so by guess, but it would keep every label and many values. Each value
//! takes a slot for good, and nothing checks a program's native stack.

use rvjit::{Survivors, Value};

use super::Translator;

/// What the builder holds seldom takes more room than this, each.
const HEAVIEST: usize = 8;

impl Translator<'_, '_> {
    /// Cuts if that is due. `held` has the bits of the handles that the present instruction still
    /// needs, besides those on the stack.
    #[inline(always)]
    pub fn mind_room(&mut self, held: &[u32]) {
        if self.b.held() >= self.next_look {
            self.consider_cut(held);
        }
    }

    #[inline(never)]
    fn consider_cut(&mut self, held: &[u32]) {
        let room = self.b.room();
        self.next_look = self.b.held().saturating_add(room / HEAVIEST);
        if room != 0 {
            return;
        }
        let values = [self.state, self.frame_end, self.frame, self.memory, self.memory_length];
        let variables = self
            .narrow
            .iter()
            .chain(&self.wide)
            .chain(&self.destination)
            .chain(self.carriers.iter().flatten());
        let keep = |survivors: &mut Survivors<'_, '_>| {
            let values = values.iter().copied().chain(self.last_entry).map(Value::to_bits);
            values.chain(held.iter().copied()).for_each(|bits| survivors.keep(bits));
            variables.clone().for_each(|variable| survivors.keep(variable.to_bits()));
            self.targets.rows.keep_labels(survivors, self.index);
        };
        self.b.cut(keep);
        self.next_look = 0;
    }
}
