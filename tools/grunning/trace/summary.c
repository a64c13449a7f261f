/* `grunning trace summary`: what is in a trace, and where its time went. */
#include "probes/trace/analysis/intervals.h"
#include "tools/grunning/trace/plot.h"
#include "tools/grunning/trace/request.h"

#include <inttypes.h>
#include <time.h>

#define BARS_MAX 30

static const char help[] =
	"Usage: grunning trace summary [OPTION]... FILE...\n"
	"List the types of entity, the events, the time in each state, and the green\n"
	"threads that ran longest.\n"
	"\n" HELP_ENTITIES
	"  -n, --limit N       list N threads in the table (20); 0 lists all\n" HELP_JSON HELP_SVG
		HELP_END;

/* Of a type, a name or a thread. */
struct event_total {
	uint32_t index;
	int64_t events, entities;
	int64_t first, last;
	__int128 nanos; /* in the state; for a thread, running */
	int64_t syscall, runnable, waiting, slices;
};

struct total_list {
	struct event_total *all;
	size_t count;
};

struct trace_summary {
	const struct trace_request *request;
	const struct trace *trace;
	struct total_list types, names, states, threads;
	int64_t events;
};

static struct total_list new_totals(size_t count)
{
	struct total_list totals = { must_array(count, struct event_total), count };

	for (size_t i = 0; i < count; i++)
		totals.all[i].index = i;
	return totals;
}

static void count_event(struct event_total *total, int64_t time)
{
	if (!total->events++)
		total->first = time;
	total->last = time;
}

static void count_events(struct trace_summary *summary)
{
	const struct trace *trace = summary->trace;
	bool *seen = must(calloc(trace->entities.count, sizeof(*seen)));

	for (size_t i = 0; i < trace->count; i++) {
		const struct trace_event *event = &trace->events[i];

		if (!summary->request->entities[event->entity])
			continue;

		struct event_total *type =
			&summary->types.all[entity_at(trace, event->entity)->type];

		summary->events++;
		type->entities += !seen[event->entity];
		seen[event->entity] = true;
		count_event(type, event->time);
		count_event(&summary->names.all[event->name], event->time);
	}
	free(seen);
}

static void add_state(void *context, const struct trace_event *entry, int64_t end)
{
	struct trace_summary *summary = context;
	enum role role = role_of(summary->trace, entry->name);
	int64_t nanos = end - entry->time;

	if (!summary->request->entities[entry->entity] || is_worker_state(role) ||
	    role == ROLE_DEAD)
		return;
	summary->states.all[entry->name].events++;
	summary->states.all[entry->name].nanos += nanos;
	if (entity_at(summary->trace, entry->entity)->kind != ENTITY_THREAD)
		return;

	struct event_total *thread = &summary->threads.all[entry->entity];

	thread->events++;
	thread->slices += role == ROLE_RUNNING;
	thread->nanos += role == ROLE_RUNNING ? nanos : 0;
	thread->syscall += role == ROLE_SYSCALL ? nanos : 0;
	thread->runnable += role == ROLE_RUNNABLE ? nanos : 0;
	thread->waiting += role == ROLE_WAITING ? nanos : 0;
}

static int by_weight(const void *left, const void *right)
{
	const struct event_total *a = left, *b = right;

	if (a->nanos != b->nanos)
		return a->nanos < b->nanos ? 1 : -1;
	if (a->events != b->events)
		return a->events < b->events ? 1 : -1;
	if (a->first != b->first)
		return a->first < b->first ? -1 : 1;
	return a->index < b->index ? -1 : 1;
}

/* Drops those that never occur. */
static void rank(struct total_list *totals)
{
	qsort(totals->all, totals->count, sizeof(struct event_total), by_weight);
	while (totals->count && !totals->all[totals->count - 1].events)
		totals->count--;
}

