/* Starting the library. */
#ifndef GRUNNING_INIT_H
#define GRUNNING_INIT_H

#include "base/compiler.h"

#include <pthread.h>

/* Starts both clocks, once. -EINVAL if the environment names unknown ones. */
int gr_init(void);

/* A thread stores its worker here, to have it given back when it exits. */
extern HIDDEN pthread_key_t gr_exit_key;

#endif
