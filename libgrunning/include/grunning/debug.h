/*
 * How profilers and debuggers find the ledger, from inside the process or out. libgrunning
 * describes its own structs in a table of offsets, so one reader serves every release. This header
 * is not installed.
 *
 * The current task of a kernel thread is two loads away:
 *
 *     thread pointer + worker_tls_offset -> worker;  worker + offsets.worker.task -> task
 *
 * Times are int64_t ticks. Fields are 8 bytes wide unless a comment says otherwise. A sequence
 * counter is odd while the fields that it covers are being written.
 */
#ifndef GRUNNING_DEBUG_H
#define GRUNNING_DEBUG_H

#include <grunning/grunning.h>
#include <stdbool.h>

/* Version 1 has no table; readers carry a copy of its offsets. Later ones only add to the table. */
#define GRUNNING_DEBUG_VERSION 2

/* Marks the table, for a reader that has to search a stripped program for it. */
#define GRUNNING_DEBUG_COOKIE UINT64_C(0x676e696e6e757267) /* "grunning" */

/* The offset of a field that this release lacks. So is any entry past the table's `size`. */
#define GRUNNING_NO_FIELD UINT32_MAX

/* Numbered so that the first two equal the state of the worker's task. */
enum worker_state {
	WORKER_RUNNING = GRUNNING_RUNNING,
	WORKER_SYSCALL = GRUNNING_SYSCALL,
	WORKER_SCHEDULER, /* attached, with no task */
	WORKER_IDLE,
	WORKER_PLAIN,  /* not attached, but a pthread that has entered an account */
	WORKER_VACANT, /* charging nobody */
	WORKER_STATES,
};

#define LAST_STATE GRUNNING_WAIT_THROTTLED

static inline bool state_is_on_cpu(unsigned state)
{
	return state <= GRUNNING_SYSCALL;
}

static inline bool state_is_queued(unsigned state)
{
	return state == GRUNNING_RUNNABLE || state == GRUNNING_PREEMPTED;
}

static inline bool state_is_waiting(unsigned state)
{
	return state >= GRUNNING_WAIT_OTHER;
}

static inline bool worker_is_attached(unsigned state)
{
	return state < WORKER_PLAIN;
}

/* All entries are uint32_t. New ones go at the end. */
struct grunning_offsets {
	uint32_t size; /* of this table */

	/* Now is `skew` plus the CPU's counter, or plus CLOCK_MONOTONIC if `counter` is 0. */
	struct {
		uint32_t skew;
		uint32_t ns_per_tick;  /* times 2^32 */
		uint32_t ticks_per_ns; /* times 2^32 */
		uint32_t counter;      /* 1 byte */
	} clock;

	/* Thread-local, and counted from worker_tls_offset. */
	struct {
		uint32_t busy;		/* 4 bytes; while not 0, the thread is not preempted */
		uint32_t plain_account; /* entered outside any task, or NULL */
	} thread;

	/* A kernel thread. Its open interval began at `since_*`, and is charged to `cell`. */
	struct {
		uint32_t size;
		uint32_t seq;	  /* 4 bytes; covers all but `task`, `stamp` and `last_*` */
		uint32_t state;	  /* 4 bytes; an enum worker_state */
		uint32_t task;	  /* or NULL */
		uint32_t account; /* NULL if nobody is being charged */
		uint32_t cell;
		uint32_t since_wall;
		uint32_t since_cpu;
		uint32_t stamp;	      /* no earlier than its latest switch */
		uint32_t last_wall;   /* the thread's latest reading of its own clocks */
		uint32_t last_cpu;    /* ... */
		uint32_t written_off; /* the kernel's CPU clock for the thread, less the worker's */
		uint32_t ticks_in;    /* WORKER_STATES of them, before `since_wall` */
		uint32_t scheduler_cpu;
		uint32_t next;
		uint32_t index; /* 4 bytes */
		uint32_t tid;	/* 4 bytes */
	} worker;

	/* What one worker has charged to one account and its descendants. */
	struct {
		uint32_t size;
		uint32_t running;
		uint32_t cpu;
		uint32_t parent; /* the same worker's cell in the parent account */
		uint32_t account;
		uint32_t next; /* of the account's cells */
	} cell;

	struct {
		uint32_t id; /* never reused, and rising along the list; the root's is 0 */
		uint32_t parent;
		uint32_t cells;
		uint32_t depth;	      /* 4 bytes */
		uint32_t path_length; /* 4 bytes */
		uint32_t link;	      /* points at the next account's link, or at the list's head */
		uint32_t references;  /* 0 once it is dead */
		uint32_t path;	      /* the string itself, which ends the struct */
	} account;

	/* `born` plus all of `ticks_in` is `lastsched`. */
	struct {
		uint32_t size;
		uint32_t id;	/* 0 while it is free */
		uint32_t seq;	/* 4 bytes; covers all but the name and the stack */
		uint32_t state; /* 4 bytes; an enum grunning_state */
		uint32_t lastsched;
		uint32_t ticks_in; /* GRUNNING_STATES of them */
		uint32_t born;
		uint32_t cpu;	  /* used before `lastsched` */
		uint32_t lastcpu; /* its worker's CPU clock at `lastsched` */
		uint32_t switches;
		uint32_t preemptions;
		uint32_t account;
		uint32_t worker; /* that runs it, or ran it last; or NULL */
		uint32_t stack_low;
		uint32_t stack_high;
		uint32_t saved_sp; /* as given to grunning_task_set_stack() */
		uint32_t saved_pc;
		uint32_t name_seq; /* 4 bytes */
		uint32_t name;	   /* the string itself */
	} task;

