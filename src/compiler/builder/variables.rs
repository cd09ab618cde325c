//! Variables, and the hidden ones that carry values across labels.
//!
//! Within a region a variable is only a name for the value last assigned to it.

use super::handles::Handle;
use super::{Builder, IntoValue, Value, Variable};
use crate::compiler::record::{Flags, Kind, Op, Record, Ref};

use crate::compiler::Operation;
use crate::compiler::tables::property;
use crate::{Reg, Type};

impl<'a> Builder<'a> {
    /// A new variable. It is zero on entry to the function, wherever it is made.
    pub fn variable(&mut self, ty: Type) -> Variable {
        self.make_room();
        let ty = ty.resolve(self.is_rv64());
        self.function.counts.newcomers =
            self.function.counts.newcomers.wrapping_add(1 + u32::from(self.is_pair(ty)));
        let first = self.new_variable(self.word_type(ty), Flags::NONE);
        if self.is_pair(ty) {
            self.new_variable(Type::I32, Flags::NONE);
        }
        Variable(self.handle(Handle::Variable, ty, first))
    }

    /// The present value of `variable`.
    pub fn get(&mut self, variable: Variable) -> Value {
        self.doing = Operation::Get;
        let Some((at, record)) = self.described(Handle::Variable, variable.0) else {
            return self.value(variable.ty(), Ref::ZERO);
        };
        let is_pair = self.is_pair(variable.ty());
        let value = if is_pair { self.read_pair(at, record) } else { self.read(at, record) };
        self.issue(variable.ty(), value)
    }

    fn read_pair(&mut self, at: Ref, record: &Record) -> Ref {
        let (low, end) = (self.read(at, record), self.function.end);
        let high = self.high_variable(at).map_or(Ref::ZERO, |it| self.read(at.next(), it));
        // There is a record at `end` only if that was the first read in this region.
        self.made(end).inspect(|new| new.mark(Flags::UNUSED));
        self.pair(low, high)
    }

    /// Assigns `value`, which has the variable's type, to `variable`.
    #[inline]
    pub fn set<V: IntoValue>(&mut self, variable: Variable, value: V) {
        let value = value.into_value(self, variable.ty());
        self.set_to_value(variable, value);
    }

    fn set_to_value(&mut self, variable: Variable, value: Value) {
        self.begin(Operation::Set);
        let Some((at, record)) = self.described(Handle::Variable, variable.0) else { return };
        let mut value = self.operand(value, variable.ty());
        if self.is_pair(variable.ty())
            && let Some(high) = self.high_variable(at)
        {
            self.write(at.next(), high, self.high_half(value));
            value = self.low_half(value);
        }
        self.write(at, record, value);
    }

