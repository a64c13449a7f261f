/* `grunning trace duration`: how long at least one range was open. */
#include "tools/grunning/trace/request.h"

static const char help[] =
	"Usage: grunning trace duration --from EVENT --to EVENT [OPTION]... FILE...\n"
	"       grunning trace duration --state STATE [OPTION]... FILE...\n"
	"Print the seconds in which any entity was between two events. Time in which\n"
	"ranges overlap counts once.\n"
	"\n" HELP_RANGE HELP_ENTITIES
	"      --json          also print the sum, the peak concurrency and the ranges\n" HELP_END
	"\n"
	"Examples:\n"
	"  grunning trace duration --from launch_start --to launch_stop --type task *.prof\n"
	"  grunning trace duration --state 'wait:*' --uid thread.64 run.trace\n";

static void print_json(const struct trace *trace, const struct ranges *ranges,
		       const struct range_totals *totals)
{
	struct emitter out = { .stream = stdout };
	static struct buffer label;

	emit_begin(&out, trace);
	emit_seconds(&out, "duration", totals->covered);
	emit_seconds(&out, "sum", totals->sum);
	emit_integer(&out, "peak_concurrency", totals->peak);
	emit_integer(&out, "unclosed", ranges->unclosed);
	emit_open(&out, "ranges", '[');
	for (size_t i = 0; i < ranges->count; i++) {
		emit_open(&out, NULL, '{');
		emit_text(&out, "uid", trace_label(trace, ranges->all[i].entity, &label));
		emit_seconds(&out, "start", ranges->all[i].start);
		emit_seconds(&out, "end", ranges->all[i].end);
		emit_close(&out, '}');
	}
	emit_close(&out, ']');
	emit_end(&out);
}

int command_trace_duration(int argc, char **argv)
{
	static struct trace_request request;
	static struct ranges ranges;

	request_parse(&request, argc, argv, TAKES_RANGE | TAKES_JSON, help);
	if (!request_has_range(&request))
		cli_die_usage("give --from EVENT and --to EVENT, or --state STATE");
	request_read(&request);
	request_ranges(&request, &ranges);

	struct range_totals totals = ranges_total(&ranges);

	if (request.json)
		print_json(&request.trace, &ranges, &totals);
	else
		puts(format_fixed(totals.covered, 9).text);
	return EXIT_SUCCESS;
}
