/* A native program, in the RAM of QEMU's `virt` board. `.own` is its code without the libraries'. */
ENTRY(_start)
SECTIONS {
  . = 0x80000000;
  .start : { KEEP(*(.start)) *start.o(.text .text.*) }
  .own ALIGN(4) : { *.own.o(.text .text.*) }
  .text : { *(.text .text.*) }
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
  /DISCARD/ : { *(.eh_frame) }
  . = 0x80100000;
  .data : { *(.data .data.* .sdata .sdata.*) }
  .tbss : { *(.tbss .tbss.*) }
  .bss : { *(.sbss .sbss.* .bss .bss.* COMMON) }
}
