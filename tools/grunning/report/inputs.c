/*
 * The files of continuous profiling are named for their kind, start and process, so most of those
 * that are not wanted need not be opened. Any other file is judged by what is in it.
 */
#include "tools/grunning/report/inputs.h"

#include "base/time.h"
#include "probes/profiler/format/pprof.h"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#define DAY (86400 * SECOND)
#define WARNINGS_MAX 5

struct input {
	char *path;
	bool is_named; /* by the user, and not found in a folder */

	/* From its name; otherwise zeros. */
	char kind[33];
	int64_t start, process;
	int64_t next_start; /* of the same kind and process, so no earlier than this one's end */
};

struct file_identity {
	uint64_t device, inode;
};

/* As in cpu-20310102T030405.678901Z-4242.pb.gz. */
static void parse_name(struct input *input)
{
	const char *name = basename(input->path), *dash = strchr(name, '-');
	struct tm parts = { 0 };
	const char *rest = dash ? strptime(dash, "-%Y%m%dT%H%M%S.", &parts) : NULL;
	char *end;

	if (!rest || dash - name >= (int)sizeof(input->kind) || parts.tm_year > 300 ||
	    strspn(rest, "0123456789") != 6)
		return;

	int64_t micros = strtol(rest, &end, 10);
	int64_t process = strncmp(end, "Z-", 2) ? 0 : strtol(end + 2, &end, 10);

	if (process <= 0 || strncmp(end, ".pb", 3) != 0)
		return;
	memcpy(input->kind, name, dash - name);
	input->start = timegm(&parts) * SECOND + micros * MICROSECOND;
	input->process = process;
}

static void add_file(struct inputs *inputs, char *path, const struct stat *status, bool is_named)
{
	struct file_identity identity = { status->st_dev, status->st_ino };
	struct input input = { .path = must(path), .is_named = is_named };
	uint32_t fresh = inputs->identities.count;

	if (must_intern(&inputs->identities, &identity, sizeof(identity)) != fresh && is_named)
		cli_note("%s is named twice, and counts twice", path);
	parse_name(&input);
	must_add(&inputs->files, &input, sizeof(input));
}

/* Hidden files include the drafts of windows that are being written. A page is one of our reports.
 */
static void add_folder(struct inputs *inputs, const char *path)
{
	DIR *folder = opendir(path);
	size_t before = inputs->files.size;

	if (!folder)
		cli_die("%s: %m", path);
	for (struct dirent *entry; (entry = readdir(folder));) {
		struct stat status;
		char *whole;

		if (entry->d_name[0] == '.' || !fnmatch("*.html", entry->d_name, 0) ||
		    fstatat(dirfd(folder), entry->d_name, &status, 0))
			continue;
		must_not_fail(asprintf(&whole, "%s/%s", path, entry->d_name) < 0);
		if (S_ISREG(status.st_mode)) {
			add_file(inputs, whole, &status, false);
			continue;
		}
		cli_note("%s is not a file, and is left out", whole);
		free(whole);
	}
	closedir(folder);
	if (inputs->files.size == before)
		cli_die("%s: the folder has no files", path);
}

void inputs_add(struct inputs *inputs, const char *path)
{
	struct stat status;

	if (strcmp(path, "-") ? stat(path, &status) : fstat(STDIN_FILENO, &status))
		cli_die("%s: %m", path);
	if (S_ISDIR(status.st_mode))
		add_folder(inputs, path);
	else
		add_file(inputs, strdup(path), &status, true);
}

bool inputs_have(const struct inputs *inputs, const char *path)
{
	struct stat status;

	return !stat(path, &status) &&
	       intern_find(&inputs->identities,
			   &(struct file_identity){ status.st_dev, status.st_ino },
			   sizeof(struct file_identity)) >= 0;
}

/* Those with no time in their names come last, and keep the order of the command line. */
static int by_start(const void *left, const void *right)
{
	const struct input *a = left, *b = right;

	if (a->start != b->start)
		return (uint64_t)a->start - 1 < (uint64_t)b->start - 1 ? -1 : 1;
	return a->is_named && b->is_named ? (a > b) - (a < b) : strcmp(a->path, b->path);
}

static void sort_files(struct inputs *inputs)
{
	struct input *files = (struct input *)inputs->files.bytes;
	struct intern later = { .value_size = sizeof(int64_t) };
	size_t count = inputs->files.size / sizeof(*files);

	qsort(files, count, sizeof(*files), by_start);
	for (struct input *file = files + count; file-- > files;) {
		char key[64];
		int size = snprintf(key, sizeof(key), "%s %ld", file->kind, file->process);
		int64_t *next = intern_value(&later, must_intern(&later, key, size));

		file->next_start = *next > file->start ? *next : 0;
		*next = file->start;
	}
	intern_clear(&later);
}

/* From the first start to the last, or the present if no file tells. */
static struct window recorded_span(const struct inputs *inputs)
{
	struct window span = { .start = INT64_MAX };

	buffer_for_each(const struct input, file, inputs->files) {
		int64_t start = file->start;
		struct profile *profile;
		struct stat status;

		/* A pipe can be read only once. */
		if (!start && !stat(file->path, &status) && S_ISREG(status.st_mode) &&
		    !pprof_read(&profile, file->path, NULL)) {
			start = profile->start_ns;
			profile_destroy(profile);
		}
		if (start > 0 && start < INT64_MAX / 4 * 3)
			span = (struct window){ min64(span.start, start), max64(span.end, start),
						0 };
	}
	if (!span.end)
		span.start = span.end = read_clock(CLOCK_REALTIME);
	return span;
}

