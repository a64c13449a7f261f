/* Noticing that no thread can ever run again. */
#ifndef GRT_DEADLOCK_H
#define GRT_DEADLOCK_H

/* For the monitor, after each spell in which all processors slept. Aborts if it finds one. */
void rt_check_for_deadlock(void);

#endif
