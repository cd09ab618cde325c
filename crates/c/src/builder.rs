//! The builder. Each call adds to the function that `rvjit_begin` opened, and the first error
//! waits for `rvjit_finish`.

use crate::enums::{ACCESS, ATOMIC, BINARY, CONDITION, ROUNDING, TYPE, UNARY};
use crate::failure::{Failure, Outcome};
use crate::input::{Types, list, out, pick, rvjit_signature, text};
use crate::jit::{State, rvjit};
use ::rvjit::{Address, Builder, Callee, FunctionId, Label, Place, TrapCode, Value, Variable};
use core::ffi::c_char;

/// A flag for an `rvjit_access`: the address is a multiple of the size.
pub const RVJIT_ALIGNED: u32 = 0x100;
/// A flag for an `rvjit_access`: it is never merged with another, or dropped.
pub const RVJIT_VOLATILE: u32 = 0x200;
/// The `rvjit_trap_code` after `rvjit_consume_fuel` found too little.
pub const RVJIT_OUT_OF_FUEL: u8 = 254;
/// The `rvjit_trap_code` after `rvjit_check_stack` found too little.
pub const RVJIT_STACK_OVERFLOW: u8 = 255;
// cbindgen reads only literals.
const _: () = assert!(RVJIT_STACK_OVERFLOW == TrapCode::STACK_OVERFLOW.get());
const _: () = assert!(RVJIT_OUT_OF_FUEL == TrapCode::OUT_OF_FUEL.get());
const NO_VALUE: Value = Value::from_bits(0);

/// The result of an operation.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct rvjit_value {
    bits: u32,
}

/// Something that can be assigned many times.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct rvjit_variable {
    bits: u32,
}

/// A place to branch to.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct rvjit_label {
    bits: u32,
}

macro_rules! convert {
    ($($c:ident $rust:ident),*) => {$(
        const _: () = assert!(size_of::<$c>() == size_of::<$rust>());
        impl From<$c> for $rust {
            fn from(handle: $c) -> Self {
                Self::from_bits(handle.bits)
            }
        }
        impl From<$rust> for $c {
            fn from(handle: $rust) -> Self {
                Self { bits: handle.to_bits() }
            }
        }
    )*};
}
convert!(rvjit_value Value, rvjit_variable Variable, rvjit_label Label);

