/* `grunning report`: a profile as tables, JSON, folded stacks or a flame graph. */
#include "tools/grunning/cli/table.h"

#include "base/compiler.h"
#include "probes/profiler/format/pprof.h"
#include "tools/grunning/cli/format.h"
#include "tools/grunning/cli/options.h"
#include "tools/grunning/cli/terminal.h"
#include "tools/grunning/commands.h"
#include "tools/grunning/report/aggregate.h"

#include <inttypes.h>
#include <sys/stat.h>

#define OVERVIEW_ROWS 20

static const char help[] =
	"Usage: grunning report FILE [OPTION]...\n"
	"Show a pprof profile, from grunning, Go or another tool. FILE - is standard input.\n"
	"\n"
	"      --by WHAT       one whole table: account, thread, function or reason\n"
	"      --account PATH  only this account and those below it\n"
	"      --value TYPE    which of the profile's values, such as samples or alloc_space\n"
	"  -n, --limit ROWS    at most this many rows in a table\n"
	"      --json          print JSON instead of tables\n"
	"      --folded        print one line for each stack, with --by in front\n"
	"      --html OUT      write a flame graph: one file, for any browser\n"
	"\n"
	"Examples:\n"
	"  grunning report cpu.pb.gz\n"
	"  grunning report cpu.pb.gz --by function --account tenant-a/q17\n"
	"  grunning report cpu.pb.gz --html flame.html\n";

static const char *const json_keys[] = { "accounts", "threads", "functions", "reasons" };

struct report_options {
	const char *file, *account, *value, *html;
	int by; /* an enum grouping, or -1 */
	int64_t limit;
	bool json, folded;
};

static struct report_options parse(int argc, char **argv)
{
	struct report_options request = { 0 };
	const char *by = NULL;
	const struct cli_option options[] = {
		{ "--by", 0, &by, take_text },
		{ "--account", 0, &request.account, take_text },
		{ "--value", 0, &request.value, take_text },
		{ "--limit", 'n', &request.limit, take_count },
		{ "--json", .into = &request.json },
		{ "--folded", .into = &request.folded },
		{ "--html", 0, &request.html, take_text },
		{ 0 },
	};
	char **files = cli_parse(argc, argv, options, false, help);

	request.by = by ? cli_choice("--by", by, grouping_names) : -1;
	request.file = files[0];
	if (!files[0])
		cli_die_usage("name a profile to read");
	if (files[1])
		cli_die_usage("it reads one profile, but '%s' is a second", files[1]);
	if (request.json && request.folded)
		cli_die_usage("choose one of --json and --folded");
	return request;
}

static struct words format_value(int64_t value, const char *unit)
{
	if (!strcmp(unit, "nanoseconds"))
		return format_time(value);
	return strcmp(unit, "bytes") ? format_integer(value) : format_bytes(value);
}

static const char *type_name(const struct view *view)
{
	return profile_string(view->profile, view->profile->types[view->type].name);
}

/* Whether a table would say anything. */
static bool has_grouping(const struct view *view, enum grouping grouping)
{
	if (grouping == BY_ACCOUNT)
		return view->accounts.nodes.count > 1;
	for (size_t i = 0; i < view->sample_count; i++) {
		const struct view_sample *sample = &view->samples[i];

		if (grouping == BY_FUNCTION || (grouping == BY_REASON && sample->reason) ||
		    (grouping == BY_THREAD && (sample->thread || sample->thread_id)))
			return true;
	}
	return false;
}

static const char *path_of(struct view *view, const struct report_row *row, struct buffer *path)
{
	path->size = 0;
	tree_path(&view->accounts, &view->names, row->id, '/', buffer_add_string, path);
	return cli_string(path);
}

/* The first rows of a tree would be one tenant's queries, so keep its heaviest rows instead. */
static void keep_heaviest(struct report_row *rows, size_t count, size_t limit)
{
	int64_t *totals = must(calloc(count, sizeof(*totals)));
	size_t kept = 0, ties = 0;

	for (size_t i = 0; i < count; i++)
		totals[i] = rows[i].total;

	int64_t least = nth_largest(totals, count, limit - 1);

	for (size_t i = 0; i < limit; i++)
		ties += totals[i] == least;
	for (size_t i = 0; i < count; i++) {
		bool tied = rows[i].total == least && ties;

		ties -= tied;
		if (tied || rows[i].total > least)
			rows[kept++] = rows[i];
	}
	free(totals);
}

struct rows {
	struct report_row *rows;
	size_t count;
	size_t left_out;
};