    /// The variable of the high half that goes with `low`. It is missing only after an error.
    pub(super) fn high_variable(&self, low: Ref) -> Option<&'a Record> {
        self.made(low.next()).filter(|record| record.kind() == Kind::Variable)
    }

    /// The type of one register's worth of a `ty`.
    pub(super) fn word_type(&self, ty: Type) -> Type {
        if self.is_pair(ty) { Type::I32 } else { self.held_as(ty) }
    }

    pub(super) fn new_variable(&mut self, ty: Type, flags: Flags) -> Ref {
        // Before the first label its value is known. `Ref::ZERO` is for integer registers.
        let is_zero = self.flow.region == Ref::FIRST && !ty.is_float();

        let previous = self.function.last_variable;
        self.function.last_variable =
            self.append(Kind::Variable, Flags::of(ty) | flags, |record| {
                record.variable().set_previous(previous);
                record.current().set_value(Ref::ZERO).set_region(if is_zero {
                    Ref::FIRST
                } else {
                    Ref::NONE
                });
            });
        self.function.last_variable
    }

    #[inline(always)]
    pub(super) fn read(&mut self, at: Ref, variable: &Record) -> Ref {
        let current = variable.current();
        if current.region() == self.flow.region {
            current.value()
        } else {
            self.read_anew(at, variable)
        }
    }

    fn read_anew(&mut self, at: Ref, variable: &Record) -> Ref {
        let (current, flags) = (variable.current(), Flags::of(variable.ty()));
        if variable.has(Flags::PINNED) {
            return self.read_register(variable.fixed().register(), variable.ty());
        }
        self.note_read(variable);
        let get =
            self.append(Kind::Get, flags | Flags::ALIAS, |it| _ = it.binding().set_variable(at));

        current.set_value(get).set_region(self.flow.region);
        get
    }

    pub(super) fn note_read(&mut self, variable: &Record) {
        if !variable.has(Flags::READ) {
            variable.mark(Flags::READ);
            let counts = &mut self.function.counts;
            counts.read_variables = counts.read_variables.wrapping_add(1);
        }
    }

    pub(super) fn read_register(&mut self, reg: Reg, ty: Type) -> Ref {
        self.append(Kind::ReadRegister, Flags::of(ty), |record| {
            _ = record.fixed().set_register(reg)
        })
    }

    pub(super) fn write_register(&mut self, reg: Reg, value: Ref) {
        self.append_effect(Kind::WriteRegister, Flags::NONE, |record| {
            record.fixed().set_register(reg);
            record.taker().set_value(value);
        });
    }

    fn write(&mut self, at: Ref, variable: &Record, value: Ref) {
        if variable.has(Flags::PINNED) {
            return self.write_register(variable.fixed().register(), value);
        }
        let (end, region, current) = (self.function.end, self.flow.region, variable.current());
        if current.region() == region
            && let Some(old) = self.made(current.value()).filter(|old| old.has(Flags::ALIAS))
            && (old.binding().variable(), old.binding().until()) == (at, Ref::NONE)
        {
            old.binding().set_until(end);
        }
        current.set_value(value).set_region(region);
        if !self.flow.is_reachable {
            return;
        }
        if let Some(record) = self.made(value) {
            record.mark(Flags::NEEDED);
            let has_room = match record.kind() {
                Kind::Operation => !record.operation().op().has(property::THREE_OPERANDS),
                kind => matches!(kind, Kind::Receive | Kind::Select),
            };
            if has_room && !record.has(Flags::ALIAS) {
                record.mark(Flags::ALIAS);
                record.binding().set_variable(at);
                if value.next() == end {
                    return record.mark(Flags::ASSIGNS);
                }
            }
        }
        self.append(Kind::Set, Flags::NONE, |record| {
            record.assignment().set_variable(at);
            record.taker().set_value(value);
        });
    }

    /// A value of this region that equals `at`, which an earlier region made in `record`.
    pub(super) fn bring_here(&mut self, at: Ref, record: &Record, ty: Type) -> Ref {
        if !matches!(record.kind(), Kind::Halves | Kind::WideConstant) {
            return self.bring_word_here(at, self.word_type(ty));
        }
        let low = self.bring_word_here(record.pair().low(), Type::I32);
        let high = self.bring_word_here(record.pair().high(), Type::I32);
        self.pair(low, high)
    }

    fn bring_word_here(&mut self, at: Ref, ty: Type) -> Ref {
        let Some(record) = self.made(at).filter(|it| !it.is_constant()) else { return at };
        if record.is(Op::ADD)
            && record.operation().first() == Ref::STACK_POINTER
            && self.known(record.operation().second()).is_some()
        {
            // The address of a slot is cheaper to make again than to keep.
            return self.stack_address(record.operation().second());
        }
        let hidden = self.promote(record, ty);
        if hidden == Ref::NONE { hidden } else { self.read(hidden, self.at(hidden)) }
    }

    /// The hidden variable of the value that has `record`.
    pub(super) fn promote(&mut self, record: &Record, ty: Type) -> Ref {
        if !record.has(Flags::PROMOTED) {
            record.unmark(Flags::UNUSED.when(record.kind() == Kind::Get) | Flags::ALIAS);
            record.mark(Flags::PROMOTED | Flags::NEEDED);
            record.binding().set_hidden(self.new_variable(ty, Flags::HIDDEN));
            self.function.traits.has_hidden_variables = true;
            self.function.counts.newcomers = self.function.counts.newcomers.wrapping_add(1);
        }
        record.binding().hidden()
    }
}
