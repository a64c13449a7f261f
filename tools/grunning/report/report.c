/* `grunning report`: profiles as tables, JSON, folded stacks or a flame graph. */
#include "tools/grunning/cli/options.h"
#include "tools/grunning/commands.h"
#include "tools/grunning/report/inputs.h"
#include "tools/grunning/report/output.h"

static const char help[] =
	"Usage: grunning report FILE... [OPTION]...\n"
	"Add up and show pprof profiles, from grunning, Go or another tool. A FILE may be a\n"
	"folder of them; - is standard input.\n"
	"\n"
	"      --since TIME        only windows after this, such as 14:05 or 10m (ago)\n"
	"      --until TIME        only windows before this\n"
	"      --kind KIND         of a folder's profiles: cpu (the default), wait, allocation\n"
	"                          or heap\n"
	"      --account PATH      only this account and those below it\n"
	"      --value TYPE        which of the profile's values, such as samples or alloc_space\n"
	"      --callers FUNCTION  only stacks with this function, and who calls it\n"
	"      --diff FILE         say what has changed since this base; if it is the same\n"
	"                          folder, the base is what came before --since\n"
	"      --base-since TIME   as --since, for the base\n"
	"      --base-until TIME   as --until, for the base\n"
	"      --by WHAT           one whole table: account, thread, function, reason, name,\n"
	"                          state or time\n"
	"      --depth N           accounts down to this level; tenants are the first\n"
	"      --step DURATION     of each row over time\n"
	"  -n, --limit ROWS        at most this many rows in a table\n"
	"      --json              print JSON instead of tables\n"
	"      --folded            print one line for each stack, with --by in front\n"
	"      --html OUT          write a flame graph: one file, for any browser\n"
	"\n"
	"Examples:\n"
	"  grunning report cpu.pb.gz --html flame.html\n"
	"  grunning report profiles --since 14:00 --until 14:10\n"
	"  grunning report profiles --since 14:05 --diff profiles\n"
	"  grunning report profiles --by name\n"
	"  grunning report profiles --by state --account tenant-a\n";

struct report_options {
	struct view_options view;
	struct inputs new, base;
	const char *kind, *by, *html;
	int64_t step;
	bool json, folded;
	struct buffer bases; /* of paths */
	char **files;
};

static void take_base(UNUSED const char *name, const char *text, void *into)
{
	must_add(into, &text, sizeof(text));
}

static void parse(int argc, char **argv, struct report_options *options, struct report *report)
{
	const struct cli_option known[] = {
		{ "--since", 0, &options->new.since, take_moment },
		{ "--until", 0, &options->new.until, take_moment },
		{ "--kind", 0, &options->kind, take_text },
		{ "--account", 0, &options->view.account, take_path },
		{ "--value", 0, &options->view.type, take_text },
		{ "--callers", 0, &options->view.function, take_text },
		{ "--diff", 0, &options->bases, take_base },
		{ "--base-since", 0, &options->base.since, take_moment },
		{ "--base-until", 0, &options->base.until, take_moment },
		{ "--by", 0, &options->by, take_text },
		{ "--depth", 0, &options->view.depth, take_count },
		{ "--step", 0, &options->step, take_duration },
		{ "--limit", 'n', &report->limit, take_count },
		{ "--json", .into = &options->json },
		{ "--folded", .into = &options->folded },
		{ "--html", 0, &options->html, take_text },
		{ 0 },
	};

	options->files = cli_parse(argc, argv, known, false, help);
	report->by = options->by ? cli_choice("--by", options->by, grouping_names) : -1;
	options->view.keeps_samples = options->folded || options->html;
	options->view.keeps_threads = report->by == BY_THREAD || (options->json && report->by < 0);
	if (!*options->files)
		cli_die_usage("name a profile to read, or a folder of them");
	if (options->json && options->folded)
		cli_die_usage("choose one of --json and --folded");
	if (options->view.keeps_samples && report->by > BY_REASON)
		cli_die_usage("stacks can be grouped by account, thread or reason, but not by %s",
			      options->by);
	if (!options->bases.size && (options->base.since.is_given || options->base.until.is_given))
		cli_die_usage("--base-since and --base-until need --diff");
	if (options->view.depth && options->view.depth < path_depth(options->view.account))
		cli_die_usage("--depth counts from the tenants, so %s is below it",
			      options->view.account);
	if (options->step % SECOND)
		cli_die_usage("--step needs a whole number of seconds");
}

static void read_profiles(struct report_options *options, struct view *view)
{
	for (char **file = options->files; *file; file++)
		inputs_add(&options->new, *file);
	buffer_for_each(const char *, file, options->bases)
		inputs_add(&options->base, *file);
	if (options->html && (inputs_have(&options->new, options->html) ||
			      inputs_have(&options->base, options->html)))
		cli_die("--html %s would overwrite the profile", options->html);
	view_init(view, options->view);
	view->sides[NEW].timeline.step = options->step;
	inputs_read(&options->new, &options->kind, view, NEW);
	if (options->bases.size)
		inputs_read_base(&options->base, &options->new, &options->kind, view);
	view_finish(view);
}

static void write_html(const struct report_options *options, struct report *report)
{
	const char *command = report->view.command;
	enum grouping usual = options->view.function ? BY_FUNCTION : BY_ACCOUNT;
	struct problem why;

	if (flame_write(&report->view, report->by < 0 ? usual : (enum grouping)report->by,
			*command ? command : basename(*options->files), options->html, &why))
		cli_die("%s", why.text);
}

int command_report(int argc, char **argv)
{
	static struct report_options options = { .view.account = "" };
	static struct report report;
	struct view *view = &report.view;

	parse(argc, argv, &options, &report);
	read_profiles(&options, view);
	if (report.by == BY_TIME && !view->sides[NEW].timeline.steps.count)
		cli_die("the profiles do not say when they were taken");
	if (report.by == BY_STATE && !view->has_details)
		cli_die("the profiles have no times by state; those of CPU time from grunning 0.2 "
			"on do");
	if (view->sides[NEW].files > 1 && !strncmp(view->type, "inuse_", strlen("inuse_")))
		cli_note("each file has the whole heap, so this is the sum of %zu heaps",
			 view->sides[NEW].files);
	if (view->has_base)
		changes_find(&report.changes, view);
	if (options.html)
		write_html(&options, &report);
	if (options.folded)
		fold(view, report.by < 0 ? BY_FUNCTION : report.by, stdout);
	else if (options.json)
		report_print_json(&report);
	else if (!options.html)
		report_print_tables(&report);
	return EXIT_SUCCESS;
}
