/* Copies samples, the heaviest first, while keeping an upper bound of their encoded size. */
#include "probes/profiler/export/trim.h"

#include "base/compiler.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

/* The most that each part takes in pprof, strings aside. Pyroscope weighs OTLP in that form too. */
enum trim_cost {
	COST_STRING = 3,
	COST_MAPPING = 80,
	COST_FUNCTION = 24,
	COST_LOCATION = 22,
	COST_LINE = 12,
	COST_SAMPLE = 8,
	COST_FRAME = 3,
	COST_LABEL = 10,
	COST_VALUE = 10,
};

/* For the samples that have lost their detail, and for whatever crosses the line. */
#define RESERVE ((size_t)192 << 10)
#define STRING_MAX 4096

/* Half of the series are kept for accounts without threads, and a few for reasons alone. */
#define SERIES_WITH_THREADS (TRIM_SERIES_MAX / 2)
#define SERIES_WITH_ACCOUNTS (TRIM_SERIES_MAX - 64)

struct trimmer {
	const struct profile *from;
	struct profile *to;
	unsigned depth;
	size_t bytes, budget;
	uint32_t *locations; /* from the old numbers to the new; 0 until copied */
	struct intern series;
	struct buffer text;
	uint32_t stack[PROFILE_DEPTH_MAX];
};

/* What a series is made of. An empty string stands for no label. */
struct label_series {
	const char *account, *reason, *thread;
	size_t account_size;
};

static uint32_t copy_text(struct trimmer *t, const char *text, size_t size, size_t most)
{
	uint32_t known = t->to->strings.count;
	char safe[STRING_MAX + 1];

	escape_text(safe, most + 1, text, size, TEXT_BYTES);

	uint32_t number = profile_add_string(t->to, safe);

	t->bytes += number == known ? COST_STRING + strlen(safe) : 0;
	return number;
}

static uint32_t copy_string(struct trimmer *t, uint32_t number)
{
	const char *text = profile_string(t->from, number);

	return copy_text(t, text, strlen(text), STRING_MAX);
}

/* Pyroscope refuses a '-' in a type, and joins types with ':'. An event may be "cpu-cycles:u". */
static struct profile_type copy_type(struct trimmer *t, struct profile_type type)
{
	char name[128];

	snprintf(name, sizeof(name), "%s", profile_string(t->from, type.name));
	for (char *at = name; *at; at++)
		if (!isascii(*at) || !isalnum((unsigned char)*at))
			*at = '_';
	return (struct profile_type){ profile_add_string(t->to, name), copy_string(t, type.unit) };
}

static uint32_t copy_mapping(struct trimmer *t, uint32_t number)
{
	struct profile_mapping mapping = *profile_mapping(t->from, number);
	uint32_t known = t->to->mappings.count;

	mapping.file = copy_string(t, mapping.file);
	mapping.build_id = copy_string(t, mapping.build_id);
	number = profile_add_mapping(t->to, &mapping);
	t->bytes += number == known ? COST_MAPPING + strlen(profile_string(t->to, mapping.build_id))
				    : 0;
	return number;
}

static uint32_t copy_function(struct trimmer *t, uint32_t number)
{
	struct profile_function function = *profile_function(t->from, number);
	uint32_t known = t->to->functions.count;

	function.name = copy_string(t, function.name);
	function.system_name = copy_string(t, function.system_name);
	function.file = copy_string(t, function.file);
	number = profile_add_function(t->to, &function);
	t->bytes += number == known ? COST_FUNCTION : 0;
	return number;
}

/* False once the budget is spent. */
static bool copy_location(struct trimmer *t, uint32_t number)
{
	const struct profile_location *location = profile_location(t->from, number);
	struct profile_line lines[PROFILE_LINES_MAX];

	for (uint32_t i = 0; i < location->line_count && t->bytes < t->budget; i++)
		lines[i] = (struct profile_line){ copy_function(t, location->lines[i].function),
						  location->lines[i].line };
	if (t->bytes >= t->budget)
		return false;
	t->bytes += COST_LOCATION + COST_LINE * location->line_count;
	t->locations[number] = profile_add_location(t->to, copy_mapping(t, location->mapping),
						    location->address, lines, location->line_count);
	return true;
}

static bool copy_stack(struct trimmer *t, const struct profile_sample *sample)
{
	if (t->bytes >= t->budget || t->to->samples.count >= TRIM_SAMPLES_MAX - TRIM_SERIES_MAX)
		return false;
	for (size_t i = 0; i < sample->depth; i++) {
		if (!t->locations[sample->stack[i]] && !copy_location(t, sample->stack[i]))
			return false;
		t->stack[i] = t->locations[sample->stack[i]];
	}
	return true;
}

static const char *label_text(const struct trimmer *t, const struct profile_sample *sample,
			      const char *key)
{
	const struct profile_label *label = profile_label(t->from, sample, key);

	return label ? profile_string(t->from, label->text) : "";
}

