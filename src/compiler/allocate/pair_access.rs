//! Zilsd's loads and stores. One instruction moves both halves only where they are in an even and
//! an odd register anyway, or can be for nothing. Elsewhere it would need copies, so each half gets
//! an instruction of its own.

use super::Allocator;
use super::constrained::{both, set_of};
use crate::compiler::emit::Direction;
use crate::compiler::record::{Kind, Op, Ref};
use crate::compiler::roles::NO_REGISTER;
use crate::compiler::select::{Match, encode};
use crate::compiler::sets::RegSet;
use crate::compiler::tables::PAIR_REGISTERS;
use crate::{Reg, Type};

const HALF_BYTES: i32 = 4;

impl Allocator<'_> {
    /// Writes the present record and says so, if it is such an access.
    pub(super) fn pair_access(&mut self, found: &Match) -> bool {
        let record = self.records.at(self.position);
        if record.is(Op::LOAD_PAIR) {
            self.load_pair(found);
        } else if record.is(Op::STORE_PAIR) {
            self.store_pair(found);
        }
        record.is(Op::LOAD_PAIR) || record.is(Op::STORE_PAIR)
    }

    fn load_pair(&mut self, found: &Match) {
        let halves = [1, 2].map(|step| self.position.after(step));
        let mut places = halves.map(|half| self.place_of(half));
        let is_only_in_slot = |half: Ref| {
            let holder = self.stand_in(self.named(half)).record;
            holder.register().is_none() && self.is_wanted_in_slot(holder)
        };
        if halves.into_iter().any(is_only_in_slot) {
            places = both(self.cheapest_pair(halves)).map(Some);
        }
        let mut arriving = RegSet::EMPTY;
        for (half, reg) in halves.into_iter().zip(places) {
            let Some(reg) = reg else { continue };
            self.records.at(half).receiving().set_register(reg);
            arriving |= RegSet::of(reg);
        }
        self.calls.results.arriving = arriving;
        self.receive(RegSet::ALL);
        self.frame.written |= arriving;
        let base = self.operand(found.captures[0], NO_REGISTER);
        self.write_access(found, Direction::Load, base, places);
    }

    fn store_pair(&mut self, found: &Match) {
        let [pointer, _, value] = found.captures;
        let halves = self.records.halves(value);
        let base = self.operand(pointer, NO_REGISTER);
        let pair = self.pair_for_nothing(halves);
        let mut places = [None; 2];
        for ((place, half), hint) in places.iter_mut().zip(halves).zip(pair) {
            *place = Some(self.operand(half, hint));
        }
        self.write_access(found, Direction::Store, base, places);
    }

    /// A pair of which each register has its half already, or is free to have it.
    fn pair_for_nothing(&self, halves: [Ref; 2]) -> [Reg; 2] {
        let spare = self.demand.free - self.frame.costly - self.kept();
        let suits = |(reg, half): (Reg, Ref)| match self.place_of(half) {
            Some(there) => there == reg,
            None => spare.contains(reg) && self.records.at(half).kind() != Kind::Get,
        };
        let mut pairs = (RegSet::from_mask(PAIR_REGISTERS) & self.demand.allocatable).map(both);
        pairs.find(|pair| pair.iter().copied().zip(halves).all(suits)).unwrap_or([NO_REGISTER; 2])
    }

    fn write_access(
        &mut self,
        found: &Match,
        direction: Direction,
        base: Reg,
        places: [Option<Reg>; 2],
    ) {
        let [pointer, offset, stored] = found.captures;
        let offset = offset.small_value();
        if let ([Some(low), Some(high)], [step]) = (places, found.rule.steps())
            && (RegSet::from_mask(PAIR_REGISTERS) & self.demand.allocatable).contains(low)
            && set_of(both(low)) == set_of([low, high])
        {
            let [base, low] = [base, low].map(|reg| reg.number() as i32);
            self.out.emit_unmoved(encode(step, [base, offset, low, low]));
            return self.note_pattern(found);
        }
        let [low, high] = places;
        let mut words = [(high, offset.wrapping_add(HALF_BYTES)), (low, offset)];
        // The instruction that is written first runs last, and only that may overwrite the base.
        if low == Some(base) {
            words.reverse();
        }
        for (reg, offset) in words {
            reg.inspect(|&reg| self.out.access(direction, reg, base, offset, Type::I32));
        }
        // No pattern tells the trace what these read.
        self.note_guard(pointer, base);
        if direction == Direction::Store {
            let halves = self.records.halves(stored).into_iter().zip(places);
            halves.for_each(|(half, reg)| self.note_guard(half, reg.unwrap_or(NO_REGISTER)));
        }
    }
}
