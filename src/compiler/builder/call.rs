//! Parameters, calls and returns, placed by the calling convention's automaton.

use core::ops::Deref;

use super::legalize::Node;
use super::{Builder, Value};
use crate::abi::{Convention, Location, PlaceError, Placer, Position, SCRATCH};
use crate::compiler::function::{CALL_KINDS, Destination};
use crate::compiler::record::{Op, Ref, flag, type_from_bits};
use crate::compiler::sets::RegSet;
use crate::compiler::tables::RoutineCall;
use crate::compiler::{Error, Limit, Operation, allocate};
use crate::link::{FunctionId, Link};
use crate::{Address, Signature, Type};

const MOST_RESULTS: usize = 8;
/// Stack arguments are stored and loaded with one instruction.
const MOST_STACK_BYTES: u32 = 2032;

/// What a call goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Callee {
    /// A function of this `Jit`, which need not be defined yet.
    Function(FunctionId),
    /// A function of the firmware.
    Firmware(Address),
    /// A pointer from [`Builder::function_address`]. Its traps pass through this function.
    GeneratedPointer(Value),
    /// A pointer to a function of the firmware.
    FirmwarePointer(Value),
}

/// The values that a call gives.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Results {
    values: [Value; MOST_RESULTS],
    len: u8,
}

impl Deref for Results {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        self.values.get(..self.len.into()).unwrap_or(&[])
    }
}

/// What the builder keeps of its function's signature.
pub(super) struct OwnSignature {
    /// The first of a run of `HALVES` records, one for each parameter, with its value in `a`.
    parameters: Ref,
    parameter_count: u32,
    /// Two bits for each result's type, under a leading one.
    results: u32,
    stack_bytes: u32,
    /// The address of the parameters that came on the stack.
    stack_address: Ref,
}

impl OwnSignature {
    pub(super) const EMPTY: OwnSignature = OwnSignature {
        parameters: Ref::NONE,
        parameter_count: 0,
        results: 1,
        stack_bytes: 0,
        stack_address: Ref::NONE,
    };
}

/// The end of a run of `SEND`s.
#[derive(Clone, Copy)]
enum Transfer {
    Call,
    TailCall,
    Return,
}

/// Where the values that a call, a return or the entry handles are, in order. They go through the
/// top of the front end's stack, which has room for any number.
struct Run {
    start: usize,
}

