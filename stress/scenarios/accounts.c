/* Account churn: queries that create, enter and release accounts while observers sum the tenant. */
#include "stress/harness/scenario.h"

#define DEPTH_MAX 4

/*
 * Only this thread charges the account, so it holds at least the thread's time between a reading
 * just inside each end, and at most that between a reading just outside each. A nanosecond is lost
 * in rounding.
 */
static void run_query(struct actor *self, grunning_account *parent, unsigned depth)
{
	grunning_account *account;
	int64_t outside = grunning_time();

	must(self, grunning_account_create(&account, parent, "query"));

	grunning_account *previous = grunning_account_enter(account);
	int64_t inside = grunning_time();

	work(self, 16);
	if (depth < DEPTH_MAX && pick(self, 2))
		run_query(self, account, depth + 1);
	if (!pick(self, 4))
		yield(self);
	inside = grunning_time() - inside;
	expect(self, grunning_account_enter(previous) == account, "it was in another's account");
	outside = grunning_time() - outside;

	int64_t billed = grunning_account_time(account);

	/* A plain pthread reads the kernel's clock, and its accounts an estimate of that. */
	expect(self, (self->flags & PLAIN) || (billed >= inside - 1 && billed <= outside + 1),
	       "an account holds %lld ns, not between %lld and %lld", (long long)billed,
	       (long long)inside, (long long)outside);
	grunning_account_release(account);
	count_event(self, ACCOUNTS, 1);
}

static void run_tenant(struct actor *self)
{
	grunning_account *tenant = self->flags & PLAIN ? plain_account : actors_account;
	struct account_view view = { 0 };

	while (keep_running()) {
		run_query(self, tenant, 1);
		if (!pick(self, 16))
			check_account(self, tenant, &view);
		step(self, "ran a query");
	}
}

static void set_up_accounts(UNUSED struct actor *coordinator)
{
	add_actors(3 * shm->workers, "tenant", run_tenant, WATCHED);
	add_actors(1, "plain tenant", run_tenant, PLAIN);
	add_actors(1, "observer", run_observer, 0);
	add_actors(1, "collector", run_collector, 0);
}

const struct scenario accounts_scenario = {
	.name = "accounts",
	.about = "accounts that are created, entered and released under observers and scans",
	.paths = BIT(ACCOUNTS) | BIT(SCANS),
	.quantum_ns = MILLISECOND,
	.set_up = set_up_accounts,
};
