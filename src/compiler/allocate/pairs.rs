//! Instructions that keep a 64-bit operand or result in an even and an odd register, on RV32.
//!
//! The halves stay independent values, which are brought together only for the instruction. A
//! copy made for that belongs to no value, so its lock is all that keeps it. A wide result is
//! taken by the two `RECEIVE`s that follow the record.

use super::choice::Purpose;
use super::registers::INTEGERS;
use super::slots::Slots;
use super::{Allocator, NO_REGISTER};
use crate::Reg;
use crate::abi::SCRATCH;
use crate::compiler::analysis::Hint;
use crate::compiler::record::{Record, Ref};
use crate::compiler::select::encode;
use crate::compiler::sets::{RegSet, register};
use crate::compiler::tables::{PAIR_REGISTERS, Rule};

/// The weights by which a pair is chosen. A copy is one instruction.
const COPY: u32 = 2;
const DISPLACEMENT: u32 = 3;
const SAVE: u32 = 3;

fn both(even: Reg) -> [Reg; 2] {
    [even, register(u32::from(even.index()) | 1)]
}

impl<'a> Allocator<'a> {
    #[inline(never)]
    pub(super) fn operation_in_pairs(&mut self, record: &'a Record, rule: &Rule) {
        let operands = [record.a.get(), record.b.get(), record.c.get()];
        let has = |bits: u8, number: u8| bits.wrapping_shr(number.into()) & 1 != 0;
        let is_pair = |number: u8| has(rule.registers / Rule::FIRST_PAIR, number);
        let mut fields = [0; 3];
        // Pairs go first, since a locked register spoils the pair that it is in.
        let mut last = None;
        for ((field, operand), number) in fields.iter_mut().zip(operands).zip(0..3) {
            if is_pair(number) {
                let (halves, is_tied) = (self.records.halves(operand), rule.tied() == number);
                let even = match last {
                    Some((gathered, even)) if gathered == halves && !is_tied => even,
                    _ => self.gather(halves, is_tied),
                };
                (last, *field) = (Some((halves, even)), even.number() as i32);
            }
        }
        for ((field, operand), number) in fields.iter_mut().zip(operands).zip(0..3) {
            if !has(rule.registers, number) {
                *field = self.records.constant(operand).unwrap_or(0);
            } else if !is_pair(number) {
                *field = self.use_register(operand).number() as i32;
            }
        }
        for (operand, number) in operands.into_iter().zip(0..3) {
            if is_pair(number) {
                self.records
                    .halves(operand)
                    .into_iter()
                    .for_each(|half| self.release_if_done(half));
            } else if has(rule.registers, number) {
                self.release_if_done(operand);
            }
        }
        self.reading = core::mem::replace(&mut self.locked, RegSet::EMPTY);
        let mut result = SCRATCH;
        if rule.result().is_some() {
            result = self.choose_result(record, INTEGERS, self.reading);
            self.define(record, result);
        } else {
            Slots::clear(record);
            record.tag.set(NO_REGISTER);
        }
        if rule.registers & Rule::RESULT_PAIR != 0 {
            result = self.receive_pair(
                fields.get(usize::from(rule.tied())).map(|&tied| register(tied as u32)),
            );
        }
        let [a, b, c] = fields;
        trace!(Pattern);
        for step in rule.steps() {
            self.code.emit(encode(step, [a, b, c, result.number() as i32]));
        }
    }

    /// Brings `halves` into a pair and locks it. One that `is_overwritten` holds nothing that lives on.
    fn gather(&mut self, halves: [Ref; 2], is_overwritten: bool) -> Reg {
        let may_stay = |this: &Self, reg: Reg, half: Ref| {
            let dies =
                this.records.varying(half).is_some_and(|half| half.end.get() <= this.position);
            this.holder(reg).get() == half && (dies || !is_overwritten)
        };
        let even = self.cheapest_pair(|this, pair| {
            let cost = |(reg, half)| match may_stay(this, reg, half) {
                true => Some(0),
                false => this.cost_of_emptying(reg).map(|cost| cost.wrapping_add(COPY)),
            };
            pair.into_iter()
                .zip(halves)
                .try_fold(0u32, |sum, half| Some(sum.wrapping_add(cost(half)?)))
        });
        let pair = both(even);
        self.locked |= RegSet::of(pair[0]) | RegSet::of(pair[1]);
        for (reg, half) in pair.into_iter().zip(halves) {
            if !may_stay(self, reg, half) {
                // A value that moves away also stays where it was, until something is written there.
                let is_there = self.holder(reg).get() == half;
                self.empty(reg, self.locked);
                if !is_there {
                    self.copy_to_register(reg, half);
                }
            }
        }
        even
    }

    /// Empties a pair for the result, unless that is `tied` to one, and tells the `RECEIVE`s.
    fn receive_pair(&mut self, tied: Option<Reg>) -> Reg {
        let receives = [1, 2].map(|distance| self.records.at(self.position.after(distance)));
        let wanted = receives.map(|receive| match Hint::of(receive) {
            Hint::Register(reg) => Some(reg),
            Hint::Variable(var) => self.preferred(var),
            Hint::None => None,
        });
        let even = tied.unwrap_or_else(|| {
            self.cheapest_pair(|this, pair| {
                pair.into_iter().zip(wanted).try_fold(0u32, |sum, (reg, wanted)| {
                    let copy = if wanted.is_some_and(|wanted| wanted != reg) { COPY } else { 0 };
                    Some(sum.wrapping_add(this.cost_of_emptying(reg)?).wrapping_add(copy))
                })
            })
        });
        let pair = both(even);
        for (reg, receive) in pair.into_iter().zip(receives) {
            self.empty(reg, self.reading | RegSet::of(pair[0]) | RegSet::of(pair[1]));
            receive.c.set_number(reg.index().into());
        }
        even
    }

    /// The even register of the allocatable pair with the least `cost`, which is `None` for one
    /// that cannot serve.
    fn cheapest_pair(&mut self, cost: impl Fn(&Self, [Reg; 2]) -> Option<u32>) -> Reg {
        let pairs = (RegSet::from_mask(PAIR_REGISTERS) & self.allocatable).map(both);
        let pairs = pairs.filter(|&[_, odd]| self.allocatable.contains(odd));
        let best = pairs
            .filter_map(|pair| Some((cost(self, pair)?, pair[0])))
            .min_by_key(|&(cost, _)| cost);
        self.lacks_registers |= best.is_none();
        best.map_or(SCRATCH, |(_, even)| even)
    }

    fn cost_of_emptying(&self, reg: Reg) -> Option<u32> {
        let is_needed = ((self.occupied - self.constants) | self.hoisted).contains(reg);
        let save = if self.cheap().contains(reg) { 0 } else { SAVE };
        (!self.locked.contains(reg)).then_some(if is_needed { DISPLACEMENT } else { save })
    }

    /// Makes `reg` ready to be written. Its value goes to a slot, or to a register not `avoided`.
    fn empty(&mut self, reg: Reg, avoided: RegSet) {
        if self.occupied.contains(reg) {
            let refuge = self.best_of((self.free() & INTEGERS) - avoided, Purpose::Brief);
            match refuge.filter(|_| !self.constants.contains(reg)) {
                Some(refuge) => self.relocate(reg, refuge),
                None => self.evict(reg),
            }
        }
        self.touch(reg);
    }
}
