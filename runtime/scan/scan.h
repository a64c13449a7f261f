/* Stopping threads, so that their stacks can be walked. */
#ifndef GRT_SCAN_H
#define GRT_SCAN_H

#include "runtime/runtime.h"

/* For our signal handler: stands still for as long as a scan wants the worker's thread to. */
void rt_stop_if_scanned(struct worker *worker);

/* Whether the caller is between grt_stop_world() and grt_start_world(). */
bool rt_caller_stopped_world(void);

#endif
