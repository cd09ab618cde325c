/* The `virt` board's map, moved below 0x80000000, where VexRiscv caches data. */
MEMORY
{
  FLASH : ORIGIN = 0x10000000, LENGTH = 4M
  CODE  : ORIGIN = 0x10400000, LENGTH = 32M
  RAM   : ORIGIN = 0x12400000, LENGTH = 188M
}

_code_start = ORIGIN(CODE);
_code_end = ORIGIN(CODE) + LENGTH(CODE);

/* `tools/board` loads the program to compile here, above the RAM that the firmware uses. */
_request = ORIGIN(RAM) + LENGTH(RAM);

REGION_ALIAS("REGION_TEXT", FLASH);
REGION_ALIAS("REGION_RODATA", FLASH);
REGION_ALIAS("REGION_DATA", RAM);
REGION_ALIAS("REGION_BSS", RAM);
REGION_ALIAS("REGION_HEAP", RAM);
REGION_ALIAS("REGION_STACK", RAM);
