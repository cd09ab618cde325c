//! Builder calls that many rare instructions make. The builder's own are in line, or take a
//! `Place` through memory; one copy of each here saves flash at every use.

use crate::error::{Error, Located};
use rvjit::{
    Access, Address, Binary, Builder, FunctionId, Jit, Label, Place, Signature, Type, Value,
};

pub(crate) type Body<'f> = dyn FnMut(&mut Builder<'_>) -> Result<(), Located> + 'f;

/// Compiles what `body` builds as `id` or a new function, which errors call `function`.
#[inline(never)]
pub(crate) fn define(
    jit: &mut Jit<'_>,
    id: Option<FunctionId>,
    function: u32,
    signature: &Signature<'_>,
    body: &mut Body<'_>,
) -> Result<FunctionId, Error> {
    let mut refusal = Ok(());
    let compiled = jit.compile_with_own_cuts(id, signature, |b| {
        refusal = body(b);
        // Once the builder has failed its stack is incomplete, and validation means nothing.
        if b.error().is_some() {
            refusal = Ok(());
        }
        refusal.or(Err(None))
    });
    refusal.map_err(|located| located.refusal.at(located.offset))?;
    let failed = |error: Option<_>| Error::Compile {
        error: error.unwrap_or(rvjit::Error::WorkspaceFull),
        function,
    };
    compiled.map(|compiled| compiled.id()).map_err(failed)
}

pub(crate) fn declare(jit: &mut Jit<'_>, function: u32) -> Result<FunctionId, Error> {
    jit.declare().map_err(|error| Error::Compile { error, function })
}

/// There is a word to pop unless the builder has failed.
pub(crate) fn pop(b: &mut Builder<'_>) -> Value {
    Value::from_bits(b.pop().unwrap_or(0))
}

pub(crate) fn truncate(b: &mut Builder<'_>, length: usize) {
    b.stack_truncate(length);
}

pub(crate) fn label(b: &mut Builder<'_>) -> Label {
    b.label()
}

pub(crate) fn word(b: &mut Builder<'_>, word: u32) -> Value {
    b.i32(word as i32)
}

pub(crate) fn address(b: &mut Builder<'_>, address: Address) -> Value {
    b.address(address)
}

pub(crate) fn with_constant(
    b: &mut Builder<'_>,
    operation: Binary,
    value: Value,
    constant: i32,
) -> Value {
    let constant = b.constant(value.ty(), i64::from(constant) as u64);
    b.binary(operation, value, constant)
}

/// Loads a whole, aligned value.
pub(crate) fn load(b: &mut Builder<'_>, pointer: Value, offset: u32, ty: Type) -> Value {
    b.load(ty, Access::Whole, Place::new(pointer).offset(offset as i32).aligned())
}

pub(crate) fn store(b: &mut Builder<'_>, pointer: Value, offset: u32, value: Value) {
    b.store(Access::Whole, Place::new(pointer).offset(offset as i32).aligned(), value);
}
