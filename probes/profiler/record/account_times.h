/* The exact time that one process's accounts gain during a recording. */
#ifndef GRUNNING_RECORD_ACCOUNT_TIMES_H
#define GRUNNING_RECORD_ACCOUNT_TIMES_H

#include "probes/inspect/target.h"
#include "probes/profiler/agent/ring.h"
#include "probes/profiler/record/aggregate.h"

/* All zeros, and `target` once the process has a ledger. Pair with account_times_close(). */
struct account_times {
	struct target *target;
	struct target_ledger baseline; /* empty if the process began during the recording */
	struct target_ledger latest;

	/* An account is reported closed just before it is unlinked, so a reading may find it. */
	uint64_t last_closed[64];
	unsigned closings;

	bool is_final; /* `latest` was read as the process or the recording ended */
};

/* What has been charged so far will not count. */
void account_times_take_baseline(struct account_times *times);

/*
 * Accounts that have gone since the last reading go into the aggregate as that reading had them, as
 * lower bounds; unless `closings_are_reported`, when account_times_note_closed() will have the
 * exact figure. False if the ledger cannot be read.
 */
bool account_times_read(struct account_times *times, bool closings_are_reported,
			struct aggregate *aggregate);
void account_times_note_closed(struct account_times *times, const struct closed_account *closed,
			       struct aggregate *aggregate);

/* Puts the gains up to the last reading into the aggregate, and makes that reading the baseline. */
void account_times_flush(struct account_times *times, struct aggregate *aggregate);

/* Puts the accounts that are still open into the aggregate. */
void account_times_close(struct account_times *times, struct aggregate *aggregate);

#endif
