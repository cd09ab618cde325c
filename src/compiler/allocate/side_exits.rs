//! Side exits: a branch to a jump and a table, which says where each value is already.
//!
//! The jump leaves the table's address in the scratch register. Code that all the exits share then
//! stores the registers that any table names, calls the handler, and returns.

use super::prologue::Layout;
use super::{Allocator, Exit, Extension};
use crate::abi::{Placer, RETURN_ADDRESS, SCRATCH, STACK_POINTER};
use crate::compiler::emit::Direction;
use crate::compiler::record::{Destination, Flags, Kind, Location, Record, Ref};
use crate::compiler::roles::{class_of, survivors};
use crate::compiler::sets::{REGISTERS, RegSet};
use crate::compiler::side_exit::{FAR, IN_MEMORY, KIND_BITS, LONG, SHORT};
use crate::{Feature, Reg, Type};

pub(crate) static SIDE_EXITS: Extension = Extension {
    write: |it, record| it.side_exit(record),
    finish: |it, frame| it.finish_side_exits(frame),
    thread_jumps: None,
};

impl Allocator<'_> {
    /// How far above the stack pointer the shared code stores `reg`. The return address has the
    /// place of register zero, and the frame starts after the last.
    fn exit_offset(&self, index: u32) -> u32 {
        index.wrapping_mul(self.frame.slots.size)
    }

    fn exit_bytes(&self) -> u32 {
        self.exit_offset(if self.job.config.float_bytes() == 0 { 32 } else { REGISTERS as u32 })
    }

    fn side_exit(&mut self, record: &Record) {
        self.end_doom();
        let test = (record.kind() == Kind::TrapIf).then(|| self.test(record));
        let aside = test.map(|_| self.out.begin_aside());
        let before = self.records.before(self.position).iter().rev();
        let sends = before.take_while(|it| it.kind() == Kind::Send);
        let words_of = |send: &Record| match send.sending().to().location() {
            Location::Argument(words) => words,
            Location::Register(_) => 0,
        };
        let count = sends.clone().fold(0u32, |sum, send| sum.wrapping_add(words_of(send)));
        // Each word takes an odd number of halfwords, and the code after them must be aligned.
        if count % 2 != 0 && !self.job.config.target.has(Feature::Zca) {
            self.out.emit_data(0);
        }
        sends.for_each(|send| self.write_places(send, words_of(send)));
        self.out.emit_data(count);
        self.out.emit_data(record.leaving().number());
        let shared = self.exit(Exit::Side);
        self.out.jump_and_link(SCRATCH, shared);
        if let Some((test, aside)) = test.zip(aside) {
            let start = self.out.end_aside(aside);
            self.out.branch(test, start);
        }
        // The handler is called as if from cold code, and gives the result.
        let config = self.job.config;
        self.frame.written |=
            !survivors(config.abi.convention(), config) - RegSet::of(RETURN_ADDRESS);
        self.frame.outgoing_bytes = self.frame.outgoing_bytes.max(self.exit_bytes());
        self.exit(Exit::Return);
    }

    /// Writes where the `words` of what `send` takes are, the last first.
    #[allow(clippy::useless_conversion, reason = "`Word` varies")]
    fn write_places(&mut self, send: &Record, words: u32) {
        let value = send.taker().value();
        let constant = self.records.word(value).map(i64::from);
        let offset = if constant.is_none() { self.hold_for_exit(send) } else { 0 };
        for index in (0..words).rev() {
            let bits = constant.map(|bits| (if index == 0 { bits } else { bits >> 32 }) as i32);
            let (number, [short, long], fits) = match bits {
                None => {
                    let distance = (offset / 4).wrapping_add(index);
                    (distance, [IN_MEMORY, FAR], distance >> (u16::BITS - KIND_BITS) == 0)
                }
                Some(bits) => {
                    let kept = (bits as i16) << KIND_BITS >> KIND_BITS;
                    (bits as u32, [SHORT, LONG], i32::from(kept) == bits)
                }
            };
            if !fits {
                self.out.emit_data(number >> u16::BITS);
                self.out.emit_data(number);
            }
            self.out.emit_data(if fits { number << KIND_BITS | short } else { long });
        }
    }

    /// Demands what `send` takes wherever that costs least, and gives its offset for the table.
    fn hold_for_exit(&mut self, send: &Record) -> u32 {
        let value = send.taker().value();
        let holder = self.stand_in(self.named(value));
        let open = self.demand.free & class_of(holder.record.value_type());
        let idle = match holder.record.kind() {
            Kind::Variable => self.home_of(holder.record).filter(|&home| open.contains(home)),
            _ if self.is_wanted_in_slot(holder.record) || self.calls.previous > value => None,
            Kind::Receive if open.contains(holder.record.receiving().register()) => {
                Some(holder.record.receiving().register())
            }
            _ => (open - self.frame.costly - self.kept()).highest(),
        };
        let reg = holder.record.register().or_else(|| self.still_in_place(holder));
        if let Some(reg) = reg.or_else(|| Some(self.occupy(idle?, holder))) {
            send.sending().set_to(Destination::register(reg));
            send.mark(Flags::NEEDED);
            return self.exit_offset(reg.index().into());
        }
        self.want_in_slot(holder.record);
        let offset = self.frame.offset_of(holder.record);
        // For the trace. There is no room for the distance past the front end's own slots.
        send.sending()
            .set_to(Destination::argument(offset.wrapping_sub(self.frame.slots.offset(0))));
        offset.wrapping_add(self.exit_bytes())
    }

    fn finish_side_exits(&mut self, _: &Layout) {
        let (mut named, mut handler) = (RegSet::EMPTY, Ref::NONE);
        for record in self.job.function.body() {
            match record.kind() {
                Kind::Send if record.has(Flags::NEEDED) => {
                    named |= record.sending().to().registers()
                }
                _ if record.is_side_exit() => handler = record.leaving().handler(),
                _ => {}
            }
        }
        let (config, bytes) = (self.job.config, self.exit_bytes() as i32);
        let Some((shared, handler)) =
            self.needed_exit(Exit::Side, false).zip(self.constant_address(handler))
        else {
            return;
        };
        let end = self.exit(Exit::Return);
        self.out.jump(end);
        self.out.add_constant(STACK_POINTER, STACK_POINTER, bytes, SCRATCH);
        self.out.access(Direction::Load, RETURN_ADDRESS, STACK_POINTER, 0, Type::I32);
        self.call_address(handler);
        let mut placer = Placer::arguments(config.abi.convention(), &config.target);
        for from in [SCRATCH, STACK_POINTER] {
            let to = Reg::from_index_wrapping(placer.registers(Type::I32).first as u8);
            self.out.copy(to, from, Type::I32);
        }
        for reg in named {
            let offset = self.exit_offset(reg.index().into()) as i32;
            self.out.access(Direction::Store, reg, STACK_POINTER, offset, config.whole(reg).0);
        }
        self.out.access(Direction::Store, RETURN_ADDRESS, STACK_POINTER, 0, Type::I32);
        self.out.add_constant(STACK_POINTER, STACK_POINTER, bytes.wrapping_neg(), SCRATCH);
        self.out.bind(shared, false);
    }
}
