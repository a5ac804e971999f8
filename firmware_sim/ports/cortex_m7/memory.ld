/* The emulated board has megabytes. These lengths are the budget, so that the link fails past it.
 * Another board defines its own with --defsym. */
MEMORY {
    FLASH (rx) : ORIGIN = DEFINED(flash_start) ? flash_start : 0x00000000,
                 LENGTH = DEFINED(flash_bytes) ? flash_bytes : 128K
    RAM (rw) : ORIGIN = DEFINED(ram_start) ? ram_start : 0x20000000, LENGTH = 256K
}

ENTRY(reset_handler)

SECTIONS {
    .text : {
        KEEP(*(.vectors))
        *(.text* .rodata*)
    } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    /* Lowest in RAM, above startup.c's guard, so that an overflow faults and overwrites nothing. */
    .stack (NOLOAD) : {
        stack_bottom = .;
        . += DEFINED(stack_bytes) ? stack_bytes : 18K;
        stack_top = .;
    } > RAM

    .data : ALIGN(8) {
        data_start = .;
        *(.data*)
        . = ALIGN(4);
        data_end = .;
    } > RAM AT > FLASH
    data_image = LOADADDR(.data);

    .bss (NOLOAD) : ALIGN(8) {
        bss_start = .;
        *(.bss* COMMON)
        . = ALIGN(4);
        bss_end = .;
    } > RAM
}
