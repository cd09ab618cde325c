//! How WebAssembly functions take their arguments and give their results.
//!
//! The first 16 parameters and the first result follow the C convention. The rest pass through a
//! *transfer area* in the caller's frame, value `n` in slot `n`, whose address is one more
//! parameter. This keeps a signature to a few bytes of native stack, however long the type is.

use crate::state::{IMPORT_STACK_LIMIT, SLOT};
use crate::trap::Trap;
use crate::types::{FUNCREF, FunctionType, value_type};
use crate::{NEWER_PROPOSALS, build};
use core::mem::offset_of;
use rvjit::{
    Address, Binary, Builder, Callee, FunctionId, Signature, Slot, TrapRecord, Type, Unary, Value,
};

const NATIVE_PARAMS: usize = 16;
const NATIVE_RESULTS: usize = 1;

/// How many slots of a transfer area a call of this type needs.
pub(crate) fn transfer_slots(ty: FunctionType<'_>) -> u32 {
    let slots = |count: usize, native| if count > native { count as u32 } else { 0 };
    slots(ty.params.len(), NATIVE_PARAMS).max(slots(ty.results.len(), NATIVE_RESULTS))
}

pub(crate) fn slot_offset(index: usize) -> u32 {
    (index as u32).wrapping_mul(SLOT)
}

/// Room for the types that a [`Signature`] borrows.
pub(crate) struct NativeTypes {
    params: [Type; NATIVE_PARAMS + 1],
    results: [Type; NATIVE_RESULTS],
}

impl NativeTypes {
    pub(crate) fn new() -> Self {
        Self { params: [Type::Ptr; _], results: [Type::I32; _] }
    }

    /// The part of `ty` that follows the C convention. Only the module's own code can call a
    /// function that `is_inner`.
    pub(crate) fn signature(&mut self, ty: &FunctionType<'_>, is_inner: bool) -> Signature<'_> {
        let native = convert(ty.params, self.params.get_mut(..NATIVE_PARAMS).unwrap_or_default());
        let count = native.len().wrapping_add((transfer_slots(*ty) != 0).into());
        let params = self.params.get(..count).unwrap_or_default();
        let signature = Signature::new(params, convert(ty.results, &mut self.results));
        if is_inner { signature.in_sandbox() } else { signature }
    }
}

fn convert<'a>(codes: &[u8], types: &'a mut [Type]) -> &'a [Type] {
    for (ty, &code) in types.iter_mut().zip(codes) {
        *ty = value_type(code);
    }
    types.get(..codes.len()).unwrap_or(types)
}

/// The transfer area that the function being built, of type `ty`, was given.
fn own_area(b: &mut Builder<'_>, ty: &FunctionType<'_>) -> Value {
    b.param(ty.params.len().min(NATIVE_PARAMS))
}

/// The same, if it returns through that.
pub(crate) fn result_area(b: &mut Builder<'_>, ty: &FunctionType<'_>) -> Option<Value> {
    (ty.results.len() > NATIVE_RESULTS).then(|| own_area(b, ty))
}

/// Parameter `index` of the function being built, whose type byte is `code`.
pub(crate) fn param(b: &mut Builder<'_>, ty: &FunctionType<'_>, index: usize, code: u8) -> Value {
    if index < NATIVE_PARAMS {
        return b.param(index);
    }
    let area = own_area(b, ty);
    build::load(b, area, slot_offset(index), value_type(code))
}

/// The transfer area that a function's calls share, and how many slots it has.
#[derive(Default)]
pub(crate) struct Calls(Option<(Slot, u32)>);

impl Calls {
    /// The bits of the slot that is the area.
    pub(crate) fn area_slot(&self) -> Option<u32> {
        self.0.map(|(slot, _)| slot.to_bits())
    }

    /// Pops the arguments from the builder's stack, calls, and pushes the results.
    pub(crate) fn call(
        &mut self,
        b: &mut Builder<'_>,
        callee: Callee,
        ty: &FunctionType<'_>,
        is_inner: bool,
    ) {
        let area = Some(transfer_slots(*ty)).filter(|&slots| slots != 0).map(|it| self.area(b, it));
        if let Some(area) = area {
            pop_into_slots(b, area, NATIVE_PARAMS, ty.params.len());
            b.push(area.to_bits());
        }
        b.call_with_stack(callee, &NativeTypes::new().signature(ty, is_inner));
        let Some(area) = area else { return };
        for (index, &code) in ty.results.iter().enumerate().skip(NATIVE_RESULTS) {
            let result = build::load(b, area, slot_offset(index), value_type(code));
            b.push(result.to_bits());
        }
    }

    fn area(&mut self, b: &mut Builder<'_>, slots: u32) -> Value {
        let (slot, _) = match self.0 {
            Some(area) if area.1 >= slots => area,
            // Growing by at least half keeps the areas that are left behind in proportion.
            old => {
                let slots = slots.wrapping_add(old.map_or(0, |(_, slots)| slots / 2));
                *self.0.insert((b.slot(slots.wrapping_mul(SLOT), SLOT), slots))
            }
        };
        b.slot_address(slot)
    }
}

