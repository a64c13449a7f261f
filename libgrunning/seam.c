/* The test seam's state, and the wrong ways to write a ledger. Never installed. */
#include "libgrunning/seam.h"

#include "libgrunning/ledger/task.h"

struct seam gr_seam;

void gr_seam_restart_slice(grunning_task *task)
{
	store(task->ledger.lastsched, clock_now());
}

void gr_seam_add_slice(grunning_task *task)
{
	struct ledger *ledger = &task->ledger;

	store(ledger->runningnanos,
	      load(ledger->runningnanos) + clock_now() - load(ledger->lastsched));
}
