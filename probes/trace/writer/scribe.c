/* From entries to lines. */
#include "probes/trace/writer/scribe.h"

#include <string.h>

_Static_assert(3 * (GRUNNING_EVENT_UID_MAX + GRUNNING_EVENT_MESSAGE_MAX) + GRUNNING_EVENT_NAME_MAX +
			       32 <
		       WRITTEN_LINE_MAX,
	       "an event fits a line, however much of it is escaped");

void scribe_restart(struct scribe *scribe, uint64_t reader)
{
	struct chunk *chunk = &scribe->chunk;

	if (reader != chunk->reader) {
		memset(scribe->is_declared, 0, sizeof(scribe->is_declared));
		scribe->tid = 0;
	}
	chunk->size = chunk->recap = chunk->events = 0;
	chunk->reader = reader;
}

static char *put_source(const struct scribe *scribe, char *at, int64_t time)
{
	char tid[16];

	*put_number(tid, scribe->tid) = '\0';
	return put_record(at, time, "trace_source", scribe->source, tid);
}

/* Where the next line goes, after any that say whose it is. */
static ALWAYS_INLINE char *open_line(struct scribe *scribe, int64_t time, int tid, unsigned worker)
{
	struct chunk *chunk = &scribe->chunk;
	char *at = chunk->bytes + chunk->size;
	bool is_new = tid && (tid != scribe->tid || worker != scribe->worker);

	if (unlikely(!chunk->size)) {
		chunk->time = time;
		if (!is_new && scribe->tid)
			at = put_source(scribe, at, time);
		chunk->recap = at - chunk->bytes;
	}
	if (unlikely(is_new)) {
		bool is_worker = worker != NO_WORKER;
		char *number = stpcpy(scribe->source, is_worker ? "worker." : "pthread.");

		*put_number(number, is_worker ? worker : (unsigned)tid) = '\0';
		scribe->tid = tid;
		scribe->worker = worker;
		at = put_source(scribe, at, time);
	}
	return at;
}

static void close_line(struct scribe *scribe, const char *end)
{
	scribe->chunk.size = end - scribe->chunk.bytes;
}

static char *put_uid(const struct scribe *scribe, char *at, uint64_t task)
{
	return task ? put_number(stpcpy(at, "thread."), task) : stpcpy(at, scribe->source);
}

void scribe_entry(struct scribe *scribe, const struct entry *entry, int tid)
{
	const grunning_event *event = &events[entry->event];
	const char *uid = (const char *)(entry + 1), *text = uid + entry->uid_size;

	if (load(event->is_refused))
		return;

	int64_t time = trace_time(&scribe->base, entry->time);
	char *at = open_line(scribe, time, tid, entry->worker);

	if (unlikely(!scribe->is_declared[entry->event])) {
		at = put_record(at, time, "trace_component", event->name, event->component);
		scribe->is_declared[entry->event] = true;
	}
	at = put_time(at, time);
	*at++ = ',';
	memcpy(at, event->name, sizeof(event->name)); /* A fixed size is quicker. */
	at += event->name_size;
	*at++ = ',';
	at = entry->uid_size ? put_escaped(at, uid, entry->uid_size)
			     : put_uid(scribe, at, entry->task);
	*at++ = ',';
	if (entry->flags & ENTRY_CAUSED) {
		uint64_t cause;

		memcpy(&cause, text, sizeof(cause));
		at = put_uid(scribe, at, cause);
	} else if (entry->flags & ENTRY_INITIAL) {
		at = stpcpy(at, "initial");
	} else if (entry->text_size) {
		at = put_escaped(at, text, entry->text_size);
	}
	*at++ = '\n';
	close_line(scribe, at);
	scribe->chunk.events++;
}

void scribe_dropped(struct scribe *scribe, ticks_t time, int tid, unsigned worker, uint64_t count)
{
	int64_t nanos = trace_time(&scribe->base, time);
	char *at = open_line(scribe, nanos, tid, worker);

	close_line(scribe, put_dropped(at, nanos, tid ? scribe->source : "", count));
}

void scribe_end(struct scribe *scribe, ticks_t time, const char *partition)
{
	int64_t nanos = trace_time(&scribe->base, time);
	char *at = open_line(scribe, nanos, 0, NO_WORKER);

	close_line(scribe, put_record(at, nanos, "trace_partition_end", partition, ""));
	scribe->chunk.time = nanos;
	scribe->chunk.is_last = true;
}
