//! Calls, tail calls and returns.

use super::Allocator;
use super::code::{FAR_CALL, JUMP, NEAR_CALL};
use super::registers::NO_REGISTER;
use super::results::Results;
use super::roles::meets_traps;
use super::slots::Direction;
use crate::Address;
use crate::abi::{RETURN_ADDRESS, SECOND_SCRATCH, STACK_POINTER};
use crate::asm::word;
use crate::compiler::function::{Destination, Site};
use crate::compiler::record::{Op, Record, Ref, flag};
use crate::compiler::sets::{RegSet, register};
use crate::compiler::tables::primitive;

impl<'a> Allocator<'a> {
    /// The `SEND`s of the present record, last first.
    #[inline(always)]
    fn sends(&self) -> impl Iterator<Item = (Destination, Ref)> + use<'a> {
        let before = self.records.before(self.position).iter().rev();
        let sends = before.take_while(|record| record.op() == Op::SEND);
        sends.map(|send| (Destination(send.c.number()), send.a.get()))
    }

    /// Feeds the arguments to their registers, none of which is demanded, and stores the rest. Gives
    /// those registers. The callee's `pointer`, unless that is `NONE`, is one more argument.
    #[inline(never)]
    fn send(&mut self, pointer: Ref) -> RegSet {
        let (mut registers, mut rest) = (RegSet::EMPTY, pointer.index());
        for (to, value) in self.sends() {
            registers |= to.registers();
            if (to.registers() & self.allocatable).is_empty() {
                rest = 1;
            } else {
                self.feed(register(to.0), value);
            }
        }
        if rest != 0 {
            self.send_the_rest(pointer);
        }
        registers
    }

    /// These may take any register, so they run before the other arguments are put in theirs.
    #[inline(never)]
    fn send_the_rest(&mut self, pointer: Ref) {
        if pointer != Ref::NONE {
            self.feed(SECOND_SCRATCH, pointer);
        }
        for (to, value) in self.sends() {
            match to.site() {
                Site::Register(reg) if self.allocatable.contains(reg) => {}
                Site::Register(reg) => self.feed(reg, value),
                Site::Argument(offset) => {
                    let ty = self.records.at(value).value_type();
                    let from = self.read(value, NO_REGISTER);
                    self.access(Direction::Store, from, STACK_POINTER, offset as i32, ty);
                }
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
        if !record.has(flag::EFFECT) && !self.results.are_demanded() {
            self.results = Results::NONE;
            return;
        }
        let (callee, stack_bytes) = (self.callee(record), record.c.number() as i32);
        let kind = self.function.survivors.get(usize::from(record.tag.get()));
        let mut survivors = kind.map_or(RegSet::EMPTY, |&kind| kind - self.results.arriving);
        for (to, _) in self.sends() {
            survivors -= to.registers();
        }
        if callee.is_none() {
            survivors -= RegSet::of(SECOND_SCRATCH);
        }
        self.receive(survivors);
        self.inner.written |= !survivors | RegSet::of(RETURN_ADDRESS);

        self.shelter_floats(Direction::Load);
        self.move_stack(stack_bytes);
        self.slots.lower_stack(stack_bytes);
        match callee {
            None => self.code.emit(primitive::call_register(SECOND_SCRATCH)),
            Some(callee) if self.code.is_within(callee, NEAR_CALL) => {
                let call = word::jal(RETURN_ADDRESS, 0);
                trace!(Word(call));
                self.go_later(record, call, true);
            }
            // An address of 64 bits would take up to eight instructions.
            Some(callee)
                if self.config.target.is_rv64() && self.code.is_within(callee, FAR_CALL) =>
            {
                let call = word::jalr(RETURN_ADDRESS, 0, RETURN_ADDRESS);
                trace!(Word(call));
                self.code.put_word(call);
                trace!(Word(word::auipc(RETURN_ADDRESS, 0)));
                self.go_later(record, word::auipc(RETURN_ADDRESS, 0), true);
            }
            Some(callee) => {
                let low = word::low_part(callee.get() as i32);
                self.code.emit(word::jalr(RETURN_ADDRESS, low, RETURN_ADDRESS));
                let rest = (callee.get() as i64).wrapping_sub(low.into());
                self.load_wide_number(RETURN_ADDRESS, rest);
            }
        }
        self.send(if callee.is_none() { record.a.get() } else { Ref::NONE });
        self.move_stack(stack_bytes.wrapping_neg());
        self.slots.lower_stack(stack_bytes.wrapping_neg());
        self.shelter_floats(Direction::Store);
    }

    /// Keeps the invariant that traps keep floats, round a call in a convention that loses them.
    fn shelter_floats(&mut self, direction: Direction) {
        let floats = RegSet::from_mask(self.config.saved_floats());
        if floats.is_empty() || !self.function.loses_saved_floats || !meets_traps(self.function) {
            return;
        }
        let first = *self.float_refuge.get_or_insert_with(|| self.slots.set_aside(floats.size()));
        for (reg, slot) in floats.zip(first..) {
            self.access_frame(direction, reg, self.slots.offset(slot), self.save_type(reg).0);
        }
    }

    /// A return goes to an epilogue that is written once the frame is known.
    #[inline(always)]
    pub(super) fn leave(&mut self, record: &Record) {
        self.has_returns = true;
        if self.code.here() == self.code.end() {
            trace!(Epilogue(crate::trace::Exit::Return));
        } else if self.late.are_passed() {
            self.return_early(record, JUMP);
        } else {
            trace!(Epilogue(crate::trace::Exit::Return));
            self.code.go(JUMP, self.code.end());
        }
        // A result's register is not the caller's any more, whatever the convention saves.
        if let [.., before, only] = self.records.before(self.position)
            && (only.op() == Op::SEND && before.op() != Op::SEND)
            && let to = Destination(only.c.number())
            && !(to.registers() & self.allocatable).is_empty()
        {
            self.saved -= to.registers();
            return self.feed(register(to.0), only.a.get());
        }
        let results = self.send(Ref::NONE);
        self.saved -= results;
    }

    /// So does a tail call, with its callee in the second scratch register.
    #[inline(never)]
    pub(super) fn tail_call(&mut self, record: &'a Record) {
        trace!(Epilogue(crate::trace::Exit::TailCall));
        let (callee, mut pointer) = (self.callee(record), Ref::NONE);
        self.go_later(record, JUMP, true);
        // All tail calls share an epilogue, which restores them.
        self.transfer_late_saves(Direction::Store);
        match callee {
            Some(callee) => self.load_wide_number(SECOND_SCRATCH, callee.get() as i64),
            None => pointer = record.a.get(),
        }
        self.inner.written |= RegSet::of(SECOND_SCRATCH);
        self.send(pointer);
    }
}
