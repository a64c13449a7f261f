/* Spawn and exit churn, beside a thread that lists tasks while their memory is being reused. */
#include "stress/scenario.h"

#include <grunning/embed.h>

#define BROOD_MAX 48

struct child {
	grt_thread *thread;
	unsigned yields;
	int64_t time; /* its last reading */
	int64_t cpu;
};

static grt_waitgroup orphans;

static void live(void *arg)
{
	struct child *child = arg;

	for (unsigned i = 0; i < child->yields; i++)
		grt_yield();
	child->time = grunning_time();
	child->cpu = grunning_cpu_time();
}

static void live_detached(UNUSED void *arg)
{
	grt_waitgroup_add(&orphans, -1);
}

static uint64_t clamps(struct actor *self)
{
	struct grunning_stats stats = { .size = sizeof(stats) };

	must(self, grunning_stats_read(&stats));
	return stats.observer_clamps;
}

/* Whether the brood's ledgers add up to its account. Each may round away a nanosecond. */
static bool adds_up(const struct child *brood, unsigned size, const grunning_account *account)
{
	int64_t time = 0, cpu = 0;

	for (unsigned i = 0; i < size; i++) {
		time += grt_thread_time(brood[i].thread);
		cpu += grunning_task_cpu_time(grt_thread_task(brood[i].thread));
	}
	return grunning_difference(time, grunning_account_time(account)) <= size &&
	       grunning_difference(cpu, grunning_account_cpu_time(account)) <= size;
}

static void bury(struct actor *self, struct child *child)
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
	tally(self, SWITCHES, ledger.switches);
}

static void raise_brood(struct actor *self)
{
	struct grt_spawn_opts opts = { .size = sizeof(opts) };
	struct child brood[BROOD_MAX];
	unsigned size = pick(self, BROOD_MAX) + 1;

	must(self, grunning_account_create(&opts.account, cast_account, "brood"));
	for (unsigned i = 0; i < size; i++) {
		brood[i].yields = pick(self, 3);
		opts.stack_size = pick(self, 8) ? 0 : (size_t)128 * 1024 << pick(self, 4);
		must(self, grt_spawn(&brood[i].thread, live, &brood[i], &opts));
	}
	for (unsigned i = 0; i < size; i++)
		bury(self, &brood[i]);

	/* A ledger reads high if an observer left its mark there, and then each read is counted. */
	if (!adds_up(brood, size, opts.account)) {
		uint64_t before = clamps(self);

		expect(self, !adds_up(brood, size, opts.account) && clamps(self) > before,
		       "its children's ledgers do not add up to their account");
	}
	grunning_account_release(opts.account);
	for (unsigned i = 0; i < size; i++)
		must(self, pick(self, 4) ? grt_join(brood[i].thread) : grt_detach(brood[i].thread));
	tally(self, SPAWNS, size);
	step(self, "joined its children");
}

static void abandon(struct actor *self)
{
	grt_thread *child;
	bool at_birth = pick(self, 2);

	must(self, grt_waitgroup_add(&orphans, 1));
	must(self, grt_spawn(at_birth ? NULL : &child, live_detached, NULL, NULL));
	if (!at_birth)
		must(self, grt_detach(child));
	tally(self, SPAWNS, 1);
}

static void play_parent(struct actor *self)
{
	while (playing()) {
		abandon(self);
		raise_brood(self);
	}
}

static int audit_listed(grunning_task *task, void *self)
{
	struct grunning_snapshot ledger;

	audit_task(self, NULL, task, &ledger);
	return 0;
}

static void play_lister(struct actor *self)
{
	while (playing()) {
		grunning_task_foreach(audit_listed, self);
		nap(self, 50 * MICROSECOND);
	}
}

static void cast_spawn(UNUSED struct actor *director)
{
	cast(2 * board->workers, "parent", play_parent, 0);
	cast(1, "plain parent", play_parent, PLAIN);
	cast(1, "lister", play_lister, PLAIN);
}

static void await_orphans(struct actor *director)
{
	must(director, grt_waitgroup_wait(&orphans, GRT_FOREVER));
}

const struct scenario spawn_scenario = {
	.name = "spawn",
	.about = "threads that are spawned, joined and detached while another lists them",
	.paths = BIT(SPAWNS),
	.cast = cast_spawn,
	.finish = await_orphans,
};
