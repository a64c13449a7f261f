/*
 * A profile in memory: pprof's model, and what grunning knows besides. docs/profile-format.md says
 * how it is stored.
 *
 * Strings, mappings, functions and locations are named by number, and adding an equal one again
 * gives the same number. Number 0 is the empty one of each kind, and stands for "none". Lack of
 * memory gives 0 too and sets `error`, which the encoder returns; so builders need not check.
 */
#ifndef GRUNNING_FORMAT_PROFILE_H
#define GRUNNING_FORMAT_PROFILE_H

#include "base/buffer.h"
#include "base/intern.h"

#include <grunning/grunning.h>

#define PROFILE_VERSION 1

#define PROFILE_TYPES_MAX 32
#define PROFILE_DEPTH_MAX 8192 /* locations in a stack */
#define PROFILE_LINES_MAX 256  /* inlined functions at one location */
#define PROFILE_LABELS_MAX 64

#define LABEL_ACCOUNT "account"	    /* a path; left out for the root account */
#define LABEL_THREAD "thread"	    /* a green thread's name, or a kernel thread's */
#define LABEL_THREAD_ID "thread_id" /* numeric */
#define LABEL_REASON "reason"	    /* in wait profiles, a grunning_state_name() */

/* The name of the outermost frame of a stack whose real outer frames are unknown. */
#define PROFILE_TRUNCATED "[truncated]"

struct profile_type {
	uint32_t name;
	uint32_t unit;
};

/* Which details the mapping's locations have. pprof looks for the binary if they have none. */
enum {
	MAPPING_HAS_FUNCTIONS = 1,
	MAPPING_HAS_FILENAMES = 2,
	MAPPING_HAS_LINE_NUMBERS = 4,
	MAPPING_HAS_INLINE_FRAMES = 8,
};

/* The first to be added should be the main program. */
struct profile_mapping {
	uint64_t start;
	uint64_t limit;
	uint64_t offset; /* in the file, of `start` */
	uint32_t file;
	uint32_t build_id; /* in hex */
	uint64_t has;
};

struct profile_function {
	uint32_t name;
	uint32_t system_name; /* as the linker knows it */
	uint32_t file;
	uint32_t start_line;
};

struct profile_line {
	uint32_t function;
	uint32_t line;
};

struct profile_location {
	uint64_t address;
	uint32_t mapping;
	uint32_t line_count;	     /* 0 for unnamed code */
	struct profile_line lines[]; /* the innermost inlined function first */
};

struct profile_label {
	uint32_t key;
	uint32_t text; /* 0 in a numeric label */
	int64_t number;
	uint64_t unit; /* a string; may be 0 */
};

struct profile_sample {
	const uint32_t *stack; /* locations, the leaf first */
	size_t depth;
	const struct profile_label *labels;
	size_t label_count;
	const int64_t *values; /* one for each type */
};

/* What the ledger charged to an account and its descendants while the profile was taken. */
struct profile_account {
	int64_t cpu_ns;
	int64_t running_ns;
	int64_t partial; /* not 0 if the account went away unseen, so that these are lower bounds */
	int64_t off_cpu_ns[GRUNNING_STATES]; /* as in struct grunning_account_times */

	/* The accounts of this path that ended meanwhile, and all the CPU time that they had used.
	 */
	int64_t executions;
	int64_t ended_cpu_ns;
	int64_t cpu_histogram[GRUNNING_BUCKETS]; /* as in struct grunning_histogram */
};

/* CPU time that the kernel counted for a process, and that its samples fall well short of. */
struct profile_gap {
	uint32_t program;
	uint32_t reason; /* the likely one, in words */
	int64_t pid;	 /* 0 for several processes */
	int64_t cpu_ns;
	int64_t sampled_ns;
};

struct profile {
	int error;
	uint32_t version; /* 0 if another tool wrote the profile */
	uint32_t kind;	  /* "cpu", "wait", ... */
	uint32_t sampler; /* "bpf", "perf", "signal", ... */
	uint32_t event;	  /* "task-clock", ... */
	uint32_t command; /* the command line of the process */
	uint64_t lost;	  /* samples that were taken, and are not here */

	struct profile_type types[PROFILE_TYPES_MAX];
	unsigned type_count;
	uint32_t default_type; /* a type's name; 0 for the last type */
	struct profile_type period_type;
	int64_t period;
	int64_t start_ns; /* since the epoch */
	int64_t duration_ns;

	/* Each has a `count`. Samples and accounts have no empty number 0. */
	struct intern strings, mappings, functions, locations, samples, accounts;
	uint32_t
		program; /* its mapping, which pprof wants first; a sample in exec can precede it */
	struct intern gaps; /* each key is a struct profile_gap */
	struct buffer scratch;
};

/* `kind` may be NULL, for another tool's profile. Pair with profile_destroy(). -ENOMEM. */
int profile_create(struct profile **out, const char *kind);
void profile_destroy(struct profile *profile);

/* Before the first sample. By custom the first type is "samples", in "count". */
void profile_add_type(struct profile *profile, const char *name, const char *unit);

uint32_t profile_add_string(struct profile *profile, const char *string); /* NULL is "" */
uint32_t profile_add_mapping(struct profile *profile, const struct profile_mapping *mapping);
uint32_t profile_add_function(struct profile *profile, const struct profile_function *function);
uint32_t profile_add_location(struct profile *profile, uint32_t mapping, uint64_t address,
			      const struct profile_line *lines, size_t line_count);

/* A location that is only a name, such as PROFILE_TRUNCATED. */
uint32_t profile_add_marker(struct profile *profile, const char *name);

/* One with the same stack, and the same labels in the same order, is added to. */
void profile_add_sample(struct profile *profile, const struct profile_sample *sample);

/* Accounts with the same path are added up. The root's path is "". */
void profile_add_account(struct profile *profile, const char *path,
			 const struct profile_account *times);

void profile_add_gap(struct profile *profile, const struct profile_gap *gap);

/* Bytes of memory held, for those who must bound it. */
size_t profile_memory(const struct profile *profile);

struct profile_sample profile_sample(const struct profile *profile, uint32_t index);

/* NULL if the sample has no such label. */
const struct profile_label *profile_label(const struct profile *profile,
					  const struct profile_sample *sample, const char *key);

static inline const char *profile_string(const struct profile *profile, uint32_t number)
{
	return intern_key(&profile->strings, number);
}

static inline const struct profile_mapping *profile_mapping(const struct profile *profile,
							    uint32_t number)
{
	return intern_key(&profile->mappings, number);
}

static inline const struct profile_function *profile_function(const struct profile *profile,
							      uint32_t number)
{
	return intern_key(&profile->functions, number);
}

static inline const struct profile_location *profile_location(const struct profile *profile,
							      uint32_t number)
{
	return intern_key(&profile->locations, number);
}

/* Values from a file can be anything, so their sums saturate. */
static inline int64_t value_sum(int64_t a, int64_t b)
{
	int64_t sum;

	if (__builtin_add_overflow(a, b, &sum))
		return a < 0 ? INT64_MIN : INT64_MAX;
	return sum;
}

#endif
