/* The thread that GRUNNING_ATTACH asks for, through which `grunning` starts a recording. */
#ifndef GRUNNING_LISTENER_H
#define GRUNNING_LISTENER_H

#include <grunning/debug.h>

/* Starts it if the variable is set, and that has not been done. */
void gr_listener_start(const struct grunning_debug *debug);

/* The child of a fork closes its parent's descriptors, and may start a listener of its own. */
void gr_listener_after_fork(void);

#endif
