/*
 * The drain polls, so that a producer never has to wake it. When the sink takes nothing, the drain
 * leaves the rings alone: they fill up, and loss is counted in the one place where it can happen.
 */
#include "probes/trace/writer/drain.h"

#include "base/proc.h"
#include "base/text.h"
#include "probes/trace/protocol/wire.h"
#include "probes/trace/writer/events.h"
#include "probes/trace/writer/formatter.h"
#include "probes/trace/writer/ledger.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#define IDLE_SLEEP (5 * MILLISECOND)
#define BUSY_SLEEP MILLISECOND

/* At the end: how long a reader may take nothing, and how young a trace may wait for its first. */
#define STALL_TIMEOUT (2 * SECOND)
#define CONNECT_TIMEOUT SECOND

struct drain {
	struct drain_options options;
	char *destination;
	char partition[PARTITION_MAX + 1];
	pthread_t thread;
	sem_t started;
	int start_error;
	bool must_stop;

	/* The thread's own, until it is joined. */
	struct trace_sink *sink;
	struct buffer initial_states;
	int64_t began;
	int64_t last_progress; /* since it was told to stop; 0 until then */
	int64_t next_exit_check;
	uint64_t ringless_reported;
	uint64_t written;
	uint64_t dropped;
	int error; /* from then on, entries are only counted */
	struct problem why;
	struct trace_formatter formatter;
};

void print_problem(const struct problem *why)
{
	struct buffer line = { 0 };

	text_escape(&line, why->text, strlen(why->text), TEXT_CONTROLS);
	dprintf(STDERR_FILENO, "grunning: GRUNNING_TRACE: %s\n", buffer_string(&line));
	buffer_free(&line);
}

/* A process whose threads have all called pthread_exit() should end, and we must not hold it up. */
static bool is_last_thread(const struct drain *drain)
{
	int ours = 1 + (is_collector_address(drain->destination) ? WIRE_THREADS : 0);
	struct proc_stat process;

	/* The main thread is then a zombie, and is still counted. */
	return proc_read_stat(0, 0, &process) && process.state == 'Z' &&
	       process.threads == ours + 1;
}

static bool must_stop(struct drain *drain)
{
	int64_t now = read_clock(CLOCK_MONOTONIC);

	if (now >= drain->next_exit_check) {
		drain->next_exit_check = now + SECOND;
		if (is_last_thread(drain))
			store(drain->must_stop, true);
	}
	if (!drain->last_progress && load_acquire(drain->must_stop))
		drain->last_progress = now;
	return drain->last_progress != 0;
}

/* Waits a little for a sink that has no reader or no room. Gives up only when the trace is over. */
static int await_sink(struct drain *drain)
{
	bool has_reader = drain->sink->reader;

	if (must_stop(drain) &&
	    read_clock(CLOCK_MONOTONIC) > (has_reader ? drain->last_progress + STALL_TIMEOUT
						      : drain->began + CONNECT_TIMEOUT))
		return fail(&drain->why, -ETIMEDOUT,
			    has_reader ? "the reader at %s stopped reading; the trace is cut short"
				       : "no collector answered at %s",
			    drain->destination);
	drain->sink->wait(drain->sink, IDLE_SLEEP);
	return 0;
}

static int deliver(struct drain *drain)
{
	struct trace_sink *sink = drain->sink;
	int error;

	while ((error = sink->offer(sink, &drain->formatter.chunk, &drain->why)) == -EAGAIN)
		if ((error = await_sink(drain)))
			break;
	if (drain->last_progress)
		drain->last_progress = read_clock(CLOCK_MONOTONIC);
	return error;
}

/* Sends the chunk, and starts another when there is a reader to write it for. */
static void flush(struct drain *drain)
{
	const struct text_chunk *chunk = &drain->formatter.chunk;
	bool had_failed = drain->error;

	if (!drain->error && chunk->size)
		drain->error = deliver(drain);
	*(drain->error ? &drain->dropped : &drain->written) += chunk->events;
	while (!drain->error && !drain->sink->reader && !chunk->is_last)
		drain->error = await_sink(drain);
	formatter_restart(&drain->formatter, drain->sink->reader);
	if (drain->error && !had_failed) {
		emit_end();
		if (drain->options.prints_errors)
			print_problem(&drain->why);
	}
}

static struct trace_formatter *formatter_with_room(struct drain *drain)
{
	if (unlikely(!formatter_has_room(&drain->formatter)))
		flush(drain);
	return &drain->formatter;
}

static void write_initial_states(struct drain *drain)
{
	unsigned worker = NO_WORKER;
	int tid = gettid();

	for (size_t at = 0; at < drain->initial_states.size;) {
		const struct ring_entry *entry = (const void *)(drain->initial_states.bytes + at);

		if (entry->worker != worker)
			tid = tid_of_worker(worker = entry->worker);
		formatter_entry(formatter_with_room(drain), entry, tid);
		at += entry_size(0, entry->text_size);
	}
	buffer_free(&drain->initial_states);
}

static void report_drops(struct drain *drain, struct trace_ring *ring, uint64_t total)
{
	if (total <= ring->reported)
		return;
	formatter_dropped(formatter_with_room(drain), ring->last_time, ring->tid, ring->worker,
			  total - ring->reported);
	drain->dropped += total - ring->reported;
	ring->reported = total;
}

