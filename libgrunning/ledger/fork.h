/* The ledger's handlers for pthread_atfork(). */
#ifndef GRUNNING_FORK_H
#define GRUNNING_FORK_H

void gr_fork_prepare(void);
void gr_fork_parent(void);
void gr_fork_child(void);

#endif
