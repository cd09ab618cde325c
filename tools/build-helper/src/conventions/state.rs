//! Carries a plan out in one state.

use super::plan::Attempt;
use super::rules::{Leaf, LeafId};
use super::types::{Cut, Fit, Form, ValueType};

/// A place from this number up is on the stack, that much less this from the bytes used so far.
pub(super) const STACK_PLACES: u8 = 64;

/// All that earlier values can mean to later ones.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct State {
    pub used_registers: u64,
    /// The stack bytes used, modulo the stack's alignment.
    pub phase: u8,
    pub context: u8,
}

/// Where one value goes, relative to the stack bytes used before it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Outcome {
    pub form: Form,
    pub places: [u8; 2],
}

pub(super) struct Runner<'r> {
    pub leaves: &'r [Leaf<'r>],
    /// A multiple of every alignment that a plan asks for.
    pub phases: u8,
    /// Which leaves have had an effect, by `LeafId`.
    pub fired: &'r mut [bool],
    /// The leaves that will have fired if the value being placed finds room.
    pub firing: Vec<LeafId>,
}

#[derive(Clone, Copy)]
struct Progress {
    state: State,
    outcome: Outcome,
    piece: usize,
}

impl Runner<'_> {
    /// Where a value with this plan goes, and the state after it.
    pub fn run(&mut self, plan: &[Attempt], state: State) -> Option<(Outcome, State)> {
        let pieces = [(Fit::Whole, ValueType::Aggregate); 2];
        let form = Form { cut: Cut::Whole, stack_bytes: 0, pieces };
        let mut progress = Progress { state, outcome: Outcome { form, places: [0; 2] }, piece: 0 };
        self.firing.clear();
        if !self.attempts(plan, &mut progress) {
            return None;
        }
        for leaf in &self.firing {
            self.fired[leaf.0] = true;
        }
        Some((progress.outcome, progress.state))
    }

    fn attempts(&mut self, plan: &[Attempt], progress: &mut Progress) -> bool {
        plan.iter().any(|attempt| self.attempt(attempt, progress))
    }

    fn attempt(&mut self, attempt: &Attempt, progress: &mut Progress) -> bool {
        let used = &mut progress.state.used_registers;
        let first_free = |leaf: LeafId, used: u64| {
            self.leaves[leaf.0].registers.iter().position(|register| used >> register & 1 == 0)
        };
        let (leaf, seat, place) = match *attempt {
            Attempt::Converted(leaf) => {
                self.firing.push(leaf);
                return false;
            }
            Attempt::AlignToPair(leaf) => {
                if let Some(odd) = first_free(leaf, *used).filter(|index| index % 2 == 1) {
                    *used |= 1 << self.leaves[leaf.0].registers[odd];
                    self.firing.push(leaf);
                }
                return false;
            }
            Attempt::Nowhere(leaf, cut) => {
                self.firing.push(leaf);
                progress.outcome.form.cut = cut;
                return true;
            }
            Attempt::Parts(cut, ref plans) => {
                let (mut trial, firing) = (*progress, self.firing.len());
                let placed = plans.iter().all(|plan| self.attempts(plan, &mut trial));
                if placed {
                    trial.outcome.form.cut = cut;
                    *progress = trial;
                } else {
                    self.firing.truncate(firing);
                }
                return placed;
            }
            Attempt::Register(leaf, seat) => {
                let Some(index) = first_free(leaf, *used) else { return false };
                let Leaf { registers, shadows, .. } = &self.leaves[leaf.0];
                *used |= 1 << registers[index] | shadows.get(index).map_or(0, |shadow| 1 << shadow);
                (leaf, seat, registers[index])
            }
            Attempt::Stack { leaf, seat, size, align, cut } => {
                *used |= mask(&self.leaves[leaf.0].shadows);
                let (phase, form) = (&mut progress.state.phase, &mut progress.outcome.form);
                let padding = phase.next_multiple_of(align) - *phase;
                let place = STACK_PLACES + form.stack_bytes + padding;
                *phase = (*phase + padding + size) % self.phases;
                form.stack_bytes += padding + size;
                form.cut = cut;
                (leaf, seat, place)
            }
        };
        self.firing.push(leaf);
        progress.outcome.form.pieces[progress.piece] = seat;
        progress.outcome.places[progress.piece] = place;
        progress.piece += 1;
        true
    }
}

/// One bit for each of `registers`.
pub(super) fn mask(registers: &[u8]) -> u64 {
    registers.iter().fold(0, |mask, register| mask | 1 << register)
}
