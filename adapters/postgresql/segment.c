/* Passes dynamic shared memory to parallel workers. */
#include "segment.h"

#include "access/parallel.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/builtins.h"

#include <grunning/grunning.h>
#include <limits.h>
#include <time.h>

/* After an error, the handle is withdrawn before the server has left parallel mode. */
#ifndef GUC_ALLOW_IN_PARALLEL
#error "pg_grunning needs a later minor release of PostgreSQL, one with GUC_ALLOW_IN_PARALLEL"
#endif

struct header {
	int64 leader_pid;
	char memory[];
};

/* SET cannot change a setting of PGC_SIGHUP, and the flags keep it from ALTER SYSTEM. */
void segment_define(struct segment_setting *setting, GucIntAssignHook on_assign)
{
	DefineCustomIntVariable(setting->name, "Used by pg_grunning to reach parallel workers.",
				NULL, &setting->handle, 0, INT_MIN, INT_MAX, PGC_SIGHUP,
				GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE |
					GUC_ALLOW_IN_PARALLEL,
				NULL, on_assign, NULL);
}

/* A value from PGC_S_OVERRIDE is not rolled back, and outranks the configuration file. */
static void set_handle(const struct segment_setting *setting, int handle)
{
	char value[MAXINT8LEN + 1];

	pg_ltoa(handle, value);
	SetConfigOption(setting->name, value, PGC_SIGHUP, PGC_S_OVERRIDE);
}

void *segment_publish(struct segment *segment, struct segment_setting *setting, Size size)
{
	segment->setting = setting;
	segment->previous_handle = setting->handle;
	segment->dsm = dsm_create(sizeof(struct header) + size, 0);
	dsm_pin_mapping(segment->dsm);

	struct header *header = dsm_segment_address(segment->dsm);

	header->leader_pid = MyProcPid;
	memset(header->memory, 0, size);
	set_handle(setting, (int)dsm_segment_handle(segment->dsm));
	return header->memory;
}

void segment_withdraw(struct segment *segment)
{
	if (!segment->dsm)
		return;
	dsm_detach(segment->dsm);
	segment->dsm = NULL;
	set_handle(segment->setting, segment->previous_handle);
}

void *segment_attach(int handle)
{
	if (!handle || !InitializingParallelWorker)
		return NULL;

	/* If the statement has failed meanwhile, the handle is stale, and we will be told to exit.
	 */
	dsm_segment *dsm = dsm_attach((dsm_handle)handle);

	if (!dsm)
		return NULL;
	dsm_pin_mapping(dsm);

	struct header *header = dsm_segment_address(dsm);

	return header->leader_pid == MyProc->lockGroupLeader->pid ? header->memory : NULL;
}

int64 cpu_time_at_fork(void)
{
	int64 now = grunning_cpu_time();
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return now - (used.tv_sec * INT64CONST(1000000000) + used.tv_nsec);
}
