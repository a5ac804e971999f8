/* From reset to main(). */
#include "port.h"

#define AIRCR REGISTER(0xE000ED0C)
#define CPACR REGISTER(0xE000ED88)

static const uint32_t UNUSED_STACK = 0xA5C35A3CU;

/* memory.ld */
extern uint32_t stack_bottom[], stack_top[], data_image[], data_start[], data_end[], bss_start[],
    bss_end[];

static size_t words(const uint32_t *start, const uint32_t *end) {
    return ((uintptr_t)end - (uintptr_t)start) / sizeof *start;
}

/* The host notices a reset and sets the board up again, which it could not do for a hang. */
static void fault_handler(void) {
    AIRCR = 0x05FA0004U;
    for (;;) {
    }
}

void reset_handler(void) {
    CPACR |= 0xFU << 20; /* the FPU */
    __asm__ volatile("dsb\n isb" ::: "memory");
    for (size_t i = 0; i < words(data_start, data_end); i++) {
        data_start[i] = data_image[i];
    }
    for (size_t i = 0; i < words(bss_start, bss_end); i++) {
        bss_start[i] = 0;
    }
    uint32_t *in_use;
    __asm__ volatile("mov %0, sp" : "=r"(in_use));
    for (size_t i = 0; i < words(stack_bottom, in_use); i++) {
        ((volatile uint32_t *)stack_bottom)[i] = UNUSED_STACK;
    }
    main();
    fault_handler();
}

size_t stack_used(void *context) {
    size_t unused = 0;
    (void)context;
    while (stack_bottom[unused] == UNUSED_STACK) {
        unused++;
    }
    return sizeof(uint32_t) * (words(stack_bottom, stack_top) - unused);
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*exceptions[15])(void); /* from number 1 */
    void (*interrupts[1])(void);
} vectors = {stack_top,
             {reset_handler, fault_handler, fault_handler, fault_handler, fault_handler,
              fault_handler, [14] = systick_handler},
             {uart_receive_handler}};
