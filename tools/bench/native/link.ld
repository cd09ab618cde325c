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
  /* Arrays are aligned as they are in WebAssembly, since some libraries are faster on those. */
  .bss : SUBALIGN(16) { *(.sbss .sbss.* .bss .bss.* COMMON) }
  __heap_start = ALIGN(16);
  __heap_end = 0x80700000;
}
