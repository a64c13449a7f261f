/* Budgets and weights that come and go under threads that yield, lock, hog and are scanned. */
#include "stress/scenario.h"

#define TENANTS 3

static grunning_account *tenants[TENANTS];
static grt_mutex mutex;
static const struct actor *holder;

static void play_tenant(struct actor *self, void (*play)(struct actor *self))
{
	grunning_account *previous = grunning_account_enter(tenants[self->index % TENANTS]);

	play(self);
	grunning_account_enter(previous);
}

static void lock_repeatedly(struct actor *self)
{
	while (playing()) {
		must(self, grt_mutex_lock(&mutex));
		expect(self, !holder, "two threads hold one mutex");
		holder = self;
		work(self, 256);
		yield(self);
		holder = NULL;
		must(self, grt_mutex_unlock(&mutex));
		tally(self, LOCKS, 1);
	}
}

static void play_locker(struct actor *self)
{
	play_tenant(self, lock_repeatedly);
}

static void play_tenants_wanderer(struct actor *self)
{
	play_tenant(self, play_wanderer);
}

static void play_tenants_hog(struct actor *self)
{
	play_tenant(self, play_libc_hog);
}

static void run_away(UNUSED void *unused)
{
	while (!grt_cancelled())
		grt_yield();
}

static void await_cancellation(void *result)
{
	*(int *)result = grt_sleep(3600 * SECOND);
}

/* Nothing but the limit ends either thread, and their account dies with them. */
static void play_client(struct actor *self)
{
	while (playing()) {
		struct grunning_budget budget = { .size = sizeof(budget),
						  .limit_ns = 1 + pick(self, 200 * MICROSECOND) };
		struct grt_spawn_opts opts = { .size = sizeof(opts) };
		grt_thread *runaway, *waiter;
		int result = 0;

		must(self,
		     grunning_account_create(&opts.account, tenants[pick(self, TENANTS)], "query"));
		must(self, grunning_account_set_budget(opts.account, &budget));
		must(self, grunning_account_set_weight(opts.account, pick(self, 8) == 0));
		must(self, grt_spawn(&waiter, await_cancellation, &result, &opts));
		must(self, grt_spawn(&runaway, run_away, NULL, &opts));
		must(self, grt_join(runaway));
		expect(self, grunning_account_cpu_time(opts.account) >= budget.limit_ns,
		       "a thread was cancelled before its limit");
		grunning_account_release(opts.account);
		must(self, grt_join(waiter));
		expect(self, result == -ECANCELED, "a wait in a spent account returned %d", result);
		tally(self, CANCELS, 1);
		step(self, "outlived a limit");
	}
}

/* It is a tenant too, and so may be over its rate or its share while all others stand still. */
static void stop_world_repeatedly(struct actor *self)
{
	while (playing()) {
		must(self, grt_stop_world());
		work(self, 256);
		yield(self);
		must(self, grt_start_world());
		tally(self, WORLD_STOPS, 1);
		nap(self, 10 * MILLISECOND);
	}
}

static void play_stopper(struct actor *self)
{
	play_tenant(self, stop_world_repeatedly);
}

static void set_terms(struct actor *self, bool rates, bool weights)
{
	for (int i = 0; i < TENANTS; i++) {
		struct grunning_budget budget = { .size = sizeof(budget) };

		if (rates && pick(self, 2)) {
			budget.rate_ns = 1 + pick(self, 300 * MILLISECOND);
			budget.burst_ns = 1 + pick(self, MILLISECOND);
		}
		must(self, grunning_account_set_budget(tenants[i], &budget));
		must(self, grunning_account_set_weight(tenants[i], weights ? pick(self, 100) : 0));
	}
}

static void count_throttled(struct actor *self)
{
	struct grunning_snapshot ledger;

	for (struct actor *actor = board->cast; actor < board->cast + board->cast_size; actor++)
		if ((actor->flags & WATCHED) &&
		    audit_task(self, actor, grt_thread_task(actor->thread), &ledger))
			tally(self, THROTTLED, ledger.state == GRUNNING_WAIT_THROTTLED);
}

static void play_governor(struct actor *self)
{
	while (playing()) {
		set_terms(self, pick(self, 4), pick(self, 2));
		must(self, grt_sleep(pick(self, 20 * MILLISECOND) + 1));
		count_throttled(self);
	}
	set_terms(self, false, false);
}

static void cast_control(struct actor *director)
{
	for (int i = 0; i < TENANTS; i++)
		must(director, grunning_account_create(&tenants[i], cast_account, "tenant"));
	cast(TENANTS, "locker", play_locker, WATCHED);
	cast(TENANTS * board->workers, "wanderer", play_tenants_wanderer, WATCHED);
	/* TSan holds back signals in pthread_mutex_lock(), so a second hog could not be stopped. */
	cast(WITH_TSAN ? 1 : 2, "hog", play_tenants_hog, WATCHED);
	cast(2, "client", play_client, 0);
	cast(1, "stopper", play_stopper, 0);
	cast(1, "collector", play_collector, 0);
	cast(1, "governor", play_governor, PLAIN);
}

static void release_tenants(UNUSED struct actor *director)
{
	for (int i = 0; i < TENANTS; i++)
		grunning_account_release(tenants[i]);
}

const struct scenario control_scenario = {
	.name = "control",
	.about = "limits, rates and weights that come and go, beside locks, hogs and scans",
	.paths = BIT(THROTTLED) | BIT(CANCELS) | BIT(LOCKS) | BIT(SCANS),
	.quantum_ns = 200 * MICROSECOND,
	.cast = cast_control,
	.finish = release_tenants,
};
