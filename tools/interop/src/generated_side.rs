//! Compiles the generated half of each case.

use rvjit::abi::{CSignature, CType, Position};
use rvjit::{Access, Address, Builder, Callee, CodeMemory, Config, Convention, Error, Jit, Place};
use rvjit::{Signature, Type, Unary};

use crate::Failure;
use crate::case::{CODE, Case, RECEIVED, SENT, Value};
use crate::types::Ty;

/// The addresses of a case's functions. The caller takes the address of its callee.
#[derive(Clone, Copy)]
pub struct Entries {
    pub caller: u64,
    pub callee: u64,
}

/// Compiles each case into `code`, alternating between `configs`. Gives `None` for one that
/// `convention` has no room for.
pub fn compile(
    cases: &[Case],
    convention: Convention,
    configs: [Config; 2],
    code: &mut [u8],
) -> Result<Vec<Option<Entries>>, Failure> {
    let mut workspaces = [vec![0; 1 << 20], vec![0; 1 << 20]];
    let half = code.len() / 2;
    let parts = code.chunks_mut(half).zip(&mut workspaces).zip(configs).enumerate();
    let jits = parts.map(|(index, ((code, workspace), config))| {
        let address = Address::new((CODE + index * half) as u64);
        Jit::new(config, CodeMemory::staging(code, address), workspace)
    });
    let mut jits: Vec<_> = jits.collect();
    let compiled = cases.iter().enumerate().map(|(index, case)| {
        match compile_case(&mut jits[index % 2], case, convention) {
            Err(Error::Placement(_)) => Ok(None),
            other => other.map(Some).map_err(|error| format!("{case}: {error}").into()),
        }
    });
    compiled.collect()
}

fn compile_case(jit: &mut Jit, case: &Case, convention: Convention) -> Result<Entries, Error> {
    let word = convention.pointer_size() as usize;
    let mut storage = [CType::I32; 32];
    let c_signature = CSignature::parse(&case.to_string(), &mut storage).unwrap();
    let c_signature = c_signature.with_chooser(|question| match question.position {
        Position::Argument(index) => Some(index as u8 % (question.outcomes + 1)),
        Position::Result(_) => None,
    });
    // Signatures that need nothing more go the way that most users' do.
    let params: Option<Vec<_>> = case.params.iter().map(plain_type).collect();
    let results: Option<Vec<_>> = case.result.iter().map(plain_type).collect();
    let signature = match (&params, &results, case.named) {
        (Some(params), Some(results), None) => Signature::new(params, results),
        _ => Signature::c(&c_signature),
    };
    let signature = signature.with_convention(convention);

    let mut b = jit.function(&Signature::new(&[Type::Ptr], &[]));
    let arguments: Vec<_> = case.params.iter().map(|value| sent(&mut b, value, word)).collect();
    let callee = Callee::FirmwarePointer(b.param(0));
    let results = b.call(callee, &signature, &arguments);
    if let Some(result) = &case.result {
        receive(&mut b, result, results[0], word);
    }
    b.ret(&[]);
    let caller = b.finish()?.address().get();

    let mut b = jit.function(&signature);
    for (index, param) in case.params.iter().enumerate() {
        let value = b.param(index);
        receive(&mut b, param, value, word);
    }
    let results: Vec<_> = case.result.iter().map(|value| sent(&mut b, value, word)).collect();
    b.ret(&results);
    Ok(Entries { caller, callee: b.finish()?.address().get() })
}

fn plain_type(value: &Value) -> Option<Type> {
    let Ty::Scalar(scalar) = value.ty else { return None };
    Type::ALL.into_iter().find(|ty| ty.name() == scalar.name.replace("u", "i"))
}

fn address(b: &mut Builder, address: usize) -> rvjit::Value {
    b.address(Address::new(address as u64))
}

fn sent(b: &mut Builder, value: &Value, word: usize) -> rvjit::Value {
    let pointer = address(b, SENT + value.offset);
    let place = Place::new(pointer).aligned();
    match (plain_type(value), value.narrow_integer(word), &value.ty) {
        (Some(ty), ..) => b.load(ty, Access::Whole, place),
        (None, Some(_), Ty::Scalar(scalar)) => {
            // The library must cut off what lies above a small integer.
            let small = b.load(Type::I32, Access::Whole, place);
            let junk = b.i32(if scalar.name == "bool" { 0 } else { 0x5a5a << (8 * scalar.size) });
            b.or(small, junk)
        }
        _ => pointer,
    }
}

fn receive(b: &mut Builder, value: &Value, mut received: rvjit::Value, word: usize) {
    let to = Place::new(address(b, RECEIVED + value.offset)).aligned();
    if value.narrow_integer(word).is_some() {
        if word == 8 {
            received = b.unary(Unary::SextI64, received);
        }
    } else if plain_type(value).is_none() {
        // The bytes are this function's own, so changing them must not show in the sender's.
        let junk = b.i32(0xee);
        for offset in 0..value.ty.mask().len() as i32 {
            let from = Place::new(received).offset(offset);
            let byte = b.load(Type::I32, Access::U8, from);
            b.store(Access::U8, to.offset(offset), byte);
            b.store(Access::U8, from, junk);
        }
        return;
    }
    b.store(Access::Whole, to, received);
}
