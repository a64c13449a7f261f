/*
 * `grunning trace export`: the Trace Event format, which Perfetto and Chrome's DevTools open.
 *
 * Each process of ours becomes two there, its workers and its green threads, and all other entities
 * share one more. An entity is a track, a state is a slice, and any other event is an instant.
 */
#include "probes/trace/analysis/intervals.h"
#include "tools/grunning/trace/request.h"

#include <sys/mman.h>

#define CATEGORY "grunning" /* DevTools joins an arrow only to slices of its own category */

static const char help[] =
	"Usage: grunning trace export [OPTION]... FILE...\n"
	"Write Chrome's trace JSON, for Perfetto or DevTools: a track for each worker,\n"
	"green thread and other entity, and an arrow from each waker to the woken.\n"
	"\n"
	"  -o, --output FILE   write here, and not to standard output\n" HELP_ENTITIES HELP_END "\n"
	"Example:\n"
	"  grunning trace export -o run.json run.trace\n";

struct chrome_export {
	const struct trace *trace;
	const bool *chosen;
	struct emitter out;
	bool *named_tracks, *named_groups;
	struct buffer text;
};

static uint32_t group_of(const struct trace *trace, uint32_t index)
{
	const struct entity *entity = entity_at(trace, index);

	return entity->process ? 2 * entity->process + (entity->kind == ENTITY_THREAD) : 1;
}

/* "thread.64 main". Valid until the next call. */
static const char *title_of(struct chrome_export *exporter, uint32_t entity)
{
	const struct trace *trace = exporter->trace;
	uint32_t title = entity_at(trace, entity)->title;

	exporter->text.size = 0;
	buffer_add_string(&exporter->text, entity ? text_at(&trace->entities, entity) : "(no uid)");
	buffer_add_string(&exporter->text, title ? " " : "");
	buffer_add_string(&exporter->text, text_at(&trace->messages, title));
	return cli_string(&exporter->text);
}

static const char *group_title(struct chrome_export *exporter, uint32_t index)
{
	const struct trace *trace = exporter->trace;
	const struct entity *entity = entity_at(trace, index);
	const struct trace_process *process = process_at(trace, entity->process);
	struct buffer *text = &exporter->text;

	if (!entity->process)
		return "entities";
	text->size = 0;
	buffer_add_string(text,
			  entity->kind == ENTITY_THREAD ? "green threads of " : "workers of ");
	buffer_add_string(text, text_at(&trace->messages, process->program));
	buffer_add_string(text, process->program ? " " : "");
	buffer_add_string(text, text_at(&trace->tags, process->tag));
	return cli_string(text);
}

static void open_record(struct chrome_export *exporter, const char *phase, const char *name,
			uint32_t entity, int64_t time)
{
	struct emitter *out = &exporter->out;

	emit_open(out, NULL, '{');
	emit_text(out, "ph", phase);
	emit_text(out, "name", name);
	emit_text(out, "cat", *phase == 'M' ? "__metadata" : CATEGORY);
	emit_integer(out, "pid", group_of(exporter->trace, entity));
	emit_integer(out, "tid", entity + 1);
	emit_fixed(out, "ts", time, 3);
}

/* With one argument, or none if `value` is empty. */
static void close_record(struct chrome_export *exporter, const char *key, const char *value)
{
	emit_open(&exporter->out, "args", '{');
	if (*value)
		emit_text(&exporter->out, key, value);
	emit_close(&exporter->out, '}');
	emit_close(&exporter->out, '}');
}

static void name_track(struct chrome_export *exporter, uint32_t entity)
{
	uint32_t group = group_of(exporter->trace, entity);

	if (exporter->named_tracks[entity])
		return;
	if (!exporter->named_groups[group]) {
		open_record(exporter, "M", "process_name", entity, 0);
		close_record(exporter, "name", group_title(exporter, entity));
	}
	open_record(exporter, "M", "thread_name", entity, 0);
	close_record(exporter, "name", title_of(exporter, entity));
	exporter->named_tracks[entity] = exporter->named_groups[group] = true;
}

/*
 * A viewer adds start and length as doubles, and drops a slice that seems to begin inside the one
 * before. Where rounding would do that, the length gives up a tenth of a nanosecond.
 */
static void open_slice(struct chrome_export *exporter, const char *name, uint32_t entity,
		       int64_t start, int64_t end)
{
	bool spills = (double)start / 1e3 + (double)(end - start) / 1e3 > (double)end / 1e3;

	open_record(exporter, "X", name, entity, start);
	if (spills)
		emit_fixed(&exporter->out, "dur", (__int128)(end - start) * 10 - 1, 4);
	else
		emit_fixed(&exporter->out, "dur", end - start, 3);
}

static const char *uid_of(const struct chrome_export *exporter, uint32_t entity)
{
	return text_at(&exporter->trace->entities, entity);
}

static void write_worker_interval(void *context, const struct worker_interval *interval)
{
	struct chrome_export *exporter = context;
	const char *activity = activity_names[interval->activity];

	if (!exporter->chosen[interval->worker])
		return;
	name_track(exporter, interval->worker);
	open_slice(exporter, interval->thread ? title_of(exporter, interval->thread) : activity,
		   interval->worker, interval->start, interval->end);
	close_record(exporter, "state", interval->thread ? activity : "");
}

