//! How WebAssembly functions take their arguments and give their results.
//!
//! The first 16 parameters and the first result follow the C convention. The rest pass through
//! the transfer area of the instance state, value `n` in slot `n`. The receiver loads them before
//! it does anything else, so one area serves all calls. This keeps a signature to a few bytes of
//! native stack, however long the type is.

use crate::build;
use crate::state::{SLOT, transfer_slot};
use crate::types::{FunctionType, value_type};
use rvjit::{Address, Builder, Callee, FunctionId, Signature, Type, Unary, Value};

const NATIVE_PARAMS: usize = 16;
const NATIVE_RESULTS: usize = 1;

/// How many slots of the transfer area a call of this type needs.
pub(crate) fn transfer_slots(ty: FunctionType<'_>) -> u32 {
    let slots = |count: usize, native| if count > native { count as u32 } else { 0 };
    slots(ty.params.len(), NATIVE_PARAMS).max(slots(ty.results.len(), NATIVE_RESULTS))
}

/// Room for the types that a [`Signature`] borrows.
pub(crate) struct NativeTypes {
    params: [Type; NATIVE_PARAMS],
    results: [Type; NATIVE_RESULTS],
}

impl NativeTypes {
    pub(crate) fn new() -> Self {
        Self { params: [Type::I32; NATIVE_PARAMS], results: [Type::I32; NATIVE_RESULTS] }
    }

    /// The part of `ty` that follows the C convention.
    pub(crate) fn signature(&mut self, ty: &FunctionType<'_>) -> Signature<'_> {
        Signature::new(convert(ty.params, &mut self.params), convert(ty.results, &mut self.results))
    }
}

#[inline(never)]
fn convert<'a>(codes: &[u8], types: &'a mut [Type]) -> &'a [Type] {
    for (ty, &code) in types.iter_mut().zip(codes) {
        *ty = value_type(code);
    }
    types.get(..codes.len()).unwrap_or(types)
}

/// Parameter `index` of the function being built, whose type byte is `code`.
pub(crate) fn param(b: &mut Builder<'_>, state: Address, index: usize, code: u8) -> Value {
    if index < NATIVE_PARAMS { b.param(index) } else { load_slot(b, state, index, code) }
}

/// Pops the arguments from the builder's stack, calls, and pushes the results.
pub(crate) fn call(b: &mut Builder<'_>, state: Address, callee: Callee, ty: &FunctionType<'_>) {
    pop_into_slots(b, state, NATIVE_PARAMS, ty.params.len());
    b.call_with_stack(callee, &NativeTypes::new().signature(ty));
    for (index, &code) in ty.results.iter().enumerate() {
        if index >= NATIVE_RESULTS {
            let result = load_slot(b, state, index, code);
            build::push(b, result.to_bits());
        }
    }
}

/// Pops `count` results from the builder's stack and returns them.
pub(crate) fn ret(b: &mut Builder<'_>, state: Address, count: usize) {
    pop_into_slots(b, state, NATIVE_RESULTS, count);
    let first = (count != 0).then(|| build::pop(b));
    b.ret(first.as_slice());
}

fn load_slot(b: &mut Builder<'_>, state: Address, index: usize, code: u8) -> Value {
    let state = build::address(b, state);
    build::load(b, state, transfer_slot(index), value_type(code))
}

fn pop_into_slots(b: &mut Builder<'_>, state: Address, first: usize, end: usize) {
    for index in (first..end).rev() {
        let (state, value) = (build::address(b, state), build::pop(b));
        build::store(b, state, transfer_slot(index), value);
    }
}

/// The body of a function of type `ty` that passes its arguments on to the firmware.
pub(crate) fn build_import(
    b: &mut Builder<'_>,
    state: Address,
    ty: &FunctionType<'_>,
    function: Address,
    context: Option<Address>,
) {
    let mut types = [Type::Ptr; 1 + MOST_IMPORT_PARAMS];
    let first = usize::from(context.is_some());
    if let Some(context) = context {
        let context = build::address(b, context);
        build::push(b, context.to_bits());
    }
    for (index, &code) in ty.params.iter().enumerate() {
        let argument = param(b, state, index, code);
        build::push(b, argument.to_bits());
    }
    let count = convert(ty.params, types.get_mut(first..).unwrap_or_default()).len();
    let params = types.get(..count.wrapping_add(first)).unwrap_or_default();
    let mut result = [Type::I32];
    let signature = Signature::new(params, convert(ty.results, &mut result));
    b.call_with_stack(Callee::Firmware(function), &signature);
    ret(b, state, ty.results.len());
}

/// The most parameters that a firmware function may have, its context aside.
pub(crate) const MOST_IMPORT_PARAMS: usize = 31;

/// The signature of the thunk of an [`rvjit::Entry`].
pub(crate) const ENTRY: Signature<'static> = Signature::new(&[Type::Ptr; 3], &[]);

/// The body of the thunk of an entry to `function`.
pub(crate) fn build_entry(
    b: &mut Builder<'_>,
    state: Address,
    function: FunctionId,
    ty: &FunctionType<'_>,
    may_trap: bool,
) {
    let values = b.param(0);
    if may_trap {
        let record = b.param(1);
        b.catch_traps(record);
    }
    let offset = |index: usize| (index as u32).wrapping_mul(SLOT);
    for (index, &code) in ty.params.iter().enumerate() {
        let argument = build::load(b, values, offset(index), value_type(code));
        build::push(b, argument.to_bits());
    }
    call(b, state, Callee::Function(function), ty);
    for index in (0..ty.results.len()).rev() {
        let result = build::pop(b);
        let bits = if result.ty().is_float() { b.unary(Unary::ToBits, result) } else { result };
        let bits = b.unary(Unary::ZextI64, bits);
        build::store(b, values, offset(index), bits);
    }
    b.ret(&[]);
}
