//! Calls, tail calls and returns.

use super::Allocator;
use super::choice::Purpose;
use super::registers::class_of;
use crate::abi::SECOND_SCRATCH;
use crate::asm::SpliceId;
use crate::compiler::function::{Destination, Site};
use crate::compiler::record::{Op, Record, Ref};
use crate::compiler::sets::RegSet;
use crate::compiler::tables::primitive;
use crate::{Address, Reg};

/// How a call finds its callee.
#[derive(Clone, Copy)]
enum Route {
    Own,
    At(Address),
    Through(Reg),
}

impl<'a> Allocator<'a> {
    /// The `SEND`s of the present record.
    fn sends(&self) -> impl Iterator<Item = &'a Record> + use<'a> {
        let before = self.records.range(Ref::FIRST, self.position);
        before.iter().rev().take_while(|record| record.op() == Op::SEND)
    }

    /// Plans the moves of the arguments, and gives the registers that they go to.
    #[inline(never)]
    fn plan_sends(&mut self) -> RegSet {
        self.move_count = 0;
        let mut registers = RegSet::EMPTY;
        for send in self.sends() {
            let to = Destination(send.c.number());
            if let Site::Register(reg) = to.site() {
                registers |= RegSet::of(reg);
                // A result's register is not the caller's any more, whatever the convention saves.
                if self.records.at(self.position).op() != Op::CALL {
                    self.saved -= RegSet::of(reg);
                    self.guarded -= RegSet::of(reg);
                }
            }
            self.plan_move(to, send.a.get());
        }
        registers
    }

    /// A pointer stays where it is unless that is in `doomed`.
    #[inline(never)]
    fn plan_route(&mut self, record: &Record, doomed: RegSet) -> Route {
        let callee = record.a.get();
        if record.b.get() == Ref::ONE {
            return Route::Own;
        } else if let Some(address) = self.records.word(callee) {
            let unsigned = if self.config.target.is_rv64() {
                address as u64
            } else {
                u64::from(address as u32)
            };
            return Route::At(Address::new(unsigned));
        }
        match self.register_of(self.records.at(callee)) {
            Some(reg) if !doomed.contains(reg) => Route::Through(reg),
            _ => {
                self.plan_move(Destination::register(SECOND_SCRATCH), callee);
                Route::Through(SECOND_SCRATCH)
            }
        }
    }

    #[inline(never)]
    pub(super) fn call(&mut self, record: &Record) {
        self.ensure_frame();
        let arguments = self.plan_sends();
        let route = self.plan_route(record, arguments);
        let mut survivors = self
            .function
            .survivors
            .get(usize::from(record.tag.get()))
            .copied()
            .unwrap_or(RegSet::EMPTY);
        survivors -= arguments;
        if let Route::Through(SECOND_SCRATCH) = route {
            survivors -= RegSet::of(SECOND_SCRATCH);
        }
        let after = self.records.range(self.position.next(), self.function.end).iter();
        for result in after.take_while(|record| record.op() == Op::RECEIVE) {
            survivors -= RegSet::of(crate::compiler::sets::register(result.c.number()));
        }
        // What the callee overwrites and this function must keep, this function saves.
        self.will_save((self.costly - survivors) | RegSet::of(crate::abi::RETURN_ADDRESS));

        let mut refuges = self.free() & survivors;
        for reg in self.occupied - self.constants - survivors {
            let value = self.holder(reg).get();
            let live = self.records.at(value);
            if live.end.get() <= self.position {
                continue;
            }
            let is_clean = self.slots.slot_of(live).is_some();
            let open = refuges & class_of(live.ty());
            // A value that is in a slot already is not worth saving another register for.
            let open = if is_clean { open & self.cheap() } else { open };
            if let Some(refuge) = self.best_of(open, Purpose::AcrossCall) {
                refuges -= RegSet::of(refuge);
                self.plan_move(Destination::register(refuge), value);
            } else {
                self.spill(reg);
            }
        }
        self.stack_bias = record.c.number();
        self.move_stack((self.stack_bias as i32).wrapping_neg());
        self.write_moves();
        match route {
            Route::Own => self.code.call_label(super::START),
            Route::At(address) => self.code.call(address),
            Route::Through(reg) => self.code.emit(primitive::call_register(reg)),
        }
        let stack_bytes = core::mem::take(&mut self.stack_bias);
        self.move_stack(stack_bytes as i32);

        for reg in self.occupied - survivors {
            self.vacate(reg);
        }
        for planned in self.planned_moves() {
            if let Site::Register(reg) = planned.to().site()
                && survivors.contains(reg)
            {
                self.occupy(reg, planned.value());
            }
        }
        for send in self.sends() {
            self.release_if_done(send.a.get());
        }
        if let Route::Through(_) = route {
            self.release_if_done(record.a.get());
        }
    }

    /// A return or a tail call.
    #[inline(never)]
    pub(super) fn leave(&mut self, record: &Record) {
        let arguments = self.plan_sends();
        if record.op() == Op::RETURN {
            self.write_moves();
            return self.write_return();
        }
        let route = self.plan_route(record, arguments | self.saved);
        self.write_moves();
        if self.is_framed {
            self.code.splice(SpliceId::Epilogue);
        }
        match route {
            Route::Own => self.code.jump(super::START),
            Route::At(address) => self.code.jump_to(address),
            Route::Through(reg) => self.code.emit(primitive::jump_register(reg)),
        }
    }
}