/* Reads what is there now, and returns how many bytes that was. */
static uint64_t read_ring(struct drain *drain, struct trace_ring *ring)
{
	/* In this order, so that a gap which `dropped` counts is at `head` or has its entry. */
	uint64_t dropped = load_acquire(ring->dropped), head = load_acquire(ring->head);
	uint64_t mask = ring->mask, first = ring->tail, freed = first;
	const struct ring_entry *entry = NULL;
	int tid = ring->tid;

	for (uint64_t at = first; at < head; at += entry_size(entry->uid_size, entry->text_size)) {
		/* Seldom: a writer who is short of room keeps looking at this line. */
		if (at - freed > mask / 16)
			store_release(ring->tail, freed = at);
		entry = (const struct ring_entry *)(ring->bytes + (at & mask));
		if (likely(entry->event != EVENT_GAP)) {
			formatter_entry(formatter_with_room(drain), entry, tid);
			continue;
		}
		ring->last_time = entry->time;
		ring->worker = entry->worker;
		report_drops(drain, ring, entry->task);
	}
	if (entry) {
		ring->last_time = entry->time;
		ring->worker = entry->worker;
		store_release(ring->tail, head); /* Pairs with ring_reserve(). */
	}
	report_drops(drain, ring, dropped);
	return head - first;
}

/* One turn through all the rings. Returns how long the next can wait. */
static int64_t sweep(struct drain *drain)
{
	int64_t now = read_clock(CLOCK_MONOTONIC), pause_ns = IDLE_SLEEP;
	uint64_t ringless = load(ringless_drops) - drain->ringless_reported;

	formatter_processors(formatter_with_room(drain));
	for (struct trace_ring **link = rings_adopt(), *ring; (ring = *link);) {
		bool is_orphaned = ring_is_orphaned(ring, now); /* first, so nothing comes after */
		uint64_t size = ring->trace == current_trace ? read_ring(drain, ring) : 0;

		if (size) {
			ring->quiet_since = now;
			ring->next_probe = now + 2 * IDLE_SLEEP;
			pause_ns = min64(pause_ns, size > ring->mask / 8 ? 0 : BUSY_SLEEP);
		}
		if (is_orphaned)
			ring_destroy(link);
		else
			link = &ring->next;
	}
	if (ringless)
		formatter_dropped(formatter_with_room(drain), traced_now(), 0, NO_WORKER, ringless);
	drain->ringless_reported += ringless;
	drain->dropped += ringless;
	flush(drain);
	return pause_ns;
}

static int begin(struct drain *drain)
{
	struct timebase *base = &drain->formatter.base;
	int error = is_collector_address(drain->destination)
			    ? collector_sink_open(&drain->sink, drain->destination,
						  drain->partition, base, &drain->why)
			    : file_sink_open(&drain->sink, drain->destination, drain->partition,
					     &drain->why);

	if (error)
		return error;
	rings_begin(drain->options.buffer_size);
	emit_begin(drain->options.events);
	drain->began = read_clock(CLOCK_MONOTONIC);
	base->start = traced_now();
	if (drain->sink->epoch)
		timebase_set(base, read_clock(CLOCK_REALTIME) - drain->sink->epoch);
	if (drain->options.needs_initial_states)
		initial_states_read(&drain->initial_states, base->start);
	if (!drain->initial_states.failed)
		return 0;
	emit_end();
	drain->sink->close(drain->sink);
	return fail(&drain->why, -ENOMEM, "out of memory");
}

static void *run(void *arg)
{
	struct drain *drain = arg;
	int error = drain->start_error = begin(drain);

	pthread_setname_np(pthread_self(), "grunning-trace");
	sem_post(&drain->started);
	if (error)
		return NULL;

	flush(drain);
	write_initial_states(drain);
	while (!drain->error && !must_stop(drain)) {
		drain->sink->wait(drain->sink, sweep(drain));
		flush(drain); /* The reader may have changed. */
	}
	emit_end();
	sweep(drain);
	formatter_end(&drain->formatter, traced_now(), drain->partition);
	flush(drain);
	drain->sink->close(drain->sink);
	rings_end();
	return NULL;
}

static void destroy(struct drain *drain)
{
	sem_destroy(&drain->started);
	buffer_free(&drain->initial_states);
	free(drain->destination);
	free(drain);
}

/* With every signal blocked, SIGPIPE and SIGXFSZ become plain errors of write(). */
static int start_thread(struct drain *drain)
{
	sigset_t all, old;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);

	int error = -pthread_create(&drain->thread, NULL, run, drain);

	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (error)
		return fail(&drain->why, error, "cannot start a thread: %s", strerror(-error));
	while (sem_wait(&drain->started))
		continue;
	if (drain->start_error)
		pthread_join(drain->thread, NULL);
	return drain->start_error;
}

int drain_start(struct drain **out, const struct drain_options *options, struct problem *why)
{
	struct drain *drain = calloc(1, sizeof(*drain));

	if (!drain || !(drain->destination = strdup(options->destination))) {
		free(drain);
		return fail(why, -ENOMEM, "out of memory");
	}
	drain->options = *options;
	snprintf(drain->partition, sizeof(drain->partition), "%s", options->partition);
	sem_init(&drain->started, false, 0);

	int error = start_thread(drain);

	if (error) {
		*why = drain->why;
		destroy(drain);
		return error;
	}
	*out = drain;
	return 0;
}

int drain_stop(struct drain *drain, struct grunning_trace_result *result, struct problem *why)
{
	emit_end();
	store_release(drain->must_stop, true);
	/* If it was the last thread of the process, its return is what called exit(). */
	if (!pthread_equal(drain->thread, pthread_self()))
		pthread_join(drain->thread, NULL);

	int error = drain->error;

	result->events = drain->written;
	result->dropped = drain->dropped;
	if (error)
		*why = drain->why;
	destroy(drain);
	return error;
}