static void measure(struct trace_summary *summary)
{
	summary->types = new_totals(summary->trace->types.count);
	summary->names = new_totals(summary->trace->names.count);
	summary->states = new_totals(summary->trace->names.count);
	summary->threads = new_totals(summary->trace->entities.count);
	count_events(summary);
	intervals_walk_states(summary->trace, add_state, summary);
	rank(&summary->types);
	rank(&summary->names);
	rank(&summary->states);
	rank(&summary->threads);
}

/* A time before 1980 counts from something else. */
static void describe(const struct trace_summary *summary, char *text, size_t size)
{
	const struct trace *trace = summary->trace;
	time_t start = trace->origin / SECOND;
	char date[48] = "";
	struct tm parts;

	if (gmtime_r(&start, &parts) && parts.tm_year >= 80)
		strftime(date, sizeof(date), " from %F %T UTC", &parts);
	snprintf(text, size, "%" PRId64 " event%s in %zu file%s, over %s%s; %" PRIu64 " dropped",
		 summary->events, summary->events == 1 ? "" : "s", trace->files,
		 trace->files == 1 ? "" : "s", format_time(trace->span).text, date, trace->dropped);
}

static void print_counts(const struct total_list *totals, const struct intern *texts, bool of_types)
{
	struct table table = { 0 };

	table_headings(&table, of_types ? "-TYPE" : "-EVENT");
	if (of_types)
		table_headings(&table, "ENTITIES");
	table_headings(&table, of_types ? "EVENTS" : "COUNT", "FIRST", "LAST");
	for (const struct event_total *total = totals->all; total < totals->all + totals->count;
	     total++) {
		const char *text = text_at(texts, total->index);

		table_cells(&table, *text ? text : "(no uid)");
		if (of_types)
			table_cells(&table, format_integer(total->entities).text);
		table_cells(&table, format_integer(total->events).text,
			    format_moment(total->first, MICROSECOND).text,
			    format_moment(total->last, MICROSECOND).text);
	}
	putchar('\n');
	table_print(&table, stdout);
}

static void print_states(const struct trace_summary *summary)
{
	struct table table = { 0 };

	table_headings(&table, "-STATE", "STAYS", "TIME", "MEAN");
	for (size_t i = 0; i < summary->states.count; i++) {
		const struct event_total *state = &summary->states.all[i];

		table_cells(&table, text_at(&summary->trace->names, state->index),
			    format_integer(state->events).text, format_time(state->nanos).text,
			    format_time(state->nanos / state->events).text);
	}
	putchar('\n');
	table_print(&table, stdout);
}

static void print_threads(const struct trace_summary *summary)
{
	const struct trace *trace = summary->trace;
	size_t shown = min64(summary->threads.count, summary->request->limit);
	struct buffer space = { 0 };
	struct table table = { 0 };

	table_headings(&table, "-THREAD", "-NAME", "RUNNING", "SYSCALL", "RUNNABLE", "WAITING",
		       "SLICES");
	for (size_t i = 0; i < shown; i++) {
		const struct event_total *thread = &summary->threads.all[i];

		table_cells(&table, trace_label(trace, thread->index, &space),
			    text_at(&trace->messages, entity_at(trace, thread->index)->title),
			    format_time(thread->nanos).text, format_time(thread->syscall).text,
			    format_time(thread->runnable).text, format_time(thread->waiting).text,
			    format_integer(thread->slices).text);
	}
	putchar('\n');
	table_print(&table, stdout);
	if (shown < summary->threads.count)
		printf("and %zu more; --limit 0 lists all\n", summary->threads.count - shown);
	buffer_free(&space);
}

