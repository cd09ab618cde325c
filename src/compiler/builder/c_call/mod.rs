//! Parameters, calls and returns of any C type, in any convention.
//!
//! The builder gets here only through the [`Lowering`] in a signature, so firmware whose
//! signatures are all plain links none of this.

mod bytes;
mod values;

use super::call_pieces::Transfer;
use super::{Builder, Callee, Results, Value};
use crate::abi::{CFunction, CLayout, CSignature, Convention, Location, PlaceError};
use crate::compiler::record::Destination;
use crate::compiler::record::Ref;
use crate::compiler::tables::MOST_STACK_ARGUMENTS;
use crate::compiler::{Error, Limit};
use crate::{Address, Signature, Type};
use values::{Seat, Seating};

/// The ways into this module.
pub(in crate::compiler) struct Lowering {
    /// Receives the parameters of the function being built.
    pub(super) enter: fn(&mut Builder<'_>, &Signature<'_>),
    /// Pops the arguments, makes the call or tail call, and pushes the result.
    pub(super) call: fn(&mut Builder<'_>, Callee, &Signature<'_>, Transfer),
    ret: fn(&mut Builder<'_>, Value),
    pub(in crate::compiler) describe: fn(&CSignature<'_>, u32, &mut dyn FnMut(u8)),
}

pub(in crate::compiler) static LOWERING: Lowering = Lowering {
    enter: |builder, signature| builder.or_fail(|it| it.enter_c(signature)),
    call: |builder, callee, signature, kind| builder.call_c_with_stack(callee, signature, kind),
    ret: |builder, value| builder.ret_c(value),
    describe: |signature, pointer_size, put| signature.describe(pointer_size, put),
};

/// How the function being built returns a result that is not a plain scalar.
#[derive(Clone, Copy)]
pub(super) struct CResult {
    lowering: &'static Lowering,
    seating: Seating,
}

impl CResult {
    /// What returns the result.
    pub(super) fn returner(&self) -> fn(&mut Builder<'_>, Value) {
        self.lowering.ret
    }

    /// Whether the builder's value is the result itself, and no pointer to its bytes.
    pub(super) fn is_scalar(&self) -> bool {
        self.seating.is_scalar()
    }
}

/// The parameters of a signature, each with where it goes.
#[derive(Clone)]
struct Arguments<'s> {
    signature: &'s Signature<'s>,
    layout: CLayout<'s>,
    pointer_size: u32,
    next: usize,
}

impl Arguments<'_> {
    fn next(&mut self) -> Result<Option<Seating>, Error> {
        let Some(ty) = self.signature.c_param(self.next) else { return Ok(None) };
        self.next = self.next.wrapping_add(1);
        let pieces = self.layout.place(ty).map_err(Error::Placement)?;
        if self.layout.stack_size() > MOST_STACK_ARGUMENTS {
            return Err(Error::Limit(Limit::Arguments));
        }
        Ok(Some(Seating::new(ty, &pieces, self.pointer_size)))
    }
}

