/* `grunning trace concurrency`: how many ranges were open, over time. */
#include "tools/grunning/trace/plot.h"
#include "tools/grunning/trace/request.h"

static const char help[] =
	"Usage: grunning trace concurrency [OPTION]... FILE...\n"
	"Show how many entities were between two events, or in a state, over time.\n"
	"The default is --state running.\n"
	"\n" HELP_RANGE HELP_ENTITIES HELP_STEP HELP_JSON HELP_SVG HELP_END "\n"
	"Examples:\n"
	"  grunning trace concurrency --state runnable --svg queue.svg run.trace\n"
	"  grunning trace concurrency --from exec_start --to exec_stop --step 1m *.prof\n";

struct levels {
	struct bins bins;
	double *mean, *peak;
};

static void add_level(void *context, int64_t start, int64_t end, size_t level)
{
	struct levels *levels = context;
	const struct bins *bins = &levels->bins;

	for (size_t bin = bin_of(bins, start); bin < bins->count && bin_start(bins, bin) < end;
	     bin++) {
		levels->mean[bin] += (double)level * (double)bin_overlap(bins, bin, start, end);
		if ((double)level > levels->peak[bin])
			levels->peak[bin] = (double)level;
	}
}

/* Free `mean` alone. */
static struct levels measure(const struct trace_request *request, const struct ranges *ranges,
			     bool for_plot)
{
	struct levels levels = { .bins = request_bins(request, ranges->all[0].start,
						      ranges->ends[ranges->count - 1], for_plot) };
	const struct bins *bins = &levels.bins;

	levels.mean = must_array(2 * bins->count, double);
	levels.peak = levels.mean + bins->count;
	ranges_sweep(ranges, add_level, &levels);
	for (size_t bin = 0; bin < bins->count; bin++)
		levels.mean[bin] /= (double)(bin_end(bins, bin) - bin_start(bins, bin));
	return levels;
}

/* From the first start to the last end. */
static double mean_of(const struct ranges *ranges, const struct range_totals *totals)
{
	return (double)totals->sum /
	       (double)max64(ranges->ends[ranges->count - 1] - ranges->all[0].start, 1);
}

static void print_table(const struct levels *levels, const char *overall)
{
	const struct bins *bins = &levels->bins;
	struct table table = { 0 };
	char mean[32];

	table_headings(&table, "SECONDS", "MEAN", "PEAK");
	for (size_t bin = 0; bin < bins->count; bin++) {
		snprintf(mean, sizeof(mean), "%.3f", levels->mean[bin]);
		table_cells(&table, format_moment(bin_start(bins, bin), bins->step).text, mean,
			    format_integer((int64_t)levels->peak[bin]).text);
	}
	table_print(&table, stdout);
	printf("\n%s\n", overall);
}

static void print_json(const struct trace *trace, const struct levels *levels,
		       const struct ranges *ranges, const struct range_totals *totals)
{
	struct emitter out = { .stream = stdout };

	emit_begin(&out, trace);
	emit_integer(&out, "peak", totals->peak);
	emit_real(&out, "mean", mean_of(ranges, totals));
	emit_seconds(&out, "step", levels->bins.step);
	emit_open(&out, "steps", '[');
	for (size_t bin = 0; bin < levels->bins.count; bin++) {
		emit_open(&out, NULL, '{');
		emit_seconds(&out, "start", bin_start(&levels->bins, bin));
		emit_real(&out, "mean", levels->mean[bin]);
		emit_integer(&out, "peak", (int64_t)levels->peak[bin]);
		emit_close(&out, '}');
	}
	emit_close(&out, ']');
	emit_end(&out);
}

static void draw(const struct trace_request *request, const struct ranges *ranges,
		 const char *overall)
{
	struct levels levels = measure(request, ranges, true);
	struct plot_series series[] = {
		{ "peak", COLOR_SKY, levels.peak, true },
		{ "mean", COLOR_BLUE, levels.mean, true },
	};
	struct buffer title = { 0 };
	struct plot plot = { 0 };
	char subtitle[192];

	buffer_add_string(&title, "Concurrency of ");
	request_describe_range(request, &title);
	snprintf(subtitle, sizeof(subtitle), "%s; in steps of %s", overall,
		 format_time(levels.bins.step).text);
	plot_title(&plot, cli_string(&title), subtitle);
	plot_legend(&plot, series, ARRAY_SIZE(series));
	plot_steps(&plot, &levels.bins, series, ARRAY_SIZE(series), "entities");
	plot_save(&plot, request->svg);
	buffer_free(&title);
	free(levels.mean);
}

int command_trace_concurrency(int argc, char **argv)
{
	static struct trace_request request;
	static struct ranges ranges;
	char overall[96];

	request_parse(&request, argc, argv, TAKES_RANGE | TAKES_STEP | TAKES_JSON | TAKES_SVG,
		      help);
	request_read(&request);
	if (!request_has_range(&request)) {
		if (intern_find(&request.trace.names, "running", strlen("running")) < 0)
			cli_die_usage(
				"no thread runs in this trace; give --from and --to, or --state");
		request.states = (struct word_list){ { "running" }, 1 };
	}
	request_ranges(&request, &ranges);

	struct range_totals totals = ranges_total(&ranges);

	snprintf(overall, sizeof(overall), "peak %zu, mean %.3f, ranges %zu", totals.peak,
		 mean_of(&ranges, &totals), ranges.count);
	if (request.svg)
		draw(&request, &ranges, overall);
	if (request_wants_text(&request)) {
		struct levels levels = measure(&request, &ranges, false);

		if (request.json)
			print_json(&request.trace, &levels, &ranges, &totals);
		else
			print_table(&levels, overall);
		free(levels.mean);
	}
	return EXIT_SUCCESS;
}
