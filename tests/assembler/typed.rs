//! The typed methods: their bits, what they compress and what they refuse.

use rvjit::asm::Error;
use rvjit::{Assembler, Reg};

use crate::{assemble, build, hex};

fn bits(isa: &str, body: impl FnOnce(&mut Assembler)) -> String {
    hex(&build(isa, body).unwrap())
}

fn refusal(isa: &str, body: impl FnOnce(&mut Assembler)) -> String {
    build(isa, body).unwrap_err().to_string()
}

#[test]
fn a_load_compresses_by_its_byte_offset() {
    let lw = |offset| bits("rv32imc", |a| a.lw(Reg::A0, offset, Reg::A1));
    assert_eq!([-4, 2, 124, 128].map(lw), ["03a5c5ff", "03a52500", "e85d", "03a50508"]);
}

#[test]
fn compression_never_makes_a_reserved_encoding() {
    assert_eq!(bits("rv32imc", |a| a.addi(Reg::SP, Reg::SP, 0)), "0a81");
    assert_eq!(bits("rv32imc", |a| a.lui(Reg::S0, 0)), "37040000");
}

#[test]
fn encodings_that_other_assemblers_got_wrong() {
    let jump = bits("rv32imc", |a| {
        let back = a.here();
        a.data(&[0; 8]);
        a.j(back);
    });
    assert_eq!(&jump[16..], "e5bf");
    assert_eq!(bits("rv32i_zbs", |a| a.bseti(Reg::X31, Reg::X7, 0)), "939f0328");
}

#[test]
fn a_shift_amount_is_checked_against_its_own_width() {
    for message in [
        refusal("rv64i_zbb", |a| a.roriw(Reg::A0, Reg::A0, 32)),
        refusal("rv32i", |a| a.slli(Reg::A0, Reg::A0, 63)),
        refusal("rv32i_zbs", |a| a.bseti(Reg::A0, Reg::A0, 33)),
    ] {
        assert!(message.contains("shamt") && message.contains("31"), "{message}");
    }
    assert_eq!(bits("rv64i", |a| a.slli(Reg::A0, Reg::A0, 63)), "1315f503");
}

#[test]
fn a_far_offset_is_refused_rather_than_built_in_a_temporary() {
    let message = refusal("rv32i", |a| a.lw(Reg::T1, 0x12345, Reg::T1));
    assert!(message.contains("-2048") && message.contains("2047"), "{message}");
}

#[test]
fn what_the_target_lacks_is_named() {
    let message = refusal("rv32i", |a| a.sh1add(Reg::A0, Reg::A0, Reg::A0));
    assert!(message.to_lowercase().contains("zba"), "{message}");
    let message = refusal("rv32e", |a| a.add(Reg::A0, Reg::A6, Reg::A0));
    assert!(message.contains("rs1"), "{message}");
    assert!(build("rv32if", |a| a.add(Reg::A0, Reg::FA0, Reg::A0)).is_err());
}

#[test]
fn the_first_error_is_the_one_kept() {
    let result = build("rv32i", |a| {
        a.nop();
        assert_eq!(a.error(), None);
        a.align(3);
        a.li(Reg::A0, 1 << 40);
        assert_eq!(a.error(), Some(Error::Alignment(3)));
    });
    assert_eq!(result, Err(Error::Alignment(3)));
}

#[test]
fn methods_take_operands_in_the_order_of_the_text() {
    let typed = build("rv32imac", |a| {
        let top = a.here();
        a.sw(Reg::A0, -8, Reg::S1);
        a.sub(Reg::T0, Reg::T1, Reg::T2);
        a.not(Reg::A0, Reg::A1);
        a.seqz(Reg::A0, Reg::A1);
        a.bgt(Reg::A0, Reg::A1, top);
        a.jal(Reg::T0, top);
        a.call(top);
    });
    let text = "top: sw a0, -8(s1); sub t0, t1, t2; not a0, a1; seqz a0, a1
                bgt a0, a1, top; jal t0, top; call top";
    assert_eq!(typed.unwrap(), assemble("rv32imac", text).unwrap());
}
