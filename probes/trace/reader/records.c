/* Interpreting records: most are events, and some give the context of those that follow. */
#include "probes/trace/reader/records.h"
#include "base/compiler.h"

#include <ctype.h>

#define VERSION_KNOWN 1

int reader_fail(struct trace_reader *reader, const char *format, ...)
{
	char cause[320];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	return fail(reader->why, -EINVAL, "%s:%zu: %s", reader->lines.path, reader->lines.number,
		    cause);
}

static struct segment *this_segment(const struct trace_reader *reader)
{
	return segment_at(reader->trace, segment_count(reader->trace) - 1);
}

void records_end_segment(struct trace_reader *reader)
{
	if (reader->ours && !reader->ended)
		trace_note(reader->trace, "%s: there is no END, so its last events may be missing",
			   reader->lines.path);
}

void records_begin_segment(struct trace_reader *reader)
{
	struct trace *trace = reader->trace;
	struct segment segment = { .path = reader->lines.path, .first = trace->count };

	records_end_segment(reader);
	reader->ours = reader->ended = false;
	reader->process = reader->source = 0;
	reader->first_process = trace->processes.count;
	must_add(&trace->segments, &segment, sizeof(segment));
}

static uint32_t add_message(struct trace *trace, struct field message)
{
	return message.size ? must_intern(&trace->messages, message.text, message.size) : 0;
}

/* A spreadsheet may have added ".0", or empty columns. */
static bool parse_count(struct field field, uint64_t *count)
{
	size_t at = 0;

	for (*count = 0; at < field.size && at < 18; at++) {
		if (field.text[at] < '0' || field.text[at] > '9')
			break;
		*count = 10 * *count + (field.text[at] - '0');
	}
	for (size_t rest = at; rest < field.size; rest++)
		if (!strchr(rest == at ? ".,;|\t" : "0,;|\t", field.text[rest]))
			return false;
	return at;
}

static int take_version(struct trace_reader *reader, const struct trace_record *record)
{
	uint64_t version;

	if (!parse_count(record->message, &version) || !version)
		return reader_fail(reader, "'%.*s' is not a version", QUOTE(record->message));
	if (version > VERSION_KNOWN)
		return reader_fail(reader,
				   "the trace is of version %.*s, and needs a newer grunning; this "
				   "one reads up to %d",
				   QUOTE(record->message), VERSION_KNOWN);
	records_begin_segment(reader);
	reader->ours = this_segment(reader)->ours = true;
	return 0;
}

/* Two runs may have had the same process id; the later one is then 4711~2. */
static uint32_t add_tag(struct trace *trace, struct field id, uint32_t process)
{
	struct buffer tag = { 0 };
	char suffix[16];

	snprintf(suffix, sizeof(suffix), "~%u", process);
	must_add(&tag, id.text, id.size);
	while (intern_find(&trace->tags, tag.bytes, tag.size) >= 0)
		must_add(&tag, suffix, strlen(suffix));

	uint32_t index = must_intern(&trace->tags, tag.bytes, tag.size);

	buffer_free(&tag);
	return index;
}

/* The process that `id` names in this segment. */
static uint32_t add_process(struct trace_reader *reader, struct field id, int64_t time)
{
	struct trace *trace = reader->trace;
	uint32_t segment = segment_count(trace) - 1, fresh = trace->processes.count;
	struct buffer key = { 0 };

	must_add(&key, &segment, sizeof(segment));
	must_add(&key, id.text, id.size);

	uint32_t index = must_intern(&trace->processes, key.bytes, key.size);

	buffer_free(&key);
	if (index == fresh)
		*process_at(trace, index) = (struct trace_process){
			.end = time, .segment = segment, .tag = add_tag(trace, id, index)
		};
	return index;
}

static void take_partition(struct trace_reader *reader, const struct trace_record *record)
{
	reader->process = add_process(reader, record->uid, record->time);
	reader->source = 0;
	if (record->message.size)
		process_at(reader->trace, reader->process)->program =
			add_message(reader->trace, record->message);
}

static void end_process(struct trace_process *process, int64_t time)
{
	if (!process->ended)
		process->end = max64(process->end, time);
	process->ended = true;
}

