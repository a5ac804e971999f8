#ifndef PORT_H
#define PORT_H

#include "h2ad/hardware.h"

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
