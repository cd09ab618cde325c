//! Ways out of a function that hand some of its values to the firmware.

use super::control::When;
use super::handles::Handle;
use super::room::SITE;
use super::{Builder, Value, Variable};
use crate::compiler::allocate::SIDE_EXITS;
use crate::compiler::record::{Destination, Flags, Kind, Record, Ref};
use crate::compiler::{Error, Limit, Operation};
use crate::{Address, Type};

/// How many registers' worth one exit can hand over.
const MOST_WORDS: usize = 1024;

/// Something whose value a side exit hands over. A variable that is named here, and not
/// [read](Builder::get), gets no register for the exit's sake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[allow(missing_docs, clippy::exhaustive_enums, reason = "these are the two kinds of handle")]
pub enum Live {
    Value(Value),
    Variable(Variable),
}

impl From<Value> for Live {
    fn from(value: Value) -> Live {
        Live::Value(value)
    }
}

impl From<Variable> for Live {
    fn from(variable: Variable) -> Live {
        Live::Variable(variable)
    }
}

impl Builder<'_> {
    /// Names the firmware function that this function's side exits call. It is an
    /// `extern "C" fn(SideExit)` with this function's result, and this function then returns what that returns.
    ///
    /// This function must have the ABI's own convention, and at most one result: a pointer, or an
    /// integer of up to 32 bits.
    pub fn handle_side_exits(&mut self, handler: Address) {
        self.begin(Operation::SideExit);
        let is_plain = self.function.convention == self.config.abi.convention()
            && [&[][..], &[Type::I32], &[Type::Ptr]].into_iter().any(|it| self.returns(it))
            && self.own.c_result.is_none_or(|it| it.is_scalar())
            && !self.own.is_in_sandbox;
        if !is_plain {
            self.refuse(Error::Unsupported);
        } else if self.own.exit_handler.is_some() {
            self.refuse(Error::Misplaced);
        }
        self.own.exit_handler = Some(self.address(handler));
        self.function.side_exits = Some(&SIDE_EXITS);
    }

    /// Leaves by the [handler](Self::handle_side_exits), which gets `number` and the values of `live`.
    pub fn side_exit(&mut self, number: u16, live: &[Live]) {
        self.side_exit_when(self.value(Type::I32, Ref::ZERO), When::Zero, number, live);
    }

    /// The same if the integer `condition` is not zero. Otherwise it costs one branch that is not
    /// taken, which makes the comparison too if `condition` is one.
    pub fn side_exit_if(&mut self, condition: Value, number: u16, live: &[Live]) {
        self.side_exit_when(condition, When::NotZero, number, live);
    }

    /// The same if it is zero.
    pub fn side_exit_unless(&mut self, condition: Value, number: u16, live: &[Live]) {
        self.side_exit_when(condition, When::Zero, number, live);
    }

    fn side_exit_when(&mut self, condition: Value, when: When, number: u16, live: &[Live]) {
        self.begin(Operation::SideExit);
        let Some(handler) = self.own.exit_handler else { return self.refuse(Error::Misplaced) };
        let (condition, handler) = (self.condition(condition), self.operand(handler, handler.ty()));
        let first = self.stack.len;
        live.iter().for_each(|&it| self.push_words_of(it));
        let words = self.stack_from(first);
        if words.len() > MOST_WORDS {
            self.fail(Error::Limit(Limit::Arguments));
        }
        if let Some((test, is_taken)) = self.decide(condition, when) {
            for word in words.iter().rev() {
                self.send_piece(
                    Destination::argument(word.get() >> u16::BITS),
                    Ref::new(word.get() & 0xffff),
                );
            }
            let (kind, ty) =
                if is_taken { (Kind::Trap, Type::I32) } else { (Kind::TrapIf, test.ty) };
            self.append_effect(kind, Flags::SIDE_EXIT | Flags::of(ty), |record| {
                record.leaving().set_number(number.into()).set_handler(handler);
                (!is_taken).then(|| test.fill_in(record));
            });
            self.flow.is_reachable = !is_taken;
            self.count_for_emitter((4 * SITE).wrapping_add(words.len() as u32));
            let function = &mut self.function;
            function.counts.boundaries = function.counts.boundaries.wrapping_add(1);
            // The careful path would take its jump for a call of its own.
            (
                function.traits.is_exotic,
                function.traits.calls_any,
                function.traits.calls_float_users,
            ) = (true, true, true);
        }
        self.stack_truncate(first);
    }

    /// Pushes the reference of each register's worth of `live`, below how many words that has.
    fn push_words_of(&mut self, live: Live) {
        let (ty, [low, high]) = match live {
            Live::Value(value) => (value.ty(), self.halves_of(value)),
            Live::Variable(variable) => (variable.ty(), self.unread(variable)),
        };
        if self.is_pair(ty) {
            [low, high].into_iter().for_each(|half| self.push(1 << u16::BITS | half.index()));
        } else {
            self.push((ty.size(false) / 4) << u16::BITS | low.index());
        }
    }

    fn halves_of(&mut self, value: Value) -> [Ref; 2] {
        let at = self.operand(value, value.ty());
        if self.is_pair(value.ty()) { [self.low_half(at), self.high_half(at)] } else { [at; 2] }
    }

    /// The variable's own records if this region has not touched it, and otherwise its value's.
    fn unread(&mut self, variable: Variable) -> [Ref; 2] {
        let Some((at, record)) = self.described(Handle::Variable, variable.0) else {
            return [Ref::ZERO; 2];
        };
        let high = self.high_variable(at).filter(|_| self.is_pair(variable.ty()));
        let is_untouched = |it: &Record| it.current().region() != self.flow.region;
        if record.has(Flags::PINNED) || !is_untouched(record) || !high.is_none_or(is_untouched) {
            let value = self.get(variable);
            self.doing = Operation::SideExit;
            return self.halves_of(value);
        }
        [Some(record), high].into_iter().flatten().for_each(|it| self.note_read(it));
        [at, if high.is_some() { at.next() } else { Ref::ZERO }]
    }
}
