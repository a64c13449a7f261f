/* From entries to lines. */
#include "probes/trace/writer/formatter.h"

#include <string.h>

_Static_assert(3 * (GRUNNING_EVENT_UID_MAX + GRUNNING_EVENT_MESSAGE_MAX) + GRUNNING_EVENT_NAME_MAX +
			       32 <
		       WRITTEN_LINE_MAX,
	       "an event fits a line, however much of it is escaped");

void formatter_restart(struct trace_formatter *formatter, uint64_t reader)
{
	struct text_chunk *chunk = &formatter->chunk;

	if (reader != chunk->reader) {
		memset(formatter->is_declared, 0, sizeof(formatter->is_declared));
		formatter->tid = 0;
		formatter->processors = 0;
	}
	chunk->size = chunk->recap = chunk->events = 0;
	chunk->reader = reader;
}

static char *put_source(const struct trace_formatter *formatter, char *at, int64_t time)
{
	char tid[16];

	*put_number(tid, formatter->tid) = '\0';
	return put_record(at, time, "trace_source", formatter->source, tid);
}

/* Where the next line goes, after any that say whose it is. */
static ALWAYS_INLINE char *open_line(struct trace_formatter *formatter, int64_t time, int tid,
				     unsigned worker)
{
	struct text_chunk *chunk = &formatter->chunk;
	char *at = chunk->bytes + chunk->size;
	bool is_new = tid && (tid != formatter->tid || worker != formatter->worker);

	if (unlikely(!chunk->size)) {
		chunk->time = time;
		if (!is_new && formatter->tid)
			at = put_source(formatter, at, time);
		chunk->recap = at - chunk->bytes;
	}
	if (unlikely(is_new)) {
		bool is_worker = worker != NO_WORKER;
		char *number = stpcpy(formatter->source, is_worker ? "worker." : "pthread.");

		*put_number(number, is_worker ? worker : (unsigned)tid) = '\0';
		formatter->tid = tid;
		formatter->worker = worker;
		at = put_source(formatter, at, time);
	}
	return at;
}

static void close_line(struct trace_formatter *formatter, const char *end)
{
	formatter->chunk.size = end - formatter->chunk.bytes;
}

static char *put_uid(const struct trace_formatter *formatter, char *at, uint64_t task)
{
	return task ? put_number(stpcpy(at, "thread."), task) : stpcpy(at, formatter->source);
}

void formatter_entry(struct trace_formatter *formatter, const struct ring_entry *entry, int tid)
{
	const grunning_event *event = &events[entry->event];
	const char *uid = (const char *)(entry + 1), *text = uid + entry->uid_size;

	if (load(event->is_refused))
		return;

	int64_t time = trace_time(&formatter->base, entry->time);
	char *at = open_line(formatter, time, tid, entry->worker);

	if (unlikely(!formatter->is_declared[entry->event])) {
		at = put_record(at, time, "trace_component", event->name, event->component);
		formatter->is_declared[entry->event] = true;
	}
	at = put_time(at, time);
	*at++ = ',';
	memcpy(at, event->name, sizeof(event->name)); /* A fixed size is quicker. */
	at += event->name_size;
	*at++ = ',';
	at = entry->uid_size ? put_escaped(at, uid, entry->uid_size)
			     : put_uid(formatter, at, entry->task);
	*at++ = ',';
	if (entry->flags & ENTRY_CAUSED) {
		uint64_t cause;

		memcpy(&cause, text, sizeof(cause));
		at = put_uid(formatter, at, cause);
	} else if (entry->flags & ENTRY_INITIAL) {
		at = stpcpy(at, "initial");
	} else if (entry->text_size) {
		at = put_escaped(at, text, entry->text_size);
	}
	*at++ = '\n';
	close_line(formatter, at);
	formatter->chunk.events++;
}

void formatter_dropped(struct trace_formatter *formatter, ticks_t time, int tid, unsigned worker,
		       uint64_t count)
{
	int64_t nanos = trace_time(&formatter->base, time);
	char *at = open_line(formatter, nanos, tid, worker);

	close_line(formatter, put_dropped(at, nanos, tid ? formatter->source : "", count));
}

void formatter_processors(struct trace_formatter *formatter)
{
	uint32_t offset = traced_offsets.processors;
	unsigned count =
		offset == GRUNNING_NO_FIELD ? 0 : load(FIELD(uint32_t, traced->clock, offset));
	char number[16];

	if (!count || count == formatter->processors)
		return;

	int64_t nanos = trace_time(&formatter->base, traced_now());
	char *at = open_line(formatter, nanos, 0, NO_WORKER);

	*put_number(number, formatter->processors = count) = '\0';
	close_line(formatter, put_record(at, nanos, "trace_processors", "", number));
}

void formatter_end(struct trace_formatter *formatter, ticks_t time, const char *partition)
{
	int64_t nanos = trace_time(&formatter->base, time);
	char *at = open_line(formatter, nanos, 0, NO_WORKER);

	close_line(formatter, put_record(at, nanos, "trace_partition_end", partition, ""));
	formatter->chunk.time = nanos;
	formatter->chunk.is_last = true;
}
