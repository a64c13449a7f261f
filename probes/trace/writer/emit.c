/* Writing entries. All of this may run in a signal handler, and under a scheduler's locks. */

#include "base/valgrind.h"
#include "probes/trace/writer/events.h"
#include "probes/trace/writer/ledger.h"
#include "probes/trace/writer/ring.h"
#include "probes/trace/writer/short_text.h"

#include <string.h>

/*
 * In `busy`, while an entry is half made. It keeps a signal handler from writing over the entry,
 * and the thread from being preempted, which is a switch and has entries of its own.
 */
#define WRITING (1U << 30)

static THREAD_LOCAL struct trace_ring *mine;

/* Whether grunning_event_emit() may take its fast path. */
static bool has_fast_path;

/* The ledger's thread-local block, which begins with the pointer to the worker. */
static ALWAYS_INLINE char *ledger_tls(void)
{
	return (char *)__builtin_thread_pointer() + traced->worker_tls_offset;
}

static ALWAYS_INLINE const struct worker *own_worker(void)
{
	return FIELD(const struct worker *, ledger_tls(), 0);
}

static ALWAYS_INLINE unsigned *own_busy(void)
{
	return &FIELD(unsigned, ledger_tls(), traced_offsets.thread.busy);
}

/* False if the caller has interrupted another entry of its kernel thread. */
static ALWAYS_INLINE bool begin_writing(unsigned *busy)
{
	unsigned before = load(*busy);

	if (unlikely(before & WRITING))
		return false;
	store(*busy, before + WRITING);
	signal_fence();
	return true;
}

static ALWAYS_INLINE void end_writing(unsigned *busy)
{
	signal_fence();
	bump(*busy, -WRITING);
}

static ALWAYS_INLINE unsigned index_of(const struct worker *worker)
{
	bool is_attached = worker_is_attached(WORKER_FIELD(unsigned, worker, state));

	return likely(is_attached) ? WORKER_FIELD(unsigned, worker, index) : NO_WORKER;
}

static ALWAYS_INLINE const grunning_task *task_of(const struct worker *worker)
{
	return WORKER_FIELD(const grunning_task *, worker, task);
}

static ALWAYS_INLINE uint64_t id_of(const grunning_task *task)
{
	return task ? TASK_FIELD(uint64_t, task, id) : 0;
}

static const char *path_of(const grunning_account *account)
{
	return account ? &FIELD(char, account, traced_offsets.account.path) : "";
}

static ALWAYS_INLINE bool has_room(const struct trace_ring *ring, size_t size)
{
	return ring && ring->trace == load(current_trace) && ring->head + size <= ring->limit;
}

static COLD bool find_room(size_t size, ticks_t time, unsigned worker)
{
	if (!mine || mine->trace != load(current_trace))
		mine = ring_create(mine);
	if (!mine)
		add_fetch(ringless_drops, 1);
	return mine && ring_reserve(mine, size, time, worker);
}

/* Hands the entry at `head`, whose text is in place, to the drain. */
static ALWAYS_INLINE void publish(struct trace_ring *ring, struct ring_entry *place,
				  struct ring_entry entry)
{
	/* The drain read these lines last, so they are in another core's cache. */
	__builtin_prefetch((char *)place + (size_t)16 * CACHE_LINE, 1);
	*place = entry;
	store_release(ring->head, ring->head + entry_size(entry.uid_size, entry.text_size));
}

/* Returns false if the entry was dropped, and counted. */
static ALWAYS_INLINE bool put(struct ring_entry entry, const char *uid, const void *text)
{
	unsigned *busy = own_busy();

	if (unlikely(!begin_writing(busy))) {
		add_fetch(ringless_drops, 1);
		return false;
	}

	size_t size = entry_size(entry.uid_size, entry.text_size);
	bool fits = likely(has_room(mine, size)) || find_room(size, entry.time, entry.worker);

	if (likely(fits)) {
		struct trace_ring *ring = mine;
		struct ring_entry *place = ring_at(ring, ring->head);

		if (uid)
			memcpy(place + 1, uid, entry.uid_size);
		if (text)
			memcpy((char *)(place + 1) + entry.uid_size, text, entry.text_size);
		publish(ring, place, entry);
	}
	end_writing(busy);
	return fits;
}

