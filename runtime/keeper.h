/* The kernel thread for chores that the monitor may not do, because they can block. */
#ifndef GRT_KEEPER_H
#define GRT_KEEPER_H

int rt_keeper_start(void);
void rt_keeper_stop(void);

/* There is a chore to do. Safe in our signal handler. */
void rt_keeper_wake(void);

#endif
