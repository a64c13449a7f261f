/* grunning.statement_cpu_limit. */
#ifndef PG_GRUNNING_LIMIT_H
#define PG_GRUNNING_LIMIT_H

#include "postgres.h"

#pragma GCC visibility push(hidden)

/*
 * The server has no hook for a statement as a whole, only for these, which it calls in this order.
 * So a call that does not come later than the one before it is the first of a new statement.
 */
enum stage {
	STAGE_PLAN,
	STAGE_START,
	STAGE_RUN,
	STAGE_FINISH,
	STAGE_UTILITY, /* always a statement of its own */
};

void limit_init(void);

/* Whether a call that starts now must be limited. One that is nested in a limited call is not. */
bool limit_wanted(void);

/*
 * These go around such a call, in PG_TRY(), which pops the error context that limit_begin() pushes.
 * limit_verify() follows a call that has returned, and throws if it used too much. limit_end() is
 * for PG_FINALLY().
 */
void limit_begin(enum stage stage);
void limit_verify(void);
void limit_end(void);

/* Whether we are in a limited call. If it may launch workers, limit_share() must come first. */
bool limit_active(void);
void limit_share(void);

#pragma GCC visibility pop

#endif
