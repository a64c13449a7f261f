/* Spawn and exit churn, beside a thread that lists tasks while their memory is being reused. */
#include "stress/harness/scenario.h"

#include <grunning/embed.h>

#define BROOD_MAX 48

struct spawned_child {
	grt_thread *thread;
	unsigned yields;
	int64_t time; /* its last reading */
	int64_t cpu;
};

static grt_waitgroup detached;

static void child_main(void *arg)
{
	struct spawned_child *child = arg;

	for (unsigned i = 0; i < child->yields; i++)
		grt_yield();
	child->time = grunning_time();
	child->cpu = grunning_cpu_time();
}

static void detached_main(UNUSED void *arg)
{
	grt_waitgroup_add(&detached, -1);
}

static uint64_t clamps(struct actor *self)
{
	struct grunning_stats stats = { .size = sizeof(stats) };

	must(self, grunning_stats_read(&stats));
	return stats.observer_clamps;
}

/* Whether the children's ledgers add up to its account. Each may round away a nanosecond. */
static bool adds_up(const struct spawned_child *children, unsigned size,
		    const grunning_account *account)
{
	int64_t time = 0, cpu = 0;

	for (unsigned i = 0; i < size; i++) {
		time += grt_thread_time(children[i].thread);
		cpu += grunning_task_cpu_time(grt_thread_task(children[i].thread));
	}
	return grunning_difference(time, grunning_account_time(account)) <= size &&
	       grunning_difference(cpu, grunning_account_cpu_time(account)) <= size;
}

static void join_child(struct actor *self, struct spawned_child *child)
{
	struct grunning_snapshot ledger;

	must(self, grt_wait(child->thread, GRT_FOREVER));
	expect(self,
	       audit_task(self, NULL, grt_thread_task(child->thread), &ledger) &&
		       ledger.state == GRUNNING_DEAD,
	       "a child has ended, but its ledger is open");
	check_forward(self, NULL, "a child's running time", &child->time,
		      ledger.state_ns[GRUNNING_RUNNING]);
	check_forward(self, NULL, "a child's CPU time", &child->cpu, ledger.cpu_ns);
	count_event(self, SWITCHES, ledger.switches);
}

static void spawn_and_join(struct actor *self)
{
	struct grt_spawn_opts opts = { .size = sizeof(opts) };
	struct spawned_child children[BROOD_MAX];
	unsigned size = pick(self, BROOD_MAX) + 1;

	must(self, grunning_account_create(&opts.account, actors_account, "children"));
	for (unsigned i = 0; i < size; i++) {
		children[i].yields = pick(self, 3);
		opts.stack_size = pick(self, 8) ? 0 : (size_t)128 * 1024 << pick(self, 4);
		must(self, grt_spawn(&children[i].thread, child_main, &children[i], &opts));
	}
	for (unsigned i = 0; i < size; i++)
		join_child(self, &children[i]);

	/* A ledger reads high if an observer left its mark there, and then each read is counted. */
	if (!adds_up(children, size, opts.account)) {
		uint64_t before = clamps(self);

		expect(self, !adds_up(children, size, opts.account) && clamps(self) > before,
		       "its children's ledgers do not add up to their account");
	}
	grunning_account_release(opts.account);
	for (unsigned i = 0; i < size; i++)
		must(self,
		     pick(self, 4) ? grt_join(children[i].thread) : grt_detach(children[i].thread));
	count_event(self, SPAWNS, size);
	step(self, "joined its children");
}

static void spawn_detached(struct actor *self)
{
	grt_thread *child;
	bool at_birth = pick(self, 2);

	must(self, grt_waitgroup_add(&detached, 1));
	must(self, grt_spawn(at_birth ? NULL : &child, detached_main, NULL, NULL));
	if (!at_birth)
		must(self, grt_detach(child));
	count_event(self, SPAWNS, 1);
}

static void run_parent(struct actor *self)
{
	while (keep_running()) {
		spawn_detached(self);
		spawn_and_join(self);
	}
}

static int audit_listed(grunning_task *task, void *self)
{
	struct grunning_snapshot ledger;

	audit_task(self, NULL, task, &ledger);
	return 0;
}

static void run_lister(struct actor *self)
{
	while (keep_running()) {
		grunning_task_foreach(audit_listed, self);
		sleep_up_to(self, 50 * MICROSECOND);
	}
}

static void set_up_spawn(UNUSED struct actor *coordinator)
{
	add_actors(2 * shm->workers, "parent", run_parent, 0);
	add_actors(1, "plain parent", run_parent, PLAIN);
	add_actors(1, "lister", run_lister, PLAIN);
}

static void await_detached(struct actor *coordinator)
{
	must(coordinator, grt_waitgroup_wait(&detached, GRT_FOREVER));
}

const struct scenario spawn_scenario = {
	.name = "spawn",
	.about = "threads that are spawned, joined and detached while another lists them",
	.paths = BIT(SPAWNS),
	.set_up = set_up_spawn,
	.finish = await_detached,
};
