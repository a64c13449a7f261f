/* One run of one scenario: starting its actors, publishing its counters, and the closing audit. */
#include "stress/harness/scenario.h"

#include <stdlib.h>
#include <unistd.h>

static const struct scenario *scenario;
grunning_account *actors_account;
grunning_account *plain_account;

static grt_waitgroup start_gate;
static struct actor *stats_reader;

static void actor_main(void *arg)
{
	struct actor *self = arg;

	must(self, grt_waitgroup_wait(&start_gate, GRT_FOREVER));
	self->kernel_thread = kernel_thread();
	self->body(self);
	audit_self(self);
	store_release(self->finished, true);
}

static void *plain_actor_main(void *self)
{
	actor_main(self);
	return NULL;
}

void add_actors(unsigned count, const char *role, void (*body)(struct actor *self), unsigned flags)
{
	struct grt_spawn_opts opts = { .size = sizeof(opts),
				       .name = role,
				       .account = actors_account };
	struct actor *coordinator = shm->actors;

	while (count--) {
		expect(coordinator, shm->actor_count < ACTORS_MAX, "there are too many actors");

		struct actor *actor = &shm->actors[shm->actor_count];

		actor->index = shm->actor_count;
		actor->role = role;
		actor->body = body;
		actor->flags = flags;
		actor->random = (uint64_t)pick(coordinator, UINT32_MAX) << 32 | actor->index;
		store(shm->actor_count, actor->index + 1);
		if (flags & PLAIN)
			must(coordinator,
			     pthread_create(&actor->pthread, NULL, plain_actor_main, actor));
		else
			must(coordinator, grt_spawn(&actor->thread, actor_main, actor, &opts));
	}
}

/* Copies the libraries' own counters to shared memory. */
static void publish(struct actor *self)
{
	struct grt_stats runtime = { .size = sizeof(runtime) };
	struct grunning_stats library = { .size = sizeof(library) };

	must(self, grt_stats_read(&runtime));
	must(self, grunning_stats_read(&library));
	expect(self, !library.misbilled, "a slice was billed to the wrong account");
	store(stats_reader->count[FORCED_PREEMPTIONS], runtime.parks);
	store(stats_reader->count[STOPS], runtime.stops);
	store(stats_reader->count[STEALS], runtime.steals);
	store(stats_reader->count[RETAKES], runtime.retakes);
	store(stats_reader->count[HANDOFFS], runtime.handoffs);
	store(stats_reader->count[LOANS], runtime.loans);
	store(stats_reader->count[CAP_HITS], runtime.cap_hits);
	store(stats_reader->count[CLOCK_STEPS], library.clock_steps);
	store(stats_reader->count[CLAMPS], library.observer_clamps);
	if (!runtime.can_park && (scenario->paths & BIT(FORCED_PREEMPTIONS)))
		rule_out(BIT(FORCED_PREEMPTIONS),
			 "the runtime cannot preempt by force on this kernel");
}

/* A pthread, because hogs can keep every green thread waiting for a kernel thread. */
static void read_stats(struct actor *self)
{
	while (keep_running()) {
		publish(self);
		audit_workers(self);
		usleep(20 * 1000);
	}
}

/* Observers use each other's handles to the last, so none is ended before all have finished. */
static void join_actors(struct actor *coordinator)
{
	struct actor *end = shm->actors + shm->actor_count;
	struct grunning_snapshot last;

	for (struct actor *actor = coordinator + 1; actor < end; actor++)
		if (actor->thread)
			must(coordinator, grt_wait(actor->thread, GRT_FOREVER));
	for (struct actor *actor = coordinator + 1; actor < end; actor++)
		if (actor->flags & PLAIN)
			must(coordinator, pthread_join(actor->pthread, NULL));
	for (struct actor *actor = coordinator + 1; actor < end; actor++) {
		if (!actor->thread)
			continue;
		expect_of(coordinator, actor,
			  audit_task(coordinator, actor, grt_thread_task(actor->thread), &last) &&
				  last.state == GRUNNING_DEAD,
			  "it has ended, but its ledger is open");
		check_forward(coordinator, actor, "its final running time", &actor->time,
			      last.state_ns[GRUNNING_RUNNING]);
		check_forward(coordinator, actor, "its final CPU time", &actor->cpu, last.cpu_ns);
		must(coordinator, grt_join(actor->thread));
		actor->thread = NULL;
	}
}

static void coordinate(void *arg)
{
	struct actor *self = arg;

	self->thread = grt_self();
	must(self, grt_set_name(self->role));
	must(self, grt_waitgroup_add(&start_gate, 1));
	scenario->set_up(self);
	stats_reader = &shm->actors[shm->actor_count];
	add_actors(1, "stats reader", read_stats, PLAIN);
	must(self, grt_waitgroup_add(&start_gate, -1));
	join_actors(self);
	if (scenario->finish)
		scenario->finish(self);
	publish(self);
	self->thread = NULL;
}

/* Tasks' ledgers feed the histogram, and workers feed the accounts: two sums of the same time. */
static void check_totals(struct actor *coordinator)
{
	struct grunning_stats stats = { .size = sizeof(stats) };
	struct grunning_worker_snapshot worker = { .size = sizeof(worker) };
	int64_t billed = grunning_account_time(NULL) - grunning_account_time(plain_account);
	unsigned workers = 0; /* Each may round away a nanosecond. */

	while (grunning_worker_read(workers, &worker) != -ENOENT)
		workers++;
	grunning_account_release(actors_account);
	grunning_account_release(plain_account);
	must(coordinator, grunning_stats_read(&stats));
	expect_of(coordinator, NULL,
		  grunning_difference(billed, stats.slices.sum_ns) <= workers + 1,
		  "accounts were billed %+lld ns from the sum of all slices",
		  (long long)(billed - stats.slices.sum_ns));
	expect_of(coordinator, NULL, !stats.accounts, "%llu accounts outlived their last reference",
		  (unsigned long long)stats.accounts);
}

void scenario_run(const struct scenario *which, unsigned workers, uint64_t seed)
{
	struct actor *coordinator = shm->actors;
	struct grt_opts opts = {
		.size = sizeof(opts),
		.workers = workers,
		.quantum_ns = which->quantum_ns,
	};

	if (which->spare_kernel_threads)
		opts.max_kernel_threads = workers + which->spare_kernel_threads;
	if (which->clock_jumps)
		setenv("GRUNNING_CLOCK", "monotonic", 1);
	scenario = which;
	shm->clock_jumps = which->clock_jumps;
	shm->workers = workers;
	coordinator->role = "coordinator";
	coordinator->random = seed;
	store(shm->actor_count, 1);

	must(coordinator, grunning_account_create(&actors_account, NULL, which->name));
	must(coordinator, grunning_account_create(&plain_account, NULL, "plain"));
	must(coordinator, grt_run(coordinate, coordinator, &opts));
	check_totals(coordinator);
	store(coordinator->finished, true);
}