/* Whether this series exists, or may be begun while there are fewer than `most`. */
static bool admit(struct trimmer *t, const struct label_series *series, uint32_t most)
{
	struct buffer *key = &t->text;

	key->size = 0;
	buffer_add(key, series->reason, strlen(series->reason) + 1);
	buffer_add(key, series->thread, strlen(series->thread) + 1);
	buffer_add(key, series->account, series->account_size);
	if (key->failed || intern_find(&t->series, key->bytes, key->size) >= 0)
		return true;
	return t->series.count < most && t->bytes < t->budget &&
	       intern_add(&t->series, key->bytes, key->size) >= 0;
}

static struct label_series choose_series(struct trimmer *t, const struct profile_sample *sample)
{
	struct label_series series = {
		.account = label_text(t, sample, LABEL_ACCOUNT),
		.reason = label_text(t, sample, LABEL_REASON),
		.thread = label_text(t, sample, LABEL_THREAD),
	};
	const char *end = series.account;

	for (unsigned names = 0; names < t->depth && *end; names++)
		end = strchrnul(end + 1, '/');
	series.account_size = end - series.account;
	if (admit(t, &series, SERIES_WITH_THREADS))
		return series;
	series.thread = "";
	if (admit(t, &series, SERIES_WITH_ACCOUNTS) || !series.account_size)
		return series;
	series.account = MARKER_TRIMMED;
	series.account_size = strlen(MARKER_TRIMMED);
	return series;
}

static size_t add_label(struct trimmer *t, struct profile_label *label, const char *key,
			const char *text, size_t size)
{
	if (!size)
		return 0;
	*label = (struct profile_label){ .key = copy_text(t, key, strlen(key), TRIM_LABEL_MAX),
					 .text = copy_text(t, text, size, TRIM_LABEL_MAX) };
	return 1;
}

static void copy_sample(struct trimmer *t, struct profile_sample sample)
{
	struct label_series series = choose_series(t, &sample);
	uint32_t known = t->to->samples.count;
	struct profile_label labels[3];
	size_t count = add_label(t, labels, LABEL_ACCOUNT, series.account, series.account_size);

	count += add_label(t, labels + count, LABEL_REASON, series.reason, strlen(series.reason));
	count += add_label(t, labels + count, LABEL_THREAD, series.thread, strlen(series.thread));
	if (!copy_stack(t, &sample)) {
		t->stack[0] = profile_add_marker(t->to, MARKER_TRIMMED);
		sample.depth = 1;
	}
	sample.stack = t->stack;
	sample.labels = labels;
	sample.label_count = count;
	profile_add_sample(t->to, &sample);

	if (t->to->samples.count > known)
		t->bytes += COST_FRAME * sample.depth + COST_SAMPLE + COST_LABEL * count +
			    COST_VALUE * t->to->type_count;
}

static void copy_heading(struct trimmer *t)
{
	const struct profile *from = t->from;
	struct profile *to = t->to;

	for (unsigned i = 0; i < from->type_count; i++) {
		struct profile_type type = copy_type(t, from->types[i]);

		profile_add_type(to, profile_string(to, type.name), profile_string(to, type.unit));
	}
	to->period_type = copy_type(t, from->period_type);
	to->period = from->period;
	to->start_ns = from->start_ns;
	to->duration_ns = from->duration_ns;
	if (from->mappings.count > 1)
		copy_mapping(t, 1); /* the main program */
}

static int heaviest_first(const void *a, const void *b, void *arg)
{
	const struct profile *profile = arg;
	int64_t one = profile_sample(profile, *(const uint32_t *)a).values[profile->type_count - 1];
	int64_t other =
		profile_sample(profile, *(const uint32_t *)b).values[profile->type_count - 1];

	return (one < other) - (one > other);
}

int profile_trim(struct profile **out, const struct profile *profile, unsigned depth,
		 unsigned copies)
{
	uint32_t count = profile->samples.count;
	uint32_t *order = calloc(count + profile->locations.count, sizeof(*order));
	struct trimmer t = { .from = profile,
			     .depth = depth,
			     .budget = TRIM_BYTES_MAX / (copies ?: 1) - RESERVE };
	int error = order ? profile->error ?: profile_create(&t.to, NULL) : -ENOMEM;

	if (!error) {
		t.locations = order + count;
		for (uint32_t i = 0; i < count; i++)
			order[i] = i;
		qsort_r(order, count, sizeof(*order), heaviest_first, (void *)profile);
		copy_heading(&t);
		for (uint32_t i = 0; i < count; i++)
			copy_sample(&t, profile_sample(profile, order[i]));
		error = t.text.failed ? -ENOMEM : t.to->error;
	}
	if (error)
		profile_destroy(t.to);
	else
		*out = t.to;
	intern_clear(&t.series);
	buffer_free(&t.text);
	free(order);
	return error;
}
