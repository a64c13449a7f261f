/* The use of each tenant over time, and the gaps in the recording. */
#include "tools/grunning/cli/moment.h"
#include "tools/grunning/report/output.h"

#include <inttypes.h>

#define TENANT_COLUMNS 5
#define GAP_ROWS_MAX 20

static const struct cell_key *cell_at(const struct timeline *timeline, uint32_t index)
{
	return intern_key(&timeline->cells, index);
}

static int64_t value_at(const struct timeline *timeline, uint32_t index)
{
	return *(const int64_t *)intern_value(&timeline->cells, index);
}

/* By their peaks: a tenant that was busy for a moment may be small over the whole recording. */
static size_t choose_tenants(const struct view *view, uint32_t *chosen)
{
	const struct timeline *timeline = &view->sides[NEW].timeline;
	int64_t *peaks = must_array(view->accounts.nodes.count, int64_t);
	size_t count = 0;

	for (uint32_t i = 0; i < timeline->cells.count; i++)
		if (cell_at(timeline, i)->series >= 0)
			peaks[cell_at(timeline, i)->series] =
				max64(peaks[cell_at(timeline, i)->series], value_at(timeline, i));
	for (; count < TENANT_COLUMNS; count++) {
		uint32_t best = 0;

		for (uint32_t node = 1; node < view->accounts.nodes.count; node++)
			best = peaks[node] > peaks[best] ? node : best;
		if (!best)
			break;
		chosen[count] = best;
		peaks[best] = 0;
	}
	free(peaks);
	return count;
}

/* Time is shown as a share of one core, so that a step which has a gap compares with the others. */
static void add_rate(struct table *table, const struct view *view, int64_t value, int64_t covered)
{
	table_cells(table, strcmp(view->unit, "nanoseconds") ? format_value(value, view->unit).text
							     : format_percent(value, covered).text);
}

static void add_gap(struct table *table, const struct gap *gap, const char *clock)
{
	char note[128], dropped[64] = "";

	if (gap->dropped)
		snprintf(dropped, sizeof(dropped), ": %" PRId64 " window%s dropped", gap->dropped,
			 gap->dropped == 1 ? "" : "s");
	if (gap->process)
		snprintf(dropped + strlen(dropped), sizeof(dropped) - strlen(dropped),
			 " by process %" PRId64, gap->process);
	snprintf(note, sizeof(note), "gap of %s%s", format_time(gap->end - gap->start).text,
		 dropped);
	table_cells(table, format_clock(gap->start, clock).text);
	for (unsigned column = 2; column < table->columns; column++)
		table_cells(table, "-");
	table_cells(table, note);
}

void history_print(const struct view *view)
{
	const struct timeline *timeline = &view->sides[NEW].timeline;
	const struct gap *gaps = (const struct gap *)timeline->gaps.bytes;
	size_t gap_count = timeline->gaps.size / sizeof(*gaps), gaps_shown = 0;
	int64_t *steps = timeline_steps(timeline);
	const char *clock =
		steps[timeline->steps.count - 1] - steps[0] >= 86400 * SECOND ? "%F %T" : "%T";
	bool has_os = view->has_details && view_is_exact(view);
	uint32_t tenants[TENANT_COLUMNS];
	size_t count = choose_tenants(view, tenants);
	struct table table = { 0 };

	table_headings(&table, "-TIME", "ALL");
	for (size_t i = 0; i < count; i++)
		table_column(&table, view_path(view, tenants[i]), true);
	table_headings(&table, "REST");
	if (has_os)
		table_headings(&table, "OS");
	table_headings(&table, "-");
	for (const int64_t *step = steps; step < steps + timeline->steps.count; step++) {
		int64_t covered = timeline_covered(timeline, *step),
			lost = timeline_value(timeline, *step, SERIES_LOST);
		int64_t rest = timeline_value(timeline, *step, SERIES_TOTAL);
		char note[64] = "";

		for (; gaps_shown < (size_t)min64(gap_count, GAP_ROWS_MAX) &&
		       gaps[gaps_shown].start <= *step;
		     gaps_shown++)
			add_gap(&table, &gaps[gaps_shown], clock);
		table_cells(&table, format_clock(*step, clock).text);
		add_rate(&table, view, rest, covered);
		for (size_t i = 0; i < count; i++) {
			add_rate(&table, view, timeline_value(timeline, *step, tenants[i]),
				 covered);
			rest -= timeline_value(timeline, *step, tenants[i]);
		}
		add_rate(&table, view, max64(rest, 0), covered);
		if (has_os)
			add_rate(&table, view, timeline_value(timeline, *step, SERIES_OS), covered);
		if (lost)
			snprintf(note, sizeof(note), "%" PRId64 " samples lost", lost);
		table_cells(&table, note);
	}
	for (; gaps_shown < (size_t)min64(gap_count, GAP_ROWS_MAX); gaps_shown++)
		add_gap(&table, &gaps[gaps_shown], clock);
	putchar('\n');
	table_print(&table, stdout);
	if (gaps_shown < gap_count)
		printf("and %zu more gaps; --json lists all\n", gap_count - gaps_shown);
	free(steps);
}

void history_add_json(const struct view *view, json_t *object)
{
	const struct timeline *timeline = &view->sides[NEW].timeline;
	json_t *list = json_array(), *gaps = json_array();
	json_t **tenants = must_array(timeline->steps.count, json_t *);
	int64_t *steps = timeline_steps(timeline);

	for (const int64_t *step = steps; step < steps + timeline->steps.count; step++) {
		json_t *row = json_object(), *accounts = json_array();

		json_put(row, "start_ns", json_integer(*step));
		json_put(row, "covered_ns", json_integer(timeline_covered(timeline, *step)));
		json_put(row, "total", json_integer(timeline_value(timeline, *step, SERIES_TOTAL)));
		json_put(row, "lost", json_integer(timeline_value(timeline, *step, SERIES_LOST)));
		json_put(row, "os_ns", json_integer(timeline_value(timeline, *step, SERIES_OS)));
		json_put(row, "accounts", accounts);
		json_push(list, row);
		tenants[intern_find(&timeline->steps, step, sizeof(*step))] = accounts;
	}
	for (uint32_t i = 0; i < timeline->cells.count; i++) {
		const struct cell_key *cell = cell_at(timeline, i);

		if (cell->series >= 0 && value_at(timeline, i))
			json_push(tenants[intern_find(&timeline->steps, &cell->step_start,
						      sizeof(int64_t))],
				  json_pack("{so sI}", "path",
					    json_text(view_path(view, cell->series)), "total",
					    (json_int_t)value_at(timeline, i)));
	}
	buffer_for_each(const struct gap, gap, timeline->gaps)
		json_push(gaps, json_pack("{sI sI sI so}", "start_ns", (json_int_t)gap->start,
					  "end_ns", (json_int_t)gap->end, "dropped",
					  (json_int_t)gap->dropped, "pid",
					  gap->process ? json_integer(gap->process) : json_null()));
	json_put(object, "step_ns", json_integer(timeline->step));
	json_put(object, "steps", list);
	json_put(object, "gaps", gaps);
	free(tenants);
	free(steps);
}
