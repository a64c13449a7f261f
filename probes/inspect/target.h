/*
 * Reading the ledger of another process, or of our own, with process_vm_readv(). The process
 * does not stop and runs no code for us, and the kernel's ptrace rules say who may look. Nothing
 * that is read is trusted: every walk is bounded, and every string is cut and terminated.
 */
#ifndef GRUNNING_PROBES_TARGET_H
#define GRUNNING_PROBES_TARGET_H

#include "probes/inspect/process.h"

#include <grunning/debug.h>

struct target {
	struct remote_process process;
	uintptr_t debug_address;
	struct grunning_debug debug;	 /* a copy, whose pointers are the target's */
	struct grunning_offsets offsets; /* of the target's release */
};

/*
 * Pair with target_close(). -ESRCH (no such process), -EPERM, -ENOENT (it does not use grunning),
 * -EPROTO (a release that we cannot read), -ENOMEM.
 */
int target_open(struct target **out, pid_t pid, struct problem *why);
void target_close(struct target *target);

pid_t target_pid(const struct target *target);
const char *target_command(const struct target *target);

/* The policy that an account was given itself. 0 means none, and so does a release that lacks it.
 */
struct target_terms {
	int64_t rate_ns, limit_ns;
	uint32_t weight;
	int32_t priority;
};

/* Times include the slice in flight. Its CPU part can lag by a kernel tick. */
struct target_account {
	uint64_t id; /* the root's is 0 */
	uintptr_t address;
	const char *path;
	struct target_terms terms;
	int64_t running_ns; /* with descendants */
	int64_t cpu_ns;
	int64_t off_cpu_ns[GRUNNING_STATES]; /* without the waits of tasks that are still inside */
};

/* The last part of the path that has the time of children which the target no longer lists. */
#define TARGET_OTHER "(other)"

/* Only int64_t, and none goes back in the target. Times are with descendants. */
struct path_usage {
	int64_t running_ns;
	int64_t cpu_ns;
	int64_t off_cpu_ns[GRUNNING_STATES]; /* as in struct grunning_account_times */

	/* Of the accounts that have ended. */
	int64_t executions;
	int64_t ended_cpu_ns;
	int64_t cpu_histogram[GRUNNING_BUCKETS]; /* as in struct grunning_histogram */
};

/*
 * All accounts with one path, ended and live. Version 1 has only the live ones, and no
 * `off_cpu_ns`. Nothing counts twice, but what moves during a reading is missed; see
 * target_ledger_follow().
 */
struct target_path {
	const char *path;
	uint64_t id;   /* changes if the target drops the path and starts it again; 0 if unknown */
	size_t parent; /* an index; the root's is its own */
	uint64_t account_id;	   /* of the oldest live account */
	struct target_terms terms; /* likewise */
	size_t live;		   /* accounts */
	struct path_usage usage;
	struct path_usage
		moved; /* to a TARGET_OTHER, what dropped paths had at the reading before */
};

struct target_task {
	uint64_t id;
	uintptr_t address;
	char name[GRUNNING_TASK_NAME_MAX + 1];
	const char *account; /* the path */
	enum grunning_state state;
	pid_t tid;	  /* while it is running or in a system call; else 0 */
	int64_t since_ns; /* time since it entered that state */
	int64_t lifetime_ns;
	int64_t state_ns[GRUNNING_STATES];
	int64_t cpu_ns;
	uint64_t switches;
	uint64_t preemptions;
};

/* A kernel thread that is attached, or that has entered an account. */
struct target_worker {
	pid_t tid; /* in our pid namespace; 0 if the thread is gone */
	uintptr_t address;
	unsigned state; /* an enum worker_state */
	int64_t running_ns;
	int64_t syscall_ns;
	int64_t scheduler_ns;
	int64_t idle_ns;
};

/* The finished laps of all stopwatches that have had one name. */
struct target_stopwatch {
	int64_t laps, inclusive_ns, exclusive_ns, inclusive_cpu_ns, exclusive_cpu_ns;
};

struct target_ledger {
	int64_t taken_ns;	       /* our CLOCK_MONOTONIC */
	int64_t scheduler_cpu_ns;      /* used by workers outside any task */
	const char *clock;	       /* as in struct grunning_stats */
	struct target_worker *workers; /* oldest first */
	size_t worker_count;
	unsigned processors; /* how many workers may run tasks at once; 0 if the runtime does not
				say */
	struct target_account *accounts; /* by id, so the root is first and parents precede */
	size_t account_count;
	struct target_task *tasks; /* by id */
	size_t task_count;
	struct target_path *paths; /* the root is first, and parents precede */
	size_t path_count;
	struct intern stopwatches; /* by name; with TARGET_TASKS */
	bool has_ended_accounts;   /* false for version 1 */
	struct intern names;	   /* of paths, each with its index plus 1 */
};

enum target_scope {
	TARGET_ACCOUNTS, /* and workers */
	TARGET_PATHS,	 /* and those; it looks at every task, for the waits */
	TARGET_TASKS,	 /* and all of those */
};

/*
 * Each entry was true at some instant during the call. Pair with target_ledger_free(), also after
 * an error. -ESRCH (the process ended or called exec), -EBADMSG (its ledger makes no sense),
 * -E2BIG, -ENOMEM.
 */
int target_read_ledger(struct target *target, enum target_scope scope, struct target_ledger *out,
		       struct problem *why);
void target_ledger_free(struct target_ledger *ledger);

/* NULL if there is none with that id. */
const struct target_account *target_find_account(const struct target_ledger *ledger, uint64_t id);
const struct target_path *target_find_path(const struct target_ledger *ledger, const char *path);

/*
 * Makes the paths of a reading continue those of the one before, so that no figure goes back. In
 * version 1, a path then keeps what its ended accounts had when they were last seen.
 */
void target_ledger_follow(struct target_ledger *later, const struct target_ledger *earlier);

/* What a path of a reading that follows `earlier` has gained since then. */
struct path_usage target_path_gain(const struct target_path *path,
				   const struct target_ledger *earlier);

#endif
