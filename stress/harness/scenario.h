/* What a scenario is, and what it is written with. */
#ifndef GRUNNING_STRESS_SCENARIO_H
#define GRUNNING_STRESS_SCENARIO_H

#include "stress/harness/shm.h"

struct scenario {
	const char *name;
	const char *about;
	uint64_t paths; /* counters that must not stay at zero */

	unsigned min_workers;
	unsigned min_workers_per_cpu;
	unsigned spare_kernel_threads; /* 0: the runtime's default, as for the next */
	int64_t quantum_ns;
	bool clock_jumps;

	/* Both run on the coordinator: before any actor starts, and after all have finished. */
	void (*set_up)(struct actor *coordinator);
	void (*finish)(struct actor *coordinator);
};

/*
 * run.c: one run, in a process of its own.
 */

extern grunning_account *actors_account; /* of all green actors */
extern grunning_account *plain_account;	 /* plain pthreads enter nothing outside this one */

enum {
	PLAIN = 1 << 0,	  /* a pthread */
	WATCHED = 1 << 1, /* by observers and collectors */
};

/* Adds `count` actors. They start together, and are joined only when all have finished. */
void add_actors(unsigned count, const char *role, void (*body)(struct actor *self), unsigned flags);

void scenario_run(const struct scenario *which, unsigned workers, uint64_t seed);

/* A scenario that needs one of these paths is skipped for that reason, a literal. */
static inline void rule_out(uint64_t paths, const char *why)
{
	store(shm->why_impossible, why);
	store(shm->impossible, paths);
}

static inline bool keep_running(void)
{
	return !load(shm->stop);
}

static inline void count_event(struct actor *self, enum counter counter, uint64_t amount)
{
	bump(self->count[counter], amount);
}

/* The top half of a linear congruential generator, scaled to [0, bound). */
static inline uint32_t pick(struct actor *self, uint32_t bound)
{
	self->random = self->random * UINT64_C(6364136223846793005) + 1;
	return (self->random >> 32) * bound >> 32;
}

/*
 * check.c: the invariants. A violation ends the process.
 */

_Noreturn void violation(struct actor *self, const struct actor *subject, const char *format, ...)
	__attribute__((format(printf, 3, 4), cold));

#define expect_of(self, subject, condition, ...) \
	(likely(condition) ? (void)0 : violation(self, subject, __VA_ARGS__))
#define expect(self, condition, ...) expect_of(self, self, condition, __VA_ARGS__)

/* The call must return 0. */
#define must(self, call)                                                  \
	do {                                                              \
		int result_ = (call);                                     \
		expect(self, !result_, "%s returned %d", #call, result_); \
	} while (0)

/* A clock that read *last now reads `now`. */
static inline void check_forward(struct actor *self, const struct actor *subject, const char *clock,
				 int64_t *last, int64_t now)
{
	expect_of(self, subject, now >= *last, "%s went back by %lld ns, to %lld", clock,
		  (long long)(*last - now), (long long)now);
	*last = now;
	count_event(self, READS, 1);
}

/* No high-water mark stands between these two and a missed transition. */
static inline void check_own_clocks(struct actor *self)
{
	check_forward(self, self, "its own running time", &self->time, grunning_time());
	check_forward(self, self, "its own CPU time", &self->cpu, grunning_cpu_time());
}

/* After each call that may switch: checks the clocks, adds to the history, and at times audits. */
void step(struct actor *self, const char *what);

/* Checks the caller's ledger, and adds to its history what was done to it since the last time. */
void audit_self(struct actor *self);

/* Checks a snapshot of any task. Returns false if the task is gone. */
bool audit_task(struct actor *self, const struct actor *subject, const grunning_task *task,
		struct grunning_snapshot *out);
void audit_workers(struct actor *self);

/* What one observer last saw of an account. */
struct account_view {
	int64_t time;
	int64_t cpu;
};

void check_account(struct actor *self, const grunning_account *account, struct account_view *view);

/* Whether a wait timed out. Any other error, or a timeout before its time, is a violation. */
bool timed_out(struct actor *self, int result, int64_t deadline);

/* Differs between kernel threads. */
const void *kernel_thread(void);

/*
 * roles.c: steps and actor bodies that scenarios share.
 */

/* Reads its clocks, up to `most` times, and calls nothing in the runtime. */
void work(struct actor *self, unsigned most);
void yield(struct actor *self);
void sleep_up_to(struct actor *self, int64_t most);

/* Now, within 200 us, or never. */
int64_t pick_deadline(struct actor *self);

void run_hog(struct actor *self);	/* never reaches a checkpoint */
void run_libc_hog(struct actor *self);	/* the same, in malloc, stdio and a pthread mutex */
void run_yielder(struct actor *self);	/* switches as fast as it can */
void run_sleeper(struct actor *self);	/* is woken by timers */
void run_mixed(struct actor *self);	/* leaves the CPU in every way that it can alone */
void run_observer(struct actor *self);	/* reads watched actors' clocks and ledgers */
void run_collector(struct actor *self); /* scans watched actors */

/* Checks that a stopped actor makes no progress, and walks its stack. */
void inspect_stopped(struct actor *self, struct actor *victim);

/*
 * lend.c: the caller, a plain actor, waits while `body` acts as it.
 */

void run_in_pthread(struct actor *self, void *(*body)(void *arg), void *arg);

/* Its death, or a hang, is a violation. */
void run_in_child(struct actor *self, void (*body)(struct actor *self));

/*
 * jump.c: from now on, CLOCK_MONOTONIC is off by this much for the whole process.
 */
void set_clock_error(int64_t nanos);

#endif
