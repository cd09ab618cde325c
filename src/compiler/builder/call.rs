//! Parameters, calls and returns, placed by the calling convention's automaton.

use core::ops::Deref;

use super::c_call::CResult;
use super::call_pieces::{MOST_STACK_BYTES, Transfer, place};
use super::{Access, Builder, Value};
use crate::abi::{Convention, Location, Placer, Position, SECOND_SCRATCH};
use crate::compiler::function::{CALL_KINDS, Destination};
use crate::compiler::linker::Link;
use crate::compiler::record::{Op, Ref};
use crate::compiler::sets::RegSet;
use crate::compiler::tables::ROUTINE_CALLS;
use crate::compiler::{Error, Limit, Operation, allocate};
use crate::link::FunctionId;
use crate::{Address, Signature, Type};

const MOST_RESULTS: usize = 8;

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
    /// How much of the stack parameters' room a tail call may use.
    pub stack_bytes: u32,
    /// The address of the parameters that came on the stack.
    pub stack_address: Ref,
    /// Where the results go, if not in registers.
    pub hidden_pointer: Option<Value>,
    pub c_result: Option<CResult>,
}

impl OwnSignature {
    pub(super) const EMPTY: OwnSignature = OwnSignature {
        parameters: Ref::NONE,
        parameter_count: 0,
        results: 1,
        stack_bytes: 0,
        stack_address: Ref::NONE,
        hidden_pointer: None,
        c_result: None,
    };
}

