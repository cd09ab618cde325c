# Macros, repeats and conditionals. LLVM and GNU as make the same bytes of this.
    .macro bump register, by=1
    addi \register, \register, \by
    .endm

    .macro table first:req, rest:vararg
    .hword \first
    .ifnb \rest
    table \rest
    .endif
    .endm

    .macro save base, registers:vararg
    .set slot, 0
    .irp register, \registers
    sw \register, slot(\base)
    .set slot, slot + 4
    .endr
    .endm

    .macro spin count
    li t0, \count
.Lspin\@:
    bump t0, -1
    bnez t0, .Lspin\@
    .endm

    .macro function name
    .globl \name
\name\()_entry:
    .macro end_\name
    ret
\name\()_size = . - \name\()_entry
    .endm
    .endm

    .macro access operation width:req place
    \operation\width a0, \place
    .endm

    .macro message label, text
    .pushsection .data
\label: .asciz "\text"
    .popsection
    lla a0, \label
    .endm

    .macro count_down from
    .if \from == 0
    .exitm
    .endif
    .byte \from
    count_down (\from - 1)
    .endm

start:
    bump a0
    bump a1, 2 + 3
    bump a2 4
    bump by=7, register=a3
    bump a4,
    save sp, ra, s0, s1
    spin 10
    spin 1000
    access l w 4(sp)
    access s, h, (1 + 1) * 2(a1)
    message hello, "hello, world; # not a comment"

    function twice
    add a0, a0, a0
    end_twice
    .purgem bump
    .macro bump register
    addi \register, \register, 100
    .endm
    .rept 2
    bump a5
    .endr

    .irpc n, 0123
    .irp operation, xor, and
    \operation a\n, a\n, t0
    .endr
    .endr

    .data
    table 1, 2, 3 * 4, 0xffff
    count_down 5
    .byte twice_size
    .equiv MODE, 2
    .if MODE == 1
    .byte 0x10
    this is never read, "\q"
    .elseif MODE == 2 && MODE > 1
    .byte 0x20
    .ifndef MODE
    .error "no"
    .else
    .byte 0x21
    .endif
    .elseif 1 / 0
    .else
    .byte 0x30
    .endif
    .irp value, -1, 0, 1
    .irp test, eq, ne, lt, le, gt, ge
    .if\test \value
    .byte 1
    .else
    .byte 0
    .endif
    .endr
    .endr
    .ifc a0, a0
    .byte 0x40
    .endif
    .ifnc a0, a1
    .byte 0x41
    .endif
    .ifeqs "a,b", "a,b"
    .byte 0x42
    .endif
    .ifdef later
    .byte 0x43
    .endif
later:
    .ifdef later
    .byte 0x44
    .endif
