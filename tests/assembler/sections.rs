//! Sections, symbols and directives mean what they mean to GNU as and LLVM.

use crate::*;

#[test]
fn the_bytes_are_those_of_the_reference_assemblers() {
    for (source, expected) in [
        (
            ".section .text.first,\"ax\"; first:; li a0, 1; .section .text.second,\"ax\"; second:; li a0, 2; ret; .section .text.first,\"ax\"; ret",
            "0545828009458280",
        ),
        (
            ".section .init; .globl _start; _start:; li a0, 1; .align 2; addi a0, a0, 1; ret",
            "0545010005058280",
        ),
        (".equ S1, 1 << 2; or a0, a0, S1; ret", "136545008280"),
        (".word x; .set x, 1; .set x, 2", "01000000"),
        (".attribute arch, \"rv32i2p1_m2p0\"; addi a0, a0, 1", "13051500"),
        ("li a0, 1; .pushsection .rodata; .word 7; .popsection; ret", "0545828007000000"),
        ("li t0, (1UL << 3); csrs mstatus, t0", "a14273a00230"),
        (".option arch, -c; nop; .option norvc; .option arch, +c; nop", "130000000100"),
        ("ret; .irp s, init; .section .\\s; nop; .endr", "01008280"),
        (".fill 1, 8, -1", "ffffffff00000000"),
        (".data; .word 1; .comm c, 4, 4; .word 2", "010000000200000000000000"),
        ("ret; .section .debug_info; .word 7; .text; ret", "82808280"),
        (".section .fast,\"ax\"; ret; .data; .word 1; .section .fast; ret", "8280828001000000"),
    ] {
        assert_eq!(hex(&assemble("rv32imac", source).unwrap()), expected, "{source}");
    }
}

#[test]
fn an_extension_that_the_text_adds_holds_for_its_branches_too() {
    assert_eq!(
        hex(&assemble("rv32ec", ".option arch, +zicsr; csrw mstatus, a0").unwrap()),
        "73100530"
    );
    let source =
        ".option push; .option arch, +c; beqz a0, 1f; j 2f; bnez a0, 1f; .option pop; 1: nop; 2:";
    assert_eq!(hex(&assemble("rv32i", source).unwrap()), "19c121a009e113000000");
}

#[test]
fn a_far_jump_needs_no_landing_pad() {
    // `auipc t2` and `jr t2`, as LLVM writes `tail` with Zicfilp.
    let far = ".option norelax; tail 1f; 1:";
    assert_eq!(hex(&assemble("rv32i_zicfilp", far).unwrap()), "9703000067808300");
    let typed = build("rv32i_zicfilp", |a| a.tail(Address::new(0x1000))).unwrap();
    assert_eq!(hex(&typed), "b713000067800300");
}

#[test]
fn the_registers_of_the_clic_have_names_unless_the_text_has_its_own() {
    assert_eq!(hex(&assemble("rv32imac", "csrw mtvt, a0").unwrap()), "73107530");
    let older = "mintstatus = 0x346; csrr a0, mintstatus";
    assert_eq!(hex(&assemble("rv32imac", older).unwrap()), "73256034");
}