static ALWAYS_INLINE struct ring_entry about(const grunning_task *task, unsigned event,
					     ticks_t time, const struct worker *worker)
{
	return (struct ring_entry){
		.time = time,
		.task = id_of(task),
		.event = event,
		.worker = index_of(worker),
	};
}

static ALWAYS_INLINE bool is_on(unsigned event)
{
	return load(events[event].is_on);
}

static NOINLINE void put_text(struct ring_entry entry, const char *text)
{
	entry.text_size = strnlen(text, GRUNNING_EVENT_MESSAGE_MAX);
	if (is_on(entry.event))
		put(entry, NULL, text);
}

/* An event that the worker's task, or else the worker, brought upon another task. */
static ALWAYS_INLINE void put_caused(struct ring_entry entry, const struct worker *worker)
{
	uint64_t cause = id_of(task_of(worker));

	entry.flags = ENTRY_CAUSED;
	entry.text_size = sizeof(cause);
	put(entry, NULL, &cause);
}

static ALWAYS_INLINE void on_move(const grunning_task *task, unsigned from,
				  const struct worker *worker)
{
	struct ring_entry entry = about(task, TASK_FIELD(unsigned, task, state),
					TASK_FIELD(ticks_t, task, lastsched), worker);

	if (!is_on(entry.event))
		return;
	if (entry.event == GRUNNING_RUNNABLE && state_is_waiting(from))
		put_caused(entry, worker);
	else
		put(entry, NULL, NULL);
}

static NOINLINE void on_worker(unsigned from, const struct worker *worker)
{
	unsigned state = WORKER_FIELD(unsigned, worker, state);
	struct ring_entry entry =
		about(NULL, EVENT_DETACHED, WORKER_FIELD(ticks_t, worker, since_wall), worker);

	if (state == WORKER_SCHEDULER || state == WORKER_IDLE)
		entry.event = state == WORKER_IDLE ? EVENT_IDLE : EVENT_SCHEDULER;
	else if (worker_is_attached(state) || !worker_is_attached(from))
		return; /* Its task's events tell all. */
	entry.worker = WORKER_FIELD(unsigned, worker, index);
	if (is_on(entry.event))
		put(entry, NULL, NULL);
}

static NOINLINE void on_birth(const grunning_task *task, const struct worker *worker)
{
	ticks_t born = TASK_FIELD(ticks_t, task, born);
	const char *name = &TASK_FIELD(char, task, name);
	const char *path = path_of(TASK_FIELD(grunning_account *, task, account));

	if (is_on(EVENT_SPAWN))
		put_caused(about(task, EVENT_SPAWN, born, worker), worker);
	if (name[0])
		put_text(about(task, EVENT_NAME, born, worker), name);
	if (path[0])
		put_text(about(task, EVENT_ACCOUNT, born, worker), path);
	on_move(task, GRUNNING_RUNNABLE, worker);
}

static NOINLINE void on_rename(const grunning_task *task, const struct worker *worker)
{
	assume(task);
	put_text(about(task, EVENT_NAME, traced_now(), worker), &TASK_FIELD(char, task, name));
}

static NOINLINE void on_entry(const grunning_task *task, const struct worker *worker)
{
	const grunning_account *account =
		task ? TASK_FIELD(grunning_account *, task, account)
		     : FIELD(grunning_account *, ledger_tls(), traced_offsets.thread.plain_account);
	ticks_t time = task ? WORKER_FIELD(ticks_t, worker, stamp) : traced_now();

	put_text(about(task, EVENT_ACCOUNT, time, worker), path_of(account));
}

