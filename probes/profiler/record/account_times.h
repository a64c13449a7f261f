/*
 * The exact time that one process's accounts gain during a recording. A ledger that keeps totals by
 * path is left to path_times.c. That of version 1 does not, so there each account is followed, and
 * the agent reports each one as it closes.
 */
#ifndef GRUNNING_RECORD_ACCOUNT_TIMES_H
#define GRUNNING_RECORD_ACCOUNT_TIMES_H

#include "probes/profiler/record/path_times.h"

/* All zeros, and `target` once the process has a ledger. Pair with account_times_close(). */
struct account_times {
	struct target *target;
	bool has_paths;
	struct path_times paths;
	bool lacks_baseline; /* its ledger holds time from before the recording */

	struct target_ledger baseline; /* empty if the process began during the recording */
	struct target_ledger latest;

	/* An account is reported closed just before it is unlinked, so a reading may find it. */
	uint64_t last_closed[64];
	unsigned closings;

	bool is_final; /* `latest` was read as the process or the recording ended */
};

/* False if the ledger cannot be read. Otherwise pass the reading to one of the next two. */
bool account_times_read(const struct account_times *times, struct target_ledger *out);

/* What had been charged by this reading will not count. */
void account_times_set_baseline(struct account_times *times, struct target_ledger *reading);

/*
 * Accounts that have gone since the last reading go into the aggregate as that reading had them, as
 * lower bounds; unless `closings_are_reported`, when account_times_note_closed() has the exact
 * figure.
 */
void account_times_add_reading(struct account_times *times, struct target_ledger *reading,
			       bool closings_are_reported, struct aggregate *aggregate);
void account_times_note_closed(struct account_times *times, const struct closed_account *closed,
			       struct aggregate *aggregate);

/* Puts the gains up to the last reading into the aggregate, and makes that reading the baseline. */
void account_times_flush(struct account_times *times, struct aggregate *aggregate);

/* Forgets the target and its readings. Accounts that were reported closed still count. */
void account_times_drop_ledger(struct account_times *times);

/* Puts the accounts that are still open into the aggregate. */
void account_times_close(struct account_times *times, struct aggregate *aggregate);

#endif
