/* From reset to main(). */
#include "port.h"

#define AIRCR REGISTER(0xE000ED0C)
#define CPACR REGISTER(0xE000ED88)
#define CCR REGISTER(0xE000ED14)
#define CCSIDR REGISTER(0xE000ED80)
#define CSSELR REGISTER(0xE000ED84)
#define ICIALLU REGISTER(0xE000EF50)
#define DCISW REGISTER(0xE000EF60)
#define MPU_CTRL REGISTER(0xE000ED94)
#define MPU_RBAR REGISTER(0xE000ED9C)
#define MPU_RASR REGISTER(0xE000EDA0)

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

static void synchronize(void) {
    __asm__ volatile("dsb\n isb" ::: "memory");
}

#if __ARM_ARCH >= 8
static void set_up_memory(void) {
    __asm__ volatile("msr msplim, %0" : : "r"(stack_bottom));
}
#else
/* Forbid the 32 KB under the stack, which no frame can step over. The stack's bottom must be a
 * multiple of that. */
static void guard_stack(void) {
    enum { GUARD_BITS = 15, REGION_0 = 1 << 4, NEVER_EXECUTE = 1 << 28, ON = 1, DEFAULT_MAP = 4 };
    MPU_RBAR = ((uintptr_t)stack_bottom - (1U << GUARD_BITS)) | REGION_0;
    MPU_RASR = NEVER_EXECUTE | (GUARD_BITS - 1) << 1 | ON;
    MPU_CTRL = DEFAULT_MAP | ON;
}

/* Both hold rubbish at reset. The data cache has four ways, and lines of 32 bytes. */
static void enable_caches(void) {
    enum { DATA_CACHE = 1 << 16, INSTRUCTION_CACHE = 1 << 17 };
    CSSELR = 0;
    synchronize();
    const uint32_t sets = (CCSIDR >> 13 & 0x7FFFU) + 1;
    for (uint32_t line = 0; line < 4 * sets; line++) {
        DCISW = line % 4 << 30 | line / 4 << 5;
    }
    ICIALLU = 0;
    synchronize();
    CCR |= DATA_CACHE | INSTRUCTION_CACHE;
}

static void set_up_memory(void) {
    guard_stack();
    enable_caches();
}
#endif

void reset_handler(void) {
    CPACR |= 0xFU << 20; /* the FPU */
    set_up_memory();
    synchronize();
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
    void (*interrupts[UART_INTERRUPT + 1])(void);
} vectors = {stack_top,
             {reset_handler, fault_handler, fault_handler, fault_handler, fault_handler,
              fault_handler, [14] = systick_handler},
             {[UART_INTERRUPT] = uart_receive_handler}};