static void emit_counts(struct emitter *out, const struct total_list *totals,
			const struct intern *texts, bool of_types)
{
	emit_open(out, of_types ? "types" : "events", '[');
	for (const struct event_total *total = totals->all; total < totals->all + totals->count;
	     total++) {
		emit_open(out, NULL, '{');
		emit_text(out, of_types ? "type" : "event", text_at(texts, total->index));
		if (of_types)
			emit_integer(out, "entities", total->entities);
		emit_integer(out, "count", total->events);
		emit_seconds(out, "first", total->first);
		emit_seconds(out, "last", total->last);
		emit_close(out, '}');
	}
	emit_close(out, ']');
}

static void print_json(const struct trace_summary *summary)
{
	const struct trace *trace = summary->trace;
	struct emitter out = { .stream = stdout };

	emit_begin(&out, trace);
	emit_integer(&out, "files", trace->files);
	emit_integer(&out, "count", summary->events);
	emit_seconds(&out, "span", trace->span);
	emit_counts(&out, &summary->types, &trace->types, true);
	emit_counts(&out, &summary->names, &trace->names, false);
	emit_open(&out, "states", '[');
	for (size_t i = 0; i < summary->states.count; i++) {
		const struct event_total *state = &summary->states.all[i];

		emit_open(&out, NULL, '{');
		emit_text(&out, "state", text_at(&trace->names, state->index));
		emit_integer(&out, "count", state->events);
		emit_seconds(&out, "sum", state->nanos);
		emit_close(&out, '}');
	}
	emit_close(&out, ']');
	emit_open(&out, "threads", '[');
	for (size_t i = 0; i < summary->threads.count; i++) {
		const struct event_total *thread = &summary->threads.all[i];

		emit_open(&out, NULL, '{');
		emit_entity(&out, trace, thread->index);
		emit_seconds(&out, "running", thread->nanos);
		emit_seconds(&out, "syscall", thread->syscall);
		emit_seconds(&out, "runnable", thread->runnable);
		emit_seconds(&out, "waiting", thread->waiting);
		emit_integer(&out, "slices", thread->slices);
		emit_close(&out, '}');
	}
	emit_close(&out, ']');
	emit_end(&out);
}

static void draw(const struct trace_summary *summary, const char *overall)
{
	const struct event_total *names = summary->names.all, *states = summary->states.all;
	const struct intern *texts = &summary->trace->names;
	size_t shown = min64(summary->names.count, BARS_MAX);
	struct plot plot = { 0 };

	plot_title(&plot, shown < summary->names.count ? "Most frequent events" : "Events",
		   overall);
	for (size_t i = 0; i < shown; i++)
		plot_bar(&plot, text_at(texts, names[i].index),
			 (double)names[i].events / (double)names->events, COLOR_BLUE,
			 format_integer(names[i].events).text);

	shown = states->nanos ? min64(summary->states.count, BARS_MAX) : 0;
	if (shown)
		plot_title(&plot,
			   shown < summary->states.count ? "Longest states" : "Time in states",
			   "summed over entities");
	for (size_t i = 0; i < shown; i++)
		plot_bar(&plot, text_at(texts, states[i].index),
			 (double)states[i].nanos / (double)states->nanos, COLOR_GREEN,
			 format_time(states[i].nanos).text);
	plot_save(&plot, summary->request->svg);
}

int command_trace_summary(int argc, char **argv)
{
	static struct trace_request request;
	static struct trace_summary summary = { .request = &request, .trace = &request.trace };
	char overall[256];

	request_parse(&request, argc, argv, TAKES_LIMIT | TAKES_JSON | TAKES_SVG, help);
	request_read(&request);
	measure(&summary);
	describe(&summary, overall, sizeof(overall));
	if (request.svg)
		draw(&summary, overall);
	if (request.json) {
		print_json(&summary);
	} else if (request_wants_text(&request)) {
		puts(overall);
		if (summary.events) {
			print_counts(&summary.types, &request.trace.types, true);
			print_counts(&summary.names, &request.trace.names, false);
		}
		if (summary.states.count)
			print_states(&summary);
		if (summary.threads.count)
			print_threads(&summary);
	}
	return EXIT_SUCCESS;
}
