/* The emulated board has megabytes. These lengths are the budget, so that the link fails past it. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 128K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 256K
}

ENTRY(reset_handler)

SECTIONS {
    .text : {
        KEEP(*(.vectors))
        *(.text* .rodata*)
    } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    /* Lowest in RAM, so that an overflow faults and overwrites nothing. */
    .stack (NOLOAD) : {
        stack_bottom = .;
        . += 18K;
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
