/*
 * How much time a green thread, a query or a tenant has used.
 *
 * Calls return 0 or -errno, and times are nanoseconds. Any thread may make any call, and none
 * switches green threads. In a signal handler, use only the clocks of the first section.
 *
 * A struct that starts with `size` may grow: zero it, and set `size` to its sizeof. Calls return
 * -EINVAL if that was not done, and -E2BIG if it sets a field that this library lacks.
 */
#ifndef GRUNNING_GRUNNING_H
#define GRUNNING_GRUNNING_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Clocks. They cost one counter read on any thread, with no set-up. Neither ever goes back or calls
 * malloc(), and a signal handler may read them whatever it interrupted. In the child of a fork they
 * go on from where they were.
 */

/* Wall time that the calling green thread has spent running. On a plain pthread, its CPU time. */
int64_t grunning_time(void);

/* CPU time that the caller has burnt. Time that the OS gave to someone else is not in it. */
int64_t grunning_cpu_time(void);

/* end - start, or 0 if that would be negative. Saturates at INT64_MAX. */
int64_t grunning_elapsed(int64_t start, int64_t end);

/* The distance between a and b. Saturates at INT64_MAX. */
int64_t grunning_difference(int64_t a, int64_t b);

/*
 * Accounts: a tree, such as tenant, query, operator. A thread is charged to one account at a time,
 * and through it to every ancestor. Wherever an account is passed or returned, NULL is the root.
 */

typedef struct grunning_account grunning_account;

#define GRUNNING_ACCOUNT_NAME_MAX 255 /* bytes */
#define GRUNNING_ACCOUNT_DEPTH_MAX 64

/*
 * The name is copied, and need not be unique. Pair with grunning_account_release().
 * -EINVAL (no name), -ENAMETOOLONG, -E2BIG (too deep), -ENOMEM.
 */
int grunning_account_create(grunning_account **out, grunning_account *parent, const char *name);

/*
 * Gives up the creator's reference. The account lives on while it has children, or threads that
 * were spawned into it. Its ancestors and its path keep its time.
 */
void grunning_account_release(grunning_account *account);

/*
 * Charges the caller, a green thread or a plain pthread, to `account` from now on, and returns the
 * previous account. This borrows: keep the account alive until you have entered another.
 */
grunning_account *grunning_account_enter(grunning_account *account);

/* The account that the caller is charged to; borrowed. */
grunning_account *grunning_account_current(void);

/*
 * The names from the root down, joined by '/'; "" for the root. Lives as long as the account.
 * Within a name, '/' is written "%2F", and a '%' before "2F" or "25" is written "%25".
 */
const char *grunning_account_path(const grunning_account *account);

/* Running time and CPU time, with descendants and slices in flight. Neither ever goes back. */
int64_t grunning_account_time(const grunning_account *account);
int64_t grunning_account_cpu_time(const grunning_account *account);

/*
 * The policy: budgets, shares and cancellation. Each covers an account and its descendants, and all
 * CPU time counts, an overrun too. <grunning/rt.h> and <grunning/queue.h> enforce them; any other
 * code can ask. Any thread may make these calls, none switches, and a NULL account is the root.
 */

struct grunning_budget {
	size_t size;
	int64_t limit_ns; /* once it has used this much from now on, it is cancelled; 0: never */
	int64_t rate_ns;  /* it earns this much each second, and is throttled when that is spent */
	int64_t burst_ns; /* it starts with this and can save no more; 0: `rate_ns` / 10 */
};

/*
 * Replaces the account's budget, and forgets any overrun; NULL removes it.
 * -EINVAL for an amount below zero or above INT64_MAX / 4, or a burst with no rate; -ENOMEM.
 */
int grunning_account_set_budget(grunning_account *account, const struct grunning_budget *budget);

/*
 * 0 if the account and all its ancestors are within their budgets, -ECANCELED if one has been
 * stopped, or else about how long to wait. It costs one clock read, whatever the depth.
 */
int64_t grunning_budget_check(const grunning_account *account);

#define GRUNNING_WEIGHT_MAX 10000
#define GRUNNING_PRIORITIES_MAX 8 /* different ones among siblings, of which 0 is always one */

struct grunning_scheduling {
	size_t size;
	unsigned weight; /* 0 means 1 */
	int priority;	 /* a sibling with a higher one always runs first */
};

/*
 * Siblings of one priority share their parent's CPU time by weight, at every level of the tree.
 * Ancestors that were given nothing count with weight 1 and priority 0, and so do the parent's
 * other threads, all together. Replaces the account's weight; NULL removes it.
 * -EINVAL (the root, or too large a weight), -E2BIG (too many priorities), -ENOMEM.
 */