static struct rows select_rows(struct view *view, enum grouping grouping, size_t limit)
{
	struct rows selected = { 0 };

	selected.rows = aggregate(view, grouping, &selected.count);
	if (limit && limit < selected.count) {
		if (grouping == BY_ACCOUNT)
			keep_heaviest(selected.rows, selected.count, limit);
		selected.left_out = selected.count - limit;
		selected.count = limit;
	}
	return selected;
}

static void add_value(struct table *table, const struct view *view, int64_t value)
{
	table_cells(table, format_value(value, view->unit).text,
		    format_percent(value, view->total).text);
}

static void add_exact(struct table *table, const struct view *view, const struct report_row *row)
{
	const struct profile_account *exact = tree_node(&view->accounts, row->id)->exact;
	bool comparable = !strcmp(type_name(view), "cpu") && !strcmp(view->unit, "nanoseconds");
	char text[64] = "-";

	if (exact)
		snprintf(text, sizeof(text), "%s%s", exact->partial ? ">=" : "",
			 format_time(exact->cpu_ns).text);
	table_cells(table, text);

	/* Samples with no account include threads that the ledger does not charge. */
	comparable = comparable && exact && !exact->partial && (row->id || !row->self);
	table_cells(table, format_percent(row->total, comparable ? exact->cpu_ns : 0).text);
}

static void tabulate_accounts(struct table *table, struct view *view, struct rows rows)
{
	bool has_ledger = view->profile->accounts.count;
	struct buffer path = { 0 };

	table_headings(table, "SAMPLED", "SHARE", "SELF");
	if (has_ledger) {
		table_headings(table, "EXACT CPU", "SEEN");
	}
	table_headings(table, "-ACCOUNT");
	for (const struct report_row *row = rows.rows; row < rows.rows + rows.count; row++) {
		add_value(table, view, row->total);
		table_cells(table, format_value(row->self, view->unit).text);
		if (has_ledger)
			add_exact(table, view, row);
		table_cells(table, row->id ? path_of(view, row, &path) : "(all)");
	}
	buffer_free(&path);
}

static void tabulate_functions(struct table *table, const struct view *view, struct rows rows)
{
	table_headings(table, "SELF", "SELF%", "TOTAL", "TOTAL%", "-FUNCTION");
	for (const struct report_row *row = rows.rows; row < rows.rows + rows.count; row++) {
		add_value(table, view, row->self);
		add_value(table, view, row->total);
		table_cells(table, row->name);
	}
}

static void tabulate_labels(struct table *table, const struct view *view, struct rows rows,
			    bool threads)
{
	table_headings(table, "SAMPLED", "SHARE");
	if (threads)
		table_headings(table, "ID");
	table_headings(table, threads ? "-THREAD" : "-REASON");
	for (const struct report_row *row = rows.rows; row < rows.rows + rows.count; row++) {
		add_value(table, view, row->total);
		if (threads)
			table_cells(table, row->id ? format_integer(row->id).text : "-");
		table_cells(table, *row->name ? row->name : "(none)");
	}
}

static void print_table(struct view *view, enum grouping grouping, size_t limit)
{
	struct rows rows = select_rows(view, grouping, limit);
	struct table table = { 0 };

	if (grouping == BY_ACCOUNT)
		tabulate_accounts(&table, view, rows);
	else if (grouping == BY_FUNCTION)
		tabulate_functions(&table, view, rows);
	else
		tabulate_labels(&table, view, rows, grouping == BY_THREAD);
	putchar('\n');
	table_print(&table, stdout);
	if (rows.left_out)
		printf("%sand %zu more; --by %s lists all%s\n", cli_style(stdout, STYLE_DIM),
		       rows.left_out, grouping_names[grouping], cli_style(stdout, STYLE_PLAIN));
	free(rows.rows);
}

static void print_fact(const char *before, const char *text, const char *after)
{
	if (!*text)
		return;
	fputs(before, stdout);
	cli_print_text(stdout, text);
	fputs(after, stdout);
}

static void print_summary(const struct view *view)
{
	const struct profile *profile = view->profile;

	print_fact("Command:  ", profile_string(profile, profile->command), "\n");
	printf("Total:    %s", format_value(view->total, view->unit).text);
	print_fact(" of ", type_name(view), "");
	if (profile->duration_ns > 0)
		printf(" in %s", format_time(profile->duration_ns).text);
	printf("\nSamples:  %" PRId64, view->taken);
	print_fact(" of ", profile_string(profile, profile->event), "");
	print_fact(" by the ", profile_string(profile, profile->sampler), " sampler");
	printf("; %s%" PRIu64 " lost%s, %" PRId64 " with a truncated stack\n",
	       view->lost ? cli_style(stdout, STYLE_BAD) : "", view->lost,
	       cli_style(stdout, STYLE_PLAIN), view->truncated);
}

