/* `grunning trace rate`: events a second, over time. */
#include "tools/grunning/trace/plot.h"
#include "tools/grunning/trace/request.h"

static const char help[] =
	"Usage: grunning trace rate [OPTION]... FILE...\n"
	"Show events a second, over time.\n"
	"\n"
	"      --event EVENT   count this event or state in a column of its own, for up to\n"
	"                      8 columns; the default is one column of all events\n" HELP_ENTITIES
		HELP_STEP HELP_JSON HELP_SVG HELP_END "\n"
	"Example:\n"
	"  grunning trace rate --event running --event 'wait:*' --svg rate.svg run.trace\n";

struct columns {
	unsigned count;
	const char *headings[PLOT_SERIES_MAX];
	uint8_t *of_name; /* by name: a bit for each column that counts it */
	int64_t totals[PLOT_SERIES_MAX];
	int64_t first, last;
};

_Static_assert(PLOT_SERIES_MAX <= 8, "a byte of columns");

struct counts {
	struct bins bins;
	double *values; /* column after column */
};

static unsigned columns_of(const struct trace_request *request, const struct columns *columns,
			   const struct trace_event *event)
{
	return request->entities[event->entity] ? columns->of_name[event->name] : 0;
}

static void choose_columns(const struct trace_request *request, struct columns *columns)
{
	const struct trace *trace = &request->trace;
	const struct word_list *events = &request->events;

	*columns = (struct columns){
		.count = events->count ?: 1,
		.of_name = must(calloc(trace->names.count + 1, 1)),
		.first = -1,
	};
	for (unsigned i = 0; i < columns->count; i++) {
		bool *names = select_names(
			trace, &(struct word_list){ { events->words[i] }, events->count != 0 });

		columns->headings[i] = events->count ? events->words[i] : "events";
		for (uint32_t name = 0; name < trace->names.count; name++)
			columns->of_name[name] |= names[name] << i;
		free(names);
	}
	for (size_t i = 0; i < trace->count; i++) {
		unsigned bits = columns_of(request, columns, &trace->events[i]);

		if (bits && columns->first < 0)
			columns->first = trace->events[i].time;
		if (bits)
			columns->last = trace->events[i].time;
		for (; bits; bits &= bits - 1)
			columns->totals[__builtin_ctz(bits)]++;
	}
	if (columns->first < 0)
		cli_die(trace->count ? "no chosen entity has such an event"
				     : "there are no events");
}

/* All steps are whole: a last one that stopped at the last event would overstate its rate. */
static struct counts count(const struct trace_request *request, const struct columns *columns,
			   bool for_plot)
{
	const struct trace *trace = &request->trace;
	struct bins bins = request_bins(request, columns->first, columns->last + 1, for_plot);
	double *values = must(calloc(columns->count * bins.count, sizeof(*values)));

	if (__builtin_add_overflow(bin_start(&bins, bins.count - 1), bins.step, &bins.end))
		bins.end = INT64_MAX;
	for (size_t i = 0; i < trace->count; i++) {
		const struct trace_event *event = &trace->events[i];

		for (unsigned bits = columns_of(request, columns, event); bits; bits &= bits - 1)
			values[__builtin_ctz(bits) * bins.count + bin_of(&bins, event->time)]++;
	}
	return (struct counts){ bins, values };
}

static double per_second(const struct bins *bins, double events)
{
	return events * SECOND / (double)bins->step;
}

static void print_table(const struct columns *columns, const struct counts *counts)
{
	const struct bins *bins = &counts->bins;
	int decimals = 0;
	struct table table = { 0 };
	char text[96];

	for (int64_t step = bins->step; step > SECOND / 10; step /= 10)
		decimals++;
	table_headings(&table, "SECONDS");
	for (unsigned i = 0; i < columns->count; i++) {
		snprintf(text, sizeof(text), "%.64s/s", columns->headings[i]);
		table_column(&table, text, true);
	}
	for (size_t bin = 0; bin < bins->count; bin++) {
		table_cells(&table, format_moment(bin_start(bins, bin), bins->step).text);
		for (unsigned i = 0; i < columns->count; i++) {
			snprintf(text, sizeof(text), "%.*f", decimals,
				 per_second(bins, counts->values[i * bins->count + bin]));
			table_cells(&table, text);
		}
	}
	table_cells(&table, "count");
	for (unsigned i = 0; i < columns->count; i++)
		table_cells(&table, format_integer(columns->totals[i]).text);
	table_print(&table, stdout);
}

static void print_json(const struct trace *trace, const struct columns *columns,
		       const struct counts *counts)
{
	const struct bins *bins = &counts->bins;
	struct emitter out = { .stream = stdout };

	emit_begin(&out, trace);
	emit_seconds(&out, "step", bins->step);
	emit_open(&out, "series", '[');
	for (unsigned i = 0; i < columns->count; i++) {
		emit_open(&out, NULL, '{');
		emit_text(&out, "event", columns->headings[i]);
		emit_integer(&out, "count", columns->totals[i]);
		emit_open(&out, "steps", '[');
		for (size_t bin = 0; bin < bins->count; bin++) {
			double events = counts->values[i * bins->count + bin];

			emit_open(&out, NULL, '{');
			emit_seconds(&out, "start", bin_start(bins, bin));
			emit_integer(&out, "count", (int64_t)events);
			emit_real(&out, "rate", per_second(bins, events));
			emit_close(&out, '}');
		}
		emit_close(&out, ']');
		emit_close(&out, '}');
	}
	emit_close(&out, ']');
	emit_end(&out);
}

static void draw(const struct trace_request *request, const struct columns *columns)
{
	struct counts counts = count(request, columns, true);
	const struct bins *bins = &counts.bins;
	struct plot_series series[PLOT_SERIES_MAX];
	struct plot plot = { 0 };
	char subtitle[96];

	for (size_t i = 0; i < columns->count * bins->count; i++)
		counts.values[i] = per_second(bins, counts.values[i]);
	for (unsigned i = 0; i < columns->count; i++)
		series[i] = (struct plot_series){ columns->headings[i], (enum color)i,
						  counts.values + i * bins->count,
						  columns->count == 1 };
	snprintf(subtitle, sizeof(subtitle), "in steps of %s", format_time(bins->step).text);
	plot_title(&plot, "Rate of events", subtitle);
	plot_legend(&plot, series, columns->count);
	plot_steps(&plot, bins, series, columns->count, "events a second");
	plot_save(&plot, request->svg);
	free(counts.values);
}

int command_trace_rate(int argc, char **argv)
{
	static struct trace_request request;
	static struct columns columns;

	request_parse(&request, argc, argv, TAKES_EVENT | TAKES_STEP | TAKES_JSON | TAKES_SVG,
		      help);
	if (request.events.count > PLOT_SERIES_MAX)
		cli_die_usage("--event may be given at most %d times", PLOT_SERIES_MAX);
	request_read(&request);
	choose_columns(&request, &columns);
	if (request.svg)
		draw(&request, &columns);
	if (request_wants_text(&request)) {
		struct counts counts = count(&request, &columns, false);

		if (request.json)
			print_json(&request.trace, &columns, &counts);
		else
			print_table(&columns, &counts);
		free(counts.values);
	}
	return EXIT_SUCCESS;
}
