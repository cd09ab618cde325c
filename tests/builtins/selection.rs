//! Which instructions a call becomes.

use rvjit::{Access, Address, Builder, Builtin, Config, Intrinsic, Place, Routines, Type, Value};

use crate::{compile, config};

const EVERYTHING: &str = "imac_zba_zbb_zbc_zbs_zkn_zks_zihintpause_zihintntl_zp095b";

fn keep(builder: &mut Builder, pointer: Value, result: Option<Value>) {
    if let Some(result) = result {
        builder.store(Access::Whole, Place::new(pointer).aligned(), result);
    }
}

/// The code for one call. `constant` stands for the last argument, and the others vary if they may.
fn call(config: Config, builtin: Builtin, constant: Option<u64>) -> Vec<String> {
    let params = builtin.prototype(config.target()).params();
    let types: Vec<_> = params.iter().map(|param| param.ty()).chain([Type::Ptr]).collect();
    let code = compile(config, &types, |builder, values| {
        let mut arguments = Vec::new();
        for (index, param) in params.iter().enumerate() {
            let given = constant.filter(|_| index + 1 == params.len());
            let bits = given.or(param.range().map(|range| *range.end() as u64));
            arguments.push(bits.map_or(values[index], |bits| builder.constant(param.ty(), bits)));
        }
        let result = builder.builtin(builtin, &arguments).unwrap();
        keep(builder, values[params.len()], result);
    });
    code.unwrap_or_else(|error| panic!("{builtin} on {}: {error}", config.target()))
}

fn count(code: &[String], mnemonic: &str) -> usize {
    code.iter().filter(|line| line.split(' ').next() == Some(mnemonic)).count()
}

#[test]
fn all_that_a_target_has_compiles() {
    let all = Builtin::ALL.iter().copied().chain(Intrinsic::ALL.iter().copied().map(Builtin::from));
    for builtin in all {
        let mut is_somewhere = false;
        for isa in ["rv32ec", "rv64i", &format!("rv32{EVERYTHING}"), &format!("rv64{EVERYTHING}")] {
            let routines = Routines::with_base(Address::new(0x10_0000));
            let config = config(isa).portable_builtins(true).routines(routines);
            if builtin.is_native(config.target()) || builtin.is_portable(config.target()) {
                is_somewhere = true;
                assert_eq!(count(&call(config, builtin, None), ".word"), 0, "{builtin} on {isa}");
            }
        }
        assert!(is_somewhere, "no target has {builtin}");
    }
}

#[test]
fn a_constant_that_fits_selects_the_immediate_form() {
    let rv64 = config(&format!("rv64{EVERYTHING}"));
    for (builtin, constant, expected) in [
        (Builtin::KSLL32, Some(7), "kslli32 a0, a0, 7"),
        (Builtin::KSLL32, Some(32), "ksll32 "),
        (Builtin::KSLL32, None, "ksll32 a0, a0, a1"),
        (Builtin::SRA8_U, Some(3), "srai8.u a0, a0, 3"),
        (Builtin::WEXT, Some(9), "wexti a0, a0, 9"),
        (Intrinsic::RISCV_KSLLW_I64_I32.into(), Some(5), "kslliw a0, a0, 5"),
        (Builtin::CSRS, Some(8), "csrsi 4095, 8"),
        (Builtin::CSRR, Some(0x340), ", mscratch"),
        (Builtin::NTL_LOAD, Some(3), "ntl.pall"),
        (Builtin::NTL_STORE_8, Some(4), "ntl.s1"),
        (Builtin::PAUSE, None, "pause"),
    ] {
        let code = call(rv64, builtin, constant);
        assert!(code.iter().any(|line| line.contains(expected)), "no {expected} in {code:?}");
    }
}

#[test]
fn const_calls_are_shared_and_dropped_and_others_stay_in_order() {
    let code = compile(
        config("rv32imac_zp095b"),
        &[Type::I32, Type::I64, Type::Ptr],
        |builder, params| {
            let &[x, wide, pointer] = params else { unreachable!() };
            builder.builtin(Builtin::SUB8, &[x, x]).unwrap();
            builder.builtin(Builtin::SUB64, &[wide, wide]).unwrap();
            builder.builtin(Builtin::CLROV, &[]).unwrap();
            for _ in 0..2 {
                for (builtin, operand) in [(Builtin::ADD8, x), (Builtin::ADD64, wide)] {
                    let result = builder.builtin(builtin, &[operand, operand]).unwrap();
                    keep(builder, pointer, result);
                }
                builder.builtin(Builtin::KADD8, &[x, x]).unwrap();
            }
            builder.builtin(Builtin::RDOV, &[]).unwrap();
        },
    );
    let code = code.unwrap();
    let mnemonics = code.iter().filter_map(|line| line.split(' ').next());
    let calls: Vec<_> = mnemonics.filter(|name| *name != "sw" && !name.starts_with("c.")).collect();
    assert_eq!(calls, ["clrov", "add8", "add64", "kadd8", "kadd8", "rdov"], "{code:?}");
}
