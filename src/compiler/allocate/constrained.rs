//! Instructions that cannot take just any registers: those that overwrite an operand, name only a
//! narrow class, or on RV32 keep 64 bits in an even and an odd register.
//!
//! Each such operand gets a register or a pair that is its own for the instruction, and is then fed
//! to it. A wide result is taken by the two `Receive`s that follow the record.

use super::Allocator;
use crate::abi::SCRATCH;
use crate::compiler::Error;
use crate::compiler::record::Ref;
use crate::compiler::roles::{COMPACT, NO_REGISTER, class_of};
use crate::compiler::select::Match;
use crate::compiler::sets::{RegSet, register};
use crate::compiler::tables::{
    HAS_PAIR_RULES, HAS_TIED_RULES, PAIR_REGISTERS, REGISTER_MASKS, Rule, rule_property,
};
use crate::{Feature, Reg};

/// The weights by which a pair is chosen.
const COPY: u32 = 2;
const EVICTION: u32 = 5;
const SAVE: u32 = 3;

/// The registers that are set aside for an instruction, and what must be fed to them.
struct Feeds {
    reserved: RegSet,
    pending: heapless::Vec<(Reg, Ref), 6>,
}

pub(super) fn both(even: Reg) -> [Reg; 2] {
    [even, register(u32::from(even.index()) | 1)]
}

pub(super) fn set_of([even, odd]: [Reg; 2]) -> RegSet {
    RegSet::of(even) | RegSet::of(odd)
}

impl Rule {
    pub(super) fn is_constrained(&self) -> bool {
        self.has_pairs()
            || (HAS_TIED_RULES && self.tied() < 3)
            || usize::from(self.mask()) < REGISTER_MASKS.len()
    }
}

