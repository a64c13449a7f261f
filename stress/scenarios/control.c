/* Budgets and weights that come and go under threads that yield, lock, hog and are scanned. */
#include "stress/harness/scenario.h"

#define TENANTS 3

static grunning_account *tenants[TENANTS];
static grt_mutex mutex;
static const struct actor *holder;

static void run_tenant(struct actor *self, void (*body)(struct actor *self))
{
	grunning_account *previous = grt_enter(tenants[self->index % TENANTS]);

	body(self);
	grunning_account_enter(previous);
}

static void lock_repeatedly(struct actor *self)
{
	while (keep_running()) {
		must(self, grt_mutex_lock(&mutex));
		expect(self, !holder, "two threads hold one mutex");
		holder = self;
		work(self, 256);
		yield(self);
		holder = NULL;
		must(self, grt_mutex_unlock(&mutex));
		count_event(self, LOCKS, 1);
	}
}

static void run_locker(struct actor *self)
{
	run_tenant(self, lock_repeatedly);
}

static void run_tenant_mixed(struct actor *self)
{
	run_tenant(self, run_mixed);
}

static void run_tenant_hog(struct actor *self)
{
	run_tenant(self, run_libc_hog);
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
static void run_client(struct actor *self)
{
	while (keep_running()) {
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
		count_event(self, CANCELS, 1);
		step(self, "outlived a limit");
	}
}

/* It is a tenant too, and so may be over its rate or its share while all others stand still. */
static void stop_world_repeatedly(struct actor *self)
{
	while (keep_running()) {
		must(self, grt_stop_world());
		work(self, 256);
		yield(self);
		must(self, grt_start_world());
		count_event(self, WORLD_STOPS, 1);
		sleep_up_to(self, 10 * MILLISECOND);
	}
}

static void run_stopper(struct actor *self)
{
	run_tenant(self, stop_world_repeatedly);
}

static void set_policy(struct actor *self, bool rates, bool weights)
{
	for (int i = 0; i < TENANTS; i++) {
		struct grunning_budget budget = { .size = sizeof(budget) };

		if (rates && pick(self, 2)) {
			budget.rate_ns = 1 + pick(self, 300 * MILLISECOND);
			budget.burst_ns = 1 + pick(self, MILLISECOND);
		}
		must(self, grunning_account_set_budget(tenants[i], &budget));

		struct grunning_scheduling how = { sizeof(how), weights ? pick(self, 100) : 0, 0 };

		if (how.weight % 2)
			must(self, grunning_account_set_scheduling(tenants[i], &how));
		else
			must(self, grunning_account_set_weight(tenants[i], how.weight));
	}
}

static void count_throttled(struct actor *self)
{
	struct grunning_snapshot ledger;

	for (struct actor *actor = shm->actors; actor < shm->actors + shm->actor_count; actor++)
		if ((actor->flags & WATCHED) &&
		    audit_task(self, actor, grt_thread_task(actor->thread), &ledger))
			count_event(self, THROTTLED, ledger.state == GRUNNING_WAIT_THROTTLED);
}

static void run_controller(struct actor *self)
{
	while (keep_running()) {
		set_policy(self, pick(self, 4), pick(self, 2));
		must(self, grt_sleep(pick(self, 20 * MILLISECOND) + 1));
		count_throttled(self);
	}
	set_policy(self, false, false);
}

static void set_up_control(struct actor *coordinator)
{
	for (int i = 0; i < TENANTS; i++)
		must(coordinator, grunning_account_create(&tenants[i], actors_account, "tenant"));
	add_actors(TENANTS, "locker", run_locker, WATCHED);
	add_actors(TENANTS * shm->workers, "mixed", run_tenant_mixed, WATCHED);
	/* TSan holds back signals in pthread_mutex_lock(), so a second hog could not be stopped. */
	add_actors(WITH_TSAN ? 1 : 2, "hog", run_tenant_hog, WATCHED);
	add_actors(2, "client", run_client, 0);
	add_actors(1, "stopper", run_stopper, 0);
	add_actors(1, "collector", run_collector, 0);
	add_actors(1, "controller", run_controller, PLAIN);
}

static void release_tenants(UNUSED struct actor *coordinator)
{
	for (int i = 0; i < TENANTS; i++)
		grunning_account_release(tenants[i]);
}

const struct scenario control_scenario = {
	.name = "control",
	.about = "limits, rates and weights that come and go, beside locks, hogs and scans",
	.paths = BIT(THROTTLED) | BIT(CANCELS) | BIT(LOCKS) | BIT(SCANS),
	.quantum_ns = 200 * MICROSECOND,
	.set_up = set_up_control,
	.finish = release_tenants,
};
