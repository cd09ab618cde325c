/* QEMU starts at the first byte of RAM. */
SECTIONS {
    . = 0x80000000;
    .text : { KEEP(*(.init)) *(.text .text.*) }
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
}
