/* A report for people. */
#include "tools/grunning/cli/moment.h"
#include "tools/grunning/report/output.h"

#include <inttypes.h>

#define OVERVIEW_ROWS 20
#define COMPARISON_ROWS 10

/*
 * Each table is made by one function that is called for every row, and before that with no row for
 * the headings. So a column's heading and its cell are on one line.
 */
struct table_maker {
	const struct report *report;
	const struct view *view;
	enum grouping grouping;
	struct table table;
	bool at_headings;
	bool has_executions;
};

static void put(struct table_maker *maker, const char *heading, struct words cell)
{
	table_add(&maker->table, (const char *[]){ maker->at_headings ? heading : cell.text, NULL },
		  maker->at_headings);
}

static void put_value(struct table_maker *maker, const char *heading, const char *share_heading,
		      int64_t value)
{
	put(maker, heading, format_value(value, maker->view->unit));
	if (share_heading)
		put(maker, share_heading, format_percent(value, maker->view->sides[NEW].total));
}

static struct words format_bound(const char *sign, int64_t nanos, bool is_known)
{
	struct words words = { "-" };

	if (is_known)
		snprintf(words.text, sizeof(words.text), "%s%.40s", sign, format_time(nanos).text);
	return words;
}

static void put_executions(struct table_maker *maker, const struct path_usage *usage)
{
	put(maker, "RUNS", format_integer(usage->executions));
	put(maker, "CPU/RUN", format_bound("", usage_mean(usage), usage->executions));
	put(maker, "P99", format_bound("<", usage_p99(usage), usage->executions));
}

static void put_accounts(struct table_maker *maker, const struct report_row *row)
{
	const struct exact_usage *exact = row->exact ?: &(struct exact_usage){ 0 };
	bool is_account = maker->grouping == BY_ACCOUNT;

	put_value(maker, "SAMPLED", "SHARE", row->of[NEW].total);
	if (is_account)
		put_value(maker, "SELF", NULL, row->of[NEW].self);
	if (!maker->view->sides[NEW].has_ledger)
		return;

	/* Samples with no account include threads that the ledger does not charge. */
	bool comparable =
		view_is_exact(maker->view) && !exact->partial && (row->id || !row->of[NEW].self);

	put(maker, "EXACT CPU",
	    format_bound(exact->partial ? ">=" : "", exact->usage.cpu_ns, exact->is_known));
	if (is_account)
		put(maker, "SEEN",
		    format_percent(row->of[NEW].total, comparable ? exact->usage.cpu_ns : 0));
	if (maker->has_executions)
		put_executions(maker, &exact->usage);
}

static void put_states(struct table_maker *maker, const struct report_row *row)
{
	const struct view *view = maker->view;

	for (int part = 0; part < TIME_PARTS; part++) {
		int64_t new = usage_part(row_usage(row, NEW), part),
			base = view_scaled(view, usage_part(row_usage(row, BASE), part));

		put(maker, time_part_headings[part],
		    view->has_base ? format_change(new - base, "nanoseconds") : format_time(new));
	}
}

/* The share is of the larger side, so that it is never past 100%. */
static void put_comparison(struct table_maker *maker, int64_t new, int64_t base)
{
	const struct view *view = maker->view;
	int64_t whole = max64(view->sides[NEW].total, view_scaled(view, view->sides[BASE].total));

	base = view_scaled(view, base);
	put_value(maker, "BASE", NULL, base);
	put_value(maker, "NEW", NULL, new);
	put(maker, "CHANGE", format_change(new - base, view->unit));
	put(maker, "SHARE", format_percent(new - base, max64(whole, max64(new, base))));
}

