/*
 * The exact figures of a process whose ledger keeps totals by path. Each reading's gains over the
 * one before go into the aggregate at once.
 *
 * The ledger drops idle paths, and one can come and go between two readings. Its time is then in
 * its parent's "(other)" row. The agent reports the notable ones as they close, and those get their
 * own row back.
 */
#ifndef GRUNNING_RECORD_PATH_TIMES_H
#define GRUNNING_RECORD_PATH_TIMES_H

#include "probes/inspect/target.h"
#include "probes/profiler/agent/ring.h"
#include "probes/profiler/record/aggregate.h"

/* All zeros at first. Pair with path_times_close(). */
struct path_times {
	struct target_ledger latest;
	struct intern closed; /* by path: a struct closed_path, until a reading accounts for it */
	struct intern
		rescued; /* by parent: time that was added by name, and that "(other)" will gain */
};

/* What one account amounts to. */
struct profile_account closed_account_times(const struct closed_account *closed);

void path_times_note_closed(struct path_times *times, const struct closed_account *closed);

/* Takes the reading over. Accounts that closed before it began must have been noted. */
void path_times_add_reading(struct path_times *times, struct target_ledger *reading,
			    struct aggregate *aggregate);

/* Unless the latest reading `is_final`, the paths that were live in it are lower bounds. */
void path_times_close(struct path_times *times, bool is_final, struct aggregate *aggregate);

#endif
