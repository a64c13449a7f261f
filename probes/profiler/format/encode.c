/* Writing pprof. Our numbers for strings, mappings and functions serve as its indexes and ids. */
#include "probes/profiler/format/pprof.h"

#include "base/output.h"
#include "base/text.h"
#include "probes/profiler/format/gzip.h"
#include "probes/profiler/format/wire.h"

#include <errno.h>
#include <inttypes.h>

/* A message is put together at its own level, then moved one level out. */
struct pprof_encoder {
	const struct profile *profile;
	struct buffer top, message, inner;
	struct buffer ours; /* TOP_GRUNNING */
};

static void put_type(struct pprof_encoder *e, unsigned field, struct profile_type type)
{
	wire_put_number(&e->message, TYPE_NAME, type.name);
	wire_put_number(&e->message, TYPE_UNIT, type.unit);
	wire_put_inner(&e->top, field, &e->message);
}

static void put_sample(struct pprof_encoder *e, uint32_t index)
{
	struct profile_sample sample = profile_sample(e->profile, index);

	for (size_t i = 0; i < sample.depth; i++)
		wire_put_varint(&e->inner, sample.stack[i] + 1);
	wire_put_inner(&e->message, SAMPLE_LOCATION, &e->inner);
	for (unsigned i = 0; i < e->profile->type_count; i++)
		wire_put_varint(&e->inner, sample.values[i]);
	wire_put_inner(&e->message, SAMPLE_VALUE, &e->inner);
	for (size_t i = 0; i < sample.label_count; i++) {
		wire_put_number(&e->inner, TAG_KEY, sample.labels[i].key);
		wire_put_number(&e->inner, TAG_TEXT, sample.labels[i].text);
		wire_put_number(&e->inner, TAG_NUMBER, sample.labels[i].number);
		wire_put_number(&e->inner, TAG_UNIT, sample.labels[i].unit);
		wire_put_inner(&e->message, SAMPLE_LABEL, &e->inner);
	}
	wire_put_inner(&e->top, TOP_SAMPLE, &e->message);
}

static void put_mapping(struct pprof_encoder *e, uint32_t number)
{
	const struct profile_mapping *mapping = profile_mapping(e->profile, number);

	wire_put_number(&e->message, MAP_ID, number);
	wire_put_number(&e->message, MAP_START, mapping->start);
	wire_put_number(&e->message, MAP_LIMIT, mapping->limit);
	wire_put_number(&e->message, MAP_OFFSET, mapping->offset);
	wire_put_number(&e->message, MAP_PATH, mapping->file);
	wire_put_number(&e->message, MAP_BUILD_ID, mapping->build_id);
	for (unsigned bit = 0; bit < MAP_FLAGS; bit++)
		wire_put_number(&e->message, MAP_FIRST_FLAG + bit, mapping->has >> bit & 1);
	wire_put_inner(&e->top, TOP_MAPPING, &e->message);
}

/* A stack may hold the empty location, and pprof has no id 0; so these ids are one higher. */
static void put_location(struct pprof_encoder *e, uint32_t number)
{
	const struct profile_location *location = profile_location(e->profile, number);

	wire_put_number(&e->message, LOCATION_ID, number + 1);
	wire_put_number(&e->message, LOCATION_MAPPING, location->mapping);
	wire_put_number(&e->message, LOCATION_ADDRESS, location->address);
	for (uint32_t i = 0; i < location->line_count; i++) {
		if (!location->lines[i].function)
			continue;
		wire_put_number(&e->inner, LINE_FUNCTION, location->lines[i].function);
		wire_put_number(&e->inner, LINE_NUMBER, location->lines[i].line);
		wire_put_inner(&e->message, LOCATION_LINE, &e->inner);
	}
	wire_put_inner(&e->top, TOP_LOCATION, &e->message);
}

static void put_function(struct pprof_encoder *e, uint32_t number)
{
	const struct profile_function *function = profile_function(e->profile, number);

	wire_put_number(&e->message, FUNCTION_ID, number);
	wire_put_number(&e->message, FUNCTION_NAME, function->name);
	wire_put_number(&e->message, FUNCTION_SYSTEM_NAME, function->system_name);
	wire_put_number(&e->message, FUNCTION_FILE, function->file);
	wire_put_number(&e->message, FUNCTION_START_LINE, function->start_line);
	wire_put_inner(&e->top, TOP_FUNCTION, &e->message);
}

/* Strict parsers refuse a string that is not UTF-8, so its true bytes travel in our own field. */
static void put_string(struct pprof_encoder *e, uint32_t number, const char *string)
{
	size_t size = strlen(string);

	text_escape(&e->message, string, size, TEXT_BYTES);
	if (e->message.size != size) {
		wire_put_number(&e->inner, RAW_INDEX, number);
		wire_put_bytes(&e->inner, RAW_BYTES, string, size);
		wire_put_inner(&e->ours, GR_RAW, &e->inner);
	}
	wire_put_inner(&e->top, TOP_STRING, &e->message);
}