impl Builder<'_> {
    /// Calls a function of this firmware, with the C signature that its Rust type gives.
    ///
    /// See [`Signature::c`] for the values that stand for each C type.
    pub fn call_c<F: CFunction>(&mut self, function: F, arguments: &[Value]) -> Results {
        let callee = Callee::Firmware(Address::new(function.as_ptr().expose_provenance() as u64));
        self.call(callee, &Signature::of::<F>(), arguments)
    }

    fn or_fail(&mut self, lower: impl FnOnce(&mut Self) -> Result<(), Error>) {
        if let Err(error) = lower(self) {
            self.fail(error);
        }
    }

    fn lay_out<'s>(
        &self,
        signature: &'s Signature<'s>,
        convention: Convention,
    ) -> Result<(Arguments<'s>, Option<Seating>), Error> {
        if let [_, second, ..] = signature.results() {
            let (position, ty) = (crate::abi::Position::Result(1), (*second).into());
            return Err(Error::Placement(PlaceError::NoRule { position, ty }));
        }
        let (form, pointer_size) = (signature.c_form(), self.config.word_bytes());
        let layout = form.layout(convention, &self.config.target).map_err(Error::Placement)?;
        let result = form.result().map(|ty| Seating::new(ty, &layout.result(), pointer_size));
        Ok((Arguments { signature, layout, pointer_size, next: 0 }, result))
    }

    fn enter_c(&mut self, signature: &Signature<'_>) -> Result<(), Error> {
        // After an error there is still a value for each parameter.
        for parameter in self.own.parameters {
            parameter.set(self.awaited(Type::I32).0);
        }
        let (mut arguments, result) = self.lay_out(signature, self.function.convention)?;
        let special = result.filter(|result| !result.is_plain(self.function.convention));
        self.own.c_result = special.map(|seating| CResult { lowering: &LOWERING, seating });
        let hidden = result.and_then(|result| result.indirect());

        // All registers are claimed before anything is computed, or one could be overwritten unread.
        let mut claimed = self.function.end;
        self.claim(hidden.as_slice());
        let mut claiming = arguments.clone();
        while let Some(seating) = claiming.next()? {
            self.claim(seating.seats());
        }
        self.enter(claiming.layout.stack_size());

        self.own.hidden_pointer = hidden.map(|seat| self.read_seat(&seat, &mut claimed));
        for parameter in self.own.declared().iter().rev() {
            let Some(seating) = arguments.next()? else { break };
            parameter.set(self.assemble(&seating, &mut claimed).0);
        }
        Ok(())
    }

    fn claim(&mut self, seats: &[Seat]) {
        for seat in seats {
            if let Location::Reg(reg) = seat.location() {
                let ty = self.register_type(reg, seat);
                self.receive_register(Destination::register(reg), ty);
            }
        }
    }

    fn ret_c(&mut self, value: Value) {
        let Some(CResult { seating, .. }) = self.own.c_result else { return };
        let pieces = self.stack.len;
        match self.own.hidden_pointer {
            Some(pointer) => self.write_whole(pointer, value, &seating),
            None => self.scatter(value, &seating, Transfer::Return),
        }
        self.send_pushed(pieces);
        self.append_return();
    }

    /// Keeps one word or float on the stack, with its destination, until all can be sent together.
    fn push_piece(&mut self, location: Location, piece: Ref, kind: Transfer) {
        let to = destination_of(location);
        if let Transfer::TailCall = kind {
            self.prepare_tail_piece(to, piece);
            if !to.is_register() {
                return;
            }
        }
        self.push(to.0 << 16 | piece.index());
    }

    /// Pops and sends the pieces from `first` up.
    fn send_pushed(&mut self, first: usize) {
        for word in self.stack_from(first).iter().rev() {
            self.send_piece(Destination(word.get() >> 16), Ref::new(word.get() & 0xffff));
        }
        self.stack_truncate(first);
    }

    fn call_c_with_stack(&mut self, callee: Callee, signature: &Signature<'_>, kind: Transfer) {
        let Some(first) = self.stack.len.checked_sub(signature.param_count()) else {
            return self.refuse(Error::WrongCount);
        };
        let mut result = None;
        self.or_fail(|it| {
            it.transfer_c(callee, signature, first, kind).map(|value| result = value)
        });
        self.stack_truncate(first);
        if let Transfer::Call = kind {
            // After an error there is still a value for each result.
            for _ in signature.results() {
                self.push(result.map_or(0, |value| value.0));
            }
        }
    }

    /// Makes the call whose arguments are on the stack from `first` up, and gives its result.
    fn transfer_c(
        &mut self,
        callee: Callee,
        signature: &Signature<'_>,
        first: usize,
        kind: Transfer,
    ) -> Result<Option<Value>, Error> {
        let convention = self.callee_convention(signature);
        let (mut arguments, result) = self.lay_out(signature, convention)?;
        let is_tail = matches!(kind, Transfer::TailCall);
        let special = result.filter(|result| !result.is_plain(convention));
        if is_tail && special != self.own.c_result.map(|own| own.seating) {
            return Err(Error::Unsupported(self.doing));
        }

        // A long copy is a loop, and what is sent may not cross a label, so the copies come first.
        let mut copying = arguments.clone();
        while let Some(seating) = copying.next()? {
            if seating.indirect().is_some() {
                if is_tail {
                    // The copy would be in the frame that the tail call gives up.
                    return Err(Error::Unsupported(self.doing));
                }
                let index = first.wrapping_add(copying.next).wrapping_sub(1);
                let (value, copy) = (self.stack_get(index).unwrap_or(0), self.room_for(&seating));
                self.write_whole(copy, Value(value), &seating);
                self.stack_set(index, copy.0);
            }
        }

        let destination = self.destination(callee, signature);
        let pieces = self.stack.len;
        let mut hidden_pointer = None;
        if let Some(result) = result.filter(|result| result.indirect().is_some()) {
            let pointer = self.own.hidden_pointer.filter(|_| is_tail);
            let pointer = pointer.unwrap_or_else(|| self.room_for(&result));
            self.scatter(pointer, &result, kind);
            hidden_pointer = Some(pointer);
        }
        while let Some(seating) = arguments.next()? {
            let value = self.stack_get(first.wrapping_add(arguments.next).wrapping_sub(1));
            self.scatter(Value(value.unwrap_or(0)), &seating, kind);
        }
        self.send_pushed(pieces);
        self.append_call(signature, convention, destination, arguments.layout.stack_size(), kind);

        let Some(result) = result.filter(|_| !is_tail) else { return Ok(None) };
        Ok(Some(match hidden_pointer {
            Some(pointer) => self.read_whole(pointer, &result),
            None => {
                let mut claimed = self.function.end;
                self.claim(result.seats());
                self.assemble(&result, &mut claimed)
            }
        }))
    }
}

fn destination_of(location: Location) -> Destination {
    match location {
        Location::Reg(reg) => Destination::register(reg),
        Location::Stack(offset) => Destination::argument(offset),
    }
}
