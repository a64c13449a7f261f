/* Forks at any moment of other threads' switches, account churn, signals, starts and exits. */
#include "stress/harness/alarm.h"

#include <unistd.h>

/* More than share a grace period, so that the child has to wait for liburcu's readers. */
#define CHILD_ACCOUNTS 300

static int check_task(grunning_task *task, void *self)
{
	struct grunning_snapshot snapshot;

	expect(self, !audit_task(self, NULL, task, &snapshot) || snapshot.state > GRUNNING_SYSCALL,
	       "in its child, a task runs on a thread that is not there");
	return 0;
}

static void use_the_ledger(struct actor *self)
{
	struct account_view before = { 0 }, after = { 0 };
	grunning_account *account;
	grunning_task *task;

	check_own_clocks(self);
	grunning_worker_detach(); /* Outside a task, an attached thread charges no account. */
	grunning_task_foreach(check_task, self);
	check_account(self, actors_account, &before);
	for (int i = 0; i < CHILD_ACCOUNTS; i++) {
		must(self, grunning_account_create(&account, plain_account, "child"));

		grunning_account *previous = grunning_account_enter(account);
		int64_t start = grunning_cpu_time();

		must(self, grunning_task_create(&task, NULL));
		grunning_task_destroy(task);
		check_own_clocks(self);
		grunning_account_enter(previous);
		expect(self, grunning_account_cpu_time(account) >= self->cpu - start - 1,
		       "in its child, an account lacks the time that was spent in it");
		grunning_account_release(account);
	}
	audit_workers(self);
	check_account(self, actors_account, &after);
	expect(self, after.time == before.time && after.cpu == before.cpu,
	       "its child was billed %lld ns for threads that it does not have",
	       (long long)(after.time - before.time));
}

/* With no worker, with one, inside an account, or attached and so with a perf page. */
static void *fork_once(void *arg)
{
	struct actor *self = arg;

	if (!pick(self, 4))
		must(self, grunning_worker_attach());
	else if (pick(self, 2))
		grunning_account_enter(plain_account);
	work(self, 16);
	run_in_child(self, use_the_ledger);
	count_event(self, FORKS, 1);
	step(self, "forked");
	return NULL;
}

static void run_forker(struct actor *self)
{
	while (keep_running()) {
		run_in_pthread(self, fork_once, self);
		usleep(pick(self, 1000));
	}
}

static void run_churner(struct actor *self)
{
	struct account_view view = { 0 };
	grunning_account *account;

	while (keep_running()) {
		must(self, grunning_account_create(&account, actors_account, "query"));
		grunning_account_enter(account);
		yield(self);
		grunning_account_enter(actors_account);
		grunning_account_release(account);
		count_event(self, ACCOUNTS, 1);
		if (!pick(self, 8))
			check_account(self, actors_account, &view);
	}
}

static void set_up_fork(UNUSED struct actor *coordinator)
{
	add_actors(2 * shm->workers, "churner", run_churner, 0);
	add_actors(1, "mixed", run_mixed, 0);
	add_actors(1, "interrupted pthread", run_interrupted_pthreads, PLAIN);
	add_actors(1, "forker", run_forker, PLAIN);
}

const struct scenario fork_scenario = {
	.name = "fork",
	.about = "children that use the ledger, forked while other threads write it",
	.paths = BIT(FORKS) | BIT(ACCOUNTS),
	.set_up = set_up_fork,
};
