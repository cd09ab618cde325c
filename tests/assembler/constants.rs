//! `li` gives exactly its value. `tests/conformance` compares its lengths with LLVM's.

use rvjit::Reg;
use rvjit::asm::Error;

use crate::{Random, START, build, build_in, hex, machine};

fn values() -> Vec<i64> {
    let mut values = vec![0x800, 0x7fff_f800, 0x7fff_ffff, 0x7fff_8000_0000, i64::MIN, i64::MAX];
    let mut random = Random::new(1);
    for bit in 0..64 {
        for near in [-0x801, -0x800, -1, 0, 1, 0x7ff, 0x800, 0x17ff] {
            let value = (1i64 << bit).wrapping_add(near);
            values.extend([value, !value]);
        }
        for _ in 0..4 {
            let (any, word) = (random.next() as i64, i64::from(random.next() as i32));
            let sparse = any & random.next() as i64 & random.next() as i64 & random.next() as i64;
            values.extend([any >> bit, any << bit, word.rotate_left(bit), word << bit, sparse]);
            values.extend([
                !sparse,
                word * [3, 5, 9][bit as usize % 3],
                word << 32 | word as u32 as i64,
            ]);
        }
    }
    values
}

#[test]
fn li_loads_the_exact_value_on_every_target() {
    for isa in ["rv32imc", "rv32i_zbs", "rv64imc", "rv64i_zba", "rv64imc_zba_zbb_zbs_zbkb"] {
        let bits = |value: i64| if isa.starts_with("rv32") { value as u32 as i64 } else { value };
        let values: Vec<i64> = values().into_iter().map(bits).collect();
        let code = build_in(isa, 64 * values.len(), |a| {
            for &value in &values {
                a.align(64);
                a.li(Reg::A0, value);
                a.ret();
            }
        });
        let mut machine = machine(isa, &code.unwrap());
        for (value, address) in values.into_iter().zip((START..).step_by(64)) {
            let result = machine.call(address, &[]).unwrap() as i64;
            assert_eq!(bits(result), value, "{isa}: li {value:#x}");
        }
    }
}

#[test]
fn the_carry_into_the_sign_needs_addiw_only_on_rv64() {
    let li = |isa| hex(&build(isa, |a| a.li(Reg::A0, 0x7fff_f800)).unwrap());
    assert_eq!(li("rv32i"), "3705008013050580");
    assert_eq!(li("rv64i"), "370500801b050580");
}

#[test]
fn li_refuses_what_it_would_truncate() {
    for value in [1 << 32, i64::from(i32::MIN) - 1] {
        assert_eq!(build("rv32i", |a| a.li(Reg::A0, value)), Err(Error::ConstantTooWide));
    }
    assert_eq!(build("rv32e", |a| a.li(Reg::A6, 1)), Err(Error::Register(Reg::A6)));
    assert_eq!(build("rv32if", |a| a.li(Reg::FA0, 1)), Err(Error::Register(Reg::FA0)));
}
