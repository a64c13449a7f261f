/* From a command line to a trace in memory. */
#include "tools/grunning/trace/request.h"

#include "base/output.h"
#include "tools/grunning/cli/options.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define TABLE_BINS 25
#define PLOT_BINS 400
#define LIMIT_DEFAULT 20

static bool is_dash(const char *path)
{
	return !strcmp(path, "-");
}

static void take_limit(const char *name, const char *text, void *into)
{
	*(int64_t *)into = cli_integer(name, text, 0, INT32_MAX) ?: INT32_MAX;
}

static void check_range(const struct trace_request *request)
{
	if (request->states.count &&
	    (request->from.count || request->to.count || request->from_uids.count))
		cli_die_usage("give either --state, or --from and --to");
	if (request->from.count && !request->to.count)
		cli_die_usage("--from needs --to; for the time in a state, use --state");
	if (!request->from.count && (request->to.count || request->from_uids.count))
		cli_die_usage("%s needs --from", request->to.count ? "--to" : "--from-uid");
}

/* In `--svg *.prof`, the first trace would be the plot. */
static void check_destination(const struct trace_request *request, const char *path)
{
	const char *suffix = path ? strrchr(path, '.') : NULL;
	struct stat output, input;
	struct problem why;

	if (!path || is_dash(path))
		return;
	if (!stat(path, &output) && S_ISREG(output.st_mode)) {
		bool is_trace = suffix && (!strcmp(suffix, ".prof") || !strcmp(suffix, ".csv") ||
					   !strcmp(suffix, ".trace"));

		for (char **file = request->files; *file; file++)
			is_trace |= !(is_dash(*file) ? fstat(STDIN_FILENO, &input)
						     : stat(*file, &input)) &&
				    input.st_dev == output.st_dev && input.st_ino == output.st_ino;
		if (is_trace)
			cli_die_usage("%s looks like a trace, and would be overwritten", path);
	}
	if (output_check(path, &why))
		cli_die("%s", why.text);
}

void request_parse(struct trace_request *request, int argc, char **argv, unsigned takes,
		   const char *help)
{
	const struct {
		unsigned needs;
		struct cli_option option;
	} all[] = {
		{ TAKES_RANGE, { "--from", 0, &request->from, take_word } },
		{ TAKES_RANGE, { "--to", 0, &request->to, take_word } },
		{ TAKES_RANGE, { "--from-uid", 0, &request->from_uids, take_word } },
		{ TAKES_RANGE, { "--state", 0, &request->states, take_word } },
		{ TAKES_EVENT, { "--event", 0, &request->events, take_word } },
		{ 0, { "--uid", 0, &request->uids, take_word } },
		{ 0, { "--type", 0, &request->types, take_word } },
		{ TAKES_STEP, { "--step", 0, &request->step, take_duration } },
		{ TAKES_LIMIT, { "--limit", 'n', &request->limit, take_limit } },
		{ TAKES_JSON, { "--json", .into = &request->json } },
		{ TAKES_SVG, { "--svg", 0, &request->svg, take_text } },
		{ TAKES_OUTPUT, { "--output", 'o', &request->output, take_text } },
	};
	struct cli_option options[ARRAY_SIZE(all) + 1] = { 0 }, *next = options;

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (!(all[i].needs & ~takes))
			*next++ = all[i].option;
	*request = (struct trace_request){ .limit = LIMIT_DEFAULT };
	request->files = cli_parse(argc, argv, options, false, help);
	check_range(request);
	if (!*request->files)
		cli_die_usage("name a trace file, or - for standard input");
	if (request->json && !request_wants_text(request))
		cli_die_usage("--json and --svg - cannot both have standard output");
	check_destination(request, request->svg);
	check_destination(request, request->output);
}

/* A file named twice would double every count. */
static bool is_repeat(const struct stat *status)
{
	static struct intern seen;
	uint64_t identity[] = { status->st_dev, status->st_ino };
	uint32_t fresh = seen.count;

	return must_intern(&seen, identity, sizeof(identity)) != fresh;
}

static void read_file(struct trace *trace, const char *path)
{
	int fd = is_dash(path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			       : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	const char *name = is_dash(path) ? "standard input" : path;
	struct problem why;
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		cli_die("cannot open %s: %m", name);
	if (S_ISDIR(status.st_mode))
		cli_die("%s is a folder; name the files in it, as in %s/*", name, name);
	if (is_repeat(&status)) {
		trace_note(trace, "%s is named twice, and is read once", name);
		close(fd);
	} else if (trace_read(trace, fd, name, &why)) {
		cli_die("%s", why.text);
	}
}

static void print_notes(const struct trace *trace)
{
	const char *notes = cli_string(&trace->notes);

	for (size_t at = 0; at < trace->notes.size; at += strlen(notes + at) + 1)
		cli_note("%s", notes + at);
	if (trace->note_count > TRACE_NOTES_MAX)
		cli_note("and %zu more warnings", trace->note_count - TRACE_NOTES_MAX);
	if (trace->dropped)
		cli_note("%" PRIu64
			 " records were dropped while recording, so figures may be wrong",
			 trace->dropped);
}

void request_read(struct trace_request *request)
{
	struct trace *trace = &request->trace;
	struct problem why;

	trace_init(trace);
	for (char **file = request->files; *file; file++)
		read_file(trace, *file);
	if (trace_merge(trace, &why))
		cli_die("%s", why.text);
	if (!trace->count)
		trace_note(trace, "the input holds no events");
	print_notes(trace);
	request->entities = select_entities(trace, &request->uids, &request->types);
}

struct bins request_bins(const struct trace_request *request, int64_t start, int64_t end,
			 bool for_plot)
{
	struct bins bins = bins_over(start, end, request->step, for_plot ? PLOT_BINS : TABLE_BINS);

	if (bins.count > BINS_MAX)
		cli_die("--step %s would cut %s into %zu steps; the most is %d",
			format_time(bins.step).text, format_time(end - start).text, bins.count,
			BINS_MAX);
	return bins;
}

bool request_wants_text(const struct trace_request *request)
{
	return !request->svg || !is_dash(request->svg);
}

void save_bytes(const char *path, const void *bytes, size_t size)
{
	struct problem why;

	if (is_dash(path))
		fwrite(bytes, 1, size, stdout);
	else if (output_write(path, bytes, size, &why))
		cli_die("%s", why.text);
}

void emit_entity(struct emitter *out, const struct trace *trace, uint32_t entity)
{
	uint32_t title = entity_at(trace, entity)->title;
	static struct buffer label;

	emit_text(out, "uid", trace_label(trace, entity, &label));
	if (title)
		emit_text(out, "name", text_at(&trace->messages, title));
}

void emit_begin(struct emitter *out, const struct trace *trace)
{
	emit_open(out, NULL, '{');
	emit_text(out, "origin", format_fixed(trace->origin, 9).text);
	emit_fixed(out, "dropped", trace->dropped, 0);
	emit_open(out, "warnings", '[');
	for (size_t at = 0; at < trace->notes.size; at += strlen(trace->notes.bytes + at) + 1)
		emit_text(out, NULL, trace->notes.bytes + at);
	emit_close(out, ']');
}
