/* Reading the books as an observer does, to say where everything stood at the start. */
#include "probes/trace/writer/census.h"

#include "probes/trace/writer/emit.h"
#include "probes/trace/writer/events.h"
#include "probes/trace/writer/ring.h"

struct census {
	struct buffer *entries;
	ticks_t start;
};

static void add(struct census *census, struct entry entry, const char *text)
{
	static const char padding[8];

	if (!load(events[entry.event].is_on))
		return;
	entry.time = census->start;
	entry.flags = text ? 0 : ENTRY_INITIAL;
	entry.text_size = text ? strlen(text) : 0;
	buffer_add(census->entries, &entry, sizeof(entry));
	buffer_add(census->entries, text, entry.text_size);
	buffer_add(census->entries, padding, -census->entries->size % sizeof(padding));
}

/* A write that overtakes either reader below is a transition, and the hook reports it. */
static int count_task(grunning_task *task, void *arg)
{
	struct census *census = arg;
	struct grunning_snapshot snapshot = { .size = sizeof(snapshot) };
	seq_t seen = seq_read_begin(&task->ledger.seq);
	uint64_t id = load(task->id);
	unsigned state = load(task->ledger.state);
	const struct worker *worker = load_acquire(task->worker);
	bool is_old = load(task->born) < census->start;
	bool has_moved = load(task->ledger.lastsched) >= census->start ||
			 seq_read_retry(&task->ledger.seq, seen);
	struct entry entry = { .task = id, .event = EVENT_NAME, .worker = NO_WORKER };

	if (!is_old || grunning_task_snapshot(task, &snapshot) || snapshot.id != id ||
	    (state == GRUNNING_DEAD && !has_moved))
		return 0;
	if (snapshot.name[0])
		add(census, entry, snapshot.name);
	entry.event = EVENT_ACCOUNT;
	if (snapshot.account[0])
		add(census, entry, snapshot.account);
	entry.event = state;
	if (state_is_on_cpu(state) && worker)
		entry.worker = worker->index;
	if (!has_moved)
		add(census, entry, NULL);
	return 0;
}

static void count_worker(struct census *census, const struct worker *worker)
{
	seq_t seen = seq_read_begin(&worker->seq);
	unsigned state = load(worker->record.state);
	struct entry entry = { .event = state == WORKER_IDLE ? EVENT_IDLE : EVENT_SCHEDULER,
			       .worker = worker->index };

	if ((state == WORKER_IDLE || state == WORKER_SCHEDULER) &&
	    load(worker->since.wall) < census->start && !seq_read_retry(&worker->seq, seen))
		add(census, entry, NULL);
}

void census_take(struct buffer *entries, ticks_t start)
{
	struct census census = { entries, start };

	for (struct worker *worker = load_acquire(*books->workers); worker; worker = worker->next)
		count_worker(&census, worker);
	grunning_task_foreach(count_task, &census);
}

int census_tid(unsigned worker)
{
	for (struct worker *each = load_acquire(*books->workers); each; each = each->next)
		if (each->index == worker)
			return load(each->tid);
	return gettid();
}