/* The last time that the clock showed this in the span, or else the time nearest to that. */
static int64_t date_within(int64_t ns, struct window span)
{
	ns = moment_add_days(ns, (span.end - ns) / DAY + 2);
	while (ns > span.end)
		ns = moment_add_days(ns, -1);

	int64_t next = moment_add_days(ns, 1);

	return ns < span.start && next - span.end < span.start - ns ? next : ns;
}

static void settle_range(struct inputs *inputs)
{
	struct moment *since = &inputs->since, *until = &inputs->until;

	if (since->lacks_date)
		since->ns = date_within(since->ns, recorded_span(inputs));
	/* 23:50 to 00:10 crosses midnight, but 14:10 to 14:05 is a slip. */
	if (until->lacks_date)
		until->ns = date_within(
			until->ns, since->is_given
					   ? (struct window){ since->ns, since->ns + DAY / 4, 0 }
					   : recorded_span(inputs));
	if (!since->is_given)
		since->ns = INT64_MIN;
	if (!until->is_given)
		until->ns = INT64_MAX;
	if (since->ns >= until->ns)
		cli_die_usage("the range of time ends at %s, which is not after its start",
			      format_clock(until->ns, "%F %T").text);
}

static const char *likeliest_kind(const struct inputs *inputs)
{
	const char *kind = NULL;

	buffer_for_each(const struct input, file, inputs->files)
		if (*file->kind && (!kind || !strcmp(file->kind, "cpu")))
			kind = file->kind;
	return kind;
}

static void refuse(const struct input *file, struct view_side *side, const struct problem *why)
{
	if (file->is_named)
		cli_die("%s: %s", file->path, why->text);
	if (++side->unreadable <= WARNINGS_MAX)
		cli_note("%s is left out: %s", file->path, why->text);
}

static void read_file(const struct inputs *inputs, const struct input *file, const char *kind,
		      struct view *view, enum side side)
{
	struct profile *profile;
	struct problem why;

	if (pprof_read(&profile, file->path, &why))
		return refuse(file, &view->sides[side], &why);

	const char *its_kind = profile_string(profile, profile->kind);
	int64_t start = profile->start_ns, end = value_sum(start, max64(profile->duration_ns, 1));
	int error = 0;

	if (kind && *its_kind && strcmp(its_kind, kind) != 0)
		error = fail(&why, -EINVAL, "its kind is %s, not %s", its_kind, kind);
	else if (!start && (inputs->since.is_given || inputs->until.is_given))
		error = fail(&why, -EINVAL, "it does not say when it was taken");
	else if (start < inputs->until.ns && end > inputs->since.ns)
		error = view_add(view, side, profile, file->process, &why);
	profile_destroy(profile);
	if (error)
		refuse(file, &view->sides[side], &why);
}

static _Noreturn void die_of_nothing(const struct inputs *inputs, const char *kind, enum side side)
{
	const char *what = side == BASE ? "the base has no" : "there is no";
	struct window span = recorded_span(inputs);

	if (!inputs->since.is_given && !inputs->until.is_given)
		cli_die("%s %s%sprofile that can be read", what, kind ?: "", kind ? " " : "");
	cli_die("%s %s%swindow in that range of time; the files start from %s to %s", what,
		kind ?: "", kind ? " " : "", format_clock(span.start, "%F %T").text,
		format_clock(span.end, "%F %T %Z").text);
}

void inputs_read(struct inputs *inputs, const char **kind, struct view *view, enum side side)
{
	size_t done = 0, count = inputs->files.size / sizeof(struct input), other_kinds = 0;

	sort_files(inputs);
	settle_range(inputs);
	*kind = *kind ?: likeliest_kind(inputs);
	buffer_for_each(const struct input, file, inputs->files) {
		if (done++ % 64 == 0)
			cli_progress("reading %s (%zu of %zu)", file->path, done, count);
		if (*kind && *file->kind && strcmp(file->kind, *kind) != 0)
			other_kinds += file->is_named;
		else if (file->start < inputs->until.ns &&
			 (!file->next_start || file->next_start > inputs->since.ns))
			read_file(inputs, file, *kind, view, side);
	}
	cli_progress_end();
	if (other_kinds)
		cli_note("files of other kinds than %s are left out (%zu); --kind chooses", *kind,
			 other_kinds);
	if (view->sides[side].unreadable > WARNINGS_MAX)
		cli_note("%zu files are left out in all", view->sides[side].unreadable);
	if (!view->sides[side].files)
		die_of_nothing(inputs, *kind, side);
}

void inputs_read_base(struct inputs *base, const struct inputs *new, const char **kind,
		      struct view *view)
{
	bool shares_files = false;

	for (uint32_t i = 0; i < base->identities.count; i++)
		shares_files |= intern_find(&new->identities, intern_key(&base->identities, i),
					    sizeof(struct file_identity)) >= 0;
	/* Names give starts only to the microsecond. */
	if (shares_files && new->since.is_given && !base->until.is_given && !base->since.is_given)
		base->until = (struct moment){ .is_given = true,
					       .ns = view->sides[NEW].start_ns - MICROSECOND };
	inputs_read(base, kind, view, BASE);
}
