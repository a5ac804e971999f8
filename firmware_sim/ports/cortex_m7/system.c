/* The UART and the clock of an MPS2 board: a CMSDK UART, and SysTick. */
#include "port.h"

#define UART_DATA REGISTER(UART_BASE)
#define UART_STATE REGISTER(UART_BASE + 0x04)
#define UART_CONTROL REGISTER(UART_BASE + 0x08)
#define UART_INTERRUPT_CLEAR REGISTER(UART_BASE + 0x0C)
#define UART_DIVISOR REGISTER(UART_BASE + 0x10)
#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)
#define SYSTICK_VALUE REGISTER(0xE000E018)
#define NVIC_ENABLE REGISTER(0xE000E100 + UART_INTERRUPT / 32 * 4)
#define ICSR REGISTER(0xE000ED04)

enum {
    NS_PER_TICK = 1000000000 / CLOCK_HZ,
    TICKS_A_PERIOD = CLOCK_HZ / 250,
    BAUD = 115200,
    TX_FULL = 1,
    RX_FULL = 2,
    TX_ENABLE = 1,
    RX_ENABLE = 2,
    RX_INTERRUPT_ENABLE = 8,
    RX_INTERRUPT = 2,
    SYSTICK_WITH_INTERRUPT_ON_CORE_CLOCK = 7,
    SYSTICK_PENDING = 1 << 26,
    RING_BYTES = 2048 /* a power of two, over H2AD_MAX_FRAME */
};

static volatile uint8_t ring[RING_BYTES];
static volatile uint32_t ring_written, ring_read;
static volatile uint64_t periods;

static void mask_interrupts(void) {
    __asm__ volatile("cpsid i" ::: "memory");
}

static void unmask_interrupts(void) {
    __asm__ volatile("cpsie i\n isb" ::: "memory");
}

void systick_handler(void) {
    periods++;
}

static uint64_t clock_ns(void *context) {
    (void)context;
    for (;;) {
        const uint64_t before = periods;
        const uint32_t left = SYSTICK_VALUE;
        /* Read again if the counter wrapped meanwhile, whether or not its handler has run. */
        if (left != 0 && !(ICSR & SYSTICK_PENDING) && periods == before) {
            return (before * TICKS_A_PERIOD + (TICKS_A_PERIOD - left)) * NS_PER_TICK;
        }
    }
}

/* With the ring full a byte is lost, and the host retries. */
void uart_receive_handler(void) {
    UART_INTERRUPT_CLEAR = RX_INTERRUPT;
    while (UART_STATE & RX_FULL) {
        const uint8_t byte = (uint8_t)UART_DATA;
        if (ring_written - ring_read < RING_BYTES) {
            ring[ring_written % RING_BYTES] = byte;
            ring_written++;
        }
    }
}

static size_t receive(void *context, uint8_t *bytes, size_t capacity, uint64_t wait_ns) {
    (void)context;
    /* Masked, a byte that comes between the test and the sleep still ends the sleep. */
    mask_interrupts();
    if (ring_read == ring_written && wait_ns > (uint64_t)TICKS_A_PERIOD * NS_PER_TICK) {
        __asm__ volatile("wfi");
    }
    unmask_interrupts();
    size_t count = 0;
    for (; count < capacity && ring_read != ring_written; count++) {
        bytes[count] = ring[ring_read % RING_BYTES];
        ring_read++;
    }
    return count;
}

static void send(void *context, const uint8_t *frame, size_t length) {
    (void)context;
    for (size_t i = 0; i < length; i++) {
        while (UART_STATE & TX_FULL) {
        }
        UART_DATA = frame[i];
    }
}

h2ad_system start_system(void) {
    SYSTICK_RELOAD = TICKS_A_PERIOD - 1;
    SYSTICK_VALUE = 0;
    SYSTICK_CONTROL = SYSTICK_WITH_INTERRUPT_ON_CORE_CLOCK;
    UART_DIVISOR = CLOCK_HZ / BAUD;
    UART_CONTROL = TX_ENABLE | RX_ENABLE | RX_INTERRUPT_ENABLE;
    (void)UART_DATA; /* until this is read, QEMU may hold back what arrived before now */
    NVIC_ENABLE = 1U << UART_INTERRUPT % 32;
    return (h2ad_system){NULL, receive, send, clock_ns, stack_used, RING_BYTES};
}
