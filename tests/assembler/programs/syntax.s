# Most of the syntax at once. syntax.hex holds what llvm-mc-22 and ld.lld-22 make of it for
# rv32imafc at 0x40800000; tests/conformance checks that it still does.
        .text
        .globl  start
        .equ    COUNT, 3 * (1 + 2) << 1 | 1     // shifts bind tighter than `|`
        .set    step, 1 + 2 & 6                 /* and `&` tighter than `+` */
start:  li      a0, COUNT; li a1, step
step = step + 010 - 0b11 + 'a' - '\n'
        li      a1, step
1:      addi    a0, a0, -1
        bnez    a0, 1b
        beq     a0, a1, 1f
        j       1f
1:      bgtu    a0, a1, 1b
        jal     .Lnear
        lui     a2, %hi(table + 0x800)
        addi    a2, a2, %lo(table + 0x800)
        lw      a3, %lo(table)(a2)
        sw      a3, (a2)
        lui     a4, %hi(0x12345abc)
        addi    a4, a4, %lo(0x12345abc)
.Lhigh: auipc   a5, %pcrel_hi(message)
        lbu     a4, %pcrel_lo(.Lhigh)(a5)
.Lnear: lla     t0, table
        la      t0, start
        lw      t1, table
        sw      t1, table + 4, t2
        flw     fa0, table, t2
        fadd.s  fa0, fa1, fa2, rtz
        fcvt.w.s a0, fa0
        csrr    a0, mstatus
        csrwi   0x7c0, 3
        fence   rw, w
        amoadd.w.aq a0, a1, 0(a2)
        .option push
        .option norvc
        mv      a0, a1
        j       . + 8
        .option norelax
        call    start
        tail    start
        .option pop
        mv      a0, a1
        .rept   2
2:
        .rept   2
        addi    a0, a0, 1
        .endr
        bltz    a0, 2b
        .endr
        .insn   r CUSTOM_0, 1, 2, a0, a1, a2
        .insn   b BRANCH, 1, a0, a1, start

        .data
        .balign 8
table:  .word   start, table - start, -1, .
        .half   0xffff, -32768
        .byte   1, message - table
        .balign 8, 0xee
message:
        .ascii  "a#b;\t\"", "\x41\101"
        .asciz  "/* é */"
        .zero   3
        .fill   2, 2, 0x1234
        .p2align 3
        .dword  0x8000000000000001

        .text
        .p2align 4
end:    ret
        nop
