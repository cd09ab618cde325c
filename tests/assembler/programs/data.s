# Operators, data, alignment and options.
start:
    li t0, (1UL << 3) | 0x10u | 2LL
    .option push
    .option arch, +zbb, +zba
    andn a0, a0, a1
    sh1add a0, a0, a1
    .option pop
    .option push
    .option arch, rv32im
    addi a0, a0, 1
    .option pop
    addi a0, a0, 1
    j alias
target:
    .set alias, target
    .p2align 4,, 2
    ret
    .p2align 3,, 6
    .data
    .byte 1
    .previous
    ret
    .previous
    .balign 8, 0xaa, 6
    .byte 2
    .balign 8, 0xbb, 6
    .hword 0x1234, -2
    .byte 1 == 1, 1 != 1, 1 <> 2, -1 < 0, 2 <= 1, 2 > 1, 2 >= 2
    .byte 2 && 3, 2 && 0, 0 || 5, 0 || 0, 1 || 0 && 0, 1 + 1 == 2, 1 < 2 == -1, 4 & 4 == 4, 0 ! 5
    .uleb128 0, 127, 128, 624485, 0xffffffffffffffff
    .sleb128 0, 63, 64, -64, -65, -123456, 0x7fffffffffffffff
    .uleb128 2f - 1f, 7
    .sleb128 1f - 2f
1:  .fill 126, 1, 0x55
    .uleb128 2f - 1b
    .byte 0x66
2:  .uleb128 2b - 1b
    .float 0, -0.0, 1, 0.1, -2.5e3, .5, 3., 1e-45, 3.4028235e38, 16777217, inf
    .single 1.17549435E-38
    .double 0.1, 1e23, 4.9e-324, 2.2250738585072011e-308, 1.7976931348623157e308, -inf
    .ascii "ab" "cd", "e"
