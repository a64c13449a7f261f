/* A semaphore made of a mutex and a condition. A lost wake-up leaves a waiter there for ever. */
#include "stress/harness/scenario.h"

#define TOKENS 2

static grt_mutex mutex;
static grt_cond returned;
static unsigned tokens = TOKENS;
static const struct actor *holder;

static void enter(struct actor *self)
{
	expect(self, !holder, "two threads hold one mutex");
	holder = self;
	count_event(self, LOCKS, 1);
}

static void lock(struct actor *self)
{
	int64_t deadline = pick_deadline(self);

	if (timed_out(self, grt_mutex_lock_until(&mutex, deadline), deadline))
		must(self, grt_mutex_lock(&mutex));
	enter(self);
	step(self, "locked");
	if (!pick(self, 8))
		yield(self);
}

static void leave(struct actor *self)
{
	expect(self, holder == self, "two threads hold one mutex");
	holder = NULL;
}

static void take_token(struct actor *self)
{
	lock(self);
	while (!tokens) {
		int64_t deadline = pick_deadline(self);

		leave(self);
		timed_out(self, grt_cond_wait(&returned, &mutex, deadline), deadline);
		enter(self);
		step(self, "waited on a condition");
	}
	tokens--;
	leave(self);
	must(self, grt_mutex_unlock(&mutex));
}

static void return_token(struct actor *self)
{
	lock(self);
	tokens++;
	leave(self);
	must(self, grt_mutex_unlock(&mutex));
	if (pick(self, 8))
		grt_cond_signal(&returned);
	else
		grt_cond_broadcast(&returned);
}

static void run_contender(struct actor *self)
{
	while (keep_running()) {
		take_token(self);
		work(self, 32);
		yield(self);
		return_token(self);
	}
}

static void set_up_locks(UNUSED struct actor *coordinator)
{
	add_actors(4 * shm->workers, "contender", run_contender, WATCHED);
	add_actors(1, "plain contender", run_contender, PLAIN);
	add_actors(1, "collector", run_collector, 0);
}

static void count_tokens(struct actor *coordinator)
{
	expect_of(coordinator, NULL, tokens == TOKENS, "%u tokens are left of %u", tokens, TOKENS);
}

const struct scenario locks_scenario = {
	.name = "locks",
	.about = "a mutex and a condition with deadlines, between green and plain threads",
	.paths = BIT(LOCKS) | BIT(TIMEOUTS),
	.quantum_ns = 200 * MICROSECOND,
	.set_up = set_up_locks,
	.finish = count_tokens,
};
