//! Parameters, calls, tail calls and returns.

use super::Allocator;
use super::code::JUMP;
use super::registers::{Holder, NO_REGISTER};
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
use crate::{Address, Type};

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

    #[inline(always)]
    pub(super) fn is_demanded(&self, result: Ref) -> bool {
        let record = self.stand_in(result).record;
        record.register().is_some() || self.is_wanted_in_slot(record)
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
        let (mut arriving, mut present, mut are_all_met) = (RegSet::EMPTY, RegSet::EMPTY, true);
        for result in self.results() {
            let reg = register(self.records.at(result).b.number());
            let record = self.stand_in(result).record;
            arriving |= RegSet::of(reg);
            self.note_assigned(record);
            match record.register() {
                _ if self.is_wanted_in_slot(record) => are_all_met = false,
                Some(there) if there == reg => self.release(record, reg),
                there => are_all_met &= there.is_none(),
            }
            present |= record.register().map_or(RegSet::EMPTY, RegSet::of);
        }
        survivors -= arriving;
        for reg in self.occupied() - survivors - present {
            self.displace(reg, survivors);
        }
        if !are_all_met {
            self.move_results(arriving);
        }
        #[cfg(all(feature = "trace", not(target_os = "none")))]
        super::intent::note_results(self.records, self.results());
    }

    /// Meets the demand for those results that are wanted elsewhere than they arrive.
    #[inline(always)]
    fn move_results(&mut self, arriving: RegSet) {
        for result in self.results() {
            let reg = register(self.records.at(result).b.number());
            let Holder { at, record } = self.stand_in(result);
            if record.register() != Some(reg) && self.is_demanded(result) {
                if self.occupied().contains(reg) {
                    self.displace(reg, !arriving);
                }
                self.force(at, reg);
            }
            if self.is_wanted_in_slot(record) {
                self.meet_slot(record, reg);
            }
            if record.register().is_some() {
                self.release(record, reg);
            }
        }
    }

    /// Feeds the arguments to their registers, none of which is demanded, and stores the rest.
    #[inline(never)]
    fn send(&mut self, pointer: Option<Ref>) {
        // What may take any register runs first, while those of the other arguments are not yet needed.
        let mut is_done = true;
        let pointer = pointer.map(|pointer| (Site::Register(SECOND_SCRATCH), pointer));
        for is_last_round in [false, true] {
            let (mut sends, mut pointer) = (self.sends(), pointer);
            while let Some((site, value)) = pointer.take().or_else(|| sends.next()) {
                let is_ours = matches!(site, Site::Register(reg) if self.allocatable.contains(reg));
                is_done &= is_ours;
                match site {
                    _ if is_ours == is_last_round => {}
                    Site::Register(reg) => self.feed(reg, value),
                    Site::Argument(offset) => {
                        let ty = self.records.at(value).value_type();
                        let from = self.read(value, NO_REGISTER);
                        self.access(Direction::Store, from, STACK_POINTER, offset as i32, ty);
                    }
                }
            }
            if is_done {
                return;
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
        self.send(pointer);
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
        self.send(pointer);
    }

    /// Steers the variables that the parameters start in to the registers that those come in.
    #[inline(always)]
    pub(super) fn hint_parameters(&mut self) {
        self.position = Ref::STACK_POINTER;
        for parameter in self.results() {
            let record = self.records.at(parameter);
            if record.has(flag::ALIAS | flag::PROMOTED) {
                let variable = self.stand_in(parameter).record;
                variable.tag.set(record.b.number() as u8);
                if record.has(flag::ASSIGNS | flag::PROMOTED) {
                    variable.mark(flag::PARAMETER);
                }
            }
        }
    }

    /// Meets what is still demanded at the top of the function: constants, parameters, and the
    /// variables that can be read before they are assigned.
    #[inline(always)]
    pub(super) fn enter_function(&mut self, has_exact_liveness: bool) {
        (self.position, self.locked) = (Ref::STACK_POINTER, RegSet::EMPTY);
        self.make_constants(RegSet::ALL);
        for (_, variable) in all_variables(self.function) {
            if !variable.0.has(flag::READ) || variable.0.has(flag::PARAMETER) {
                continue;
            }
            let reg = self.define(variable.0);
            if reg == NO_REGISTER {
                continue;
            } else if variable.0.has(flag::HIDDEN)
                && has_exact_liveness
                && variable.bit() != VarSet::UNTRACKED
            {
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