impl Allocator<'_> {
    /// Whether the present record has a wide result, and a half of that is demanded.
    pub(super) fn has_demanded_pair(&self) -> bool {
        HAS_PAIR_RULES && self.calls.results.are_demanded()
    }

    pub(super) fn constrained_operation(&mut self, found: &Match, to: Reg) {
        if Feature::Zilsd.is_built() && self.pair_access(found) {
            return;
        }
        let Match { rule, captures: operands } = *found;
        let mask = REGISTER_MASKS.get(usize::from(rule.mask())).copied();
        let allowed = mask.map_or(RegSet::ALL, RegSet::from_mask);
        let (result, written) = self.constrained_result(rule, to, allowed);
        let mut feeds = Feeds { reserved: RegSet::EMPTY, pending: heapless::Vec::new() };
        if rule.properties & rule_property::EARLY_CLOBBER != 0 || rule.tied() < 3 {
            feeds.reserved = self.demand.reserve(written);
        }
        let has = |bits: u8, number: u8| bits.wrapping_shr(number.into()) & 1 != 0;
        let mut fields = [0, 0, 0, result.number() as i32];
        // Two operands that are the same can name one pair.
        let mut last_pair: Option<([Ref; 2], Reg)> = None;
        // Pairs go first, since a locked register spoils the pair that it is in.
        for wants_pair in [true, false] {
            for ((field, operand), number) in fields.iter_mut().zip(operands).zip(0..3) {
                let (is_pair, is_tied) =
                    (has(rule.registers / Rule::FIRST_PAIR, number), rule.tied() == number);
                if is_pair != wants_pair {
                    continue;
                } else if !has(rule.registers, number) {
                    let is_captured = number < 2 || rule.has_third();
                    *field =
                        is_captured.then(|| self.records.constant(operand)).flatten().unwrap_or(0);
                    continue;
                }
                let reg = if is_pair {
                    let halves = self.records.halves(operand);
                    if let Some((_, even)) = last_pair.filter(|it| it.0 == halves && !is_tied) {
                        *field = even.number() as i32;
                        continue;
                    }
                    let even = if is_tied { result } else { self.cheapest_pair(halves) };
                    last_pair = Some((halves, even));
                    for (reg, half) in both(even).into_iter().zip(halves) {
                        self.set_aside(reg, half, &mut feeds);
                    }
                    even
                } else if is_tied {
                    self.set_aside(result, operand, &mut feeds)
                } else if mask.is_some() {
                    let class = allowed & class_of(self.records.at(operand).value_type());
                    let reg = match self.place_of(operand).filter(|&reg| class.contains(reg)) {
                        Some(reg) => reg,
                        None => self.take(class, self.demand.free & class, COMPACT),
                    };
                    self.set_aside(reg, operand, &mut feeds)
                } else {
                    self.operand(operand, NO_REGISTER)
                };
                *field = reg.number() as i32;
            }
        }
        self.write_rule(found, &fields);
        self.demand.free |= feeds.reserved;
        feeds.pending.into_iter().for_each(|(reg, value)| self.feed(reg, value));
    }

    /// The register that the result's field names, and all that the result takes. A result of one
    /// word is demanded in `to`.
    fn constrained_result(&mut self, rule: &Rule, to: Reg, allowed: RegSet) -> (Reg, RegSet) {
        if rule.registers & Rule::RESULT_PAIR != 0 {
            let pair = both(self.cheapest_pair([1, 2].map(|step| self.position.after(step))));
            for (reg, step) in pair.into_iter().zip(1..) {
                self.records.at(self.position.after(step)).receiving().set_register(reg);
            }
            self.calls.results.arriving = set_of(pair);
            self.receive(RegSet::ALL);
            self.frame.written |= set_of(pair);
            return (pair[0], set_of(pair));
        }
        let Some(ty) = rule.result() else { return (NO_REGISTER, RegSet::EMPTY) };
        let (mut reg, class) = (to, allowed & class_of(ty));
        if to == NO_REGISTER || !class.contains(to) {
            reg = self.take(class, self.demand.free & class, COMPACT);
            self.frame.written |= RegSet::of(reg);
            if to != NO_REGISTER {
                self.out.copy(to, reg, ty);
            }
        }
        (reg, RegSet::of(reg))
    }

    /// The register in which `value` is demanded.
    pub(super) fn place_of(&self, value: Ref) -> Option<Reg> {
        self.stand_in(self.named(value)).record.register()
    }

    /// Locks `reg` for `value`, which must be fed to it unless it is there anyway.
    fn set_aside(&mut self, reg: Reg, value: Ref, feeds: &mut Feeds) -> Reg {
        if self.place_of(value) != Some(reg) {
            if (self.demand.occupied() - feeds.reserved).contains(reg) {
                self.evict(reg);
            }
            // There are at most three operands of two halves each.
            let _ = feeds.pending.push((reg, value));
        }
        feeds.reserved |= self.demand.reserve(RegSet::of(reg));
        reg
    }

    /// The even register of the unlocked pair that suits `halves` best.
    pub(super) fn cheapest_pair(&mut self, halves: [Ref; 2]) -> Reg {
        let cost = |(reg, half): (Reg, Ref)| match self.place_of(half) {
            Some(there) if there == reg => 0,
            there => {
                let is_needed = (self.demand.occupied() - self.demand.constants).contains(reg);
                u32::from(there.is_some()) * COPY
                    + u32::from(is_needed) * EVICTION
                    + u32::from((self.frame.costly | self.kept()).contains(reg)) * SAVE
            }
        };
        let open = self.demand.allocatable - self.demand.locked;
        let pairs = (RegSet::from_mask(PAIR_REGISTERS) & open).map(both);
        let best = pairs
            .filter(|&[_, odd]| open.contains(odd))
            .min_by_key(|pair| pair.iter().copied().zip(halves).map(cost).sum::<u32>());
        let Some([even, _]) = best else {
            self.out.fail(Error::TooFewRegisters);
            return SCRATCH;
        };
        even
    }
}
