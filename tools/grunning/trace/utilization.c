/* `grunning trace utilization`: what each worker spent its time on. */
#include "probes/trace/analysis/intervals.h"
#include "tools/grunning/trace/plot.h"
#include "tools/grunning/trace/request.h"

#include <ctype.h>

#define LANES_MAX 64

static const char help[] =
	"Usage: grunning trace utilization [OPTION]... FILE...\n"
	"Show how long each worker ran threads, was in the scheduler, and was idle.\n"
	"The last row is for the processors, which spare workers do not add to.\n"
	"With a range, each entity counts as a worker: running inside its ranges, and\n"
	"idle outside them. That suits traces that have no workers, such as RADICAL's.\n"
	"\n" HELP_RANGE HELP_ENTITIES HELP_STEP HELP_JSON HELP_SVG HELP_END "\n"
	"Example:\n"
	"  grunning trace utilization --svg workers.svg run.trace\n";

struct worker_row {
	const struct trace *trace; /* for qsort() */
	uint32_t entity;
	int64_t nanos[ACTIVITIES];
	int64_t start, end;
	double *shares; /* of each bin, activity after activity; NULL if it is not drawn */
};

struct utilization {
	const struct trace_request *request;
	struct ranges ranges; /* empty unless they stand in for workers */
	struct buffer list;
	struct worker_row *workers;
	size_t count;
	uint32_t *of_entity; /* an index plus 1 */
	int64_t start, end;
	__int128 totals[ACTIVITIES], total;
	struct bins bins;

	/* If every process says how many it has, and no workers were left out. */
	size_t processors;
	__int128 of_processors[ACTIVITIES], capacity;
};

static void walk_ranges(struct utilization *usage, worker_visitor *visit)
{
	const struct ranges *ranges = &usage->ranges;
	uint32_t entities = usage->request->trace.entities.count;
	int64_t *free_since = must(calloc(entities, sizeof(*free_since)));
	int64_t start = ranges->all[0].start, end = ranges->ends[ranges->count - 1];

	for (uint32_t i = 0; i < entities; i++)
		free_since[i] = -1;
	for (const struct range *range = ranges->all; range < ranges->all + ranges->count;
	     range++) {
		int64_t since = max64(free_since[range->entity], start);

		visit(usage, &(struct worker_interval){ range->entity, 0, ACTIVITY_IDLE, since,
							range->start });
		visit(usage, &(struct worker_interval){ range->entity, 0, ACTIVITY_RUNNING,
							range->start, range->end });
		free_since[range->entity] = range->end;
	}
	for (uint32_t i = 0; i < entities; i++)
		if (free_since[i] >= 0)
			visit(usage,
			      &(struct worker_interval){ i, 0, ACTIVITY_IDLE, free_since[i], end });
	free(free_since);
}

static void walk(struct utilization *usage, worker_visitor *visit)
{
	if (usage->ranges.count)
		walk_ranges(usage, visit);
	else
		intervals_walk_workers(&usage->request->trace, visit, usage);
}

static void add_to_totals(void *context, const struct worker_interval *interval)
{
	struct utilization *usage = context;
	uint32_t *index = &usage->of_entity[interval->worker];

	if (!usage->request->entities[interval->worker])
		return;
	if (!*index) {
		struct worker_row worker = { .trace = &usage->request->trace,
					     .entity = interval->worker,
					     .start = interval->start };

		must_add(&usage->list, &worker, sizeof(worker));
		usage->workers = (struct worker_row *)usage->list.bytes;
		*index = ++usage->count;
	}
	usage->workers[*index - 1].nanos[interval->activity] += interval->end - interval->start;
	usage->workers[*index - 1].end = interval->end;
	usage->totals[interval->activity] += interval->end - interval->start;
	usage->total += interval->end - interval->start;
	usage->start = min64(usage->start, interval->start);
	usage->end = max64(usage->end, interval->end);
}

static void add_to_bins(void *context, const struct worker_interval *interval)
{
	struct utilization *usage = context;
	const struct bins *bins = &usage->bins;
	uint32_t index = usage->of_entity[interval->worker];
	double *shares = index ? usage->workers[index - 1].shares : NULL;

	for (size_t bin = bin_of(bins, interval->start);
	     shares && bin < bins->count && bin_start(bins, bin) < interval->end; bin++)
		shares[interval->activity * bins->count + bin] +=
			(double)bin_overlap(bins, bin, interval->start, interval->end) /
			(double)bin_overlap(bins, bin, usage->start, usage->end);
}

