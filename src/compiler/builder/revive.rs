//! Gives a handle of a finished segment a record in the present one, when it is first used there.

use super::handles::{Handle, key_of};
use super::{Builder, Value};
use crate::Type;
use crate::compiler::record::{Flags, Kind, Op, Record, Ref};
use crate::compiler::segment::{Entry, Key, Knowledge, Sort};
use crate::compiler::sets::register;
use crate::compiler::{Error, Limit};

/// How many bits of a slot's word are its alignment.
pub(super) const ALIGNMENT_BITS: u32 = 5;

impl<'a> Builder<'a> {
    pub(super) fn entries_of(&self, key: Key) -> &'a [Entry] {
        self.function.segments().map_or(&[], |segments| segments.find(key))
    }

    /// Whether `bits` are a handle of this kind from a finished segment.
    pub(super) fn is_older(&self, kind: Handle, bits: u32) -> bool {
        self.function.segments().is_some_and(|it| {
            Handle::parts(bits).0 == kind
                && (it.carried.first_brand.get()..self.brand).contains(&bits)
        })
    }

    /// The record for the variable, the label or the slot that has these `bits`.
    #[inline(never)]
    pub(super) fn revive(&mut self, kind: Handle, bits: u32) -> Option<(Ref, &'a Record)> {
        let is_variable = kind == Handle::Variable && Handle::parts(bits).0 == kind;
        let recent = self
            .function
            .segments()
            .filter(|_| is_variable)
            .and_then(|it| it.recent_variable(key_of(bits)));
        let found = recent
            .and_then(|at| Some((at, self.made(at).filter(|it| it.kind() == Kind::Variable)?)));
        found.or_else(|| self.revive_by_search(kind, bits))
    }

    #[inline(never)]
    fn revive_by_search(&mut self, kind: Handle, bits: u32) -> Option<(Ref, &'a Record)> {
        if let ([entry], true) = (self.entries_of(key_of(bits)), self.is_older(kind, bits)) {
            if entry.record() == Ref::NONE {
                self.make_record(entry, bits);
            }
            let record = self.at(entry.record());
            if kind != Handle::Value && kind.suits(record.kind()) {
                return Some((entry.record(), record));
            }
        }
        self.refuse_handle(kind, bits);
        None
    }

    fn make_record(&mut self, entry: &Entry, bits: u32) {
        let (word, ty) = (entry.word(), Handle::parts(bits).1);
        let at = match entry.sort() {
            Sort::Variable => {
                self.revive_variable(entry);
                if let ([high], true) =
                    (self.entries_of(key_of(bits.wrapping_add(1))), self.is_pair(ty))
                {
                    self.revive_variable(high);
                    self.recall(high, entry.record());
                }
                return;
            }
            Sort::Pinned => self.append_pinned(register(word), self.held_as(ty)),
            Sort::Label => {
                let flags = Flags::BOUND_EARLIER.when(entry.is_bound());
                let is_wanted = entry.border().is_some();
                self.append(Kind::Label, flags | Flags::WANTED.when(is_wanted), |record| {
                    is_wanted.then(|| record.label().set_first_edge(Ref::ELSEWHERE));
                })
            }
            Sort::Slot => self.append(Kind::Slot, Flags::NONE, |record| {
                let align_log2 = word % (1 << ALIGNMENT_BITS);
                record.frame_slot().set_offset(word >> ALIGNMENT_BITS).set_align_log2(align_log2);
            }),
            Sort::Constant | Sort::Value => return,
        };
        entry.set_record(at);
    }

    /// Gives a variable's `high` half the value that it is known to have, if any.
    fn recall(&mut self, high: &Entry, low: Ref) {
        let value = match high.knowledge() {
            _ if self.flow.region != self.flow.resumed || self.error.is_some() => return,
            Knowledge::Nothing => return,
            Knowledge::Zero => Ref::ZERO,
            Knowledge::Sign => {
                let low = self.read(low, self.at(low));
                self.apply2(Op::SHR_S, Type::I32, low, Ref::tiny(31))
            }
        };
        self.at(high.record()).current().set_value(value).set_region(self.flow.region);
    }

    /// What will be known about a variable after a cut here.
    pub(super) fn knowledge_of(&self, variable: &Entry) -> Knowledge {
        let value_of = |at| {
            let current = self.made(at).filter(|it| it.kind() == Kind::Variable)?.current();
            (current.region() == self.flow.region).then(|| current.value())
        };
        match value_of(variable.record()) {
            None if self.flow.region == self.flow.resumed => variable.knowledge(),
            Some(Ref::ZERO) => Knowledge::Zero,
            Some(high)
                if value_of(variable.record().previous())
                    .is_some_and(|low| self.is_sign_of(high, low)) =>
            {
                Knowledge::Sign
            }
            _ => Knowledge::Nothing,
        }
    }

    pub(super) fn revive_variable(&mut self, entry: &Entry) {
        if entry.record() == Ref::NONE && entry.is(Sort::Variable) {
            let at = self.new_variable(entry.ty(), Flags::NONE);
            if at != Ref::NONE {
                self.at(at).tenant().set_slot(entry.slot());
            }
            entry.set_record(at);
        }
    }

    /// An operand of this region that equals `value`, which a finished segment made.
    pub(super) fn revive_value(&mut self, value: Value) -> Option<Ref> {
        if value.reference().is_small() {
            return Some(value.reference());
        }
        match self.entries_of(key_of(value.0)) {
            [word] => self.revive_word(word, value),
            [high, low] => {
                let (low, high) = (self.revive_word(low, value)?, self.revive_word(high, value)?);
                Some(self.pair(low, high))
            }
            _ => None,
        }
    }

    fn revive_word(&mut self, entry: &Entry, value: Value) -> Option<Ref> {
        let at = match entry.sort() {
            Sort::Constant => self.constant_word(entry.word(), value.ty()),
            Sort::Value => {
                let hidden = self.entries_of(Key::from_word(entry.word())).first()?;
                self.revive_variable(hidden);
                let record = self.made(hidden.record()).filter(|it| it.kind() == Kind::Variable)?;
                self.read(hidden.record(), record)
            }
            _ => return None,
        };
        // It shows that the value is still in use.
        entry.set_record(at);
        Some(at)
    }

    /// The low and any high word of `value`, if it is a constant of a finished segment.
    pub(super) fn older_constant(&self, value: Value) -> Option<(i32, Option<i32>)> {
        let bits = |entry: &Entry| (entry.is(Sort::Constant)).then(|| entry.word() as i32);
        match self.entries_of(key_of(value.0)) {
            _ if !self.is_older(Handle::Value, value.0) => None,
            [] if value.reference().is_small() => Some((value.reference().small_value(), None)),
            [word] => Some((bits(word)?, None)),
            [high, low] => Some((bits(low)?, Some(bits(high)?))),
            _ => None,
        }
    }

    /// Fails for a handle that names nothing here. If the builder has dropped it unasked, more
    /// workspace would have kept it.
    #[cold]
    pub(super) fn refuse_handle(&mut self, kind: Handle, bits: u32) {
        let was_dropped = self.is_older(kind, bits) && self.has_cut_itself();
        match was_dropped {
            true if self.stack.whole.len() > 2 * Ref::NEVER.words_before() => {
                self.fail(Error::Limit(Limit::Operations))
            }
            true => self.fail(Error::WorkspaceFull),
            false => self.refuse(Error::ForeignHandle),
        }
    }
}