static void take_end(struct trace_reader *reader, int64_t time)
{
	struct trace *trace = reader->trace;

	/* END may come from another process, which had room for that one line. */
	for (; reader->first_process < trace->processes.count; reader->first_process++) {
		struct trace_process *process = process_at(trace, reader->first_process);

		if (!process->ended && process->is_recorded)
			trace_note(trace,
				   "%s: process %s did not end its trace, so its last events may "
				   "be missing",
				   reader->lines.path, text_at(&trace->tags, process->tag));
		end_process(process, time);
	}
	reader->ended = true;
}

/* A local uid needs a process, even in a trace that names none. */
static uint32_t add_entity(struct trace_reader *reader, const struct trace_record *record)
{
	if (unlikely(reader->ours && !reader->process && record->uid.size))
		reader->process =
			add_process(reader, (struct field){ "0", 1, false }, record->time);
	return trace_add_entity(reader->trace, reader->process, record->uid.text, record->uid.size);
}

static int take_sync(struct trace_reader *reader, const struct trace_record *record)
{
	struct clock_sync sync;

	if (!clocks_parse_sync(record->message, &sync)) {
		if (reader->ours || memchr(record->message.text, ':', record->message.size))
			return reader_fail(reader, "'%.*s' is not host:ip:t_sys:t_ntp:mode",
					   QUOTE(record->message));
		trace_note(reader->trace, "%s:%zu: this sync names no host, and is not used",
			   reader->lines.path, reader->lines.number);
		return 0;
	}

	uint32_t host = clocks_add_sync(reader->trace, &sync, !reader->ours);
	struct segment *segment = this_segment(reader);

	if (!reader->ours && segment->synced && segment->host != host) {
		records_begin_segment(reader);
		segment = this_segment(reader);
	}
	if (!segment->synced) {
		segment->synced = true;
		segment->host = host;
		segment->offset = sync.offset;
	}
	return 0;
}