/* worker.2 comes before worker.10. */
static int by_uid(const void *left, const void *right)
{
	const struct worker_row *a = left, *b = right;
	const struct trace *trace = a->trace;

	return (int)entity_at(trace, a->entity)->process - (int)entity_at(trace, b->entity)->process
		       ?: strverscmp(text_at(&trace->entities, a->entity),
				     text_at(&trace->entities, b->entity));
}

/*
 * A worker that is idle or in a blocking call holds no processor. So the processors of a process
 * are idle for whatever time none of its workers ran or scheduled, while it had any.
 */
static void count_processors(struct utilization *usage)
{
	const struct trace *trace = &usage->request->trace;
	const struct worker_row *worker = usage->workers, *last = worker + usage->count;

	while (worker < last) {
		uint32_t process = entity_at(trace, worker->entity)->process;
		unsigned count = process_at(trace, process)->processors;
		int64_t start = INT64_MAX, end = 0;

		if (!count) {
			usage->processors = 0;
			return;
		}
		for (; worker < last && entity_at(trace, worker->entity)->process == process;
		     worker++) {
			start = min64(start, worker->start);
			end = max64(end, worker->end);
		}
		usage->processors += count;
		usage->capacity += (__int128)count * (end - start);
	}

	static const int busy[] = { ACTIVITY_RUNNING, ACTIVITY_SCHEDULER, ACTIVITY_LOST };
	__int128 left = usage->capacity;

	for (size_t i = 0; i < ARRAY_SIZE(busy); i++)
		left -= usage->of_processors[busy[i]] =
			usage->totals[busy[i]] < left ? usage->totals[busy[i]] : left;
	usage->of_processors[ACTIVITY_IDLE] = left;
}

static void measure(struct utilization *usage)
{
	const struct trace_request *request = usage->request;

	usage->of_entity = must_array(request->trace.entities.count, uint32_t);
	usage->start = INT64_MAX;
	walk(usage, add_to_totals);
	if (!usage->count)
		cli_die("there are no workers %s; say what counts as running with --from and --to, "
			"or --state",
			request->uids.count || request->types.count ? "among the chosen entities"
								    : "in this trace");
	qsort(usage->workers, usage->count, sizeof(*usage->workers), by_uid);
	for (size_t i = 0; i < usage->count; i++)
		usage->of_entity[usage->workers[i].entity] = i + 1;
	if (!usage->ranges.count && !request->uids.count && !request->types.count)
		count_processors(usage);
}

static bool is_shown(const struct utilization *usage, int activity)
{
	return usage->totals[activity] || activity == ACTIVITY_RUNNING ||
	       activity == ACTIVITY_IDLE ||
	       (activity == ACTIVITY_SCHEDULER && !usage->ranges.count);
}

static int64_t total_of(const struct worker_row *worker)
{
	int64_t total = 0;

	for (int i = 0; i < ACTIVITIES; i++)
		total += worker->nanos[i];
	return total;
}

static void print_table(const struct utilization *usage)
{
	struct buffer space = { 0 };
	struct table table = { 0 };

	table_headings(&table, usage->ranges.count ? "-ENTITY" : "-WORKER");
	for (int i = 0; i < ACTIVITIES; i++) {
		char heading[16] = "";

		for (size_t at = 0; activity_names[i][at]; at++)
			heading[at] = (char)toupper(activity_names[i][at]);
		if (is_shown(usage, i)) {
			table_headings(&table, heading, "%");
		}
	}
	table_headings(&table, "TOTAL");
	for (size_t row = 0; row < usage->count; row++) {
		const struct worker_row *worker = &usage->workers[row];

		table_cells(&table, trace_label(worker->trace, worker->entity, &space));
		for (int i = 0; i < ACTIVITIES; i++)
			if (is_shown(usage, i))
				table_cells(
					&table, format_time(worker->nanos[i]).text,
					format_percent(worker->nanos[i], total_of(worker)).text);
		table_cells(&table, format_time(total_of(worker)).text);
	}

	const __int128 *sums = usage->processors ? usage->of_processors : usage->totals;
	__int128 whole = usage->processors ? usage->capacity : usage->total;
	char name[48];

	snprintf(name, sizeof(name), "processors (%zu)", usage->processors);
	table_cells(&table, usage->processors ? name : "all");
	for (int i = 0; i < ACTIVITIES; i++)
		if (is_shown(usage, i))
			table_cells(&table, format_time(sums[i]).text,
				    format_percent(sums[i], whole).text);
	table_cells(&table, format_time(whole).text);
	table_print(&table, stdout);
	buffer_free(&space);
}