/// Whether a function of type `own` can jump to one of type `ty`, which has its results: the
/// arguments must fit so many `registers`, or the places where its own came.
pub(crate) fn fits_tail_call(
    b: &mut Builder<'_>,
    own: &FunctionType<'_>,
    ty: &FunctionType<'_>,
    registers: u8,
) -> bool {
    let word = b.constant(Type::Ptr, 0).ty().size(false);
    let area = u32::from(ty.results.len() > NATIVE_RESULTS);
    let words = ty.params().fold(area, |sum, ty| sum.wrapping_add(ty.size(false).div_ceil(word)));
    let has_places = own.params == ty.params || area == 0 && own.params.starts_with(ty.params);
    ty.params.len() <= NATIVE_PARAMS && (words <= registers.into() || has_places)
}

/// Pops the arguments of a call that [`fits_tail_call`], and makes it.
pub(crate) fn tail_call(
    b: &mut Builder<'_>,
    own: &FunctionType<'_>,
    callee: Callee,
    ty: &FunctionType<'_>,
    is_inner: bool,
) {
    result_area(b, own).inspect(|area| b.push(area.to_bits()));
    b.tail_call_with_stack(callee, &NativeTypes::new().signature(ty, is_inner));
}

/// Pops the results of the function being built, of type `ty`, and returns them.
pub(crate) fn ret(b: &mut Builder<'_>, ty: &FunctionType<'_>) {
    if ty.results.len() > NATIVE_RESULTS {
        let area = own_area(b, ty);
        pop_into_slots(b, area, NATIVE_RESULTS, ty.results.len());
    }
    let first = (!ty.results.is_empty()).then(|| build::pop(b));
    b.ret(first.as_slice());
}

fn pop_into_slots(b: &mut Builder<'_>, area: Value, first: usize, end: usize) {
    for index in (first..end).rev() {
        let value = build::pop(b);
        build::store(b, area, slot_offset(index), value);
    }
}

/// The body of a function of type `ty` that passes its arguments on to the firmware. Meanwhile the
/// stack limit is in the `state` of an instance that has one, where [`build_entry`] finds it.
pub(crate) fn build_import(
    b: &mut Builder<'_>,
    state: Option<Address>,
    ty: &FunctionType<'_>,
    function: Address,
    context: Option<Address>,
) {
    let outer = state.map(|state| {
        let (state, limit) = (b.address(state), b.stack_limit());
        let outer = build::load(b, state, IMPORT_STACK_LIMIT, Type::Ptr);
        build::store(b, state, IMPORT_STACK_LIMIT, limit);
        (state, outer)
    });
    let mut types = [Type::Ptr; 1 + MOST_IMPORT_PARAMS];
    let first = usize::from(context.is_some());
    if let Some(context) = context {
        let context = b.address(context);
        b.push(context.to_bits());
    }
    for (index, &code) in ty.params.iter().enumerate() {
        let argument = param(b, ty, index, code);
        b.push(argument.to_bits());
    }
    let count = convert(ty.params, types.get_mut(first..).unwrap_or_default()).len();
    let params = types.get(..count.wrapping_add(first)).unwrap_or_default();
    let mut result = [Type::I32];
    let signature = Signature::new(params, convert(ty.results, &mut result));
    b.call_with_stack(Callee::Firmware(function), &signature);
    if let Some((state, outer)) = outer {
        build::store(b, state, IMPORT_STACK_LIMIT, outer);
    }
    ret(b, ty);
}

/// The most parameters that a firmware function may have, its context aside.
pub(crate) const MOST_IMPORT_PARAMS: usize = 31;

/// The signature of the thunk of an [`rvjit::Entry`].
pub(crate) const ENTRY: Signature<'static> = Signature::new(&[Type::Ptr; 3], &[]);

/// The body of the thunk of an entry to `function`. Under an import of the instance with this
/// `state`, it keeps to the outer entry's stack limit.
pub(crate) fn build_entry(
    b: &mut Builder<'_>,
    state: Option<Address>,
    function: FunctionId,
    ty: &FunctionType<'_>,
) {
    let (values, record, chosen) = (b.param(0), b.param(1), b.param(2));
    b.catch_traps(record);
    if let Some(state) = state {
        const LIMIT_WORD: usize = offset_of!(TrapRecord, stack_limit) / size_of::<usize>();
        let (state, own) = (b.address(state), b.stack_limit());
        let outer = build::load(b, state, IMPORT_STACK_LIMIT, Type::Ptr);
        let limit = b.binary(Binary::MaxU, own, outer);
        build::store(b, record, limit.ty().size(false).wrapping_mul(LIMIT_WORD as u32), limit);
    }
    let own = b.function_address(function);
    let callee = Callee::GeneratedPointer(b.select(chosen, chosen, own));
    for (index, &code) in ty.params.iter().enumerate() {
        let argument = build::load(b, values, slot_offset(index), value_type(code));
        if NEWER_PROPOSALS && code == FUNCREF {
            // The firmware may have taken it for an `i64`.
            b.trap_if(argument, Trap::IndirectCallTypeMismatch.code());
        }
        b.push(argument.to_bits());
    }
    Calls::default().call(b, callee, ty, false);
    for index in (0..ty.results.len()).rev() {
        let result = build::pop(b);
        let bits = if result.ty().is_float() { b.unary(Unary::ToBits, result) } else { result };
        let bits = b.unary(Unary::ZextI64, bits);
        build::store(b, values, slot_offset(index), bits);
    }
    b.ret(&[]);
}
