/* Starting the library. */
#ifndef GRUNNING_INIT_H
#define GRUNNING_INIT_H

#include "base/compiler.h"

#include <pthread.h>
#include <stdbool.h>

/*
 * Starts the clocks, and the trace or profile that the environment asks for, once. -EINVAL if it
 * names unknown clocks, -ENOMEM.
 */
int gr_init(void);

/* The clocks alone, and async-signal-safe. False if they are not ready: it waits for nobody. */
bool gr_init_quietly(void);

/* A thread stores its worker here, to have it given back when it exits. */
extern HIDDEN pthread_key_t gr_exit_key;

#endif
