/* Writing entries. All of this may run in a signal handler, and under a scheduler's locks. */
#include "probes/trace/record/emit.h"

#include "probes/trace/record/events.h"
#include "probes/trace/record/ring.h"

#include <string.h>

const struct grunning_debug *books = &grunning_debug;

static THREAD_LOCAL struct {
	struct ring *ring;
	bool is_writing; /* so that a signal handler does not write over half an entry */
} mine;

_Static_assert(offsetof(struct self, worker) == 0, "worker_tls_offset locates all of gr_self");

static ALWAYS_INLINE struct self *own_self(void)
{
	return (struct self *)((char *)__builtin_thread_pointer() + books->worker_tls_offset);
}

/* busy_begin() of that libgrunning. Parking is a switch, which would find an entry half made. */
static ALWAYS_INLINE void forbid_parking(struct self *self)
{
	bump(self->busy, 1);
	signal_fence();
}

static ALWAYS_INLINE void allow_parking(struct self *self)
{
	signal_fence();
	bump(self->busy, -1);
}

static ALWAYS_INLINE unsigned index_of(const struct worker *worker)
{
	return likely(worker_is_attached(worker->record.state)) ? worker->index : NO_WORKER;
}

static COLD struct ring *find_room(size_t size, ticks_t time, unsigned worker)
{
	if (!mine.ring || mine.ring->trace != load(current_trace))
		mine.ring = ring_create(mine.ring);
	if (!mine.ring)
		add_fetch(strays_dropped, 1);
	return mine.ring && ring_make_room(mine.ring, size, time, worker) ? mine.ring : NULL;
}

/* Most text is a few words long, and a call to memcpy() would cost more than the copy. */
static ALWAYS_INLINE void copy_text(char *to, const char *from, size_t size)
{
	if (size > 32) {
		memcpy(to, from, size);
	} else if (size >= 16) {
		memcpy(to, from, 16);
		memcpy(to + size - 16, from + size - 16, 16);
	} else if (size >= 8) {
		memcpy(to, from, 8);
		memcpy(to + size - 8, from + size - 8, 8);
	} else if (size >= 4) {
		memcpy(to, from, 4);
		memcpy(to + size - 4, from + size - 4, 4);
	} else if (size) {
		to[0] = from[0];
		to[size / 2] = from[size / 2];
		to[size - 1] = from[size - 1];
	}
}

/* The caller cannot be parked. Returns false if the entry was dropped. */
static ALWAYS_INLINE bool put(struct entry entry, const char *uid, const void *text)
{
	size_t size = entry_size(entry.uid_size, entry.text_size);

	if (unlikely(load(mine.is_writing))) {
		add_fetch(strays_dropped, 1);
		return false;
	}
	store(mine.is_writing, true);
	signal_fence();

	struct ring *ring = mine.ring;

	if (unlikely(!ring || ring->trace != load(current_trace) ||
		     ring->head + size > ring->limit))
		ring = find_room(size, entry.time, entry.worker);
	if (likely(ring)) {
		uint64_t head = ring->head;
		struct entry *place = ring_at(ring, head);

		/* The drain read these lines last, so they are in another core's cache. */
		__builtin_prefetch(ring_at(ring, head + 16 * CACHE_LINE), 1);
		*place = entry;
		if (uid)
			copy_text((char *)(place + 1), uid, entry.uid_size);
		if (text)
			copy_text((char *)(place + 1) + entry.uid_size, text, entry.text_size);
		store_release(ring->head, head + size); /* Pairs with the drain. */
	}
	signal_fence();
	store(mine.is_writing, false);
	return ring != NULL;
}

static ALWAYS_INLINE struct entry about(const grunning_task *task, unsigned event, ticks_t time,
					const struct worker *worker)
{
	return (struct entry){
		.time = time,
		.task = task ? task->id : 0,
		.event = event,
		.worker = index_of(worker),
	};
}

static ALWAYS_INLINE bool is_on(unsigned event)
{
	return load(events[event].is_on);
}

static NOINLINE void put_text(struct entry entry, const char *text)
{
	entry.text_size = strnlen(text, GRUNNING_EVENT_MESSAGE_MAX);
	if (is_on(entry.event))
		put(entry, NULL, text);
}

/* An event that the worker's task, or else the worker, brought upon another task. */
static ALWAYS_INLINE void put_caused(struct entry entry, const struct worker *worker)
{
	uint64_t cause = worker->record.task ? worker->record.task->id : 0;

	entry.flags = ENTRY_CAUSED;
	entry.text_size = sizeof(cause);
	put(entry, NULL, &cause);
}

