/* The tables of a trace. */
#include "probes/trace/reader/trace.h"

#define LOCAL_UID_MAX 64

/* The key of a local entity: its uid, a NUL, and its process. */
struct local_key {
	char bytes[LOCAL_UID_MAX + 1 + sizeof(uint32_t)];
	size_t size;
};

_Static_assert(sizeof(struct event_name) % 8 == 0 && sizeof(struct entity) % 8 == 0,
	       "interned values");

void trace_init(struct trace *trace)
{
	trace->names.value_size = sizeof(struct event_name);
	trace->entities.value_size = sizeof(struct entity);
	trace->processes.value_size = sizeof(struct trace_process);
	trace->hosts.value_size = sizeof(struct host_clock);
	trace_add_entity(trace, 0, "", 0);
	must_intern(&trace->messages, "", 0);
	must_intern(&trace->processes, "", 0);
}

void trace_free(struct trace *trace)
{
	free(trace->events);
	intern_clear(&trace->names);
	intern_clear(&trace->entities);
	intern_clear(&trace->types);
	intern_clear(&trace->messages);
	intern_clear(&trace->processes);
	intern_clear(&trace->tags);
	intern_clear(&trace->hosts);
	buffer_free(&trace->segments);
	buffer_free(&trace->notes);
}

static bool starts_with(const char *text, size_t size, const char *prefix)
{
	return size >= strlen(prefix) && !memcmp(text, prefix, strlen(prefix));
}

static enum entity_kind make_local(uint32_t process, const char *uid, size_t size,
				   struct local_key *key)
{
	if (!process || size > LOCAL_UID_MAX)
		return ENTITY_OTHER;

	enum entity_kind kind = starts_with(uid, size, "thread.")    ? ENTITY_THREAD
				: starts_with(uid, size, "worker.")  ? ENTITY_WORKER
				: starts_with(uid, size, "pthread.") ? ENTITY_PTHREAD
								     : ENTITY_OTHER;

	if (kind != ENTITY_OTHER) {
		memcpy(key->bytes, uid, size);
		key->bytes[size] = '\0';
		memcpy(key->bytes + size + 1, &process, sizeof(process));
		key->size = size + 1 + sizeof(process);
	}
	return kind;
}

uint32_t trace_add_entity(struct trace *trace, uint32_t process, const char *uid, size_t size)
{
	struct local_key key;
	enum entity_kind kind = make_local(process, uid, size, &key);
	uint32_t fresh = trace->entities.count;
	uint32_t index = kind == ENTITY_OTHER ? must_intern(&trace->entities, uid, size)
					      : must_intern(&trace->entities, key.bytes, key.size);

	if (index != fresh)
		return index;

	const char *dot = memchr(uid, '.', size);

	*entity_at(trace, index) = (struct entity){
		.kind = kind,
		.process = kind == ENTITY_OTHER ? 0 : process,
		.type = must_intern(&trace->types, uid, dot ? (size_t)(dot - uid) : size),
	};
	return index;
}

int trace_find_entity(const struct trace *trace, uint32_t process, const char *uid)
{
	struct local_key key;

	if (make_local(process, uid, strlen(uid), &key) == ENTITY_OTHER)
		return intern_find(&trace->entities, uid, strlen(uid));
	return intern_find(&trace->entities, key.bytes, key.size);
}

void trace_note(struct trace *trace, const char *format, ...)
{
	char note[1024];
	va_list args;

	if (++trace->note_count > TRACE_NOTES_MAX)
		return;
	va_start(args, format);
	vsnprintf(note, sizeof(note), format, args);
	va_end(args);
	buffer_add(&trace->notes, note, strlen(note) + 1);
}