static void put_changed_accounts(struct table_maker *maker, const struct report_row *row)
{
	const struct path_usage *new = row_usage(row, NEW), *base = row_usage(row, BASE);
	const struct view *view = maker->view;

	if (!view_is_exact(view))
		return put_comparison(maker, row->of[NEW].total, row->of[BASE].total);
	put_comparison(maker, new->cpu_ns, base->cpu_ns);
	if (!maker->has_executions)
		return;

	struct effects effects =
		changes_of_row(&maker->report->changes, view, maker->grouping, row);
	struct words runs, cost;

	snprintf(runs.text, sizeof(runs.text), "%" PRId64 " -> %" PRId64,
		 view_scaled(view, base->executions), new->executions);
	snprintf(cost.text, sizeof(cost.text), "%.20s -> %.20s",
		 format_bound("", usage_mean(base), base->executions).text,
		 format_bound("", usage_mean(new), new->executions).text);
	put(maker, "RUNS", runs);
	put(maker, "CPU/RUN", cost);
	put(maker, "BY COUNT", format_change((__int128)effects.by_count, view->unit));
	put(maker, "BY COST", format_change((__int128)effects.by_cost, view->unit));
}

static void put_figures(struct table_maker *maker, const struct report_row *row)
{
	const struct view *view = maker->view;
	const struct amount *new = &row->of[NEW], *base = &row->of[BASE];

	switch (maker->grouping) {
	case BY_ACCOUNT:
	case BY_NAME:
		return view->has_base ? put_changed_accounts(maker, row) : put_accounts(maker, row);
	case BY_STATE:
		return put_states(maker, row);
	case BY_FUNCTION:
		if (view->has_base) {
			put_comparison(maker, new->self, base->self);
			return put(maker, "WITH CALLEES",
				   format_change(new->total - view_scaled(view, base->total),
						 view->unit));
		}
		put_value(maker, "SELF", "SELF%", new->self);
		return put_value(maker, "TOTAL", "TOTAL%", new->total);
	default:
		return view->has_base ? put_comparison(maker, new->total, base->total)
				      : put_value(maker, "SAMPLED", "SHARE", new->total);
	}
}

static void put_row(struct table_maker *maker, const struct report_row *row)
{
	static const char *const headings[] = { "-ACCOUNT",
						"-THREAD",
						"-FUNCTION",
						"-REASON",
						"-NAME",
						"-ACCOUNT",
						[BY_CALLER] = "-CALLER" };

	put_figures(maker, row);
	if (maker->grouping == BY_THREAD)
		put(maker, "ID", row->id ? format_integer(row->id) : (struct words){ "-" });
	if (maker->at_headings)
		table_headings(&maker->table, headings[maker->grouping]);
	else if (maker->grouping == BY_ACCOUNT || maker->grouping == BY_STATE)
		table_cells(&maker->table, row->id ? view_path(maker->view, row->id) : "(all)");
	else
		table_cells(&maker->table, *row->name ? row->name : "(none)");
}

static void print_table(const struct report *report, enum grouping grouping, size_t limit)
{
	if (grouping == BY_TIME)
		return history_print(&report->view);

	struct report_rows rows = aggregate(&report->view, grouping, limit);
	struct table_maker maker = { report, &report->view, grouping, .at_headings = true };

	for (size_t i = 0; i < rows.count; i++)
		maker.has_executions |= row_usage(&rows.rows[i], NEW)->executions ||
					row_usage(&rows.rows[i], BASE)->executions;
	put_row(&maker, &(struct report_row){ .name = "" });
	maker.at_headings = false;
	for (size_t i = 0; i < rows.count; i++)
		put_row(&maker, &rows.rows[i]);
	putchar('\n');
	table_print(&maker.table, stdout);
	if (rows.left_out && grouping == BY_CALLER)
		printf("and %zu more\n", rows.left_out);
	else if (rows.left_out)
		printf("%sand %zu more; --by %s lists all%s\n", cli_style(stdout, STYLE_DIM),
		       rows.left_out, grouping_names[grouping], cli_style(stdout, STYLE_PLAIN));
	rows_free(&rows);
}

static void print_fact(const char *before, const char *text, const char *after)
{
	if (!*text)
		return;
	fputs(before, stdout);
	cli_print_text(stdout, text);
	fputs(after, stdout);
}

