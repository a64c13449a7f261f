/* Reading the ledger as an observer does, to say where everything stood at the start. */

#include "probes/trace/writer/events.h"
#include "probes/trace/writer/ledger.h"
#include "probes/trace/writer/ring.h"

#include <grunning/embed.h>
#include <unistd.h>

/* A writer that the kernel has switched out gets about a second to finish. */
#define WAIT_STEPS 10000
#define WAIT_STEP_US 50

struct initial_states {
	struct buffer *entries;
	ticks_t start;
};

static void add(struct initial_states *states, struct ring_entry entry, const char *text)
{
	static const char padding[8];

	if (!load(events[entry.event].is_on))
		return;
	entry.time = states->start;
	entry.flags = text ? 0 : ENTRY_INITIAL;
	entry.text_size = text ? strlen(text) : 0;
	buffer_add(states->entries, &entry, sizeof(entry));
	buffer_add(states->entries, text, entry.text_size);
	buffer_add(states->entries, padding, -states->entries->size % sizeof(padding));
}

/* Waits a while for a write to end. If the result is odd, was_overtaken() will say so. */
static uint32_t begin_reading(const uint32_t *seq)
{
	for (int i = 0; i < WAIT_STEPS && load(*seq) & 1; i++)
		usleep(WAIT_STEP_US);
	return load_acquire(*seq);
}

/* A write that overtakes a reader here is a transition, and the hook reports it. */
static bool was_overtaken(const uint32_t *seq, uint32_t seen)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return seen & 1 || load(*seq) != seen;
}

static int add_task(grunning_task *task, void *arg)
{
	struct initial_states *states = arg;
	struct grunning_snapshot snapshot = { .size = sizeof(snapshot) };
	const uint32_t *seq = &TASK_FIELD(uint32_t, task, seq);
	uint32_t seen = begin_reading(seq);
	uint64_t id = load(TASK_FIELD(uint64_t, task, id));
	unsigned state = load(TASK_FIELD(unsigned, task, state));
	const struct worker *worker = load_acquire(TASK_FIELD(struct worker *, task, worker));
	bool is_old = load(TASK_FIELD(ticks_t, task, born)) < states->start;
	bool has_moved = load(TASK_FIELD(ticks_t, task, lastsched)) >= states->start ||
			 was_overtaken(seq, seen);
	struct ring_entry entry = { .task = id, .event = EVENT_NAME, .worker = NO_WORKER };

	if (!is_old || grunning_task_snapshot(task, &snapshot) || snapshot.id != id ||
	    (state == GRUNNING_DEAD && !has_moved))
		return 0;
	if (snapshot.name[0])
		add(states, entry, snapshot.name);
	entry.event = EVENT_ACCOUNT;
	if (snapshot.account[0])
		add(states, entry, snapshot.account);
	entry.event = state;
	if (state_is_on_cpu(state) && worker)
		entry.worker = WORKER_FIELD(unsigned, worker, index);
	if (!has_moved)
		add(states, entry, NULL);
	return 0;
}

static void add_worker(struct initial_states *states, const struct worker *worker)
{
	const uint32_t *seq = &WORKER_FIELD(uint32_t, worker, seq);
	uint32_t seen = begin_reading(seq);
	unsigned state = load(WORKER_FIELD(unsigned, worker, state));
	struct ring_entry entry = { .event = state == WORKER_IDLE ? EVENT_IDLE : EVENT_SCHEDULER,
				    .worker = WORKER_FIELD(unsigned, worker, index) };

	if ((state == WORKER_IDLE || state == WORKER_SCHEDULER) &&
	    load(WORKER_FIELD(ticks_t, worker, since_wall)) < states->start &&
	    !was_overtaken(seq, seen))
		add(states, entry, NULL);
}

static const struct worker *next_worker(const struct worker *worker)
{
	return worker ? WORKER_FIELD(struct worker *, worker, next)
		      : load_acquire(*traced->workers);
}

void initial_states_read(struct buffer *entries, ticks_t start)
{
	struct initial_states states = { entries, start };

	for (const struct worker *worker = NULL; (worker = next_worker(worker));)
		add_worker(&states, worker);
	/* A statically linked ledger starts its trace before it has any task. */
	if (traced == &grunning_debug)
		grunning_task_foreach(add_task, &states);
}

int tid_of_worker(unsigned index)
{
	for (const struct worker *worker = NULL; (worker = next_worker(worker));)
		if (WORKER_FIELD(unsigned, worker, index) == index)
			return load(WORKER_FIELD(int, worker, tid));
	return gettid();
}