impl Builder<'_> {
    /// The parameter numbered `index`, from zero.
    pub fn param(&mut self, index: usize) -> Value {
        self.doing = Operation::Param;
        if index >= self.own.parameter_count as usize {
            self.refuse(Error::WrongCount);
            return self.value(Type::I32, Ref::ZERO);
        }
        let parameter = self.at(self.own.parameters.after(index as u32));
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
        if let (Some(result), &[value]) = (self.own.c_result, results) {
            return result.ret(self, value);
        }
        let (run, mut size) = (self.run(), 0);
        let mut placer = self.result_placer(self.function.convention);
        for (index, &value) in results.iter().enumerate() {
            if let Some(pointer) = self.own.hidden_pointer {
                let field = self.next_field(pointer, &mut size, value.ty());
                self.store(Access::Whole, field, value);
                continue;
            }
            let at = self.operand(value, value.ty());
            self.place_value(
                &mut placer,
                at,
                value.ty(),
                Position::Result(index as u16),
                Transfer::Return,
            );
        }
        self.send_and_return(run);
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
        self.transfer(callee, signature, Transfer::Call);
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
        let mut ours = self.result_placer(own);
        let mut placer = self.result_placer(theirs);
        let same_places =
            signature.results().iter().all(|&ty| place(&mut ours, ty) == place(&mut placer, ty));
        if self.function.catches_traps {
            self.refuse(Error::Misplaced);
        } else if self.pack_types(signature.results().iter().copied()) != self.own.results {
            self.refuse(Error::TypeMismatch);
        } else if !same_places
            || own.saved() & (!theirs.saved() | 1 << SECOND_SCRATCH.index()) != 0
            || own.is_interrupt()
        {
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
        let mut first = 0;
        if let Some(lowering) = signature.lowering {
            (lowering.enter)(self, signature);
        } else {
            let hidden = self.needs_hidden_pointer(convention, signature.results());
            let placer = self.argument_placer(convention);
            self.receive(placer, hidden, signature.params(), Ref::ZERO, Position::Argument);
            self.own.hidden_pointer = self.stack_get(0).filter(|_| hidden).map(Value);
            first = usize::from(hidden);
        }
        self.own.parameters = self.function.end;
        self.own.parameter_count = self.stack_len.saturating_sub(first) as u32;
        for index in first..self.stack_len {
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

    /// The register that leads to the trap record means nothing when an interrupt comes.
    pub(super) fn check_interrupt_handler(&mut self) {
        let function = &self.function;
        let can_trap = function.traps || function.checks_stack;
        if function.convention.is_interrupt() && can_trap && !function.catches_traps {
            self.fail(Error::TrapInInterrupt);
        }
    }

    /// A routine has so few arguments that all go in registers.
    #[inline(never)]
    fn send_to_routine(&mut self, placer: &mut Placer, ty: Type, value: Ref) {
        let Some((first, second)) = place(placer, ty) else { return };
        let to = |reg| Ref::new(Destination::register(reg).0);
        if let Some(Location::Reg(reg)) = first {
            self.append(Op::SEND, 0, self.low_half(value), Ref::ZERO, to(reg));
        }
        if let Some(Location::Reg(reg)) = second {
            self.append(Op::SEND, 0, self.high_half(value), Ref::ZERO, to(reg));
        }
    }

    /// A call of a library routine. It is dropped if its result is not used.
    #[inline(never)]
    pub(super) fn call_routine(&mut self, row: usize, a: Ref, b: Ref) -> Ref {
        let Some((call, address)) = ROUTINE_CALLS
            .get(row)
            .and_then(|call| Some((call, self.config.routines.address(call.routine)?)))
        else {
            self.refuse(Error::Unsupported);
            return Ref::ZERO;
        };
        let convention = self.config.abi.convention();
        let callee = self.address_constant(address);
        let mut placer = self.argument_placer(convention);
        self.send_to_routine(&mut placer, call.argument(), a);
        if call.arity() > 1 {
            self.send_to_routine(&mut placer, call.argument(), b);
        }
        let record = self.append(Op::CALL, 0, callee, Ref::ZERO, Ref::NONE);
        self.note_call(record, convention);
        let Some((first, second)) = place(&mut self.result_placer(convention), call.result())
        else {
            return Ref::ZERO;
        };
        let ty = self.word_type(call.result());
        let low = self.receive_word(first, ty, record);
        if second.is_none() {
            return low;
        }
        let high = self.receive_word(second, ty, record);
        self.pair(low, high)
    }

    fn convention_of(&mut self, signature: &Signature<'_>) -> Convention {
        let convention = signature.convention().unwrap_or(self.config.abi.convention());
        let is_word_size = convention.pointer_size() == self.config.word_bytes();
        if !is_word_size || !convention.supports(&self.config.target) {
            self.fail(Error::ConventionMismatch);
        }
        convention
    }

    fn pack_types(&self, types: impl Iterator<Item = Type>) -> u32 {
        types.fold(1, |packed, ty| packed << 2 | ty.resolve(self.is_rv64()) as u32)
    }

    fn push_arguments(&mut self, signature: &Signature<'_>, arguments: &[Value]) {
        if arguments.len() != signature.param_count() {
            self.refuse(Error::WrongCount);
        }
        for index in 0..signature.param_count() {
            self.push(arguments.get(index).map_or(0, |value| value.0));
        }
    }

    pub(super) fn callee_convention(&mut self, signature: &Signature<'_>) -> Convention {
        let convention = self.convention_of(signature);
        if convention.is_interrupt() {
            self.fail(Error::ConventionMismatch);
        }
        convention
    }

    /// Pops the arguments, appends the call, and pushes the results unless it is a tail call.
    #[inline(never)]
    fn transfer(&mut self, callee: Callee, signature: &Signature<'_>, kind: Transfer) {
        if let Some(lowering) = signature.lowering {
            return (lowering.call)(self, callee, signature, kind);
        }
        let (convention, results) = (self.callee_convention(signature), signature.results());
        let is_tail = matches!(kind, Transfer::TailCall);
        let first = self.stack_len.checked_sub(signature.params().len()).unwrap_or_else(|| {
            self.refuse(Error::WrongCount);
            0
        });
        if results.len() > MOST_RESULTS {
            self.fail(Error::Limit(Limit::Arguments));
        } else if is_tail && self.own.c_result.is_some() {
            self.refuse(Error::Unsupported);
        }
        let destination = self.destination(callee, signature);
        let run = self.run();
        let mut placer = self.argument_placer(convention);
        let hidden = self.needs_hidden_pointer(convention, results).then(|| {
            let pointer = self.own.hidden_pointer.filter(|_| is_tail);
            let pointer = pointer.unwrap_or_else(|| self.room_for_results(results.len()));
            let at = self.operand(pointer, pointer.ty());
            self.place_value(&mut placer, at, pointer.ty(), Position::Result(0), kind);
            pointer
        });
        for (index, &ty) in signature.params().iter().enumerate() {
            let value = Value(self.stack_get(first.wrapping_add(index)).unwrap_or(0));
            let ty = ty.resolve(self.is_rv64());
            let at = self.operand(value, ty);
            self.place_value(&mut placer, at, ty, Position::Argument(index as u16), kind);
        }
        self.send(run);
        self.stack_truncate(first);
        let call = self.append_call(convention, destination, placer.stack_size(), kind);
        match hidden {
            _ if is_tail => {}
            Some(pointer) => self.load_results(pointer, results),
            None => {
                let placer = self.result_placer(convention);
                self.receive(placer, false, results, call, Position::Result);
            }
        }
    }

    fn room_for_results(&mut self, count: usize) -> Value {
        let align = self.function.convention.stack_alignment().min(8);
        let slot = self.slot((count as u32).wrapping_mul(8), align);
        let address = self.slot_address(slot);
        self.doing = Operation::Call;
        address
    }

    /// Appends the call or tail call that the `SEND`s before it are for.
    pub(super) fn append_call(
        &mut self,
        convention: Convention,
        (destination, is_own): (Ref, Ref),
        stack_bytes: u32,
        kind: Transfer,
    ) -> Ref {
        if stack_bytes > MOST_STACK_BYTES {
            self.fail(Error::Limit(Limit::Arguments));
        }
        if convention.stack_alignment() > self.function.convention.stack_alignment() {
            // This function's stack pointer may not be aligned as the callee needs.
            self.fail(Error::ConventionMismatch);
        }
        if let Transfer::TailCall = kind {
            if stack_bytes > self.own.stack_bytes {
                self.fail(Error::Limit(Limit::TailCallStack));
            }
            return self.append_terminator(Op::TAIL_CALL, destination, is_own, Ref::NONE);
        }
        let align = self.function.convention.stack_alignment();
        let stack_bytes = stack_bytes.wrapping_add(align.wrapping_sub(1)) & align.wrapping_neg();
        self.function.outgoing_bytes = self.function.outgoing_bytes.max(stack_bytes);
        let call = self.append_effect(Op::CALL, 0, destination, is_own, Ref::new(stack_bytes));
        self.note_call(call, convention);
        call
    }

    /// The `a` and `b` of a call's record.
    pub(super) fn destination(&mut self, callee: Callee, signature: &Signature<'_>) -> (Ref, Ref) {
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
        self.at(at).end.set(core::mem::replace(&mut self.function.last_call, at));
        self.reuse_from = self.function.end;
    }
}
