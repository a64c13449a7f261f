/* Stopping threads and walking their stacks; the deadlock and stall detectors. */
#ifndef GRT_SCAN_H
#define GRT_SCAN_H

#include "runtime/core/runtime.h"

/* Whether the caller is between grt_stop_world() and grt_start_world(). */
bool rt_caller_stopped_world(void);

/* grt_dump(), of at most `limit` threads. */
int rt_dump(int fd, size_t limit);

/* For the monitor, after each spell in which all processors slept. Aborts if it finds one. */
void rt_check_for_deadlock(void);

/* Both do nothing unless on_stall is set. */
int rt_stall_watch_start(void);
void rt_stall_watch_stop(void);

#endif
