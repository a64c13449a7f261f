/* Reporting threads that run for too long. Both calls do nothing unless on_stall is set. */
#ifndef GRT_STALL_H
#define GRT_STALL_H

int rt_stall_watch_start(void);
void rt_stall_watch_stop(void);

#endif