static enum role our_role(const struct field *name)
{
	static const struct {
		const char *name;
		enum role role;
	} roles[] = {
		{ "running", ROLE_RUNNING },
		{ "syscall", ROLE_SYSCALL },
		{ "runnable", ROLE_RUNNABLE },
		{ "preempted", ROLE_RUNNABLE },
		{ "dead", ROLE_DEAD },
		{ "scheduler", ROLE_SCHEDULER },
		{ "idle", ROLE_IDLE },
		{ "detached", ROLE_DETACHED },
		{ "trace_dropped", ROLE_DROPPED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (field_is(name, roles[i].name))
			return roles[i].role;
	return name->size > 5 && !memcmp(name->text, "wait:", 5) ? ROLE_WAITING : ROLE_EVENT;
}

/* RADICAL's compact form does not mark its states, but they alone are in capitals. */
static enum role compact_role(const struct field *name)
{
	for (size_t i = 0; i < name->size; i++)
		if ((name->text[i] < 'A' || name->text[i] > 'Z') && name->text[i] != '_')
			return ROLE_EVENT;
	return name->size > 1 && !field_is(name, "END") ? ROLE_STATE : ROLE_EVENT;
}

/* A retyped "Running" or "Advance" would pass for an event, and lengthen the state before it. */
static void warn_of_retyping(struct trace_reader *reader, const struct field *name)
{
	char text[32];
	struct field plain = { text, 0, false };

	for (; plain.size < name->size && plain.size < sizeof(text); plain.size++)
		text[plain.size] = (char)tolower((unsigned char)name->text[plain.size]);
	plain.size -= plain.size && text[plain.size - 1] == '.';
	if (reader->ours ? is_state(our_role(&plain)) && !is_state(our_role(name))
			 : field_is(&plain, "advance") && !field_is(name, "advance"))
		trace_note(reader->trace, "%s:%zu: '%.*s' is not '%.*s', and changes no state",
			   reader->lines.path, reader->lines.number, QUOTE(*name), QUOTE(plain));
}

static uint32_t add_name(struct trace_reader *reader, const struct trace_record *record)
{
	bool advances = record->state.size && field_is(&record->event, "advance");
	const struct field *text = advances ? &record->state : &record->event;
	uint32_t fresh = reader->trace->names.count;
	uint32_t index = must_intern(&reader->trace->names, text->text, text->size);

	if (unlikely(index == fresh))
		warn_of_retyping(reader, text);

	struct event_name *name = intern_value(&reader->trace->names, index);

	if (reader->ours && !name->classified) {
		name->role = our_role(text) ?: name->role;
		name->classified = true;
	} else if (!reader->ours && name->role == ROLE_EVENT) {
		if (advances)
			name->role = ROLE_STATE;
		else if (reader->layout.place[COLUMN_STATE] < 0)
			name->role = compact_role(text);
	}
	return index;
}

static void add_event(struct trace_reader *reader, const struct trace_record *record)
{
	struct trace *trace = reader->trace;
	bool names = reader->ours && field_is(&record->event, "name");
	uint32_t name = add_name(reader, record), entity = add_entity(reader, record);
	uint32_t message = names || trace->keep_messages ? add_message(trace, record->message) : 0;

	if (trace->count == trace->room) {
		trace->room = 2 * trace->room + 1024;
		trace->events =
			must(reallocarray(trace->events, trace->room, sizeof(*trace->events)));
	}
	trace->events[trace->count++] =
		(struct trace_event){ record->time, name, entity, reader->source, message };
	if (names)
		entity_at(trace, entity)->title = message;
	if (reader->process) {
		struct trace_process *process = process_at(trace, reader->process);

		if (!process->ended || entity)
			process->end = max64(process->end, record->time);
	}
}

static int take_dropped(struct trace_reader *reader, const struct trace_record *record)
{
	uint64_t count;

	if (!parse_count(record->message, &count) ||
	    __builtin_add_overflow(reader->trace->dropped, count, &reader->trace->dropped))
		return reader_fail(reader, "'%.*s' is not a count of records",
				   QUOTE(record->message));
	add_event(reader, record);
	return 0;
}

static int take_processors(struct trace_reader *reader, const struct trace_record *record)
{
	struct trace_process *process = process_at(reader->trace, reader->process);
	uint64_t count;

	if (!parse_count(record->message, &count) || count > UINT16_MAX)
		return reader_fail(reader, "'%.*s' is not a count of processors",
				   QUOTE(record->message));
	if (reader->process)
		process->processors = max64(process->processors, count);
	return 0;
}

/* The tracer always gives the thread's id. */
static void take_source(struct trace_reader *reader, const struct trace_record *record)
{
	reader->source = add_entity(reader, record);
	if (reader->process && record->message.size)
		process_at(reader->trace, reader->process)->is_recorded = true;
}

/* Later releases may add to these without a new version, so the unknown ones are skipped. */
static int take_context(struct trace_reader *reader, const struct trace_record *record)
{
	if (field_is(&record->event, "trace_source"))
		take_source(reader, record);
	else if (field_is(&record->event, "trace_partition"))
		take_partition(reader, record);
	else if (field_is(&record->event, "trace_partition_end"))
		end_process(
			process_at(reader->trace, add_process(reader, record->uid, record->time)),
			record->time);
	else if (field_is(&record->event, "trace_processors"))
		return take_processors(reader, record);
	else if (field_is(&record->event, "trace_dropped"))
		return take_dropped(reader, record);
	return 0;
}

int records_add(struct trace_reader *reader, struct trace_record *record)
{
	const struct field *event = &record->event;

	if (unlikely(event->size > 6 && !memcmp(event->text, "trace_", 6))) {
		if (field_is(event, "trace_version"))
			return take_version(reader, record);
		if (reader->ours)
			return take_context(reader, record);
		if (field_is(event, "trace_source"))
			return reader_fail(reader, "trace_source with no trace_version before it; "
						   "keep a trace's first lines, and its order");
	} else if (unlikely(field_is(event, "sync_abs") || field_is(event, "sync abs"))) {
		int error = take_sync(reader, record);

		if (error)
			return error;
	} else if (unlikely(reader->ours && field_is(event, "END"))) {
		take_end(reader, record->time);
	}
	add_event(reader, record);
	return 0;
}
