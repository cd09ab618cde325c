//! Variables, and the hidden ones that carry values across labels.
//!
//! Within a region a variable is only a name for the value last assigned to it.

use super::handles::{Kind, is_small_constant};
use super::{Builder, Value, Variable};
use crate::compiler::bounds::UNKNOWN_BITS;
use crate::compiler::record::{Op, Record, Ref, VariableRecord, flag};
use crate::compiler::{Error, Operation};
use crate::{Reg, Type};

impl<'a> Builder<'a> {
    /// A new variable. It is zero on entry to the function, wherever it is made.
    pub fn variable(&mut self, ty: Type) -> Variable {
        let ty = ty.resolve(self.is_rv64());
        let first = self.new_variable(self.word_type(ty), 0);
        if self.is_pair(ty) {
            self.new_variable(Type::I32, 0);
        }
        Variable(self.handle(Kind::Variable, ty, first))
    }

    /// A variable that lives in `reg`, across calls and returns, and starts with what is there.
    ///
    /// [`Config::reserve`](crate::Config::reserve) must have set `reg` aside. Firmware that is
    /// called keeps its value only if it is a register that C functions save.
    pub fn pinned(&mut self, reg: Reg, ty: Type) -> Variable {
        self.doing = Operation::Pinned;
        let ty = ty.resolve(self.is_rv64());
        let held_as = self.held_as(ty);
        let is_set_aside = self.config.reserved & 1 << (reg.index() & 63) != 0;
        let fits = !self.is_pair(ty) && held_as.is_float() == reg.is_float();
        let is_ours = crate::compiler::allocate::has_special_use(reg, self.config);
        if !is_set_aside || !fits || is_ours || !self.config.target.has_register(reg) {
            self.refuse(Error::Unsupported);
        }
        let (flags, none) = (held_as as u8 | flag::PINNED, Ref::NONE);
        let at = self.append_tagged(Op::VARIABLE, none, none, flags, reg.index().into(), none);
        Variable(self.handle(Kind::Variable, ty, at.reference()))
    }

    /// The present value of `variable`.
    pub fn get(&mut self, variable: Variable) -> Value {
        match self.word_variable(variable) {
            Some((at, record)) => self.read_record(at, record),
            None => self.get_any(variable),
        }
    }

    /// The record of `variable`, if it is this builder's and an `i32`, as most are.
    #[inline(always)]
    fn word_variable(&self, variable: Variable) -> Option<(Ref, VariableRecord<'a>)> {
        let at = self.unwrap_handle(Kind::Variable, Type::I32, variable.0);
        let record = self.made(at).filter(|record| record.op() == Op::VARIABLE)?;
        Some((at, VariableRecord(record)))
    }

    #[inline(never)]
    fn get_any(&mut self, variable: Variable) -> Value {
        self.doing = Operation::Get;
        let (at, _) = self.described(Kind::Variable, variable.0, Op::VARIABLE);
        let mut value = self.read(at);
        if self.is_pair(variable.ty()) {
            let end = self.function.end;
            let high = self.read(at.next());
            // There is a record at `end` only if that was the first read in this region.
            if let Some(new) = self.made(end) {
                new.mark(flag::UNUSED);
            }
            value = self.pair(value, high);
        }
        self.value(variable.ty(), value)
    }

    /// Assigns `value`, which has the variable's type, to `variable`.
    pub fn set(&mut self, variable: Variable, value: Value) {
        let source = self.unwrap_handle(Kind::Value, Type::I32, value.0);
        if let Some((at, record)) = self.word_variable(variable)
            && source >= self.region
            && (source < self.function.end || is_small_constant(source))
        {
            return self.write_record(at, source, record);
        }
        self.set_any(variable, value);
    }

    #[inline(never)]
    fn set_any(&mut self, variable: Variable, value: Value) {
        self.doing = Operation::Set;
        let (at, record) = self.described(Kind::Variable, variable.0, Op::VARIABLE);
        let mut value = self.operand(value, variable.ty());
        if self.is_pair(variable.ty()) {
            let high = self.high_half(value);
            self.write_record(at.next(), high, self.function.records.variable(at.next()));
            value = self.low_half(value);
        }
        self.write_record(at, value, VariableRecord(record));
    }

    /// The type of one register's worth of a `ty`.
    #[inline(always)]
    pub(super) fn word_type(&self, ty: Type) -> Type {
        if self.is_pair(ty) { Type::I32 } else { self.held_as(ty) }
    }