/* pprof shows comments above its reports, and its users should hear of lost samples too. */
static void put_comment(struct pprof_encoder *e)
{
	const struct profile *profile = e->profile;
	char comment[512];

	snprintf(comment, sizeof(comment), "grunning: %.32s sampler, %" PRIu64 " samples lost",
		 profile_string(profile, profile->sampler), profile->lost);
	put_string(e, profile->strings.count, comment);
	wire_put_number(&e->top, TOP_COMMENT, profile->strings.count);
	for (uint32_t i = 0; i < profile->gaps.count; i++) {
		const struct profile_gap *gap = intern_key(&profile->gaps, i);

		snprintf(comment, sizeof(comment),
			 "grunning: %.2f s of %.64s was not sampled: %.300s",
			 ((double)gap->cpu_ns - (double)gap->sampled_ns) / SECOND,
			 profile_string(profile, gap->program),
			 profile_string(profile, gap->reason));
		put_string(e, profile->strings.count + 1 + i, comment);
		wire_put_number(&e->top, TOP_COMMENT, profile->strings.count + 1 + i);
	}
}

/* Packed, without the zeros at its end. */
static void put_list(struct pprof_encoder *e, unsigned field, const int64_t *values, size_t count)
{
	while (count && !values[count - 1])
		count--;
	for (size_t i = 0; i < count; i++)
		wire_put_varint(&e->message, values[i]);
	if (count)
		wire_put_inner(&e->inner, field, &e->message);
}

static void put_ours(struct pprof_encoder *e)
{
	const struct profile *profile = e->profile;

	wire_put_number(&e->ours, GR_VERSION, profile->version);
	wire_put_number(&e->ours, GR_KIND, profile->kind);
	wire_put_number(&e->ours, GR_SAMPLER, profile->sampler);
	wire_put_number(&e->ours, GR_EVENT, profile->event);
	wire_put_number(&e->ours, GR_COMMAND, profile->command);
	wire_put_number(&e->ours, GR_LOST, profile->lost);
	for (uint32_t i = 0; i < profile->accounts.count; i++) {
		const char *path = intern_key(&profile->accounts, i);
		const struct profile_account *account = intern_value(&profile->accounts, i);

		wire_put_bytes(&e->inner, ACCOUNT_PATH, path, strlen(path));
		wire_put_number(&e->inner, ACCOUNT_CPU, account->cpu_ns);
		wire_put_number(&e->inner, ACCOUNT_RUNNING, account->running_ns);
		wire_put_number(&e->inner, ACCOUNT_PARTIAL, account->partial);
		put_list(e, ACCOUNT_OFF_CPU, account->off_cpu_ns, GRUNNING_STATES);
		wire_put_number(&e->inner, ACCOUNT_EXECUTIONS, account->executions);
		wire_put_number(&e->inner, ACCOUNT_ENDED_CPU, account->ended_cpu_ns);
		put_list(e, ACCOUNT_HISTOGRAM, account->cpu_histogram, GRUNNING_BUCKETS);
		wire_put_inner(&e->ours, GR_ACCOUNT, &e->inner);
	}
	for (uint32_t i = 0; i < profile->gaps.count; i++) {
		const struct profile_gap *gap = intern_key(&profile->gaps, i);

		wire_put_number(&e->inner, GAP_PROGRAM, gap->program);
		wire_put_number(&e->inner, GAP_PID, gap->pid);
		wire_put_number(&e->inner, GAP_CPU, gap->cpu_ns);
		wire_put_number(&e->inner, GAP_SAMPLED, gap->sampled_ns);
		wire_put_number(&e->inner, GAP_REASON, gap->reason);
		wire_put_inner(&e->ours, GR_GAP, &e->inner);
	}
	wire_put_inner(&e->top, TOP_GRUNNING, &e->ours);
}

static void put_profile(struct pprof_encoder *e)
{
	const struct profile *profile = e->profile;

	for (unsigned i = 0; i < profile->type_count; i++)
		put_type(e, TOP_SAMPLE_TYPE, profile->types[i]);
	for (uint32_t i = 0; i < profile->samples.count; i++)
		put_sample(e, i);
	if (profile->program)
		put_mapping(e, profile->program);
	for (uint32_t i = 1; i < profile->mappings.count; i++)
		if (i != profile->program)
			put_mapping(e, i);
	for (uint32_t i = 0; i < profile->locations.count; i++)
		put_location(e, i);
	for (uint32_t i = 1; i < profile->functions.count; i++)
		put_function(e, i);
	for (uint32_t i = 0; i < profile->strings.count; i++)
		put_string(e, i, profile_string(profile, i));
	wire_put_number(&e->top, TOP_TIME, profile->start_ns);
	wire_put_number(&e->top, TOP_DURATION, profile->duration_ns);
	put_type(e, TOP_PERIOD_TYPE, profile->period_type);
	wire_put_number(&e->top, TOP_PERIOD, profile->period);
	wire_put_number(&e->top, TOP_DEFAULT_TYPE, profile->default_type);
	if (profile->sampler)
		put_comment(e);
	if (profile->version)
		put_ours(e);
}

int pprof_encode(const struct profile *profile, struct buffer *out)
{
	struct pprof_encoder e = { .profile = profile };

	if (profile->error)
		return profile->error;
	put_profile(&e);

	int error = e.top.failed ? -ENOMEM : gzip_pack(out, e.top.bytes, e.top.size);

	buffer_free(&e.top);
	buffer_free(&e.message);
	buffer_free(&e.inner);
	buffer_free(&e.ours);
	return error;
}

int pprof_write(const struct profile *profile, const char *path, struct problem *why)
{
	struct buffer file = { 0 };
	int error = pprof_encode(profile, &file);

	if (error)
		problem_set(why, "cannot encode the profile: %s", strerror(-error));
	else
		error = output_write(path, file.bytes, file.size, why);
	buffer_free(&file);
	return error;
}
