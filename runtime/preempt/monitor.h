/* The monitor's loop. */
#ifndef GRT_MONITOR_H
#define GRT_MONITOR_H

/* Watches the processors, and returns when it sees no thread alive. */
void rt_monitor(void);

/* A processor is no longer idle. Ends the long sleep that the monitor takes while all are. */
void rt_monitor_resume(void);

/* Ends any sleep. */
void rt_monitor_wake(void);

#endif
