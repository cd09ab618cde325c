//! Calls, tail calls and returns.

use super::frame::round_up;
use super::results::Results;
use super::{Allocator, Exit};
use crate::abi::{RETURN_ADDRESS, SCRATCH, SECOND_SCRATCH, STACK_POINTER};
use crate::asm::word;
use crate::compiler::emit::{Direction, FAR_CALL, NEAR_CALL};
use crate::compiler::record::{Destination, Flags, Kind, Location, Record, Ref};
use crate::compiler::roles::{NO_REGISTER, class_with};
use crate::compiler::sets::{REGISTERS, RegSet};
use crate::compiler::tables::primitive;
use crate::{Address, Type};

impl<'a> Allocator<'a> {
    /// The `Send`s of the present record, last first.
    pub(super) fn sends(&self) -> impl Iterator<Item = (Destination, Ref)> + use<'a> {
        let before = self.records.before(self.position).iter().rev();
        let sends = before.take_while(|record| record.kind() == Kind::Send);
        sends.map(|send| (send.sending().to(), send.taker().value()))
    }

    /// Feeds the arguments to their registers, none of which is demanded, and stores the rest. Gives
    /// those registers. The callee's `pointer`, unless that is `NONE`, is one more argument.
    pub(super) fn send(&mut self, pointer: Ref) -> RegSet {
        let (mut registers, mut has_others) = (RegSet::EMPTY, false);
        for (to, value) in self.sends() {
            registers |= to.registers();
            match to.location() {
                Location::Register(reg) if self.demand.allocatable.contains(reg) => {
                    self.feed(reg, value)
                }
                _ => has_others = true,
            }
        }
        // These may take any register, so they run before the other arguments are put in theirs.
        if pointer != Ref::NONE {
            self.feed(SECOND_SCRATCH, pointer);
        }
        for (to, value) in self.sends().take_while(|_| has_others) {
            match to.location() {
                Location::Register(reg) if self.demand.allocatable.contains(reg) => {}
                Location::Register(reg) => self.feed(reg, value),
                Location::Argument(offset) => {
                    let (from, ty) =
                        (self.read(value, NO_REGISTER), self.records.at(value).value_type());
                    self.out.access(Direction::Store, from, STACK_POINTER, offset as i32, ty);
                }
            }
        }
        registers
    }

    /// The address that a call or a tail call goes to, unless it goes through a pointer.
    pub(super) fn callee(&self, record: &Record) -> Option<Address> {
        if record.has(Flags::RECURSIVE) {
            return Some(self.own_address());
        }
        self.constant_address(record.call().callee())
    }

    pub(super) fn constant_address(&self, constant: Ref) -> Option<Address> {
        let address = self.records.word(constant)?;
        let is_rv64 = self.job.config.target.is_rv64();
        Some(Address::new(if is_rv64 { address as u64 } else { u64::from(address as u32) }))
    }

    pub(super) fn call(&mut self, record: &'a Record) {
        self.calls.previous = record.call().previous();
        if !record.has(Flags::EFFECT) && !self.calls.results.are_demanded() {
            self.calls.results = Results::NONE;
            return;
        }
        let kind = self.job.function.survivors.get(record.call().survivors() as usize);
        let mut survivors = kind.map_or(RegSet::EMPTY, |&kind| kind - self.calls.results.arriving);
        for (to, _) in self.sends() {
            survivors -= to.registers();
        }
        if self.callee(record).is_none() {
            survivors -= RegSet::of(SECOND_SCRATCH);
        }
        if self.scope.is_cold && self.job.config.optimizes() {
            return self.cold_call(record, survivors);
        }
        self.write_call(record, survivors);
        self.frame.written |= RegSet::of(RETURN_ADDRESS);
    }

    /// A call that keeps what it overwrites below the frame, so that hot code need not make room.
    #[inline(never)]
    fn cold_call(&mut self, record: &'a Record, survivors: RegSet) {
        self.make_constants();
        let kept = self.demand.occupied() - survivors - self.calls.results.registers();
        let size = self.frame.slots.size;
        let bytes = kept.size().wrapping_add(1).wrapping_mul(size);
        let bytes = round_up(bytes, self.job.function.convention.stack_alignment());
        let outgoing = bytes.wrapping_add(record.call().stack_bytes());
        self.frame.outgoing_bytes = self.frame.outgoing_bytes.max(outgoing);
        let mut holders = [0u16; REGISTERS];

        self.lower_stack(bytes as i32);
        self.load_kept(kept, &mut holders);
        self.write_call(record, survivors);
        self.store_kept(kept, &holders);
        self.lower_stack((bytes as i32).wrapping_neg());
    }

    /// Frees the `kept` registers for a cold call, and notes the position of what each held.
    fn load_kept(&mut self, kept: RegSet, holders: &mut [u16; REGISTERS]) {
        self.out.access(Direction::Load, RETURN_ADDRESS, STACK_POINTER, 0, Type::I32);
        let mut offset = 0i32;
        for (reg, at) in kept.zip(holders) {
            offset = offset.wrapping_add(self.frame.slots.size as i32);
            let holder = self.holder(reg);
            *at = holder.at.index() as u16;
            self.release(reg, holder.record);
            let ty = holder.record.value_type();
            self.out.access(Direction::Load, reg, STACK_POINTER, offset, ty);
        }
    }

    fn store_kept(&mut self, kept: RegSet, holders: &[u16; REGISTERS]) {
        let mut offset = 0i32;
        for (reg, &at) in kept.zip(holders) {
            offset = offset.wrapping_add(self.frame.slots.size as i32);
            let (holder, class) = (self.named(Ref::new(at.into())), class_with(reg));
            self.demand.locked = RegSet::EMPTY;
            let from = holder.record.register().unwrap_or_else(|| {
                let open = self.demand.free & class;
                let from = if open.contains(reg) { reg } else { self.take(class, open, class) };
                self.occupy(from, holder)
            });
            let ty = holder.record.value_type();
            self.out.access(Direction::Store, from, STACK_POINTER, offset, ty);
        }
        self.out.access(Direction::Store, RETURN_ADDRESS, STACK_POINTER, 0, Type::I32);
    }

    /// From here back the stack pointer is `bytes` lower.
    fn lower_stack(&mut self, bytes: i32) {
        if bytes != 0 {
            self.out.add_constant(STACK_POINTER, STACK_POINTER, bytes, SCRATCH);
            self.frame.slots.lower_stack(bytes);
        }
    }

    fn write_call(&mut self, record: &'a Record, survivors: RegSet) {
        let (callee, stack_bytes) = (self.callee(record), record.call().stack_bytes() as i32);
        self.receive(survivors);
        self.frame.written |= !survivors - RegSet::of(RETURN_ADDRESS);
        self.shelter_floats(Direction::Load);
        self.lower_stack(stack_bytes);
        match callee {
            None => self.out.emit(primitive::call_register(SECOND_SCRATCH)),
            Some(callee) => self.call_address(callee),
        }
        self.send(if callee.is_none() { record.call().callee() } else { Ref::NONE });
        self.lower_stack(stack_bytes.wrapping_neg());
        self.shelter_floats(Direction::Store);
    }

    pub(super) fn call_address(&mut self, callee: Address) {
        // An address of 64 bits would take up to eight instructions.
        let reach = if self.job.config.target.is_rv64() { FAR_CALL } else { NEAR_CALL };
        if self.out.is_within(callee, reach) {
            return self.out.call(callee);
        }
        let low = word::low_part(callee.get() as i32);
        self.out.emit(word::jalr(RETURN_ADDRESS, low, RETURN_ADDRESS));
        self.out.load_wide_number(RETURN_ADDRESS, (callee.get() as i64).wrapping_sub(low.into()));
    }

    /// Keeps the invariant that traps keep floats, round a call in a convention that loses them.
    fn shelter_floats(&mut self, direction: Direction) {
        let (function, config) = (self.job.function, self.job.config);
        let floats = RegSet::from_mask(config.saved_floats() & !config.reserved);
        if floats.is_empty() || !function.traits.loses_saved_floats || !function.meets_traps() {
            return;
        }
        let frame = &mut self.frame;
        let first = *frame.float_refuge.get_or_insert_with(|| frame.slots.set_aside(floats.size()));
        for (reg, slot) in floats.zip(first..) {
            frame.access(
                &mut self.out,
                direction,
                reg,
                frame.slots.offset(slot),
                config.whole(reg).0,
            );
        }
    }

    /// A return goes to an epilogue that is written once the frame is known.
    pub(super) fn leave(&mut self) {
        self.consider_setting_aside();
        let is_early = self.position < self.job.plan.prologue_after;
        let exit = self.exit(if is_early { Exit::EarlyReturn } else { Exit::Return });
        self.out.jump(exit);
        // A result's register is not the caller's any more, whatever the convention saves.
        let results = self.send(Ref::NONE);
        self.frame.saved -= results;
    }
}
