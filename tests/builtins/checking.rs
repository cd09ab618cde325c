//! Which targets have a builtin, and how a wrong call is refused.

use rvjit::{Builder, Builtin, BuiltinError, Error, Intrinsic, Target, Type, Value, has_builtin};

use crate::{compile, config};

#[test]
fn every_name_leads_back_to_its_id() {
    for &builtin in Builtin::ALL {
        assert!(builtin.spellings().iter().all(|name| Builtin::by_name(name) == Some(builtin)));
    }
    for &intrinsic in Intrinsic::ALL {
        assert_eq!(Intrinsic::by_name(intrinsic.name()), Some(intrinsic));
    }
    assert_eq!(
        Intrinsic::by_name("llvm.riscv.ksllw.i64.i32"),
        Some(Intrinsic::RISCV_KSLLW_I64_I32)
    );
    assert_eq!(Builtin::by_name("__builtin_riscv_add8"), Some(Builtin::ADD8));
    assert_eq!(Builtin::by_name(""), None);
}

#[test]
fn a_target_has_the_builtins_whose_expressions_hold() {
    for (name, isa, expected) in [
        ("__rv_add32", "rv64imac_zp053b", true),
        ("__rv_add32", "rv32imac_zp053b", false),
        ("__rv_add32", "rv64imac", false),
        ("__riscv_clmulh_32", "rv32i_zbkc", true),
        ("__riscv_clmulh_32", "rv64i_zbc", false),
        ("__builtin_clz", "rv32ec", true),
        ("__builtin_nothing", "rv64gc", false),
    ] {
        let target = Target::parse(isa).unwrap();
        assert_eq!(has_builtin(name, &target), expected, "{name} on {isa}");
        assert_eq!(
            Builtin::available(&target).any(|builtin| builtin.spellings().contains(&name)),
            expected
        );
    }
}

/// The error of a call that `call` makes with a variable `i32` and `i64`.
fn refusal(
    isa: &str,
    call: impl Fn(&mut Builder, Value, Value) -> Result<Option<Value>, BuiltinError>,
) -> String {
    let mut message = String::new();
    let outcome = compile(config(isa), &[Type::I32, Type::I64], |builder, params| {
        message = call(builder, params[0], params[1]).unwrap_err().to_string();
    });
    assert_eq!(outcome, Err(Error::Builtin));
    message
}

#[test]
fn each_mistake_has_its_own_error() {
    let insb = |b: &mut Builder, x, byte| {
        let byte = b.i32(byte);
        b.builtin(Builtin::INSB, &[x, x, byte])
    };
    let (rv32, rv64) = ("rv32imac_zp095b", "rv64imac_zp095b");
    for (message, expected) in [
        (refusal(rv32, |b, x, _| b.builtin_named("__rv_add9", &[x, x])), "unknown builtin"),
        (
            refusal(rv32, |b, x, _| b.builtin(Builtin::ADD32, &[x, x])),
            "`64bit,(zp095b|zp054b|zp053b|zp052b)`",
        ),
        (
            refusal("rv32imac", |b, x, _| b.builtin(Builtin::ADD8, &[x, x])),
            "turn on portable builtins",
        ),
        (refusal(rv64, |b, x, _| b.builtin(Intrinsic::RISCV_ADD8_I32, &[x, x])), "`32bit,"),
        (
            refusal(rv32, |b, x, _| b.builtin(Builtin::ADD8, &[x])),
            "takes 2 arguments, but was given 1",
        ),
        (
            refusal(rv32, |b, x, y| b.builtin(Builtin::ADD8, &[x, y])),
            "argument 2 of `__rv_add8` must have type i32, not i64",
        ),
        (
            refusal(rv32, |b, x, _| b.builtin(Builtin::INSB, &[x, x, x])),
            "argument 3 of `__rv_insb` must be a constant",
        ),
        (refusal(rv32, |b, x, _| insb(b, x, 4)), "range 0 to 3, but is 4"),
        (refusal(rv64, |b, _, y| insb(b, y, -1)), "range 0 to 7, but is -1"),
    ] {
        assert!(message.contains(expected), "{message:?} lacks {expected:?}");
    }
}
