//! Parameters, calls and returns, placed by the calling convention's automaton.

use core::cell::Cell;
use core::ops::Deref;

use super::c_call::CResult;
use super::call_pieces::{Count, Transfer, Values};
use super::{Builder, Extras, Value};
use crate::abi::{Convention, Placer, Places, SECOND_SCRATCH};
use crate::compiler::allocate::TAIL_CALLS;
use crate::compiler::function::CALL_KINDS;
use crate::compiler::linker::Link;
use crate::compiler::record::Destination;
use crate::compiler::record::{Flags, Kind, Record, Ref, Whereabouts};
use crate::compiler::roles::{FLOATS, survivors};
use crate::compiler::sets::RegSet;
use crate::compiler::tables::{FLOAT_REGISTERS, MOST_STACK_ARGUMENTS, ROUTINE_CALLS};
use crate::compiler::{Error, Limit, Operation};
use crate::link::FunctionId;
use crate::{Address, Signature, Type};

pub(super) const MOST_RESULTS: usize = 8;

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
    pub(super) values: [Value; MOST_RESULTS],
    pub(super) len: u8,
}

impl Deref for Results {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        self.values.get(..self.len.into()).unwrap_or(&[])
    }
}

/// What the builder keeps of its function's signature.
pub(super) struct OwnSignature<'a> {
    /// The parameters, and then a word for a hidden pointer, which comes before them all.
    pub parameters: &'a Values,
    /// Two bits for each result's type, under a leading one.
    results: u32,
    /// How much of the stack parameters' room a tail call may use.
    pub stack_bytes: u32,
    /// The address of the parameters that came on the stack.
    pub stack_address: Option<Value>,
    /// Where the results go, if not in registers.
    pub hidden_pointer: Option<Value>,
    pub c_result: Option<CResult>,
    pub exit_handler: Option<Value>,
    pub is_in_sandbox: bool,
    extras: Option<&'static Extras>,
}

impl<'a> OwnSignature<'a> {
    pub(super) fn new() -> Self {
        OwnSignature {
            parameters: &[],
            results: NO_TYPES,
            stack_bytes: 0,
            stack_address: None,
            hidden_pointer: None,
            c_result: None,
            exit_handler: None,
            is_in_sandbox: false,
            extras: None,
        }
    }

    /// The parameters that the signature has.
    pub(super) fn declared(&self) -> &'a Values {
        self.parameters.split_last().map_or(self.parameters, |(_, declared)| declared)
    }
}

/// Where [`pack`] starts.
const NO_TYPES: u32 = 1;

/// Adds a type, which is not `Ptr`, to those in `packed`.
fn pack(packed: u32, ty: Type) -> u32 {
    packed << 2 | ty as u32
}

