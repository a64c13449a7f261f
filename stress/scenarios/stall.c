/* A writer that stands still in the middle of a transition, and readers that must still return. */
#include "base/time.h"
#include "stress/harness/alarm.h"

#include <unistd.h>

/* A reader that gives up has slept nearly all the while. One that sleeps for good is a hang. */
#define READER_CPU_MAX (250 * MILLISECOND)

static grunning_task *stalled;
static unsigned stalls, returns;

static void read_snapshot(struct actor *self)
{
	struct grunning_snapshot snapshot;

	expect(self, audit_task(self, NULL, stalled, &snapshot), "a stalled task has no ledger");
}

static void read_task(UNUSED struct actor *self)
{
	grunning_task_time(stalled);
	grunning_task_cpu_time(stalled);
}

static void read_account(struct actor *self)
{
	check_account(self, actors_account, &(struct account_view){ 0 });
}

static void read_waits(struct actor *self)
{
	struct grunning_account_times times = { .size = sizeof(times) };

	must(self, grunning_account_snapshot(actors_account, &times));
}

static void (*const reads[])(struct actor *self) = { read_snapshot, read_task, read_account,
						     read_waits, audit_workers };

#define READERS ARRAY_SIZE(reads)

static clockid_t reader_clocks[READERS];
static unsigned readers;

/* Readers outlive the writer, which may be about to stall when the run ends. */
static bool writer_is_done;

static void run_reader(struct actor *self)
{
	static unsigned taken;
	unsigned index = add_fetch(taken, 1) - 1;

	must(self, pthread_getcpuclockid(pthread_self(), &reader_clocks[index]));
	add_fetch(readers, 1);
	for (unsigned seen = 0; !load_acquire(writer_is_done); usleep(1000)) {
		if (load_acquire(stalls) == seen)
			continue;
		reads[index](self);
		seen++;
		add_fetch(returns, 1);
	}
}

static void stall(struct alarm *alarm)
{
	int64_t before[READERS];

	if (!grunning_task_self() || !keep_running() || load_acquire(readers) < READERS ||
	    !is_in_write())
		return;
	for (size_t i = 0; i < READERS; i++)
		before[i] = read_clock(reader_clocks[i]);
	stalled = grunning_task_self();
	count_event(alarm->actor, STALLS, 1);
	for (unsigned all = add_fetch(stalls, 1) * READERS; load_acquire(returns) < all;) {
		usleep(10 * 1000);
		for (size_t i = 0; i < READERS; i++)
			expect(alarm->actor,
			       read_clock(reader_clocks[i]) - before[i] < READER_CPU_MAX,
			       "it stopped in mid-write, and a reader retries without bound");
	}
}

/* A switch to the scheduler writes the worker too, and so holds up every kind of reader. */
static void *schedule(void *arg)
{
	struct alarm *alarm = arg;

	make_tasks(alarm);
	alarm_start(alarm);
	while (keep_running()) {
		grunning_switch(alarm->tasks[0], GRUNNING_RUNNABLE);
		grunning_switch(NULL, GRUNNING_RUNNABLE);
	}
	return NULL;
}

static void run_writer(struct actor *self)
{
	struct alarm alarm = { .actor = self, .also = stall };

	alarm_run(&alarm, schedule);
	store_release(writer_is_done, true);
	destroy_tasks(&alarm);
}

static void set_up_stall(UNUSED struct actor *coordinator)
{
	add_actors(1, "writer", run_writer, PLAIN);
	add_actors(READERS, "reader", run_reader, PLAIN);
}

const struct scenario stall_scenario = {
	.name = "stall",
	.about = "readers of a thread that has stopped in the middle of a switch",
	.paths = BIT(STALLS),
	.set_up = set_up_stall,
};