static void print_tables(struct view *view, const struct report_options *request)
{
	static const enum grouping overview[] = { BY_ACCOUNT, BY_REASON, BY_FUNCTION };

	print_summary(view);
	if (request->by >= 0) {
		print_table(view, request->by, request->limit);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(overview); i++)
		if (has_grouping(view, overview[i]))
			print_table(view, overview[i],
				    request->limit ? request->limit : OVERVIEW_ROWS);
}

static json_t *row_json(struct view *view, enum grouping grouping, const struct report_row *row)
{
	json_t *object = json_object();
	struct buffer path = { 0 };

	if (grouping == BY_ACCOUNT)
		json_put(object, "path", json_text(path_of(view, row, &path)));
	else
		json_put(object, "name", json_text(row->name));
	if (grouping == BY_THREAD)
		json_put(object, "id", json_integer(row->id));
	json_put(object, "total", json_integer(row->total));
	json_put(object, "self", json_integer(row->self));
	json_put(object, "samples", json_integer(row->samples));
	if (grouping == BY_ACCOUNT) {
		const struct profile_account *exact = tree_node(&view->accounts, row->id)->exact;

		json_put(object, "exact",
			 exact ? json_pack("{sI sI sb}", "cpu_ns", (json_int_t)exact->cpu_ns,
					   "running_ns", (json_int_t)exact->running_ns, "partial",
					   exact->partial != 0)
			       : json_null());
	}
	buffer_free(&path);
	return object;
}

static void print_json(struct view *view, const struct report_options *request)
{
	const struct profile *profile = view->profile;
	json_t *report = json_object();

	json_put(report, "kind", json_text(profile_string(profile, profile->kind)));
	json_put(report, "command", json_text(profile_string(profile, profile->command)));
	json_put(report, "sampler", json_text(profile_string(profile, profile->sampler)));
	json_put(report, "event", json_text(profile_string(profile, profile->event)));
	json_put(report, "start_ns", json_integer(profile->start_ns));
	json_put(report, "duration_ns", json_integer(profile->duration_ns));
	json_put(report, "type", json_text(type_name(view)));
	json_put(report, "unit", json_text(view->unit));
	json_put(report, "total", json_integer(view->total));
	json_put(report, "samples", json_integer(view->taken));
	json_put(report, "lost", json_integer((json_int_t)view->lost));
	json_put(report, "truncated", json_integer(view->truncated));
	for (int grouping = 0; grouping < GROUPINGS; grouping++) {
		if (request->by >= 0 && request->by != grouping)
			continue;

		struct rows rows = { 0 };
		json_t *list = json_array();

		if (grouping == BY_ACCOUNT || has_grouping(view, grouping))
			rows = select_rows(view, grouping, request->limit);
		for (size_t i = 0; i < rows.count; i++)
			json_push(list, row_json(view, grouping, &rows.rows[i]));
		json_put(report, json_keys[grouping], list);
		free(rows.rows);
	}
	json_print(report);
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static void write_html(struct view *view, const struct report_options *request)
{
	const char *command = profile_string(view->profile, view->profile->command);
	const char *path = request->html;
	struct problem why;

	if (is_same_file(request->file, path))
		cli_die("--html %s would overwrite the profile", path);
	if (flame_write(view, request->by < 0 ? BY_ACCOUNT : request->by,
			*command ? command : basename(request->file), path, &why))
		cli_die("%s", why.text);
}

int command_report(int argc, char **argv)
{
	struct report_options request = parse(argc, argv);
	struct profile *profile;
	struct problem why;
	static struct view view;

	cli_progress("reading %s", request.file);
	if (pprof_read(&profile, request.file, &why) ||
	    view_open(&view, profile, request.value, request.account, &why))
		cli_die("%s: %s", request.file, why.text);
	cli_progress_end();

	if (request.html)
		write_html(&view, &request);
	if (request.folded)
		fold(&view, request.by < 0 ? BY_FUNCTION : request.by, stdout);
	else if (request.json)
		print_json(&view, &request);
	else if (!request.html)
		print_tables(&view, &request);
	return EXIT_SUCCESS;
}
