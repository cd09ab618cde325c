//! Parameters, calls, tail calls and returns.

use super::Allocator;
use super::code::JUMP;
use super::registers::{Holder, NO_HINT};
use super::roles::is_float;
use super::slots::Direction;
use crate::abi::{RETURN_ADDRESS, SECOND_SCRATCH, STACK_POINTER};
use crate::asm::word;
use crate::compiler::Error;
use crate::compiler::analysis::all_variables;
use crate::compiler::function::{Destination, Site};
use crate::compiler::record::{Op, Record, Ref, flag};
use crate::compiler::sets::{RegSet, VarSet, register};
use crate::compiler::tables::primitive;
use crate::{Address, Reg, Type};

/// A `RECEIVE`, and what stands for its value.
#[derive(Clone, Copy)]
pub(super) struct Received<'a> {
    reg: Reg,
    holder: Holder<'a>,
}

impl<'a> Allocator<'a> {
    /// The `RECEIVE`s that follow the present record.
    #[inline(always)]
    pub(super) fn results(&self) -> impl Iterator<Item = Ref> + use<'a> {
        let (records, mut at) = (self.records, self.position);
        core::iter::from_fn(move || {
            at = at.next();
            (records.get(at)?.op() == Op::RECEIVE).then_some(at)
        })
    }

    #[inline(never)]
    fn received(&self, at: Ref) -> Received<'a> {
        let record = self.records.at(at);
        Received { reg: register(record.b.number()), holder: self.stand_in(at, record) }
    }

    pub(super) fn is_demanded(&self, result: Ref) -> bool {
        let holder = self.received(result).holder;
        self.register_of(holder).is_some() || self.is_wanted_in_slot(holder)
    }

    /// The `SEND`s of the present record, last first.
    #[inline(always)]
    fn sends(&self) -> impl Iterator<Item = (Site, Ref)> + use<'a> {
        let (records, mut at) = (self.records, self.position);
        core::iter::from_fn(move || {
            at = at.previous();
            let send = records.get(at).filter(|send| send.op() == Op::SEND)?;
            Some((Destination(send.c.number()).site(), send.a.get()))
        })
    }

    #[inline(never)]
    fn argument_registers(&self) -> RegSet {
        self.sends().fold(RegSet::EMPTY, |set, (site, _)| match site {
            Site::Register(reg) => set | RegSet::of(reg),
            Site::Argument(_) => set,
        })
    }

    /// Meets the demand for the present record's results, and moves all other demand to `survivors`.
    #[inline(never)]
    pub(super) fn receive(&mut self, mut survivors: RegSet) {
        let mut results = RegSet::EMPTY;
        for result in self.results() {
            let Received { reg, holder } = self.received(result);
            survivors -= RegSet::of(reg);
            results |= self.register_of(holder).map_or(RegSet::EMPTY, RegSet::of);
        }
        for reg in self.occupied - survivors - results {
            self.displace(reg, survivors);
        }
        for result in self.results() {
            let Received { reg, holder } = self.received(result);
            let (present, needs_store) = (self.register_of(holder), self.is_wanted_in_slot(holder));
            if present != Some(reg) && (present.is_some() || needs_store) {
                if self.occupied.contains(reg) {
                    self.displace(reg, RegSet::ALL);
                }
                self.force(holder, reg);
            }
            if needs_store {
                self.meet_slot(holder, reg);
            }
            self.note_assigned(holder);
        }
        for reg in self.occupied - survivors {
            self.vacate(reg);
        }
        #[cfg(all(feature = "trace", not(target_os = "none")))]
        super::intent::note_results(self.records, self.results());
    }

    /// Feeds the arguments to their registers, none of which is demanded, and stores the rest.
    #[inline(never)]
    fn send(&mut self, registers: RegSet, pointer: Option<Ref>) {
        self.locked = registers;
        if let Some(pointer) = pointer {
            self.feed(SECOND_SCRATCH, pointer);
        }
        let mut has_stack_arguments = false;
        for (site, value) in self.sends() {
            self.locked = registers;
            match site {
                Site::Register(reg) => self.feed(reg, value),
                Site::Argument(_) => has_stack_arguments = true,
            }
        }
        if !has_stack_arguments {
            return;
        }
        for (site, value) in self.sends() {
            if let Site::Argument(offset) = site {
                self.locked = RegSet::EMPTY;
                let (from, ty) = (self.read(value, NO_HINT), self.records.at(value).value_type());
                self.access(Direction::Store, from, STACK_POINTER, offset as i32, ty);
            }
        }
    }

    /// The address that a call or a tail call goes to, unless it goes through a pointer.
    #[inline(never)]
    pub(super) fn callee(&self, record: &Record) -> Option<Address> {
        if record.b.get() == Ref::ONE {
            return Some(self.code.address);
        }
        let address = self.records.word(record.a.get())?;
        let is_rv64 = self.config.target.is_rv64();
        Some(Address::new(if is_rv64 { address as u64 } else { u64::from(address as u32) }))
    }

    #[inline(never)]
    pub(super) fn call(&mut self, record: &'a Record) {
        self.last_call = record.end.get();
        if !record.has(flag::EFFECT) && !self.results().any(|result| self.is_demanded(result)) {
            return;
        }
        let (callee, stack_bytes) = (self.callee(record), record.c.number() as i32);
        let pointer = callee.is_none().then_some(record.a.get());
        let arguments = self.argument_registers();
        let kind = self.function.survivors.get(usize::from(record.tag.get()));
        let mut survivors = kind.map_or(RegSet::EMPTY, |&kind| kind - arguments);
        if pointer.is_some() {
            survivors -= RegSet::of(SECOND_SCRATCH);
        }
        self.receive(survivors);
        self.inner.written |= !survivors | RegSet::of(RETURN_ADDRESS);

        self.move_stack(stack_bytes);
        self.slots.lower_stack(stack_bytes);
        match callee {
            None => self.code.emit(primitive::call_register(SECOND_SCRATCH)),
            Some(callee) if self.code.is_near(callee) => {
                let call = word::jal(RETURN_ADDRESS, 0);
                trace!(Word(call));
                self.go_later(record, call, true);
            }
            Some(callee) => {
                let low = word::low_part(callee.get() as i32);
                self.code.emit(word::jalr(RETURN_ADDRESS, low, RETURN_ADDRESS));
                let rest = (callee.get() as i64).wrapping_sub(low.into());
                self.load_wide_number(RETURN_ADDRESS, rest);
            }
        }
        self.send(arguments, pointer);
        self.move_stack(stack_bytes.wrapping_neg());
        self.slots.lower_stack(stack_bytes.wrapping_neg());
    }

    /// A return or a tail call. Each goes to an epilogue that is written once the frame is known.
    #[inline(never)]
    pub(super) fn leave(&mut self, record: &'a Record) {
        let (arguments, mut pointer) = (self.argument_registers(), None);
        // A result's register is not the caller's any more, whatever the convention saves.
        self.saved -= arguments;
        trace!(Epilogue(super::intent::exit(record.op() == Op::TAIL_CALL)));
        if record.op() == Op::RETURN {
            self.has_returns = true;
            self.code.go(JUMP, self.code.end());
        } else {
            let callee = self.callee(record);
            pointer = callee.is_none().then_some(record.a.get());
            self.go_later(record, JUMP, true);
            if let Some(callee) = callee {
                self.load_wide_number(SECOND_SCRATCH, callee.get() as i64);
            }
            self.inner.written |= RegSet::of(SECOND_SCRATCH);
        }
        self.send(arguments, pointer);
    }

    /// Steers the variables that the parameters start in to the registers that those come in.
    #[inline(always)]
    pub(super) fn hint_parameters(&mut self) {
        self.position = Ref::STACK_POINTER;
        for parameter in self.results() {
            let Received { reg, holder } = self.received(parameter);
            holder.record.tag.set(reg.index());
            if self.records.at(parameter).has(flag::PROMOTED) {
                holder.record.mark(flag::PARAMETER);
            }
        }
    }

    /// Meets what is still demanded at the top of the function: constants, parameters, and the
    /// variables that can be read before they are assigned.
    #[inline(always)]
    pub(super) fn enter_function(&mut self, has_exact_liveness: bool) {
        (self.position, self.locked) = (Ref::STACK_POINTER, RegSet::EMPTY);
        self.make_constants(RegSet::ALL);
        for (at, variable) in all_variables(self.function) {
            let (holder, is_hidden) = (self.named(at), variable.0.has(flag::HIDDEN));
            if !variable.0.has(flag::READ) || variable.0.has(flag::PARAMETER) {
                continue;
            }
            let Some(reg) = self.define(holder) else { continue };
            if is_hidden && has_exact_liveness && variable.bit() != VarSet::UNTRACKED {
                self.fail(Error::UndefinedValue);
            }
            match variable.0.value_type() {
                ty @ Type::F64 if is_float(ty) => self.code.emit(primitive::zero_f64(reg)),
                _ => self.load_constant(reg, Ref::ZERO),
            }
        }
        trace!(Step(crate::trace::Step::ENTRY));
        self.receive(RegSet::EMPTY);
    }
}
