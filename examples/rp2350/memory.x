MEMORY {
    FLASH : ORIGIN = 0x10000000, LENGTH = 2M
    RAM   : ORIGIN = 0x20000000, LENGTH = 512K
}

REGION_ALIAS("REGION_TEXT", FLASH);
REGION_ALIAS("REGION_RODATA", FLASH);
REGION_ALIAS("REGION_DATA", RAM);
REGION_ALIAS("REGION_BSS", RAM);
REGION_ALIAS("REGION_HEAP", RAM);
REGION_ALIAS("REGION_STACK", RAM);

/* The boot ROM looks for the image's definition in the first 4 KiB, and starts at the first byte. */
SECTIONS {
    .boot ORIGIN(FLASH) : {
        KEEP(*(.boot))
        KEEP(*(.start_block))
    } > FLASH
}
_stext = ORIGIN(FLASH) + 256;