impl Builder<'_> {
    /// The parameter numbered `index`, from zero.
    pub fn param(&mut self, index: usize) -> Value {
        let declared = self.own.declared();
        match declared.get(declared.len().wrapping_add(!index)) {
            Some(parameter) => Value(parameter.get()),
            None => self.missing_param(),
        }
    }

    #[cold]
    fn missing_param(&mut self) -> Value {
        self.doing = Operation::Param;
        self.refuse(Error::WrongCount);
        self.value(Type::I32, Ref::ZERO)
    }

    /// Returns `results`, which match the signature.
    pub fn ret(&mut self, results: &[Value]) {
        self.doing = Operation::Ret;
        if results.len() > MOST_RESULTS || self.own.results >> (2 * results.len()) != NO_TYPES {
            return self.refuse(Error::WrongCount);
        }
        if results.iter().fold(NO_TYPES, |packed, it| pack(packed, it.ty())) != self.own.results {
            return self.refuse(Error::TypeMismatch);
        }
        self.settle_sandbox();
        if let (Some(result), &[value]) = (&self.own.c_result, results) {
            let returner = result.returner();
            return self.uncut(|it| returner(it, value));
        }
        let mut values = heapless::Vec::<_, MOST_RESULTS>::new();
        for &value in results.iter().rev() {
            // The count was checked above.
            let _ = values.push(Cell::new(self.local_value(value, value.ty()).0));
        }
        match self.own.extras.zip(self.own.hidden_pointer) {
            Some((extras, pointer)) => {
                self.uncut(|it| (extras.move_results)(it, pointer, &values, Transfer::Return))
            }
            None => {
                _ = self.send(self.function.convention, Count::RESULTS, &values, Transfer::Return)
            }
        }
        self.append_return();
    }

    pub(super) fn append_return(&mut self) {
        self.append_terminator(Kind::Return, Flags::NONE);
    }

    /// Calls `callee`, whose type is `signature`.
    pub fn call(
        &mut self,
        callee: Callee,
        signature: &Signature<'_>,
        arguments: &[Value],
    ) -> Results {
        self.doing = Operation::Call;
        let first = self.stack.len;
        self.push_arguments(signature, arguments);
        self.call_with_stack(callee, signature);
        // After an error there is still a value for each result, so callers can index freely.
        let mut values = [self.value(Type::I32, Ref::ZERO); MOST_RESULTS];
        for (value, pushed) in values.iter_mut().zip(self.stack_from(first).iter().rev()) {
            *value = Value(pushed.get());
        }
        self.stack_truncate(first);
        Results { values, len: signature.results().len().min(MOST_RESULTS) as u8 }
    }

    /// Like [`call`](Self::call), but pops the arguments from the builder's [stack](Self::push),
    /// the last from the top, and pushes the results.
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
        // Without extras, both conventions are the ABI's.
        let extras = signature.extras.or(self.own.extras);
        let same_places = extras
            .is_none_or(|it| (it.results_agree)(self.config, own, theirs, signature.results()));
        let mut their_saved = RegSet::from_mask(theirs.saved()) - RegSet::of(SECOND_SCRATCH);
        if theirs.saved_float_size() < own.saved_float_size().min(self.config.float_bytes()) {
            their_saved -= FLOATS;
        }
        if self.function.traits.catches_traps {
            self.refuse(Error::Misplaced);
        } else if !self.returns(signature.results()) {
            self.refuse(Error::TypeMismatch);
        } else if !same_places
            || !(RegSet::from_mask(own.saved()) - their_saved).is_empty()
            || own.is_interrupt()
        {
            self.refuse(Error::Unsupported);
        }
        self.function.tail_calls = Some(&TAIL_CALLS);
        self.transfer(callee, signature, Transfer::TailCall);
    }

    /// A pointer to the function `id`, for [`Callee::GeneratedPointer`].
    pub fn function_address(&mut self, id: FunctionId) -> Value {
        let (ty, address) = (self.pointer_type(), self.link_to(id, None));
        let at = address.unwrap_or_else(|| self.late_address(Whereabouts::Function));
        self.value(ty, at)
    }

    pub(super) fn late_address(&mut self, of: Whereabouts) -> Ref {
        self.append(Kind::Address, Flags::of(self.pointer_type()), |it| _ = it.address().set_of(of))
    }

    pub(super) fn receive_parameters(&mut self, signature: &Signature<'_>) {
        let convention = self.convention_of(signature);
        (self.function.convention, self.own.extras) = (convention, signature.extras);
        self.function.interrupt_frame = signature.extras.and_then(|it| it.interrupt_frame);
        (self.own.is_in_sandbox, self.function.traits.spares_sandbox) =
            (signature.is_in_sandbox, signature.is_in_sandbox);
        self.start_frame();
        self.own.results = self.pack_types(signature.results());
        if signature.results().len() > MOST_RESULTS {
            self.refuse_arguments();
        }
        if let Some(lowering) = signature.lowering {
            return (lowering.enter)(self, signature);
        }
        let has_pointer = self.extras_for_pointer(convention, signature).is_some();
        let (all, mut types) = (self.own.parameters, signature.params().iter());
        // The word for the pointer is the one that is left when the types run out.
        for parameter in all {
            parameter.set(self.awaited(*types.next_back().unwrap_or(&Type::Ptr)).0);
        }
        let Some((pointer, declared)) = all.split_last() else { return };
        let values = if has_pointer { all } else { declared };
        self.receive(self.function.convention, Count::arguments(has_pointer), values);
        self.own.hidden_pointer = has_pointer.then_some(Value(pointer.get()));
    }

    /// What stands for a value of type `ty` until it is received.
    pub(super) fn awaited(&self, ty: Type) -> Value {
        self.value(ty.resolve(self.is_rv64()), Ref::ZERO)
    }

    /// `value`, which must have type `ty`, as a value of this region.
    fn local_value(&mut self, value: Value, ty: Type) -> Value {
        let at = self.operand(value, ty);
        self.value(ty, at)
    }

    /// The register that leads to the trap record means nothing when an interrupt comes.
    pub(super) fn check_interrupt_handler(&mut self) {
        let function = &self.function;
        let can_trap = function.traits.traps || function.traits.checks_stack;
        if function.convention.is_interrupt() && can_trap && !function.traits.catches_traps {
            self.fail(Error::TrapInInterrupt);
        }
    }

    /// A call of a library routine. It is dropped if its result is not used.
    pub(super) fn call_routine(&mut self, row: usize, a: Ref, b: Ref) -> Ref {
        let Some((call, address)) = ROUTINE_CALLS.get(row).and_then(|call| {
            Some((call, self.config.routines.usual_address(call.routine, self.native_routines)?))
        }) else {
            self.refuse(Error::Unsupported);
            return Ref::ZERO;
        };
        let convention = self.config.abi.convention();
        let callee = self.address_constant(address);
        // A routine takes and gives integers, and so few that all go in registers.
        let mut placer = Placer::arguments(convention, &self.config.target);
        let mut argument = a;
        for _ in 0..call.arity() {
            self.send_value(placer.registers(call.argument()), argument, Builder::send_piece);
            argument = b;
        }
        let record = self.append(Kind::Call, Flags::NONE, |it| _ = it.call().set_callee(callee));
        self.unsettle_sandbox();
        let floats = if call.routine.is_for_integers() { FLOAT_REGISTERS } else { 0 };
        self.function.traits.calls_float_users |= floats == 0;
        self.note_call(record, survivors(convention, self.config) | RegSet::from_mask(floats));
        let places = Placer::results(convention, &self.config.target).registers(call.result());
        let ty = self.word_type(call.result());
        let low = self.receive_register(Destination(places.first), ty);
        if places.second == Places::NOWHERE {
            return low;
        }
        let high = self.receive_register(Destination(places.second), ty);
        self.pair(low, high)
    }

    fn convention_of(&mut self, signature: &Signature<'_>) -> Convention {
        match signature.extras {
            Some(extras) => (extras.convention)(self, signature),
            None => self.checked_convention(self.config.abi.convention()),
        }
    }

    pub(super) fn checked_convention(&mut self, convention: Convention) -> Convention {
        let is_word_size = convention.pointer_size() == self.config.word_bytes();
        // Spilled and saved registers must be aligned. No stack is aligned to less than four bytes.
        let widest = self.config.word_bytes().max(self.config.float_bytes());
        let is_aligned = widest == 4 || convention.stack_alignment() >= widest;
        if !is_word_size || !is_aligned || !convention.supports(&self.config.target) {
            self.refuse_convention();
        }
        convention
    }

    pub(super) fn returns(&self, types: &[Type]) -> bool {
        self.pack_types(types) == self.own.results
    }

    fn pack_types(&self, types: &[Type]) -> u32 {
        types.iter().fold(NO_TYPES, |packed, ty| pack(packed, ty.resolve(self.is_rv64())))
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
            self.refuse_convention();
        }
        self.function.traits.calls_in_other_conventions |=
            convention != self.config.abi.convention();
        self.function.traits.loses_saved_floats |= self.config.loses_saved_floats(convention);
        convention
    }

    /// Pops the arguments, appends the call, and pushes the results unless it is a tail call.
    fn transfer(&mut self, callee: Callee, signature: &Signature<'_>, kind: Transfer) {
        self.make_room();
        self.prepare_sandbox_for_call(signature, kind);
        self.uncut(|it| match signature.lowering {
            Some(lowering) => (lowering.call)(it, callee, signature, kind),
            None => it.transfer_scalars(callee, signature, kind),
        });
    }

    fn transfer_scalars(&mut self, callee: Callee, signature: &Signature<'_>, kind: Transfer) {
        let convention = self.callee_convention(signature);
        let is_tail = matches!(kind, Transfer::TailCall);
        let first = self.stack.len.checked_sub(signature.params().len()).unwrap_or_else(|| {
            self.refuse(Error::WrongCount);
            0
        });
        if signature.results().len() > MOST_RESULTS {
            self.refuse_arguments();
        }
        if is_tail && self.own.c_result.is_some() {
            self.refuse(Error::Unsupported);
        }
        let destination = self.destination(callee, signature);
        let hidden = self
            .extras_for_pointer(convention, signature)
            .map(|extras| (extras, (extras.insert_pointer)(self, first, signature, kind)));
        let has_pointer = hidden.is_some();
        let arguments = self.stack_from(first);
        // A hidden pointer has the index -1.
        let mut index = usize::from(has_pointer).wrapping_neg();
        for argument in arguments.iter().rev() {
            let ty = signature.params().get(index).unwrap_or(&Type::Ptr).resolve(self.is_rv64());
            index = index.wrapping_add(1);
            argument.set(self.local_value(Value(argument.get()), ty).0);
        }
        let stack_bytes = self.send(convention, Count::arguments(has_pointer), arguments, kind);
        self.stack_truncate(first);
        self.append_call(signature, convention, destination, stack_bytes, kind);
        if !is_tail {
            for &ty in signature.results() {
                self.push(self.awaited(ty).0);
            }
            let values = self.stack_from(first);
            match hidden {
                Some((extras, pointer)) => {
                    (extras.move_results)(self, pointer, values, Transfer::Call)
                }
                None => self.receive(convention, Count::RESULTS, values),
            }
        }
    }

    /// The signature's extras, if its results go through a hidden pointer.
    fn extras_for_pointer(
        &self,
        convention: Convention,
        signature: &Signature<'_>,
    ) -> Option<&'static Extras> {
        signature
            .extras
            .filter(|it| (it.needs_pointer)(self.config, convention, signature.results()))
    }

    /// Appends the call or tail call that the `Send`s before it are for.
    pub(super) fn append_call(
        &mut self,
        signature: &Signature<'_>,
        convention: Convention,
        destination: Option<Ref>,
        stack_bytes: u32,
        kind: Transfer,
    ) {
        let flags = Flags::EFFECT | Flags::RECURSIVE.when(destination.is_none());
        let aim = |record: &Record| _ = record.call().set_callee(destination.unwrap_or(Ref::ZERO));
        if !signature.is_in_sandbox {
            self.unsettle_sandbox();
        }
        if stack_bytes > MOST_STACK_ARGUMENTS {
            self.refuse_arguments();
        }
        if convention.stack_alignment() > self.function.convention.stack_alignment() {
            // This function's stack pointer may not be aligned as the callee needs.
            self.refuse_convention();
        }
        if let Transfer::TailCall = kind {
            if stack_bytes > self.own.stack_bytes {
                self.fail(Error::Limit(Limit::TailCallStack));
            }
            let counts = &mut self.function.counts;
            let number = counts.tail_calls;
            counts.tail_calls = number.wrapping_add(1);
            self.append_effect(Kind::TailCall, flags, |record| {
                aim(record);
                record.tail_call().set_number(number);
            });
            self.count_for_emitter(super::room::COLD_CALL);
            self.flow.is_reachable = false;
            return;
        }
        let align = self.function.convention.stack_alignment();
        let stack_bytes = stack_bytes.wrapping_add(align.wrapping_sub(1)) & align.wrapping_neg();
        self.function.outgoing_bytes = self.function.outgoing_bytes.max(stack_bytes);
        let call = self.append_effect(Kind::Call, flags, |record| {
            aim(record);
            record.call().set_stack_bytes(stack_bytes);
        });
        self.note_call(call, survivors(convention, self.config));
    }

    /// The address that a call goes to, unless that is the function being built.
    pub(super) fn destination(&mut self, callee: Callee, signature: &Signature<'_>) -> Option<Ref> {
        let destination = match callee {
            Callee::Function(id) => self.link_to(id, Some(signature))?,
            Callee::Firmware(address) => self.address(address).reference(),
            Callee::GeneratedPointer(pointer) | Callee::FirmwarePointer(pointer) => {
                self.operand(pointer, self.pointer_type())
            }
        };
        let traits = &mut self.function.traits;
        traits.calls_float_users |= !matches!(callee, Callee::Function(_));
        traits.calls_generated |=
            matches!(callee, Callee::Function(_) | Callee::GeneratedPointer(_));
        Some(destination)
    }

    /// The address of the function `id`, unless it is the one being built.
    fn link_to(&mut self, id: FunctionId, signature: Option<&Signature<'_>>) -> Option<Ref> {
        match self.linker.callee(id, signature) {
            Ok(Link::Own) => None,
            Ok(Link::At { address, may_use_floats }) => {
                self.function.traits.calls_float_users |= may_use_floats;
                Some(self.address_constant(address))
            }
            Err(error) => {
                self.fail(error);
                Some(Ref::ZERO)
            }
        }
    }

    /// Notes which registers survive the call at `at`.
    fn note_call(&mut self, at: Ref, survivors: RegSet) {
        if self.flow.is_cold {
            self.count_for_emitter(super::room::COLD_CALL);
        }
        let function = &mut self.function;
        function.counts.boundaries = function.counts.boundaries.wrapping_add(1);
        if at == Ref::NONE || !self.flow.is_reachable {
            return;
        }
        function.traits.calls_any = true;
        let call = function.records.at(at).call();
        call.set_previous(core::mem::replace(&mut function.last_call, at));
        self.flow.reuse_from = function.end;
        // A number past the last stands for no survivors.
        call.set_survivors(CALL_KINDS as u32);
        for (number, kind) in
            function.survivors.iter_mut().enumerate().take_while(|_| !survivors.is_empty())
        {
            // Past the last kind, assuming fewer survivors is still right.
            if kind.is_empty() || *kind == survivors || number == CALL_KINDS - 1 {
                *kind = if kind.is_empty() { survivors } else { *kind & survivors };
                call.set_survivors(number as u32);
                return;
            }
        }
    }
}
