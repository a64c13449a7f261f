/*
 * A stopwatch with a name is never freed. When it is destroyed it waits for the next user of that
 * name, and its totals go on from where they were. So a lap writes nothing that is shared, and a
 * reader outside the process walks a list that only grows.
 */
#ifndef GRUNNING_STOPWATCH_H
#define GRUNNING_STOPWATCH_H

#include "libgrunning/ledger/self.h"
#include "libgrunning/ledger/task.h"

struct grunning_stopwatch {
	bool running;
	grunning_stopwatch *parent; /* in this lap */
	struct times started;
	struct times children; /* their laps within this one */
	struct grunning_stopwatch_times total;
	struct grunning_stopwatch_times inherited; /* the part of `total` from earlier users */

	struct stopwatch_name *name; /* or NULL, and then so are these */
	grunning_stopwatch *next, *next_spare;
};

/* Under gr_accounts_lock. */
struct stopwatch_name {
	char text[GRUNNING_STOPWATCH_NAME_MAX + 1];
	grunning_stopwatch *spare;
};

/* All that have a name, the newest first. Changed under gr_accounts_lock. */
extern HIDDEN grunning_stopwatch *gr_stopwatches;

#endif