static void write_instant(struct chrome_export *exporter, const struct trace_event *event)
{
	const struct trace *trace = exporter->trace;

	name_track(exporter, event->entity);
	open_record(exporter, "I", text_at(&trace->names, event->name), event->entity, event->time);
	emit_text(&exporter->out, "s", "t");
	close_record(exporter, "msg", text_at(&trace->messages, event->message));
}

static void write_state(void *context, const struct trace_event *entry, int64_t end)
{
	struct chrome_export *exporter = context;
	const struct trace *trace = exporter->trace;
	enum role role = role_of(trace, entry->name);

	if (!exporter->chosen[entry->entity] || is_worker_state(role))
		return;
	if (end == entry->time && (role == ROLE_DEAD || role == ROLE_STATE))
		return write_instant(exporter, entry);
	name_track(exporter, entry->entity);
	open_slice(exporter, text_at(&trace->names, entry->name), entry->entity, entry->time, end);
	if (is_on_cpu(role))
		close_record(exporter, "worker", uid_of(exporter, entry->source));
	else
		close_record(exporter, role == ROLE_RUNNABLE ? "waker" : "msg",
			     text_at(&trace->messages, entry->message));
}

/* An arrow must leave from a slice that starts at its time, so it gets one of no length. */
static void write_arrow(struct chrome_export *exporter, const struct trace_event *wake,
			const struct trace_event *turn)
{
	const struct trace *trace = exporter->trace;
	int waker = trace_find_entity(trace, entity_at(trace, wake->entity)->process,
				      text_at(&trace->messages, wake->message));

	if (waker <= 0 || !exporter->chosen[waker])
		return;
	name_track(exporter, waker);
	open_slice(exporter, "wake", waker, wake->time, wake->time);
	close_record(exporter, "woken", uid_of(exporter, wake->entity));

	open_record(exporter, "s", "wake", waker, wake->time);
	emit_integer(&exporter->out, "id", wake - trace->events);
	emit_close(&exporter->out, '}');

	open_record(exporter, "f", "wake", turn->entity, turn->time);
	emit_integer(&exporter->out, "id", wake - trace->events);
	emit_text(&exporter->out, "bp", "e");
	emit_close(&exporter->out, '}');
}

static void write_arrows(struct chrome_export *exporter)
{
	const struct trace *trace = exporter->trace;
	/* By entity, an index plus 1. */
	size_t *wakes = must(calloc(trace->entities.count, sizeof(*wakes)));

	for (size_t i = 0; i < trace->count; i++) {
		const struct trace_event *event = &trace->events[i];
		enum role role = role_of(trace, event->name);

		if (!exporter->chosen[event->entity] || !is_state(role))
			continue;
		/* Its turn may find it suspended or throttled. The arrow then ends there. */
		if (wakes[event->entity] && role != ROLE_DEAD)
			write_arrow(exporter, &trace->events[wakes[event->entity] - 1], event);
		wakes[event->entity] = role == ROLE_RUNNABLE && event->message ? i + 1 : 0;
	}
	free(wakes);
}

static void write_all(const struct trace_request *request, FILE *stream)
{
	const struct trace *trace = &request->trace;
	struct chrome_export exporter = {
		.trace = trace,
		.chosen = request->entities,
		.out.stream = stream,
		.named_tracks = must_array(trace->entities.count, bool),
		.named_groups = must(calloc(trace->processes.count, 2 * sizeof(bool))),
	};
	struct emitter *out = &exporter.out;

	emit_open(out, NULL, '{');
	emit_text(out, "displayTimeUnit", "ns");
	emit_open(out, "otherData", '{');
	emit_text(out, "origin", format_fixed(trace->origin, 9).text);
	emit_fixed(out, "dropped", trace->dropped, 0);
	emit_close(out, '}');
	emit_open(out, "traceEvents", '[');
	/* First: DevTools points an arrow at the end that it reads last. */
	write_arrows(&exporter);
	intervals_walk_workers(trace, write_worker_interval, &exporter);
	intervals_walk_states(trace, write_state, &exporter);
	for (size_t i = 0; i < trace->count; i++)
		if (exporter.chosen[trace->events[i].entity] &&
		    !is_state(role_of(trace, trace->events[i].name)))
			write_instant(&exporter, &trace->events[i]);
	emit_close(out, ']');
	emit_end(out);
	free(exporter.named_tracks);
	free(exporter.named_groups);
	buffer_free(&exporter.text);
}

/* By way of a temporary file, since the JSON is several times the size of the trace. */
static void write_file(const struct trace_request *request)
{
	FILE *draft = tmpfile();

	if (!draft)
		cli_die("cannot make a temporary file: %m; write to standard output instead");
	write_all(request, draft);
	if (fflush(draft) || ferror(draft))
		cli_die("cannot write a temporary file: %m; write to standard output instead");

	size_t size = ftello(draft);
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fileno(draft), 0);

	save_bytes(request->output, must(bytes == MAP_FAILED ? NULL : bytes), size);
	munmap(bytes, size);
	fclose(draft);
}

int command_trace_export(int argc, char **argv)
{
	static struct trace_request request;

	request_parse(&request, argc, argv, TAKES_OUTPUT, help);
	if (!request.output && cli_is_terminal(stdout))
		cli_die_usage("name a file with -o, or -o - for the terminal");
	request.trace.keep_messages = true;
	request_read(&request);
	if (request.output && strcmp(request.output, "-") != 0)
		write_file(&request);
	else
		write_all(&request, stdout);
	return EXIT_SUCCESS;
}
