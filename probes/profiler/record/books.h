/* The exact time that one process's accounts gain during a recording. */
#ifndef GRUNNING_RECORD_BOOKS_H
#define GRUNNING_RECORD_BOOKS_H

#include "probes/inspect/target.h"
#include "probes/profiler/agent/ring.h"
#include "probes/profiler/record/tally.h"

/* All zeros, and `target` once the process is known to use grunning. Pair with books_close(). */
struct books {
	struct target *target;
	struct target_ledger baseline; /* empty if the process began during the recording */
	struct target_ledger latest;

	/* An account is reported closed just before it is unlinked, so a reading may find it. */
	uint64_t last_closed[64];
	unsigned closings;

	bool is_final; /* `latest` was read as the process or the recording ended */
};

/* What has been booked so far will not count. */
void books_take_baseline(struct books *books);

/*
 * Accounts that have gone since the last reading go into the tally as that reading had them, as
 * lower bounds; unless `closings_are_reported`, when books_note_closed() will have the exact
 * figure. False if the books cannot be read.
 */
bool books_read(struct books *books, bool closings_are_reported, struct tally *tally);
void books_note_closed(struct books *books, const struct closed_account *closed,
		       struct tally *tally);

/* Puts the gains up to the last reading into the tally, and makes that reading the baseline. */
void books_settle(struct books *books, struct tally *tally);

/* Puts the accounts that are still open into the tally. */
void books_close(struct books *books, struct tally *tally);

#endif
