//! Which register to take next, and which to give up.

use super::Allocator;
use super::registers::Holder;
use super::roles::class_of;
use crate::abi::SCRATCH;
use crate::compiler::Error;
use crate::compiler::record::{Op, Ref, VariableRecord, flag};
use crate::compiler::sets::{RegSet, register};
use crate::compiler::tables::{COMPACT_REGISTERS, ZERO_REGISTER};
use crate::{Reg, Type};

/// The registers that most compressed instructions can name. Values that are soon gone get them.
pub(super) const COMPACT: RegSet = RegSet::from_mask(COMPACT_REGISTERS);
/// How many records back eviction looks for the next uses. It bounds the cost of each eviction.
const LOOKBEHIND: usize = 40;

impl<'a> Allocator<'a> {
    /// Gives a register to `holder`, which stands for `value` and has none, and locks it.
    #[inline(never)]
    pub(super) fn place(&mut self, holder: Holder<'a>, value: Ref, mut hint: Reg) -> Reg {
        let (class, op) = (class_of(holder.record.value_type()), holder.record.op());
        let mut open = (self.free() & class) - self.locked;
        let (mut born, mut liked) = (value, COMPACT);
        let mut own = None;
        if op == Op::VARIABLE {
            if self.records.at(value).op() == Op::GET && self.inner.head != Ref::NONE {
                born = self.inner.head;
            }
            if !self.inner.variables.meets(VariableRecord(holder.record).bit()) {
                open = open.narrowed(!self.inner.kept);
            } else if self.inner.kept.contains(hint) {
                hint = ZERO_REGISTER;
            }
            (own, liked) = (Some(holder.last_register()), !COMPACT);
        } else if op == Op::RECEIVE && !self.inner.kept.contains(hint) {
            own = Some(register(holder.record.b.number()))
                .filter(|&it| !self.inner.kept.contains(it));
        }
        if self.last_call > born {
            open = open.narrowed(self.call_safe);
        }
        let reg = match own {
            Some(own) if open.contains(own) => own,
            _ if open.contains(hint) => hint,
            _ => self.take(class, open, liked),
        };
        holder.record.mark(flag::ASSIGNED);
        holder.record.tag.set(reg.index());
        self.holder(reg).set(holder.at);
        self.occupied |= RegSet::of(reg);
        self.locked |= RegSet::of(reg);
        reg
    }

    /// `read` for a constant. In a loop it gets a register that the loop has not written, if there
    /// is one, and is then made before the loop.
    #[inline(never)]
    pub(super) fn read_constant(&mut self, constant: Ref) -> Reg {
        let mut reg = register(self.tag_of(constant).get().into());
        if constant == Ref::ZERO {
            return ZERO_REGISTER;
        } else if self.holder(reg).get() != constant {
            let class = class_of(self.records.at(constant).value_type());
            let open = (self.free() & class) - self.locked;
            let unwritten = open - self.inner.written;
            if !(unwritten & self.inner.hoisted).contains(reg) {
                let lasting = unwritten - self.inner.kept;
                if self.inner.head == Ref::NONE || lasting.is_empty() {
                    reg = self.take(class, open, !COMPACT);
                } else {
                    reg = self.best_of(lasting, !COMPACT);
                    self.inner.hoisted |= RegSet::of(reg);
                    self.inner.kept |= RegSet::of(reg);
                }
            }
            self.occupy(reg, constant);
            self.constants |= RegSet::of(reg);
        }
        self.locked |= RegSet::of(reg);
        reg
    }

    /// A free register for a result that goes nowhere else, or only to a slot.
    pub(super) fn take_brief(&mut self, ty: Type) -> Reg {
        self.take(class_of(ty), (self.free() & class_of(ty)) - self.locked, COMPACT)
    }

    /// One of the free registers `open`, or one of `class` that is evicted for the purpose.
    #[inline(never)]
    pub(super) fn take(&mut self, class: RegSet, open: RegSet, liked: RegSet) -> Reg {
        if (open - self.inner.kept - self.costly).is_empty() {
            let held = (self.allocatable & class & self.occupied) - self.locked;
            let mut victims = (held & self.constants) - self.inner.kept;
            if open.is_empty() && victims.is_empty() {
                victims = self.furthest_used(held);
            }
            if let Some(victim) = victims.lowest() {
                self.evict(victim);
                return victim;
            }
        }
        self.best_of(open, liked)
    }

    /// The best of the free registers `open`.
    #[inline(never)]
    pub(super) fn best_of(&mut self, open: RegSet, liked: RegSet) -> Reg {
        let best = open.narrowed(!self.inner.kept).narrowed(!self.costly).narrowed(liked);
        let Some(reg) = best.lowest() else {
            // `allocatable` guarantees that something is open, except in a user's narrow class.
            self.fail(Error::TooFewRegisters);
            return SCRATCH;
        };
        self.costly -= RegSet::of(reg);
        reg
    }

    /// Those of the occupied `candidates` that are best given up.
    #[inline(always)]
    fn furthest_used(&self, mut candidates: RegSet) -> RegSet {
        let mut at = self.position.next();
        for record in self.records.range(Ref::FIRST, at).iter().rev().take(LOOKBEHIND) {
            at = at.previous();
            // A field that is no operand can only match by chance, which merely spoils the choice.
            for mut operand in [at, record.a.get(), record.b.get(), record.c.get()] {
                let named = self.records.at(operand);
                if named.has(flag::ALIAS) {
                    operand = named.c.get();
                }
                let reg = register(self.tag_of(operand).get().into());
                if self.holder(reg).get() == operand {
                    candidates = candidates.narrowed(!RegSet::of(reg));
                }
            }
        }
        candidates.narrowed(self.constants).narrowed(!self.inner.kept)
    }
}
