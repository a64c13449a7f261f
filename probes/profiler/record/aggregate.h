/* Adds unwound samples up into one profile, in bounded memory. */
#ifndef GRUNNING_RECORD_AGGREGATE_H
#define GRUNNING_RECORD_AGGREGATE_H

#include "probes/profiler/agent/sample.h"
#include "probes/profiler/format/profile.h"
#include "probes/stacks/unwind/unwind.h"

#define AGGREGATE_MEMORY_DEFAULT ((size_t)64 << 20)

#define THREAD_NAME_SCHEDULER "[scheduler]"
#define THREAD_NAME_NONE "[unnamed]"

/* Frames that stand where a stack would be. The second also names threads that are merged. */
#define MARKER_NOT_STARTED "[not started]"
#define MARKER_SWITCHING "[switching stacks]"
#define MARKER_OVERFLOW "[memory limit]"

/* Set the first three, and zero the rest. Pair with aggregate_finish(). */
struct aggregate {
	struct profile *profile; /* with its two types: a count, and a weight */
	struct image *kernel;
	size_t memory_max;

	uint64_t samples;
	uint64_t weight;
	uint64_t coarsened;	  /* samples that lost detail for lack of memory */
	uint64_t merged_accounts; /* into "(other)" rows, likewise */
	struct intern locations;  /* from a place to its number in the profile */
	struct buffer unnamed;	  /* generated code that may yet get a name */
};

/* Makes this the profile's main program, if it is the first to be named. */
void aggregate_name_program(struct aggregate *aggregate, const struct image *image);

/* `backtrace` is the sample's user stack; its depth may be 0. */
void aggregate_add(struct aggregate *aggregate, const struct sample *sample,
		   const struct backtrace *backtrace);

void aggregate_add_account(struct aggregate *aggregate, const char *path,
			   const struct profile_account *times);

/* Whether time that was added for this path may have gone to an "(other)" row. */
bool aggregate_may_have_merged(const struct aggregate *aggregate, const char *path);

/* Hands over the profile. */
struct profile *aggregate_finish(struct aggregate *aggregate);

#endif
