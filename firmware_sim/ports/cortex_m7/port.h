#ifndef PORT_H
#define PORT_H

#include "h2ad/hardware.h"

/* The mps2-an500's, unless the build gives another MPS2 board's. */
#ifndef UART_BASE
#define UART_BASE 0x40004000
#define UART_INTERRUPT 0
#define CLOCK_HZ 25000000
#endif

#define REGISTER(address) (*(volatile uint32_t *)(address))

/* startup.c */
void reset_handler(void);
size_t stack_used(void *context);

/* system.c */
void systick_handler(void);
void uart_receive_handler(void);
h2ad_system start_system(void);

int main(void);

#endif