int grunning_account_set_scheduling(grunning_account *account,
				    const struct grunning_scheduling *how);

/*
 * A flat weight, at priority 0: the account competes with all others that have one, its ancestors
 * included, below the nearest account that has a grunning_scheduling. A thread counts for its
 * nearest weighted account; those with none share the root's weight, 1 unless set. Replaces the
 * account's scheduling; 0 removes it. -EINVAL, -ENOMEM.
 */
int grunning_account_set_weight(grunning_account *account, unsigned weight);

/* Why an account is stopped. Nothing is killed: its waits end, and its checks say -ECANCELED. */
enum grunning_stop {
	GRUNNING_STOP_NONE,
	GRUNNING_STOP_CANCELLED,
	GRUNNING_STOP_DEADLINE,
	GRUNNING_STOP_LIMIT,
};

/* Stops the account for good. -ENOMEM. */
int grunning_account_cancel(grunning_account *account);

/*
 * Stops the account at a time on CLOCK_MONOTONIC; INT64_MAX means never. Replaces its deadline,
 * even one that has passed. -ENOMEM.
 */
int grunning_account_set_deadline(grunning_account *account, int64_t deadline);

/* The first reason that came to the account, or else that of its nearest stopped ancestor. */
enum grunning_stop grunning_account_stop_reason(const grunning_account *account);

/*
 * Elastic background work. A controller raises and lowers an account's rate, to hold the 99th
 * percentile of everybody else's scheduling latency at a target. That is the wait of green threads
 * for a processor, and of a fair queue's work for a pop.
 */

typedef struct grunning_elastic grunning_elastic;

/* Zero means the default. Rates are in nanoseconds per second. */
struct grunning_elastic_opts {
	size_t size;
	int64_t target_ns;   /* 1 ms */
	int64_t min_rate_ns; /* where it starts; a twentieth of the maximum */
	int64_t max_rate_ns; /* all the runtime's processors, or else the CPUs that we may use */
};

/*
 * Takes over the account's rate and burst, and keeps the account alive. `opts` may be NULL. Pair
 * with grunning_elastic_destroy(). -EINVAL (the root, or options), -ENOMEM.
 */
int grunning_elastic_create(grunning_elastic **out, grunning_account *background,
			    const struct grunning_elastic_opts *opts);

/* Once no call on it is in progress. The account keeps its last rate. */
void grunning_elastic_destroy(grunning_elastic *elastic);

/*
 * Adjusts the rate if 100 ms have passed since it last did, and returns it. Call it at least twice
 * a second, from any threads: between pieces of the background work, or on a timer. -EINVAL.
 */
int64_t grunning_elastic_update(grunning_elastic *elastic);

/*
 * Stopwatches, for nested calls such as an operator's Next(). One that is started while another
 * runs on the same thread is its child for that lap. One thread uses a stopwatch at a time.
 */

typedef struct grunning_stopwatch grunning_stopwatch;

struct grunning_stopwatch_times {
	size_t size;
	uint64_t laps;
	int64_t inclusive_ns; /* by grunning_time() */
	int64_t exclusive_ns; /* the same, less the children's laps */
	int64_t inclusive_cpu_ns;
	int64_t exclusive_cpu_ns;
};

/* Pair with grunning_stopwatch_destroy(), which needs it stopped. -ENOMEM. */
int grunning_stopwatch_create(grunning_stopwatch **out);
void grunning_stopwatch_destroy(grunning_stopwatch *watch);

#define GRUNNING_STOPWATCH_NAME_MAX 63
#define GRUNNING_STOPWATCH_NAMES_MAX 256

/*
 * The same, for one that `grunning top` shows. All that have had one name are added up there, so a
 * name is for a kind of work, such as "hash join". A process can use GRUNNING_STOPWATCH_NAMES_MAX
 * of them. -EINVAL, -ENAMETOOLONG, -ENOSPC (too many names), -ENOMEM.
 */
int grunning_stopwatch_create_named(grunning_stopwatch **out, const char *name);

/* -EBUSY if it is running. */
int grunning_stopwatch_start(grunning_stopwatch *watch);

/* -EINVAL unless it is the caller's innermost running stopwatch. */
int grunning_stopwatch_stop(grunning_stopwatch *watch);

/* The sums over finished laps. */
int grunning_stopwatch_read(const grunning_stopwatch *watch, struct grunning_stopwatch_times *out);

/*
 * Tasks. A task is the ledger of one green thread; its runtime hands out the pointer, and says how
 * long it is valid (see grt_thread_task()).
 */

typedef struct grunning_task grunning_task;

