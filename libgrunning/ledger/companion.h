/* The tracer and the profiler, which a variable can bring into a program that links neither. */
#ifndef GRUNNING_COMPANION_H
#define GRUNNING_COMPANION_H

#include <grunning/debug.h>

/* Loads the library and finds the function; or says why `variable` is in vain, and returns NULL. */
void *gr_load_companion(const char *variable, const char *library, const char *function);

/* Starts the profiler that GRUNNING_PROFILE asks for, if any: once, and not again after a fork. */
void gr_profile_if_asked(void);

#endif
