//! The host module that the tests import from.

use rvjit::Type::{F32, F64, I32, I64};
use rvjit::{Address, Type};
use rvjit_wasm::{Extern, Import, ImportType, Limits};

/// What `spectest` exports. Every function is `print`, which does nothing.
pub fn resolve(import: &Import<'_>, print: Address) -> Option<Extern<'static>> {
    let function =
        |params| Extern::Function { address: print, params, result: None, context: None };
    let constant = |ty, bits| Extern::Constant { ty, bits };
    if import.module != "spectest" {
        return None;
    }
    Some(match import.name {
        "print" => function(&[]),
        "print_i32" => function(&[I32]),
        "print_i64" => function(&[I64]),
        "print_f32" => function(&[F32]),
        "print_f64" => function(&[F64]),
        "print_i32_f32" => function(&[I32, F32]),
        "print_f64_f64" => function(&[F64, F64]),
        "global_i32" => constant(I32, 666),
        "global_i64" => constant(I64, 666),
        "global_f32" => constant(F32, 666.6f32.to_bits().into()),
        "global_f64" => constant(F64, 666.6f64.to_bits()),
        "table" => Extern::Table(Limits { initial: 10, maximum: Some(20) }),
        "memory" => Extern::Memory(Limits { initial: 1, maximum: Some(2) }),
        _ => return None,
    })
}

/// Satisfies any import, so that an invalid module is refused for being invalid.
pub fn anything(import: &Import<'_>, address: Address) -> Option<Extern<'static>> {
    Some(match import.ty {
        ImportType::Function(ty) => {
            let params: &[Type] = ty.params().collect::<Vec<_>>().leak();
            Extern::Function { address, params, result: ty.results().next(), context: None }
        }
        ImportType::Table(size) => Extern::Table(size),
        ImportType::Memory(ty) => Extern::Memory(ty.pages()),
        ImportType::Global(ty) if ty.is_mutable() => {
            Extern::Variable { ty: ty.value_type(), address }
        }
        ImportType::Global(ty) => Extern::Constant { ty: ty.value_type(), bits: 0 },
        _ => return None,
    })
}