static ALWAYS_INLINE void on_move(const grunning_task *task, unsigned from,
				  const struct worker *worker)
{
	struct entry entry = about(task, task->ledger.state, task->ledger.lastsched, worker);

	if (!is_on(entry.event))
		return;
	if (entry.event == GRUNNING_RUNNABLE && state_is_waiting(from))
		put_caused(entry, worker);
	else
		put(entry, NULL, NULL);
}

static NOINLINE void on_worker(unsigned from, const struct worker *worker)
{
	unsigned state = worker->record.state;
	struct entry entry = about(NULL, EVENT_DETACHED, worker->since.wall, worker);

	if (state == WORKER_SCHEDULER || state == WORKER_IDLE)
		entry.event = state == WORKER_IDLE ? EVENT_IDLE : EVENT_SCHEDULER;
	else if (worker_is_attached(state) || !worker_is_attached(from))
		return; /* Its task's events tell all. */
	entry.worker = worker->index;
	if (is_on(entry.event))
		put(entry, NULL, NULL);
}

static void on_birth(const grunning_task *task, const struct worker *worker)
{
	if (is_on(EVENT_SPAWN))
		put_caused(about(task, EVENT_SPAWN, task->born, worker), worker);
	if (task->name[0])
		put_text(about(task, EVENT_NAME, task->born, worker), task->name);
	if (task->account->path[0])
		put_text(about(task, EVENT_ACCOUNT, task->born, worker), task->account->path);
	on_move(task, GRUNNING_RUNNABLE, worker);
}

static void on_entry(const grunning_task *task, const struct self *self)
{
	const struct worker *worker = self->worker;
	const grunning_account *account = task ? task->account : self->plain_account;

	put_text(about(task, EVENT_ACCOUNT, task ? worker->since.wall : books_now(), worker),
		 account ? account->path : "");
}

/* The points that are no transition, and which a thread can reach while it may be parked. */
static NOINLINE void on_other(enum trace_point point, const grunning_task *task, struct self *self)
{
	forbid_parking(self);
	if (!task || point == TRACE_ENTERED)
		on_entry(task, self);
	else if (point == TRACE_BORN)
		on_birth(task, self->worker);
	else
		put_text(about(task, EVENT_NAME, books_now(), self->worker), task->name);
	allow_parking(self);
}

static void on_trace_point(enum trace_point point, const grunning_task *task, unsigned from)
{
	struct self *self = own_self();

	if (likely(point == TRACE_MOVED))
		on_move(task, from, self->worker);
	else if (point == TRACE_WORKER)
		on_worker(from, self->worker);
	else
		on_other(point, task, self);
}

/* Clears `fits` if the text is over the limit. */
static ALWAYS_INLINE size_t measure(const char *text, size_t limit, bool *fits)
{
	size_t size = text ? strnlen(text, limit + 1) : 0;

	if (likely(size <= limit))
		return size;
	*fits = false;
	return limit;
}

static ALWAYS_INLINE int emit(const grunning_event *event, const char *uid, const char *message)
{
	bool fits = true;
	size_t uid_size = measure(uid, GRUNNING_EVENT_UID_MAX, &fits);
	size_t text_size = measure(message, GRUNNING_EVENT_MESSAGE_MAX, &fits);
	struct self *self = own_self();

	forbid_parking(self);

	const struct worker *worker = self->worker;
	struct entry entry = about(worker->record.task, event->number,
				   max64(books_now(), worker->since.wall), worker);

	entry.uid_size = uid_size;
	entry.text_size = text_size;

	bool is_kept = put(entry, uid, message);

	allow_parking(self);
	return !is_kept ? -ENOBUFS : fits ? 0 : -E2BIG;
}

static NOINLINE int emit_with_text(const grunning_event *event, const char *uid,
				   const char *message)
{
	return emit(event, uid, message);
}

static NOINLINE int emit_bare(const grunning_event *event)
{
	return emit(event, NULL, NULL);
}

EXPORT bool grunning_event_enabled(const grunning_event *event)
{
	return event && load(event->is_on);
}

EXPORT int grunning_event_emit(const grunning_event *event, const char *uid, const char *message)
{
	if (!event || !load_acquire(event->is_on))
		return event ? 0 : -EINVAL;
	return uid || message ? emit_with_text(event, uid, message) : emit_bare(event);
}

void emit_begin(const char *list)
{
	events_select(list);
	events_switch(true);
	if (!exchange(*books->trace_hook, on_trace_point))
		add_fetch(*books->hooks_set, 1);
}

void emit_end(void)
{
	if (exchange(*books->trace_hook, NULL))
		add_fetch(*books->hooks_set, -1);
	events_switch(false);
}

void emit_forget(void)
{
	emit_end();
	mine.ring = NULL;
	rings_forget();
}
