/* interrupt.h: lets a command finish what it has begun after SIGINT or SIGTERM. A second one ends it at once.
 */
#ifndef WN_CLI_INTERRUPT_H
#define WN_CLI_INTERRUPT_H

void wn_catch_interrupts(void);

/* The signal that has come, or 0. */
int wn_interruption(void);

#endif