/* A task is in exactly one of these. Waiting is split by its reason. */
enum grunning_state {
	GRUNNING_RUNNING,
	GRUNNING_SYSCALL,   /* in a blocking call that it announced */
	GRUNNING_RUNNABLE,  /* new, woken or yielded, and waiting for a processor */
	GRUNNING_PREEMPTED, /* the same, but against its will */
	GRUNNING_DEAD,
	GRUNNING_WAIT_OTHER,
	GRUNNING_WAIT_SLEEP,
	GRUNNING_WAIT_MUTEX,
	GRUNNING_WAIT_COND,
	GRUNNING_WAIT_GROUP,
	GRUNNING_WAIT_CHANNEL,
	GRUNNING_WAIT_JOIN,
	GRUNNING_WAIT_IO,
	GRUNNING_WAIT_SUSPENDED, /* stopped for a scan */
	GRUNNING_WAIT_THROTTLED, /* its account has outrun its budget's rate */
};

#define GRUNNING_STATES 16	  /* room for the states above and later ones */
#define GRUNNING_TASK_NAME_MAX 63 /* bytes */

/* "running", "wait:mutex" and so on; NULL for a number that is no state. */
const char *grunning_state_name(enum grunning_state state);

struct grunning_snapshot {
	size_t size;
	uint64_t id; /* unique in the process, and never 0 */
	enum grunning_state state;
	int64_t lifetime_ns;
	int64_t state_ns[GRUNNING_STATES]; /* adds up to lifetime_ns exactly */
	int64_t cpu_ns;
	int64_t longest_slice_ns;
	uint64_t switches; /* times that it was switched to */
	uint64_t preemptions;
	char name[GRUNNING_TASK_NAME_MAX + 1];
	char account[256]; /* the path, cut to fit */
};

/* The caller's task, or NULL on a plain pthread. */
grunning_task *grunning_task_self(void);

/* A task's clocks as any thread sees them, slice in flight included. Neither ever goes back. */
int64_t grunning_task_time(const grunning_task *task);
int64_t grunning_task_cpu_time(const grunning_task *task);

/*
 * The whole ledger at one instant. Of a task that switches too fast for that, each figure is from
 * some instant during the call, and they still add up. -ESRCH if the task has been destroyed.
 */
int grunning_task_snapshot(const grunning_task *task, struct grunning_snapshot *out);

/* Where the time of an account's threads went. `cpu_ns` and `off_cpu_ns` add up to all of it. */
struct grunning_account_times {
	size_t size;
	int64_t running_ns;
	int64_t cpu_ns;
	int64_t off_cpu_ns[GRUNNING_STATES]; /* by state; that of RUNNING was taken by the OS */
};

/*
 * With descendants, and with slices and waits in flight. No figure ever goes back. If the account
 * has children, or tasks besides the caller's, this looks at every task of the process. -EINVAL.
 */
int grunning_account_snapshot(const grunning_account *account, struct grunning_account_times *out);

/*
 * The process as a whole.
 */

/* Bucket 0 counts durations of 0, bucket i those in [2^(i-1), 2^i) ns, and the last the rest. */
#define GRUNNING_BUCKETS 40

struct grunning_histogram {
	uint64_t count[GRUNNING_BUCKETS];
	int64_t sum_ns;
};

struct grunning_stats {
	size_t size;
	const char *clock;	  /* "tsc" (the CPU's counter) or "monotonic" */
	const char *cpu_clock;	  /* "perf" or "threshold" */
	int64_t scheduler_cpu_ns; /* burnt by attached kernel threads outside any task */
	uint64_t accounts;	  /* alive now, the root apart */

	/* What the guards caught. */
	uint64_t clock_steps;	  /* the clock went back */
	uint64_t cpu_corrections; /* the kernel's CPU clock was over 20 us from our estimate */
	uint64_t observer_clamps; /* an observer was held at the high-water mark */
	uint64_t misbilled;	  /* for lack of memory, a slice went to an ancestor account */

	struct grunning_histogram slices; /* from being switched to until leaving RUNNING */

	/* From RUNNABLE or PREEMPTED until RUNNING, and in fair queues. Not of elastic accounts. */
	struct grunning_histogram latencies;
};

int grunning_stats_read(struct grunning_stats *out);

/* One attached kernel thread. The four parts add up to wall_ns exactly. */
struct grunning_worker_snapshot {
	size_t size;
	int tid;
	int64_t wall_ns; /* since it attached */
	int64_t running_ns;
	int64_t syscall_ns;
	int64_t scheduler_ns;
	int64_t idle_ns;
};

/* Count `index` up from 0 until -ENOENT. -ESRCH means that nobody is attached at this index. */
int grunning_worker_read(unsigned index, struct grunning_worker_snapshot *out);

#ifdef __cplusplus
}
#endif

#endif
