/* How a kernel thread gets its worker. It keeps it until it exits. */
#ifndef GRUNNING_ATTACH_H
#define GRUNNING_ATTACH_H

#include "libgrunning/ledger/worker.h"

/* The calling thread's worker; NULL if it cannot have one. May wait, and may call malloc(). */
struct worker *gr_worker_own(void);

/*
 * The same for a thread that has none, if that is possible without malloc(). A signal handler must
 * not wait: a thread that forks holds our lock, and may want one that the interrupted code holds.
 */
struct worker *gr_worker_adopt(bool may_wait);

/* Charges the account that the caller entered outside any task, unless the worker is attached. */
void gr_worker_charge_plain(struct worker *worker);

#endif