	/* Tasks lie in slabs, which are aligned to their size. */
	struct {
		uint32_t first; /* in the pool: its first slab */
		uint32_t size;
		uint32_t next;
		uint32_t carved;  /* 4 bytes; how many tasks to look at */
		uint32_t objects; /* where they start */
	} slab;

	/*
	 * Where a task has no `cpu` and `lastcpu`, its CPU time is its ticks in RUNNING and
	 * SYSCALL, plus what its worker has run since `lastsched`, less `off_cpu`; and at least
	 * `settled_cpu`. A worker has run up to its CPU clock plus `since_wall` less `since_cpu`,
	 * and at least up to `last_wall`.
	 */
	struct {
		uint32_t off_cpu;
		uint32_t settled_cpu;
		uint32_t charged; /* GRUNNING_STATES of them: the part of `ticks_in` that is in
				     cells */
	} task_usage;

	/* Time off the CPU, by state. Live tasks have more, from RUNNABLE on; see `charged`. */
	uint32_t cell_off_cpu;

	/* The accounts with one path. libgrunning/ledger/path.h says in which order to read. */
	struct {
		uint32_t size;
		uint32_t of_account; /* in an account: points at its path */
		uint32_t id;	     /* never reused, and rising along the list; the root's is 0 */
		uint32_t parent;
		uint32_t link;	      /* points at the next path's link, or at the root's */
		uint32_t ended;	      /* totals of its accounts that have ended, or NULL */
		uint32_t other;	      /* totals of its children that were dropped, or NULL */
		uint32_t accounts;    /* alive */
		uint32_t name_length; /* 4 bytes */
		uint32_t name;	      /* points at the last part of the path */
	} path;

	struct {
		uint32_t size;
		uint32_t executions;
		uint32_t running;
		uint32_t cpu;
		uint32_t off_cpu;	/* GRUNNING_STATES of them */
		uint32_t cpu_histogram; /* GRUNNING_BUCKETS of them */
	} totals;

	/* Stopwatches with names, in a list that only grows. Their times are in nanoseconds. */
	struct {
		uint32_t list; /* in struct grunning_debug: `stopwatches` */
		uint32_t next;
		uint32_t name;	/* points at GRUNNING_STOPWATCH_NAME_MAX bytes and a NUL */
		uint32_t times; /* a struct grunning_stopwatch_times, without its `size` */
	} stopwatch;

	/* In an account: the policy that it was given itself. 0 means none. */
	struct {
		uint32_t weight;   /* 4 bytes */
		uint32_t priority; /* 4 bytes, signed */
		uint32_t rate_ns;
		uint32_t limit_ns;
		uint32_t stopped; /* 4 bytes; an enum grunning_stop, which may be an ancestor's */
	} terms;

	/* In the clock's struct: 4 bytes, as given to grunning_set_processors(). */
	uint32_t processors;

	uint32_t last_path_id; /* in struct grunning_debug */
};

/*
 * Told of each transition, by the thread that made it, after the ledger is written. For a task that
 * leaves a CPU it runs on that task's stack. The scheduler may hold its locks, and may be in a
 * signal handler: the hook must be async-signal-safe, and must not switch.
 */
typedef void transition_hook(grunning_task *task, enum grunning_state from, enum grunning_state to,
			     int64_t spent_ns);

/* Told of an account's final CPU time as it dies, under the same rules. */
typedef void account_hook(const grunning_account *account, int64_t cpu_ns);

enum trace_point {
	TRACE_MOVED,   /* the task left the state `from` at its `lastsched` */
	TRACE_WORKER,  /* the caller's worker opened an interval; `from` is its state before */
	TRACE_BORN,    /* the task was created */
	TRACE_NAMED,   /* the task was renamed */
	TRACE_ENTERED, /* the caller, in the task or in none, entered an account */
};

/* Under the same rules. */
typedef void trace_hook(enum trace_point point, const grunning_task *task, unsigned from);

struct grunning_debug {
	uint32_t version;
	int64_t worker_tls_offset; /* 0 until the library's constructor has run */
	const struct clock *clock;
	struct worker *const *workers; /* newest first */
	const struct pool *tasks;
	grunning_account *const *root;
	const struct cds_list_head *accounts; /* read under liburcu-bp */
	transition_hook **hook;		      /* for one tool in the process to set */
	account_hook **account_hook;	      /* likewise */
	trace_hook **trace_hook;	      /* likewise */
	unsigned *hooks_set; /* add 1 after setting `hook` or `trace_hook`, and -1 after clearing */
	int (*init)(void);   /* starts the clock */

	/* Since version 2. */
	uint64_t cookie;
	const struct path *root_path;
	struct grunning_offsets offsets;

	/* These move as the table grows, so it has their offsets. */
	grunning_stopwatch *const *stopwatches;
	const uint64_t *last_path_id; /* that of the newest path */
};

extern __attribute__((visibility("default"))) struct grunning_debug grunning_debug;

/*
 * For libgrunning-clock.so: the calling kernel thread's CPU time, whether or not it is in a task.
 * In the child of a fork it starts from zero, as the kernel's does. Async-signal-safe.
 */
int64_t grunning_kernel_thread_time(void);

/*
 * What libgrunning calls in libgrunning-trace and libgrunning-probes, when GRUNNING_TRACE and
 * GRUNNING_PROFILE ask for them. They report their own failures.
 */
void grunning_trace_autostart(const struct grunning_debug *debug, const char *destination);
void grunning_profiler_autostart(const char *destination);

/* The same for a client of GRUNNING_ATTACH. Each makes one whole recording; see base/attach.h. */
struct attach_session;
void grunning_trace_attach(const struct grunning_debug *debug, struct attach_session *session);
void grunning_profiler_attach(const struct grunning_debug *debug, struct attach_session *session);

/* How many pthreads wait for such clients. They wake no task. */
int grunning_listener_threads(void);

#endif
