/*
 * From accounts, which come and go and may share a path, to series that are unique, limited in
 * number, and never go back.
 */
#ifndef GRUNNING_METRICS_ACCOUNTS_H
#define GRUNNING_METRICS_ACCOUNTS_H

#include "libgrunning/ledger/self.h"

#include <stdbool.h>
#include <stddef.h>

struct series {
	char *label; /* the path, escaped */
	struct times total;
	unsigned depth;
	size_t accounts;  /* alive at the last update */
	int64_t alive_at; /* the last update that found one */
	uint64_t rank;	  /* lower for those that were shown earlier */
	bool kept;	  /* by the update in progress */
};

struct account_table {
	unsigned max_series;
	unsigned max_depth;

	struct series *series; /* by label */
	size_t series_count;
	size_t omitted; /* live accounts within `max_depth` that are in no series */

	struct account_reading *previous; /* of the last update, by account id */
	size_t previous_count;
	uint64_t last_rank;
};

/* -ENOMEM, and the table is then as it was. */
int gr_account_table_update(struct account_table *table);
void gr_account_table_free(struct account_table *table);

/* An escaped label is at most this many times as long as its text. */
#define LABEL_GROWTH 5

/* Writes `text` as a label's value, in valid UTF-8 with no controls. Returns where its NUL is. */
char *gr_label_escape(char *out, const char *text);

#endif
