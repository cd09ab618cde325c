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
        (".fill 1, 8, -1", "ffffffff00000000"),
        (".data; .word 1; .comm c, 4, 4; .word 2", "010000000200000000000000"),
        ("ret; .section .debug_info; .word 7; .text; ret", "82808280"),
        (".section .fast,\"ax\"; ret; .data; .word 1; .section .fast; ret", "8280828001000000"),
    ] {
        assert_eq!(hex(&assemble("rv32imac", source).unwrap()), expected, "{source}");
    }
}
