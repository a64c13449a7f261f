/* Steps and actor bodies that several scenarios use. */
#include "stress/harness/scenario.h"

#include <stdio.h>
#include <stdlib.h>

void work(struct actor *self, unsigned most)
{
	for (unsigned left = pick(self, most) + 1; left; left--)
		check_own_clocks(self);
}

void yield(struct actor *self)
{
	grt_yield();
	count_event(self, YIELDS, 1);
	step(self, "yielded");
}

void sleep_up_to(struct actor *self, int64_t most)
{
	must(self, grt_sleep(pick(self, most) + 1));
	count_event(self, SLEEPS, 1);
	step(self, "slept");
}

int64_t pick_deadline(struct actor *self)
{
	switch (pick(self, 4)) {
	case 0:
		return GRT_NO_WAIT;
	case 1:
		return GRT_FOREVER;
	default:
		return grt_now() + pick(self, 200 * MICROSECOND);
	}
}

static struct actor *pick_watched(struct actor *self)
{
	for (;;) {
		struct actor *actor = &shm->actors[pick(self, shm->actor_count)];

		if (actor->flags & WATCHED)
			return actor;
	}
}

void run_hog(struct actor *self)
{
	while (keep_running()) {
		work(self, 4096);
		audit_self(self);
	}
}

void run_libc_hog(struct actor *self)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static const struct actor *holder;
	const void *home = kernel_thread();
	double sum = 0; /* in a vector register, as far as the calls let it stay there */

	for (uint64_t round = 1; keep_running(); round++) {
		char *text = malloc(32 + pick(self, 4096));

		expect(self, text, "out of memory");
		snprintf(text, 32, "%llu", (unsigned long long)round);
		pthread_mutex_lock(&mutex);
		holder = self;
		errno = (int)self->index;
		work(self, 16);
		sum += 1;
		expect(self, errno == (int)self->index, "its errno changed under it");
		expect(self, holder == self, "another thread entered its pthread mutex");
		pthread_mutex_unlock(&mutex);
		expect(self, strtoull(text, NULL, 10) == round && sum == (double)round,
		       "its memory or its registers changed under it");
		expect(self, kernel_thread() == home, "it was moved without calling the runtime");
		free(text);
		work(self, 256);
		if (round % 64 == 0)
			audit_self(self);
	}
}

void run_yielder(struct actor *self)
{
	while (keep_running())
		yield(self);
}

void run_sleeper(struct actor *self)
{
	while (keep_running())
		sleep_up_to(self, 2 * MILLISECOND);
}

void run_mixed(struct actor *self)
{
	while (keep_running()) {
		work(self, 1 << pick(self, 11));
		switch (pick(self, 8)) {
		case 0:
			sleep_up_to(self, 100 * MICROSECOND);
			break;
		case 1:
			grt_blocking_begin();
			work(self, 4);
			grt_blocking_end();
			count_event(self, SYSCALLS, 1);
			step(self, "made a blocking call");
			break;
		case 2:
		case 3:
			grt_checkpoint();
			step(self, "passed a checkpoint");
			break;
		default:
			yield(self);
		}
	}
}

/* Shared, because what one observer has seen binds every observer that looks later. */
static struct observed_clocks {
	int64_t time;
	int64_t cpu;
} CACHE_ALIGNED seen[ACTORS_MAX];

static void observe_clock(struct actor *self, const struct actor *subject, const char *name,
			  int64_t *shared, int64_t (*read)(const grunning_task *))
{
	int64_t last = load_acquire(*shared);

	check_forward(self, subject, name, &last, read(grt_thread_task(subject->thread)));
	for (int64_t old = load(*shared); last > old && !compare_exchange(*shared, &old, last);)
		continue;
}

static void observe(struct actor *self, const struct actor *subject)
{
	const grunning_task *task = grt_thread_task(subject->thread);
	struct observed_clocks *view = &seen[subject->index];
	struct grunning_snapshot first, second;
	int64_t last = load_acquire(view->time);

	expect_of(self, subject, audit_task(self, subject, task, &first), "it has no ledger");
	check_forward(self, subject, "its snapshots' running time", &last,
		      first.state_ns[GRUNNING_RUNNING]);
	for (unsigned left = pick(self, 64); left; left--)
		observe_clock(self, subject, "its observed running time", &view->time,
			      grunning_task_time);
	observe_clock(self, subject, "its observed CPU time", &view->cpu, grunning_task_cpu_time);
	expect_of(self, subject, audit_task(self, subject, task, &second), "it has no ledger");

	if (first.state == GRUNNING_RUNNING && second.state == GRUNNING_RUNNING &&
	    first.switches == second.switches && second.state_ns[GRUNNING_RUNNING] > last)
		count_event(self, IN_FLIGHT, 1);
}

void run_observer(struct actor *self)
{
	struct account_view account = { 0 };

	while (keep_running()) {
		observe(self, pick_watched(self));
		if (!pick(self, 8))
			check_account(self, actors_account, &account);
		if (!pick(self, 64))
			audit_workers(self);
		grt_checkpoint();
		step(self, "observed");
	}
}

void inspect_stopped(struct actor *self, struct actor *victim)
{
	const grunning_task *task = grt_thread_task(victim->thread);
	uint64_t reads = load(victim->count[READS]);
	struct grunning_snapshot ledger;
	void *frames[32];

	expect_of(self, victim, audit_task(self, victim, task, &ledger), "it has no ledger");
	expect_of(self, victim, ledger.state != GRUNNING_RUNNING,
		  "it is stopped, but its ledger says running");

	int depth = grt_backtrace(victim->thread, frames, ARRAY_SIZE(frames));

	/* A thread has no stack before its first run, or after its last. */
	expect_of(self, victim, depth > 0 || (!depth && (!reads || load(victim->finished))),
		  "grt_backtrace() returned %d", depth);
	observe_clock(self, victim, "its observed running time", &seen[victim->index].time,
		      grunning_task_time);
	expect_of(self, victim, load(victim->count[READS]) == reads, "it ran while it was stopped");
}

void run_collector(struct actor *self)
{
	while (keep_running()) {
		struct actor *victim = pick_watched(self);
		unsigned nesting = pick(self, 8) ? 1 : 2;

		for (unsigned i = 0; i < nesting; i++)
			must(self, grt_suspend(victim->thread));
		while (nesting--) {
			inspect_stopped(self, victim);
			must(self, grt_resume(victim->thread));
		}
		count_event(self, SCANS, 1);

		/* Give it a moment to get going, or most scans would find it where they left it. */
		uint64_t reads = load(victim->count[READS]);

		for (unsigned left = pick(self, 2048); left && load(victim->count[READS]) == reads;
		     left--)
			check_own_clocks(self);
		grt_checkpoint();
		step(self, "scanned");
	}
}
