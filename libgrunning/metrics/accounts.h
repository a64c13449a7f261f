/* From the ledger's paths to series that are unique, limited in number, and never go back. */
#ifndef GRUNNING_METRICS_ACCOUNTS_H
#define GRUNNING_METRICS_ACCOUNTS_H

#include "libgrunning/ledger/account.h"

struct series {
	char *label;	    /* the path, escaped */
	uint64_t path_id;   /* of the path; for an "(other)" series, of its parent */
	struct usage usage; /* of live and ended accounts */
	ticks_t ended_cpu;
	uint64_t executions[GRUNNING_BUCKETS]; /* by their CPU time */
};

struct account_table {
	unsigned max_paths;
	unsigned max_depth;

	struct series *series; /* by label */
	size_t series_count;
	uint64_t *shown; /* the ids of the paths that have a series, rising */
	size_t shown_count;
	size_t omitted; /* live accounts within `max_depth` whose path has none */
};

/* -ENOMEM, and the table is then as it was. */
int gr_account_table_update(struct account_table *table);
void gr_account_table_free(struct account_table *table);

/* An escaped label is at most this many times as long as its text. */
#define LABEL_GROWTH 5

/* Writes `text` as a label's value, in valid UTF-8 with no controls. Returns where its NUL is. */
char *gr_label_escape(char *out, const char *text);

#endif
