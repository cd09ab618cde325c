//! The code that only a plug-in has: ways out to the firmware and in from it, and a note of callers.

use super::index::{CALLERS, CALLERS_BYTES, DEPTH, DEPTH_SHIFT, FRAME};
use crate::build;
use crate::calls::{self, Calls};
use crate::memory_routines::to_pointer_width;
use crate::state::{FUEL, SLOT};
use crate::translate::Mode;
use crate::trap::Trap;
use crate::types::{FunctionType, value_type};
use rvjit::Type::{I32, I64, Ptr};
use rvjit::{Address, Binary, Builder, Callee, Condition, Sandbox, Signature, Type, Unary, Value};

/// That of `processor::dispatch`.
pub(super) const DISPATCH: Signature<'static> = Signature::new(&[I64, I64, Ptr, I32], &[I32]);

/// What a function of a plug-in is built with.
#[derive(Clone, Copy)]
pub(super) struct Hosting {
    pub(super) index: Address,
    pub(super) dispatch: Address,
    pub(super) refuel: u64,
    /// Its own index, if it notes its calls.
    pub(super) caller: Option<u32>,
}

impl Hosting {
    /// Calls `handler` with so many `slots`, and traps if that says to.
    fn leave(&self, b: &mut Builder<'_>, handler: u64, slots: Value, count: u32) {
        let index = build::address(b, self.index);
        let frame = build::load(b, index, FRAME, I64);
        for argument in [b.constant(I64, handler), frame, slots, build::word(b, count)] {
            b.push(argument.to_bits());
        }
        b.call_with_stack(Callee::Firmware(self.dispatch), &DISPATCH);
        let goes_on = build::pop(b);
        b.trap_unless(goes_on, Trap::ImportFailed.code());
    }

    /// The body of an import of type `ty`.
    pub(super) fn build_import(&self, b: &mut Builder<'_>, ty: &FunctionType<'_>, handler: u64) {
        b.check_stack();
        let count = ty.value_count() as u32;
        let slot = b.slot(count.max(1).wrapping_mul(SLOT), SLOT);
        let slots = b.slot_address(slot);
        for (index, &code) in ty.params.iter().enumerate() {
            let argument = calls::param(b, ty, index, code);
            store_bits(b, slots, index, argument);
        }
        for index in ty.params.len()..ty.results.len() {
            let zero = b.constant(I64, 0);
            store_bits(b, slots, index, zero);
        }
        self.leave(b, handler, slots, count);
        push_slots(b, slots, ty.results);
        calls::ret(b, ty);
    }
}

/// The body of a thunk for any function of type `ty`, one that only the table leads to included.
pub(super) fn build_thunk(b: &mut Builder<'_>, sandbox: Option<Sandbox>, ty: &FunctionType<'_>) {
    let (slots, record, function) = (b.param(0), b.param(1), b.param(2));
    sandbox.inspect(|sandbox| b.use_sandbox(sandbox));
    b.catch_traps(record);
    push_slots(b, slots, ty.params);
    Calls::default().call(b, Callee::GeneratedPointer(function), ty, sandbox.is_some());
    for index in (0..ty.results.len()).rev() {
        let result = build::pop(b);
        store_bits(b, slots, index, result);
    }
    b.ret(&[]);
}

fn push_slots(b: &mut Builder<'_>, slots: Value, types: &[u8]) {
    for (index, &code) in types.iter().enumerate() {
        let value = build::load(b, slots, calls::slot_offset(index), value_type(code));
        b.push(value.to_bits());
    }
}

fn store_bits(b: &mut Builder<'_>, slots: Value, index: usize, value: Value) {
    let bits = if value.ty().is_float() { b.unary(Unary::ToBits, value) } else { value };
    let bits = b.unary(Unary::ZextI64, bits);
    build::store(b, slots, calls::slot_offset(index), bits);
}

impl Mode for &Hosting {
    const BUILDS: bool = true;
    const REFUELS: bool = true;

    fn stand_in(&self, _: Type) -> Value {
        Value::from_bits(0)
    }

    fn use_fuel(&self, b: &mut Builder<'_>, state: Value, cost: Value) {
        let fuel = build::load(b, state, FUEL, I32);
        let left = b.sub(fuel, cost);
        build::store(b, state, FUEL, left);
        let (zero, empty, onward) = (build::word(b, 0), build::label(b), build::label(b));
        b.branch_compare(Condition::GeS, left, zero, onward);
        b.bind_cold(empty);
        // There are no slots, so any aligned address will do.
        let nothing = build::address(b, self.index);
        self.leave(b, self.refuel, nothing, 0);
        b.jump(onward);
        b.bind(onward);
    }

    fn notes_calls(&self) -> bool {
        self.caller.is_some()
    }

    fn note_call(&self, b: &mut Builder<'_>, has_returned: bool) {
        let Some(caller) = self.caller else { return };
        let index = build::address(b, self.index);
        let depth = build::load(b, index, DEPTH, I32);
        let next = build::with_constant(b, Binary::Add, depth, if has_returned { -4 } else { 4 });
        build::store(b, index, DEPTH, next);
        if !has_returned {
            let place = build::with_constant(b, Binary::And, depth, (CALLERS_BYTES - 4) as i32);
            let place = to_pointer_width(b, place);
            let place = b.add(index, place);
            let entry = build::with_constant(b, Binary::Shl, depth, DEPTH_SHIFT as i32);
            let entry = build::with_constant(b, Binary::Or, entry, caller as i32);
            build::store(b, place, CALLERS, entry);
        }
    }
}