static void on_trace_point(enum trace_point point, const grunning_task *task, unsigned from)
{
	const struct worker *worker = own_worker();

	if (likely(point == TRACE_MOVED))
		on_move(task, from, worker);
	else if (point == TRACE_WORKER)
		on_worker(from, worker);
	else if (point == TRACE_BORN)
		on_birth(task, worker);
	else if (point == TRACE_NAMED)
		on_rename(task, worker);
	else
		on_entry(task, worker);
}

/* An event of the program's own, never earlier than the slice in which it happens. */
static ALWAYS_INLINE struct ring_entry stamp(const grunning_event *event,
					     const struct worker *worker, ticks_t now)
{
	ticks_t time = max64(now, WORKER_FIELD(ticks_t, worker, stamp));

	return about(task_of(worker), event->number, time, worker);
}

static NOINLINE int emit_any(const grunning_event *event, const char *uid, const char *message)
{
	size_t uid_size = uid ? strnlen(uid, GRUNNING_EVENT_UID_MAX + 1) : 0;
	size_t text_size = message ? strnlen(message, GRUNNING_EVENT_MESSAGE_MAX + 1) : 0;
	struct ring_entry entry = stamp(event, own_worker(), traced_now());

	entry.uid_size = min64(uid_size, GRUNNING_EVENT_UID_MAX);
	entry.text_size = min64(text_size, GRUNNING_EVENT_MESSAGE_MAX);
	if (!put(entry, uid, message))
		return -ENOBUFS;
	return entry.uid_size == uid_size && entry.text_size == text_size ? 0 : -E2BIG;
}

/* emit_any() for the usual case: short text, and room in the ring. No calls. */
static ALWAYS_INLINE bool emit_quickly(const grunning_event *event, const char *uid,
				       const char *message, const struct worker *worker)
{
	struct trace_ring *ring = mine;

	if (unlikely(!has_room(ring, entry_size(SHORT_TEXT, SHORT_TEXT))))
		return false;

	struct ring_entry *place = ring_at(ring, ring->head);
	size_t uid_size = 0, text_size = 0;

	if (uid && unlikely(!short_text_copy((char *)(place + 1), uid, &uid_size)))
		return false;
	if (message &&
	    unlikely(!short_text_copy((char *)(place + 1) + uid_size, message, &text_size)))
		return false;

	ticks_t skew = load_acquire(CLOCK_FIELD(ticks_t, skew));
	struct ring_entry entry = stamp(event, worker, skew + counter_read());

	entry.uid_size = uid_size;
	entry.text_size = text_size;
	publish(ring, place, entry);
	return true;
}

EXPORT bool grunning_event_enabled(const grunning_event *event)
{
	return event && load(event->is_on);
}

EXPORT int grunning_event_emit(const grunning_event *event, const char *uid, const char *message)
{
	if (!event || !load_acquire(event->is_on))
		return event ? 0 : -EINVAL;

	unsigned *busy = own_busy();

	if (likely(load(has_fast_path) && begin_writing(busy))) {
		bool is_done = emit_quickly(event, uid, message, own_worker());

		end_writing(busy);
		if (likely(is_done))
			return 0;
	}
	return emit_any(event, uid, message);
}

void emit_begin(const char *list)
{
	/* Valgrind would blame the program for what short_text_copy() reads past a NUL. */
	store(has_fast_path, CLOCK_FIELD(bool, counter) && !RUNNING_ON_VALGRIND);
	events_select(list);
	events_switch(true);
	if (!exchange(*traced->trace_hook, on_trace_point))
		add_fetch(*traced->hooks_set, 1);
}

void emit_end(void)
{
	if (exchange(*traced->trace_hook, NULL))
		add_fetch(*traced->hooks_set, -1);
	events_switch(false);
}

void emit_forget(void)
{
	emit_end();
	mine = NULL;
	rings_forget();
}
