/* One run of one scenario: starting its cast, publishing its counters, and the closing audit. */
#include "stress/scenario.h"

#include <stdlib.h>
#include <unistd.h>

const struct scenario *scenario;
grunning_account *cast_account;
grunning_account *plain_account;

static grt_waitgroup curtain;
static struct actor *clerk;

static void perform(void *arg)
{
	struct actor *self = arg;

	must(self, grt_waitgroup_wait(&curtain, GRT_FOREVER));
	self->kernel_thread = kernel_thread();
	self->play(self);
	audit_self(self);
	store_release(self->finished, true);
}

static void *perform_plain(void *self)
{
	perform(self);
	return NULL;
}

void cast(unsigned count, const char *role, void (*play)(struct actor *self), unsigned flags)
{
	struct grt_spawn_opts opts = { .size = sizeof(opts),
				       .name = role,
				       .account = cast_account };
	struct actor *director = board->cast;

	while (count--) {
		expect(director, board->cast_size < ACTORS_MAX, "the cast is too large");

		struct actor *actor = &board->cast[board->cast_size];

		actor->index = board->cast_size;
		actor->role = role;
		actor->play = play;
		actor->flags = flags;
		actor->random = (uint64_t)pick(director, UINT32_MAX) << 32 | actor->index;
		store(board->cast_size, actor->index + 1);
		if (flags & PLAIN)
			must(director, pthread_create(&actor->pthread, NULL, perform_plain, actor));
		else
			must(director, grt_spawn(&actor->thread, perform, actor, &opts));
	}
}

/* The libraries' own counters go on the board as the clerk's. */
static void publish(struct actor *self)
{
	struct grt_stats runtime = { .size = sizeof(runtime) };
	struct grunning_stats library = { .size = sizeof(library) };

	must(self, grt_stats_read(&runtime));
	must(self, grunning_stats_read(&library));
	expect(self, !library.misbilled, "a slice was billed to the wrong account");
	store(clerk->count[PARKS], runtime.parks);
	store(clerk->count[STOPS], runtime.stops);
	store(clerk->count[STEALS], runtime.steals);
	store(clerk->count[RETAKES], runtime.retakes);
	store(clerk->count[HANDOFFS], runtime.handoffs);
	store(clerk->count[LOANS], runtime.loans);
	store(clerk->count[CAP_HITS], runtime.cap_hits);
	store(clerk->count[CLOCK_STEPS], library.clock_steps);
	store(clerk->count[CLAMPS], library.observer_clamps);
	store(board->can_park, runtime.can_park);
	store_release(board->started, true);
}

/* A pthread, because hogs can keep every green thread waiting for a kernel thread. */
static void play_clerk(struct actor *self)
{
	while (playing()) {
		publish(self);
		audit_workers(self);
		usleep(20 * 1000);
	}
}

/* Observers use each other's handles to the last, so none is ended before all have finished. */
static void dismiss(struct actor *director)
{
	struct actor *end = board->cast + board->cast_size;
	struct grunning_snapshot last;

	for (struct actor *actor = director + 1; actor < end; actor++)
		if (actor->thread)
			must(director, grt_wait(actor->thread, GRT_FOREVER));
	for (struct actor *actor = director + 1; actor < end; actor++)
		if (actor->flags & PLAIN)
			must(director, pthread_join(actor->pthread, NULL));
	for (struct actor *actor = director + 1; actor < end; actor++) {
		if (!actor->thread)
			continue;
		expect_of(director, actor,
			  audit_task(director, actor, grt_thread_task(actor->thread), &last) &&
				  last.state == GRUNNING_DEAD,
			  "it has ended, but its ledger is open");
		check_forward(director, actor, "its final running time", &actor->time,
			      last.state_ns[GRUNNING_RUNNING]);
		check_forward(director, actor, "its final CPU time", &actor->cpu, last.cpu_ns);
		must(director, grt_join(actor->thread));
		actor->thread = NULL;
	}
}

static void direct(void *arg)
{
	struct actor *self = arg;

	self->thread = grt_self();
	must(self, grt_set_name(self->role));
	must(self, grt_waitgroup_add(&curtain, 1));
	scenario->cast(self);
	clerk = &board->cast[board->cast_size];
	cast(1, "clerk", play_clerk, PLAIN);
	must(self, grt_waitgroup_add(&curtain, -1));
	dismiss(self);
	if (scenario->finish)
		scenario->finish(self);
	publish(self);
	self->thread = NULL;
}

/* Tasks' ledgers feed the histogram, and workers feed the accounts: two books of the same time. */
static void close_books(struct actor *director)
{
	struct grunning_stats stats = { .size = sizeof(stats) };
	struct grunning_worker_snapshot worker = { .size = sizeof(worker) };
	int64_t billed = grunning_account_time(NULL) - grunning_account_time(plain_account);
	unsigned workers = 0; /* Each may round away a nanosecond. */

	while (grunning_worker_read(workers, &worker) != -ENOENT)
		workers++;
	grunning_account_release(cast_account);
	grunning_account_release(plain_account);
	must(director, grunning_stats_read(&stats));
	expect_of(director, NULL, grunning_difference(billed, stats.slices.sum_ns) <= workers + 1,
		  "accounts were billed %+lld ns from the sum of all slices",
		  (long long)(billed - stats.slices.sum_ns));
	expect_of(director, NULL, !stats.accounts, "%llu accounts outlived their last reference",
		  (unsigned long long)stats.accounts);
}

void stage_run(const struct scenario *which, unsigned workers, uint64_t seed)
{
	struct actor *director = board->cast;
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
	board->workers = workers;
	director->role = "director";
	director->random = seed;
	store(board->cast_size, 1);

	must(director, grunning_account_create(&cast_account, NULL, which->name));
	must(director, grunning_account_create(&plain_account, NULL, "plain"));
	must(director, grt_run(direct, director, &opts));
	close_books(director);
	store(director->finished, true);
}