    #[inline(never)]
    fn new_variable(&mut self, ty: Type, flags: u8) -> Ref {
        // Before the first label its value is known. `Ref::ZERO` is for integer registers.
        let is_zero = self.region == Ref::FIRST && !ty.is_float();
        let stamp = if is_zero { self.region } else { Ref::NONE };
        let previous = self.function.last_variable;
        let at = self.append(Op::VARIABLE, ty as u8 | flags, Ref::ZERO, stamp, previous);
        self.function.last_variable = at;
        at
    }

    #[inline(never)]
    fn read(&mut self, at: Ref) -> Ref {
        self.read_record(at, self.function.records.variable(at)).reference()
    }

    /// The handle says `i32`, whatever the variable's type.
    #[inline(always)]
    fn read_record(&mut self, at: Ref, variable: VariableRecord<'_>) -> Value {
        if variable.stamp().get() == self.region {
            return self.value(Type::I32, variable.current().get());
        }
        self.first_read(at, variable)
    }

    #[inline(never)]
    fn first_read(&mut self, at: Ref, variable: VariableRecord<'_>) -> Value {
        let (mut op, mut flags, mut c) = (Op::GET, variable.0.ty() as u8, at);
        if variable.0.has(flag::PINNED) {
            (op, c) = (Op::READ_REGISTER, Ref::new(variable.0.tag.get().into()));
        } else {
            if !variable.0.has(flag::READ) {
                variable.0.mark(flag::READ);
                self.function.read_variables = self.function.read_variables.wrapping_add(1);
            }
            variable.current().set(self.function.end);
            variable.stamp().set(self.region);
            flags |= flag::ALIAS;
        }
        self.append_tagged(op, Ref::ZERO, Ref::ZERO, flags, UNKNOWN_BITS.into(), c)
    }

    #[inline(never)]
    fn write_record(&mut self, at: Ref, value: Ref, variable: VariableRecord<'_>) {
        if variable.0.has(flag::PINNED) {
            let reg = Ref::new(variable.0.tag.get().into());
            self.append_effect(Op::WRITE_REGISTER, 0, value, Ref::ZERO, reg);
            return;
        }
        let (end, region) = (self.function.end, self.region);
        if variable.stamp().get() == region
            && let Some(old) = self.made(variable.current().get())
            && old.c.get() == at
            && old.has(flag::ALIAS)
            && old.end.get() == Ref::NONE
        {
            old.end.set(end);
        }
        variable.current().set(value);
        variable.stamp().set(region);
        if !self.reachable {
            return;
        }
        if let Some(record) = self.made(value) {
            record.mark(flag::ASSIGNED);
            let op = record.op();
            if !record.has(flag::ALIAS)
                && (op.leaves_c_free() || op == Op::RECEIVE || op == Op::SELECT)
            {
                record.mark(flag::ALIAS);
                record.c.set(at);
                if value.next() == end {
                    return record.mark(flag::ASSIGNS);
                }
            }
        }
        self.append(Op::SET, 0, value, Ref::ZERO, at);
    }

    /// A value of this region that equals `at`, which an earlier region made in `record`.
    #[inline(never)]
    pub(super) fn bring_here(&mut self, at: Ref, record: &Record, ty: Type) -> Ref {
        if record.op() != Op::HALVES && record.op() != Op::WIDE_CONSTANT {
            return self.bring_word_here(at, self.word_type(ty));
        }
        let low = self.bring_word_here(record.a.get(), Type::I32);
        let high = self.bring_word_here(record.b.get(), Type::I32);
        self.pair(low, high)
    }

    #[inline(never)]
    fn bring_word_here(&mut self, at: Ref, ty: Type) -> Ref {
        let Some(record) = self.made(at) else { return at };
        if record.is_constant() || at >= self.region {
            return at;
        }
        if record.op() == Op::ADD && record.a.get() == Ref::STACK_POINTER {
            // The address of a slot is cheaper to make again than to keep.
            return self.stack_address(record.b.get());
        }
        if !record.has(flag::PROMOTED) {
            record.unmark(flag::UNUSED | flag::ALIAS);
            record.mark(flag::PROMOTED | flag::ASSIGNED);
            record.end.set(self.new_variable(ty, flag::HIDDEN));
        }
        self.read(record.end.get())
    }
}