/// After a failure the result is all zeros, which no builder takes for a handle.
#[inline(always)]
pub(crate) unsafe fn build<T: Into<C>, C: Default>(
    jit: *mut rvjit,
    step: impl FnOnce(&mut Builder<'static>) -> Outcome<T>,
) -> C {
    let Some(state) = State::of(jit) else { return C::default() };
    match (*state).builder.as_mut().ok_or(Failure::NotBuilding).and_then(step) {
        Ok(result) => result.into(),
        Err(failure) => {
            (*state).spoiled.get_or_insert(failure);
            C::default()
        }
    }
}

fn width(access: u32) -> Outcome<::rvjit::Access> {
    pick(ACCESS, access & !(RVJIT_ALIGNED | RVJIT_VOLATILE))
}

fn place(access: u32, base: rvjit_value, offset: i32) -> Place {
    let place = Place::new(base.into()).offset(offset);
    let place = if access & RVJIT_ALIGNED != 0 { place.aligned() } else { place };
    if access & RVJIT_VOLATILE != 0 { place.volatile() } else { place }
}

unsafe fn call(
    b: &mut Builder<'_>,
    callee: Callee,
    signature: *const rvjit_signature,
    arguments: *const rvjit_value,
) -> Outcome<Value> {
    let types = Types::read(signature)?;
    let arguments = list(arguments.cast(), types.params().len())?;
    Ok(b.call(callee, &types.signature(), arguments).first().copied().unwrap_or(NO_VALUE))
}

/// The parameter at `index`.
#[no_mangle]
pub unsafe extern "C" fn rvjit_param(jit: *mut rvjit, index: usize) -> rvjit_value {
    build(jit, |b| Ok(b.param(index)))
}

/// A constant with these bits.
#[no_mangle]
pub unsafe extern "C" fn rvjit_constant(jit: *mut rvjit, ty: u32, bits: u64) -> rvjit_value {
    build(jit, |b| Ok(b.constant(pick(TYPE, ty)?, bits)))
}

/// An `i32` constant.
#[no_mangle]
pub unsafe extern "C" fn rvjit_i32(jit: *mut rvjit, value: i32) -> rvjit_value {
    build(jit, |b| Ok(b.i32(value)))
}

/// Whether `x` is an integer known while compiling. If so, `bits` gets it, zero-extended.
#[no_mangle]
pub unsafe extern "C" fn rvjit_as_constant(
    jit: *mut rvjit,
    x: rvjit_value,
    bits: *mut u64,
) -> bool {
    build(jit, |b| {
        let bits = out(bits)?;
        Ok(b.as_constant(x.into()).map(|known| bits.write(known)).is_some())
    })
}

/// Applies an `rvjit_unary_op`.
#[no_mangle]
pub unsafe extern "C" fn rvjit_unary(jit: *mut rvjit, op: u32, x: rvjit_value) -> rvjit_value {
    build(jit, |b| Ok(b.unary(pick(UNARY, op)?, x.into())))
}

/// Applies an `rvjit_binary_op`.
#[no_mangle]
pub unsafe extern "C" fn rvjit_binary(
    jit: *mut rvjit,
    op: u32,
    x: rvjit_value,
    y: rvjit_value,
) -> rvjit_value {
    build(jit, |b| Ok(b.binary(pick(BINARY, op)?, x.into(), Value::from(y))))
}

/// 1 if the `rvjit_condition` holds, and otherwise 0.
#[no_mangle]
pub unsafe extern "C" fn rvjit_compare(
    jit: *mut rvjit,
    condition: u32,
    x: rvjit_value,
    y: rvjit_value,
) -> rvjit_value {
    build(jit, |b| Ok(b.compare(pick(CONDITION, condition)?, x.into(), Value::from(y))))
}

/// The float `x * y + z`, rounded once.
#[no_mangle]
pub unsafe extern "C" fn rvjit_mul_add(
    jit: *mut rvjit,
    x: rvjit_value,
    y: rvjit_value,
    z: rvjit_value,
) -> rvjit_value {
    build(jit, |b| Ok(b.f_mul_add(x.into(), Value::from(y), Value::from(z))))
}

/// The float `x` as a signed integer of type `ty`, by an `rvjit_rounding`. It saturates, and NaN gives 0.
#[no_mangle]
pub unsafe extern "C" fn rvjit_f_to_signed(
    jit: *mut rvjit,
    ty: u32,
    rounding: u32,
    x: rvjit_value,
) -> rvjit_value {
    build(jit, |b| Ok(b.f_to_signed(pick(TYPE, ty)?, pick(ROUNDING, rounding)?, x.into())))
}

/// The float `x` as an unsigned integer of type `ty`, by an `rvjit_rounding`. It saturates, and NaN gives 0.
#[no_mangle]
pub unsafe extern "C" fn rvjit_f_to_unsigned(
    jit: *mut rvjit,
    ty: u32,
    rounding: u32,
    x: rvjit_value,
) -> rvjit_value {
    build(jit, |b| Ok(b.f_to_unsigned(pick(TYPE, ty)?, pick(ROUNDING, rounding)?, x.into())))
}

/// `x` if `test` is not zero, and otherwise `y`.
#[no_mangle]
pub unsafe extern "C" fn rvjit_select(
    jit: *mut rvjit,
    test: rvjit_value,
    x: rvjit_value,
    y: rvjit_value,
) -> rvjit_value {
    build(jit, |b| Ok(b.select(test.into(), x.into(), y.into())))
}

/// A variable, which starts as zero.
#[no_mangle]
pub unsafe extern "C" fn rvjit_new_variable(jit: *mut rvjit, ty: u32) -> rvjit_variable {
    build(jit, |b| Ok(b.variable(pick(TYPE, ty)?)))
}

/// The present value of a variable.
#[no_mangle]
pub unsafe extern "C" fn rvjit_get(jit: *mut rvjit, variable: rvjit_variable) -> rvjit_value {
    build(jit, |b| Ok(b.get(variable.into())))
}

/// Assigns a variable.
#[no_mangle]
pub unsafe extern "C" fn rvjit_set(jit: *mut rvjit, variable: rvjit_variable, value: rvjit_value) {
    build(jit, |b| {
        b.set(variable.into(), Value::from(value));
        Ok(())
    })
}

/// Loads from `base + offset`. `access` is an `rvjit_access`, with any flags.
#[no_mangle]
pub unsafe extern "C" fn rvjit_load(
    jit: *mut rvjit,
    ty: u32,
    access: u32,
    base: rvjit_value,
    offset: i32,
) -> rvjit_value {
    build(jit, |b| Ok(b.load(pick(TYPE, ty)?, width(access)?, place(access, base, offset))))
}

/// Stores to `base + offset`.
#[no_mangle]
pub unsafe extern "C" fn rvjit_store(
    jit: *mut rvjit,
    access: u32,
    base: rvjit_value,
    offset: i32,
    value: rvjit_value,
) {
    build(jit, |b| {
        b.store(width(access)?, place(access, base, offset), value.into());
        Ok(())
    })
}

/// Applies an `rvjit_atomic_op` to the aligned integer at `pointer`, and gives what it held.
/// It needs the A extension or Zaamo.
#[no_mangle]
pub unsafe extern "C" fn rvjit_atomic(
    jit: *mut rvjit,
    op: u32,
    pointer: rvjit_value,
    operand: rvjit_value,
) -> rvjit_value {
    build(jit, |b| Ok(b.atomic(pick(ATOMIC, op)?, pointer.into(), operand.into())))
}

/// Stores `desired` at `pointer` if `expected` is there, and gives what was. It needs A or Zalrsc.
#[no_mangle]
pub unsafe extern "C" fn rvjit_compare_exchange(
    jit: *mut rvjit,
    pointer: rvjit_value,
    expected: rvjit_value,
    desired: rvjit_value,
) -> rvjit_value {
    build(jit, |b| Ok(b.compare_exchange(pointer.into(), expected.into(), desired.into())))
}

/// Orders all earlier memory and device accesses before all later ones.
#[no_mangle]
pub unsafe extern "C" fn rvjit_fence(jit: *mut rvjit) {
    build(jit, |b| {
        b.fence();
        Ok(())
    })
}

/// The address of `size` new bytes of the frame.
#[no_mangle]
pub unsafe extern "C" fn rvjit_stack_slot(jit: *mut rvjit, size: u32, align: u32) -> rvjit_value {
    build(jit, |b| {
        let slot = b.slot(size, align);
        Ok(b.slot_address(slot))
    })
}

/// A label, to be bound once.
#[no_mangle]
pub unsafe extern "C" fn rvjit_new_label(jit: *mut rvjit) -> rvjit_label {
    build(jit, |b| Ok(b.label()))
}

/// Puts a label here.
#[no_mangle]
pub unsafe extern "C" fn rvjit_bind(jit: *mut rvjit, label: rvjit_label) {
    build(jit, |b| {
        b.bind(label.into());
        Ok(())
    })
}

/// Puts a label here, for code that seldom runs.
#[no_mangle]
pub unsafe extern "C" fn rvjit_bind_cold(jit: *mut rvjit, label: rvjit_label) {
    build(jit, |b| {
        b.bind_cold(label.into());
        Ok(())
    })
}

/// Goes to a label.
#[no_mangle]
pub unsafe extern "C" fn rvjit_jump(jit: *mut rvjit, label: rvjit_label) {
    build(jit, |b| {
        b.jump(label.into());
        Ok(())
    })
}

/// Goes to a label if `test` is not zero.
#[no_mangle]
pub unsafe extern "C" fn rvjit_branch_if(jit: *mut rvjit, test: rvjit_value, label: rvjit_label) {
    build(jit, |b| {
        b.branch_if(test.into(), label.into());
        Ok(())
    })
}

/// Goes to a label if `test` is zero.
#[no_mangle]
pub unsafe extern "C" fn rvjit_branch_unless(
    jit: *mut rvjit,
    test: rvjit_value,
    label: rvjit_label,
) {
    build(jit, |b| {
        b.branch_unless(test.into(), label.into());
        Ok(())
    })
}

/// Goes to `labels[index]`, or past their end to `otherwise`.
#[no_mangle]
pub unsafe extern "C" fn rvjit_switch(
    jit: *mut rvjit,
    index: rvjit_value,
    labels: *const rvjit_label,
    count: usize,
    otherwise: rvjit_label,
) {
    build(jit, |b| {
        b.switch(index.into(), list(labels.cast(), count)?, otherwise.into());
        Ok(())
    })
}

/// Returns these values.
#[no_mangle]
pub unsafe extern "C" fn rvjit_ret(jit: *mut rvjit, values: *const rvjit_value, count: usize) {
    build(jit, |b| {
        b.ret(list(values.cast(), count)?);
        Ok(())
    })
}

/// Ends the `rvjit_run` with `code`.
#[no_mangle]
pub unsafe extern "C" fn rvjit_trap(jit: *mut rvjit, code: u8) {
    build(jit, |b| {
        b.trap(TrapCode::new(code));
        Ok(())
    })
}

/// Ends the `rvjit_run` with `code` if `test` is not zero.
#[no_mangle]
pub unsafe extern "C" fn rvjit_trap_if(jit: *mut rvjit, test: rvjit_value, code: u8) {
    build(jit, |b| {
        b.trap_if(test.into(), TrapCode::new(code));
        Ok(())
    })
}

/// Ends the `rvjit_run` with `code` if `test` is zero.
#[no_mangle]
pub unsafe extern "C" fn rvjit_trap_unless(jit: *mut rvjit, test: rvjit_value, code: u8) {
    build(jit, |b| {
        b.trap_unless(test.into(), TrapCode::new(code));
        Ok(())
    })
}

/// Takes `amount` from the `int32_t` at `base + offset`, or traps with `RVJIT_OUT_OF_FUEL`.
#[no_mangle]
pub unsafe extern "C" fn rvjit_consume_fuel(
    jit: *mut rvjit,
    base: rvjit_value,
    offset: i32,
    amount: u32,
) {
    build(jit, |b| {
        b.consume_fuel(Place::new(base.into()).offset(offset), amount);
        Ok(())
    })
}

/// Traps if the stack is deeper than `rvjit_run` allows.
#[no_mangle]
pub unsafe extern "C" fn rvjit_check_stack(jit: *mut rvjit) {
    build(jit, |b| {
        b.check_stack();
        Ok(())
    })
}

/// Says which of your instructions follows, for error messages.
#[no_mangle]
pub unsafe extern "C" fn rvjit_position(jit: *mut rvjit, position: u32) {
    build(jit, |b| {
        b.position(position);
        Ok(())
    })
}

/// Calls a declared function, and gives its result if it has one.
#[no_mangle]
pub unsafe extern "C" fn rvjit_call(
    jit: *mut rvjit,
    function: u32,
    signature: *const rvjit_signature,
    arguments: *const rvjit_value,
) -> rvjit_value {
    build(jit, |b| call(b, Callee::Function(FunctionId::from_bits(function)), signature, arguments))
}

/// Returns what a declared function returns, without keeping this function's frame.
#[no_mangle]
pub unsafe extern "C" fn rvjit_tail_call(
    jit: *mut rvjit,
    function: u32,
    signature: *const rvjit_signature,
    arguments: *const rvjit_value,
) {
    build(jit, |b| {
        let types = Types::read(signature)?;
        let arguments = list(arguments.cast(), types.params().len())?;
        b.tail_call(
            Callee::Function(FunctionId::from_bits(function)),
            &types.signature(),
            arguments,
        );
        Ok(())
    })
}

/// A pointer to a declared function, for `rvjit_call_generated`.
#[no_mangle]
pub unsafe extern "C" fn rvjit_function_address(jit: *mut rvjit, function: u32) -> rvjit_value {
    build(jit, |b| Ok(b.function_address(FunctionId::from_bits(function))))
}

/// Calls a pointer from `rvjit_function_address`. Unlike a C function, the callee may trap.
#[no_mangle]
pub unsafe extern "C" fn rvjit_call_generated(
    jit: *mut rvjit,
    pointer: rvjit_value,
    signature: *const rvjit_signature,
    arguments: *const rvjit_value,
) -> rvjit_value {
    build(jit, |b| call(b, Callee::GeneratedPointer(pointer.into()), signature, arguments))
}

/// Calls what `rvjit_firmware` gave `address` for.
#[no_mangle]
pub unsafe extern "C" fn rvjit_call_firmware(
    jit: *mut rvjit,
    address: u64,
    signature: *const rvjit_signature,
    arguments: *const rvjit_value,
) -> rvjit_value {
    build(jit, |b| call(b, Callee::Firmware(Address::new(address)), signature, arguments))
}

/// Calls the C function that `pointer` points to.
#[no_mangle]
pub unsafe extern "C" fn rvjit_call_pointer(
    jit: *mut rvjit,
    pointer: rvjit_value,
    signature: *const rvjit_signature,
    arguments: *const rvjit_value,
) -> rvjit_value {
    build(jit, |b| call(b, Callee::FirmwarePointer(pointer.into()), signature, arguments))
}

/// Applies a builtin, such as `__builtin_popcount`.
#[no_mangle]
pub unsafe extern "C" fn rvjit_builtin(
    jit: *mut rvjit,
    name: *const c_char,
    arguments: *const rvjit_value,
    count: usize,
) -> rvjit_value {
    build(jit, |b| {
        Ok(b.builtin_named(text(name)?, list(arguments.cast(), count)?)
            .map_err(Failure::Builtin)?
            .unwrap_or(NO_VALUE))
    })
}