impl Builder<'_> {
    /// The parameter numbered `index`, from zero.
    pub fn param(&mut self, index: usize) -> Value {
        self.doing = Operation::Param;
        if index >= self.own.parameter_count as usize {
            self.refuse(Error::WrongCount);
            return self.value(Type::I32, Ref::ZERO);
        }
        let parameter = self.at(Ref::new(self.own.parameters.index().wrapping_add(index as u32)));
        self.value(parameter.ty(), parameter.a.get())
    }

    /// Returns `results`, which match the signature.
    pub fn ret(&mut self, results: &[Value]) {
        self.doing = Operation::Ret;
        let types = results.iter().map(|value| value.ty());
        if results.len() > MOST_RESULTS || self.own.results >> (2 * results.len()) != 1 {
            return self.refuse(Error::WrongCount);
        } else if self.pack_types(types) != self.own.results {
            return self.refuse(Error::TypeMismatch);
        }
        let run = self.run();
        let mut placer = Placer::results(self.function.convention, &self.config.target);
        for (index, &value) in results.iter().enumerate() {
            let at = self.operand(value, value.ty());
            self.place_value(
                &mut placer,
                at,
                value.ty(),
                Position::Result(index as u16),
                Transfer::Return,
            );
        }
        self.send(run);
        self.append_terminator(Op::RETURN, Ref::ZERO, Ref::ZERO, Ref::NONE);
    }

    /// Calls `callee`, whose type is `signature`.
    pub fn call(
        &mut self,
        callee: Callee,
        signature: &Signature<'_>,
        arguments: &[Value],
    ) -> Results {
        self.doing = Operation::Call;
        let run = self.run();
        self.push_arguments(signature, arguments);
        self.call_with_stack(callee, signature);
        // After an error there is still a value for each result, so callers can index freely.
        let mut values = [self.value(Type::I32, Ref::ZERO); MOST_RESULTS];
        for (index, value) in values.iter_mut().enumerate() {
            *value = self.stack_get(run.start.wrapping_add(index)).map_or(*value, Value);
        }
        self.stack_truncate(run.start);
        Results { values, len: signature.results().len().min(MOST_RESULTS) as u8 }
    }

    /// Like [`call`](Self::call), but pops the arguments from the builder's [stack](Self::push),
    /// the last from the top, and pushes the results.
    #[inline(never)]
    pub fn call_with_stack(&mut self, callee: Callee, signature: &Signature<'_>) {
        self.doing = Operation::Call;
        let (convention, call) = self.transfer(callee, signature, Transfer::Call);
        let placer = Placer::results(convention, &self.config.target);
        self.receive(placer, signature.results(), call, Position::Result);
    }

    /// Returns what `callee` returns, without keeping this function's frame.
    ///
    /// `callee` has this function's results and saves every register that this function must.
    /// Its stack arguments, if any, must fit where this function's own came.
    pub fn tail_call(&mut self, callee: Callee, signature: &Signature<'_>, arguments: &[Value]) {
        self.doing = Operation::TailCall;
        self.push_arguments(signature, arguments);
        self.tail_call_with_stack(callee, signature);
    }

    /// Like [`tail_call`](Self::tail_call), but pops the arguments from the builder's stack.
    pub fn tail_call_with_stack(&mut self, callee: Callee, signature: &Signature<'_>) {
        self.doing = Operation::TailCall;
        let (own, theirs) = (self.function.convention, self.convention_of(signature));
        let mut ours = Placer::results(own, &self.config.target);
        let mut placer = Placer::results(theirs, &self.config.target);
        let same_places = signature.results().iter().all(|&ty| {
            let places = |placer: &mut Placer| placer.place(ty).map(|at| (at.first(), at.second()));
            places(&mut ours) == places(&mut placer)
        });
        if self.function.catches_traps {
            self.refuse(Error::Misplaced);
        } else if self.pack_types(signature.results().iter().copied()) != self.own.results {
            self.refuse(Error::TypeMismatch);
        } else if !same_places || own.saved() & !theirs.saved() != 0 || own.is_interrupt() {
            self.refuse(Error::Unsupported);
        }
        self.transfer(callee, signature, Transfer::TailCall);
    }

    /// A pointer to the function `id`, for [`Callee::GeneratedPointer`].
    pub fn function_address(&mut self, id: FunctionId) -> Value {
        let at = match self.linker.callee(id, None) {
            Ok(Link::At(address)) => self.address_constant(address),
            Ok(Link::Own) => self.append(
                Op::CODE_ADDRESS,
                self.pointer_type() as u8,
                Ref::ZERO,
                Ref::ONE,
                Ref::NONE,
            ),
            Err(error) => {
                self.fail(error);
                Ref::ZERO
            }
        };
        self.value(self.pointer_type(), at)
    }

    pub(super) fn receive_parameters(&mut self, signature: &Signature<'_>) {
        let convention = self.convention_of(signature);
        if signature.results().len() > MOST_RESULTS {
            self.fail(Error::Limit(Limit::Arguments));
        }
        self.own.results = self.pack_types(signature.results().iter().copied());
        let placer = Placer::arguments(convention, &self.config.target);
        self.receive(placer, signature.params(), Ref::ZERO, Position::Argument);
        (self.own.parameters, self.own.parameter_count) =
            (self.function.end, self.stack_len as u32);
        for index in 0..self.stack_len {
            let value = Value(self.stack_get(index).unwrap_or(0));
            self.append(
                Op::HALVES,
                value.ty() as u8,
                Ref::new(value.0 & 0xffff),
                Ref::NONE,
                Ref::NONE,
            );
        }
        self.stack_truncate(0);
    }

    /// A call of a library routine. It is dropped if its result is not used.
    #[inline(never)]
    pub(super) fn call_routine(&mut self, call: &RoutineCall, a: Ref, b: Ref) -> Ref {
        let Some(address) = self.config.routines.address(call.routine) else {
            self.refuse(Error::Unsupported);
            return Ref::ZERO;
        };
        let (convention, target) = (self.config.abi.convention(), &self.config.target);
        let callee = self.address_constant(address);
        let mut placer = Placer::arguments(convention, target);
        for &argument in [a, b].iter().take(call.arity.into()) {
            let Some(at) = placer.place(call.argument) else { continue };
            let halves = [self.low_half(argument), self.high_half(argument)];
            for (location, half) in [at.first(), at.second()].into_iter().zip(halves) {
                if let Some(Location::Reg(reg)) = location {
                    self.append(
                        Op::SEND,
                        0,
                        half,
                        Ref::ZERO,
                        Ref::new(Destination::register(reg).0),
                    );
                }
            }
        }
        self.function.most_sends = self.function.most_sends.max(4);
        let record = self.append(Op::CALL, 0, callee, Ref::ZERO, Ref::NONE);
        self.note_call(record, convention);
        let Some(at) = Placer::results(convention, target).place(call.result) else {
            return Ref::ZERO;
        };
        let ty = self.word_type(call.result);
        let low = self.receive_word(at.first(), ty, record);
        if at.second().is_none() {
            return low;
        }
        let high = self.receive_word(at.second(), ty, record);
        self.pair(low, high)
    }

    fn run(&self) -> Run {
        Run { start: self.stack_len }
    }

    fn convention_of(&mut self, signature: &Signature<'_>) -> Convention {
        let convention = signature.convention().unwrap_or(self.config.abi.convention());
        if !convention.supports(&self.config.target) {
            self.fail(Error::ConventionMismatch);
        }
        convention
    }

    fn pack_types(&self, types: impl Iterator<Item = Type>) -> u32 {
        types.fold(1, |packed, ty| packed << 2 | ty.resolve(self.is_rv64()) as u32)
    }

    fn push_arguments(&mut self, signature: &Signature<'_>, arguments: &[Value]) {
        if arguments.len() != signature.params().len() {
            self.refuse(Error::WrongCount);
        }
        for index in 0..signature.params().len() {
            self.push(arguments.get(index).map_or(0, |value| value.0));
        }
    }

    /// Pops the arguments and appends the call.
    #[inline(never)]
    fn transfer(
        &mut self,
        callee: Callee,
        signature: &Signature<'_>,
        kind: Transfer,
    ) -> (Convention, Ref) {
        let convention = self.convention_of(signature);
        if convention.is_interrupt() {
            self.fail(Error::ConventionMismatch);
        }
        let Some(first) = self.stack_len.checked_sub(signature.params().len()) else {
            self.refuse(Error::WrongCount);
            return (convention, Ref::NONE);
        };
        let (destination, is_own) = self.destination(callee, signature);
        let run = self.run();
        let mut placer = Placer::arguments(convention, &self.config.target);
        for (index, &ty) in signature.params().iter().enumerate() {
            let (value, ty) = (
                self.stack_get(first.wrapping_add(index)).unwrap_or(0),
                ty.resolve(self.is_rv64()),
            );
            let at = self.operand(Value(value), ty);
            self.place_value(&mut placer, at, ty, Position::Argument(index as u16), kind);
        }
        self.send(run);
        self.stack_truncate(first);
        let stack_bytes = placer.stack_size();
        if stack_bytes > MOST_STACK_BYTES || signature.results().len() > MOST_RESULTS {
            self.fail(Error::Limit(Limit::Arguments));
        }
        if let Transfer::TailCall = kind {
            if stack_bytes > self.own.stack_bytes {
                self.fail(Error::Limit(Limit::TailCallStack));
            }
            return (
                convention,
                self.append_terminator(Op::TAIL_CALL, destination, is_own, Ref::NONE),
            );
        }
        let align = convention.stack_alignment().max(self.function.convention.stack_alignment());
        let stack_bytes = stack_bytes.wrapping_add(align.wrapping_sub(1)) & align.wrapping_neg();
        self.function.outgoing_bytes = self.function.outgoing_bytes.max(stack_bytes);
        let call = self.append_effect(Op::CALL, 0, destination, is_own, Ref::new(stack_bytes));
        self.note_call(call, convention);
        (convention, call)
    }

    /// The `a` and `b` of a call's record.
    fn destination(&mut self, callee: Callee, signature: &Signature<'_>) -> (Ref, Ref) {
        let link = match callee {
            Callee::Function(id) => self.linker.callee(id, Some(signature)),
            Callee::Firmware(address) => {
                self.linker.note_firmware(address).map(|()| Link::At(address))
            }
            Callee::GeneratedPointer(pointer) | Callee::FirmwarePointer(pointer) => {
                self.function.calls_generated |= matches!(callee, Callee::GeneratedPointer(_));
                return (self.operand(pointer, self.pointer_type()), Ref::ZERO);
            }
        };
        match link {
            Ok(Link::Own) => (Ref::ZERO, Ref::ONE),
            Ok(Link::At(address)) => {
                self.function.calls_generated |= matches!(callee, Callee::Function(_));
                (self.address_constant(address), Ref::ZERO)
            }
            Err(error) => {
                self.fail(error);
                (Ref::ZERO, Ref::ZERO)
            }
        }
    }

    /// Notes which registers survive the call at `at`.
    #[inline(never)]
    fn note_call(&mut self, at: Ref, convention: Convention) {
        let survivors = allocate::survivors(convention, self.config);
        let kinds = &mut self.function.survivors;
        let kind = kinds.iter().position(|&kind| kind == survivors || kind == RegSet::EMPTY);
        let kind = kind.unwrap_or(CALL_KINDS - 1);
        if let Some(kind) = kinds.get_mut(kind) {
            // Past the last kind, assuming fewer survivors is still right.
            *kind = if kind.is_empty() && !survivors.is_empty() {
                survivors
            } else {
                *kind & survivors
            };
        }
        self.at(at).tag.set(if survivors.is_empty() { u8::MAX } else { kind as u8 });
        self.function.has_calls = true;
        self.reuse_from = self.function.end;
    }

    /// Cuts `value` into the pieces that the convention wants, and pushes each with its destination.
    #[inline(never)]
    fn place_value(
        &mut self,
        placer: &mut Placer,
        mut value: Ref,
        ty: Type,
        position: Position,
        kind: Transfer,
    ) {
        let Some((first, second)) = self.locations(placer, ty, position) else { return };
        let mut piece_type = self.held_as(ty);
        if piece_type.is_float() && !is_for_float(first, second) {
            value = self.apply2(Op::TO_BITS, ty, value, Ref::ZERO);
            piece_type = bits_type(ty);
        }
        let mut pieces = [(Some(first), value), (second, Ref::ZERO)];
        if second.is_some() {
            pieces = [(Some(first), self.low_half(value)), (second, self.high_half(value))];
            piece_type = Type::I32;
        }
        for (location, piece) in pieces {
            let destination = match (location, kind) {
                (None, _) => continue,
                (Some(Location::Reg(reg)), _) => Destination::register(reg),
                (Some(Location::Stack(offset)), Transfer::Call) => {
                    Destination::argument(offset & 0x7fff)
                }
                (Some(Location::Stack(offset)), Transfer::TailCall) => {
                    // Every parameter was loaded on entry, so its place is free.
                    let area = self.operand(
                        self.value(self.pointer_type(), self.own.stack_address),
                        self.pointer_type(),
                    );
                    let ty = if piece_type.is_float() { piece_type } else { self.pointer_type() };
                    let b = self.int(offset.min(MOST_STACK_BYTES) as i32);
                    self.apply(&mut Node { op: Op::STORE, ty, a: area, b, c: piece });
                    continue;
                }
                (Some(Location::Stack(_)), Transfer::Return) => {
                    return self.fail_to_place(position, ty);
                }
            };
            self.push(destination.0 << 16 | piece.index());
        }
    }

    fn locations(
        &mut self,
        placer: &mut Placer,
        ty: Type,
        position: Position,
    ) -> Option<(Location, Option<Location>)> {
        let locations = placer.place(ty).and_then(|at| Some((at.first()?, at.second())));
        if locations.is_none() {
            self.fail_to_place(position, ty);
        }
        locations
    }

    fn fail_to_place(&mut self, position: Position, ty: Type) {
        self.fail(Error::Placement(PlaceError::NoRule { position, ty: ty.into() }));
    }

    /// Turns what `place_value` pushed into records, which must be next to the call.
    fn send(&mut self, run: Run) {
        for index in run.start..self.stack_len {
            let word = self.stack_get(index).unwrap_or(0);
            if self.reachable {
                self.append(Op::SEND, 0, Ref::new(word & 0xffff), Ref::ZERO, Ref::new(word >> 16));
            }
        }
        let count = self.stack_len.wrapping_sub(run.start) as u32;
        self.function.most_sends = self.function.most_sends.max(count);
        self.stack_truncate(run.start);
    }

    /// Pushes the values that `call` gives, or the parameters if it is `Ref::ZERO`.
    ///
    /// All registers are claimed before anything is computed, or one could be overwritten unread.
    #[inline(never)]
    fn receive(
        &mut self,
        placer: Placer,
        types: &[Type],
        call: Ref,
        position: fn(u16) -> Position,
    ) {
        let mut claimed = self.function.end;
        let mut claiming = placer.clone();
        for (index, &ty) in types.iter().enumerate() {
            let Some((first, second)) = self.locations(&mut claiming, ty, position(index as u16))
            else {
                return;
            };
            for location in [Some(first), second] {
                match location {
                    Some(Location::Reg(reg)) if reg.is_float() => {
                        drop(self.receive_word(location, ty, call))
                    }
                    Some(Location::Reg(_)) => {
                        drop(self.receive_word(location, self.pointer_type(), call))
                    }
                    Some(Location::Stack(_)) if call != Ref::ZERO => {
                        self.fail_to_place(position(index as u16), ty)
                    }
                    _ => {}
                }
            }
        }
        if call == Ref::ZERO {
            self.enter(claiming.stack_size());
        }
        let mut placer = placer;
        for &ty in types {
            let (Some(at), ty) = (placer.place(ty), ty.resolve(self.is_rv64())) else { return };
            let Some(first) = at.first() else { return };
            let is_float = self.held_as(ty).is_float() && is_for_float(first, at.second());
            let piece_type = if is_float { ty } else { self.word_type(bits_type(ty)) };
            let mut value = self.piece(first, piece_type, &mut claimed);
            if let Some(second) = at.second() {
                let high = self.piece(second, piece_type, &mut claimed);
                value = self.pair(value, high);
            }
            if ty.is_float() && !is_float {
                if self.is_rv64() && ty == Type::F32 {
                    // The bits above a float in an integer register are undefined.
                    value = self.apply2(Op::TO_I32, Type::I64, value, Ref::ZERO);
                }
                value = self.apply2(Op::FROM_BITS, bits_type(ty), value, Ref::ZERO);
            }
            self.push(self.value(ty, value).0);
        }
    }

    fn enter(&mut self, stack_bytes: u32) {
        if stack_bytes > MOST_STACK_BYTES {
            self.fail(Error::Limit(Limit::Arguments));
        }
        self.append(Op::ENTRY, flag::EFFECT, Ref::NONE, Ref::NONE, Ref::NONE);
        if stack_bytes != 0 {
            // The prologue leaves this address in the scratch register.
            let scratch = Ref::new(SCRATCH.index().into());
            self.own.stack_address = self.append(
                Op::READ_REGISTER,
                self.pointer_type() as u8,
                Ref::ZERO,
                Ref::ZERO,
                scratch,
            );
            self.own.stack_bytes = stack_bytes;
            self.function.has_stack_params = true;
        }
    }

    #[inline(never)]
    fn receive_word(&mut self, location: Option<Location>, ty: Type, call: Ref) -> Ref {
        match location {
            Some(Location::Reg(reg)) => {
                self.append(Op::RECEIVE, ty as u8, call, Ref::ZERO, Ref::new(reg.index().into()))
            }
            _ => Ref::ZERO,
        }
    }

    /// The next of the claimed registers, or a load of a parameter from the stack.
    #[inline(never)]
    fn piece(&mut self, location: Location, ty: Type, claimed: &mut Ref) -> Ref {
        match location {
            Location::Reg(_) => core::mem::replace(claimed, claimed.next()),
            Location::Stack(offset) => {
                let offset = self.int(offset.min(MOST_STACK_BYTES) as i32);
                self.apply2(Op::LOAD, ty, self.own.stack_address, offset)
            }
        }
    }
}

/// Whether a float goes to these locations as a float, and not as its bits.
fn is_for_float(first: Location, second: Option<Location>) -> bool {
    match first {
        Location::Reg(reg) => reg.is_float(),
        Location::Stack(_) => second.is_none(),
    }
}

/// The integer type of the same width.
fn bits_type(ty: Type) -> Type {
    type_from_bits(ty as u32 & 1)
}
