/* Functions for the tests: work of a known length, and a look at the backend's ledger. */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include <grunning/grunning.h>
#include <time.h>

PG_MODULE_MAGIC;

static int64 kernel_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * INT64CONST(1000000000) + now.tv_nsec;
}

static void burn(int ms)
{
	int64 end = kernel_ns() + ms * INT64CONST(1000000);

	while (kernel_ns() < end)
		CHECK_FOR_INTERRUPTS();
}

void _PG_init(void);

/* A postmaster that has been up for a while has used time that is none of its children's. */
void _PG_init(void)
{
	if (process_shared_preload_libraries_in_progress)
		burn(250);
}

PG_FUNCTION_INFO_V1(probe_burn);

/* Uses so many milliseconds by the kernel's clock, and returns its second argument. */
Datum probe_burn(PG_FUNCTION_ARGS)
{
	burn(PG_GETARG_INT32(0));
	PG_RETURN_DATUM(PG_GETARG_DATUM(1));
}

PG_FUNCTION_INFO_V1(probe_account);

Datum probe_account(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(cstring_to_text(grunning_account_path(grunning_account_current())));
}

PG_FUNCTION_INFO_V1(probe_accounts_alive);

Datum probe_accounts_alive(PG_FUNCTION_ARGS)
{
	struct grunning_stats stats = { .size = sizeof(stats) };

	if (grunning_stats_read(&stats))
		elog(ERROR, "could not read the ledger");
	PG_RETURN_INT64((int64)stats.accounts);
}