static void print_json(const struct utilization *usage)
{
	struct emitter out = { .stream = stdout };

	emit_begin(&out, &usage->request->trace);
	for (int i = 0; i < ACTIVITIES; i++)
		emit_seconds(&out, activity_names[i], usage->totals[i]);
	emit_seconds(&out, "total", usage->total);
	if (usage->processors) {
		emit_open(&out, "processors", '{');
		emit_integer(&out, "count", usage->processors);
		for (int i = 0; i < ACTIVITIES; i++)
			emit_seconds(&out, activity_names[i], usage->of_processors[i]);
		emit_seconds(&out, "total", usage->capacity);
		emit_close(&out, '}');
	}
	emit_open(&out, "workers", '[');
	for (size_t row = 0; row < usage->count; row++) {
		const struct worker_row *worker = &usage->workers[row];

		emit_open(&out, NULL, '{');
		emit_entity(&out, worker->trace, worker->entity);
		for (int i = 0; i < ACTIVITIES; i++)
			emit_seconds(&out, activity_names[i], worker->nanos[i]);
		emit_seconds(&out, "total", total_of(worker));
		emit_close(&out, '}');
	}
	emit_close(&out, ']');
	emit_end(&out);
}

static size_t list_series(const struct utilization *usage, const struct worker_row *worker,
			  struct plot_series *series)
{
	static const enum color colors[ACTIVITIES] = { COLOR_BLUE, COLOR_SKY, COLOR_ORANGE,
						       COLOR_PALE, COLOR_PINK };
	size_t count = 0;

	for (int i = 0; i < ACTIVITIES; i++)
		if (is_shown(usage, i))
			series[count++] =
				(struct plot_series){ activity_names[i], colors[i],
						      worker->shares + i * usage->bins.count,
						      true };
	return count;
}

static void draw(struct utilization *usage)
{
	size_t lanes = min64(usage->count, LANES_MAX);
	struct buffer title = { 0 }, space = { 0 };
	struct plot_series series[ACTIVITIES];
	struct plot plot = { 0 };
	char subtitle[192];

	usage->bins = request_bins(usage->request, usage->start, usage->end, true);
	for (size_t i = 0; i < lanes; i++)
		usage->workers[i].shares = must_array(ACTIVITIES * usage->bins.count, double);
	if (usage->end > usage->start)
		walk(usage, add_to_bins);

	buffer_add_string(&title,
			  usage->ranges.count ? "Utilization by " : "Utilization of workers");
	request_describe_range(usage->request, &title);
	snprintf(subtitle, sizeof(subtitle), "%s running; %zu of %zu shown, in steps of %s",
		 (usage->processors
			  ? format_percent(usage->of_processors[ACTIVITY_RUNNING], usage->capacity)
			  : format_percent(usage->totals[ACTIVITY_RUNNING], usage->total))
			 .text,
		 lanes, usage->count, format_time(usage->bins.step).text);
	plot_title(&plot, cli_string(&title), subtitle);
	plot_legend(&plot, series, list_series(usage, usage->workers, series));
	for (struct worker_row *worker = usage->workers; worker < usage->workers + lanes;
	     worker++) {
		plot_lane(&plot, &usage->bins, series, list_series(usage, worker, series),
			  trace_label(worker->trace, worker->entity, &space),
			  format_percent(worker->nanos[ACTIVITY_RUNNING], total_of(worker)).text);
		free(worker->shares);
	}
	plot_time_axis(&plot, &usage->bins);
	plot_save(&plot, usage->request->svg);
	buffer_free(&title);
	buffer_free(&space);
}

int command_trace_utilization(int argc, char **argv)
{
	static struct trace_request request;
	static struct utilization usage = { .request = &request };

	request_parse(&request, argc, argv, TAKES_RANGE | TAKES_STEP | TAKES_JSON | TAKES_SVG,
		      help);
	if (request.step && !request.svg)
		cli_die_usage("--step is for the plot, and needs --svg");
	request_read(&request);
	if (request_has_range(&request))
		request_ranges(&request, &usage.ranges);
	measure(&usage);
	if (request.svg)
		draw(&usage);
	if (request.json)
		print_json(&usage);
	else if (request_wants_text(&request))
		print_table(&usage);
	return EXIT_SUCCESS;
}