static void print_windows(const struct view_side *side)
{
	const struct timeline *timeline = &side->timeline;
	size_t gaps = timeline->gaps.size / sizeof(struct gap);
	int64_t dropped = 0, end = 0;

	buffer_for_each(const struct gap, gap, timeline->gaps)
		dropped = value_sum(dropped, gap->dropped);
	buffer_for_each(const struct window, span, timeline->spans)
		end = span->end;
	printf("Windows:  %zu", side->files);
	if (end)
		printf(", from %s to %s", format_clock(side->start_ns, "%F %T").text,
		       format_clock(end, "%F %T %Z").text);
	if (gaps)
		printf("; %s%zu gap%s, %" PRId64 " dropped%s", cli_style(stdout, STYLE_WARNING),
		       gaps, gaps == 1 ? "" : "s", dropped, cli_style(stdout, STYLE_PLAIN));
	if (side->unreadable)
		printf("; %zu left out", side->unreadable);
	putchar('\n');
}

static void print_side(const struct view *view, enum side which, const char *title)
{
	const struct view_side *side = &view->sides[which];

	printf("%-10s%s", title, format_value(side->total, view->unit).text);
	print_fact(" of ", view->type, "");
	print_fact(" under ", view->options.function ?: "", "");
	if (side->duration_ns > 0)
		printf(" in %s", format_time(side->duration_ns).text);
	if (which == BASE && view->scale != 1)
		printf("; scaled by %.3g to the same length", view->scale);
	putchar('\n');
	if (side->files + side->unreadable > 1)
		print_windows(side);
}

static void print_summary(const struct report *report)
{
	const struct view *view = &report->view;
	const struct view_side *new = &view->sides[NEW], *base = &view->sides[BASE];
	int64_t lost = value_sum(new->lost, base->lost);

	for (size_t i = 0; i < report->changes.count; i++)
		print_fact(i ? "Also:     " : "Change:   ", report->changes.list[i].text, "\n");
	if (view->has_base && !report->changes.count)
		puts("Change:   none stands out");
	print_fact("Command:  ", view->command, "\n");
	print_side(view, NEW, view->has_base ? "New:" : "Total:");
	if (view->has_base)
		print_side(view, BASE, "Base:");
	printf("Samples:  %" PRId64, value_sum(new->taken, base->taken));
	print_fact(" of ", view->event, "");
	print_fact(" by the ", view->sampler, " sampler");
	printf("; %s%" PRId64 " lost%s, %" PRId64 " with a truncated stack\n",
	       lost ? cli_style(stdout, STYLE_BAD) : "", lost, cli_style(stdout, STYLE_PLAIN),
	       value_sum(new->truncated, base->truncated));
}

static bool is_in_overview(const struct view *view, enum grouping grouping)
{
	switch (grouping) {
	case BY_TIME:
		return view->sides[NEW].timeline.windows.size > sizeof(struct window) &&
		       !view->has_base;
	case BY_CALLER:
		return view->options.function;
	case BY_NAME: /* if there are tenants with kinds below them */
		return view->has_details && !view->options.depth && !*view->options.account &&
		       view->accounts.nodes.count > tree_node(&view->accounts, 0)->children + 1;
	case BY_ACCOUNT:
		return view->accounts.nodes.count > 1;
	case BY_STATE:
		return view->has_details && *view->options.account;
	case BY_REASON:
		return has_labels(&view->reasons);
	default:
		return view->calls.nodes.count > 1 && !view->options.function;
	}
}

void report_print_tables(const struct report *report)
{
	static const enum grouping overview[] = { BY_CALLER,  BY_TIME,	 BY_NAME,    BY_STATE,
						  BY_ACCOUNT, BY_REASON, BY_FUNCTION };
	const struct view *view = &report->view;

	print_summary(report);
	if (report->by >= 0)
		return print_table(report, report->by, report->limit);
	for (size_t i = 0; i < ARRAY_SIZE(overview); i++)
		if (is_in_overview(view, overview[i]))
			print_table(report, overview[i],
				    report->limit
					    ?: overview[i] == BY_CALLER ? 0
				       : view->has_base			? COMPARISON_ROWS
									: OVERVIEW_ROWS);
}
