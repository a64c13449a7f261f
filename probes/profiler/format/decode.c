/*
 * Reading pprof from anyone. Its fields may come in any order, so there is one pass for each kind
 * of part, after those that it refers to. The first error sticks, and ends every loop.
 */
#include "probes/profiler/format/pprof.h"

#include "base/compiler.h"
#include "base/text.h"
#include "probes/profiler/format/gzip.h"
#include "probes/profiler/format/wire.h"

#include <errno.h>
#include <inttypes.h>

/* A two-byte field can cost a hundred bytes of memory, so size alone bounds too little. */
#define FIELDS_MAX (8 << 20)
#define MEMORY_MAX ((size_t)1 << 30)
#define STRING_MAX (1 << 20)

/* Any message is first read as its low-numbered fields; the last of each counts. */
#define SCALARS 16

struct scalars {
	uint64_t value[SCALARS];
};

struct pprof_decoder {
	struct profile *profile;
	struct wire_reader whole;
	int error;
	struct problem *why;

	/* From the file's indexes and ids to our numbers. */
	struct buffer strings; /* of uint32_t */
	struct intern mappings, functions, locations;

	struct buffer text;
	uint32_t stack[PROFILE_DEPTH_MAX];
};

#define refuse(d, code, ...) \
	((void)((d)->error || ((d)->error = fail((d)->why, code, __VA_ARGS__))))
#define damaged(d, ...) refuse(d, -EBADMSG, "damaged profile: " __VA_ARGS__)
#define too_many(d, limit, what) refuse(d, -EFBIG, "too large: more than %d %s", limit, what)

static bool next_field(struct pprof_decoder *d, struct wire_reader *wire, struct wire_field *field)
{
	size_t offset = wire->at - d->whole.at;

	if (d->error || wire->at == wire->end)
		return false;
	if (wire_get_field(wire, field))
		return true;
	damaged(d, "the field at byte %zu is malformed or cut short", offset);
	return false;
}

/* The next field with this number, which must hold a message or a string. */
static bool next_inner(struct pprof_decoder *d, struct wire_reader *wire, unsigned number,
		       struct wire_reader *inner)
{
	struct wire_field field;

	while (next_field(d, wire, &field)) {
		if (field.number != number)
			continue;
		if (field.type != WIRE_BYTES)
			damaged(d, "the field before byte %td has the wrong type",
				wire->at - d->whole.at);
		*inner = field.inner;
		return !d->error;
	}
	return false;
}

static bool next_packed(struct pprof_decoder *d, struct wire_reader *list, uint64_t *value)
{
	if (d->error || list->at == list->end)
		return false;
	if (!wire_get_varint(list, value))
		damaged(d, "a list of numbers is cut short");
	return !d->error;
}

static struct scalars read_scalars(struct pprof_decoder *d, struct wire_reader wire)
{
	struct scalars scalars = { 0 };
	struct wire_field field;

	while (next_field(d, &wire, &field))
		if (field.number < SCALARS)
			scalars.value[field.number] = field.value;
	return scalars;
}

static uint32_t *string_slot(struct pprof_decoder *d, uint64_t index)
{
	if (index < d->strings.size / sizeof(uint32_t))
		return (uint32_t *)d->strings.bytes + index;
	damaged(d, "string %" PRIu64 " is used but not defined", index);
	return NULL;
}

static uint32_t string_at(struct pprof_decoder *d, uint64_t index)
{
	const uint32_t *slot = string_slot(d, index);

	return slot ? *slot : 0;
}

/* As a C string, good until the next call. Any NUL in it has to be escaped. */
static const char *read_text(struct pprof_decoder *d, struct wire_reader wire)
{
	const char *bytes = (const char *)wire.at;
	size_t size = wire.end - wire.at;

	d->text.size = 0;
	if (size > STRING_MAX)
		too_many(d, STRING_MAX, "bytes in a string");
	else if (memchr(bytes, 0, size))
		text_escape(&d->text, bytes, size, TEXT_BYTES);
	else
		buffer_add(&d->text, bytes, size);
	return buffer_string(&d->text);
}

static void define(struct pprof_decoder *d, struct intern *ids, const char *what, uint64_t id,
		   uint32_t number)
{
	uint32_t before = ids->count;
	int index = intern_add(ids, &id, sizeof(id));

	if (index < 0)
		refuse(d, index, "out of memory");
	else if (!id)
		damaged(d, "a %s has no id", what);
	else if (ids->count == before)
		damaged(d, "%s %" PRIu64 " is defined twice", what, id);
	else
		*(uint32_t *)intern_value(ids, index) = number;
}

static uint32_t look_up(struct pprof_decoder *d, const struct intern *ids, const char *what,
			uint64_t id)
{
	/* Nearly all writers number from 1, in order. */
	bool is_in_order = id - 1 < ids->count && *(const uint64_t *)intern_key(ids, id - 1) == id;
	int index = is_in_order ? (int)id - 1 : intern_find(ids, &id, sizeof(id));

	if (index >= 0)
		return *(const uint32_t *)intern_value(ids, index);
	damaged(d, "%s %" PRIu64 " is used but not defined", what, id);
	return 0;
}

static void read_string(struct pprof_decoder *d, struct wire_reader wire)
{
	uint32_t number = profile_add_string(d->profile, read_text(d, wire));

	if (number && !d->strings.size)
		damaged(d, "its first string is not empty");
	buffer_add(&d->strings, &number, sizeof(number));
}

/* The last such field, or nothing. */
static struct wire_reader find_inner(struct pprof_decoder *d, struct wire_reader wire,
				     unsigned number)
{
	struct wire_reader found = { wire.end, wire.end };

	while (next_inner(d, &wire, number, &found))
		continue;
	return found;
}

static void read_raw_string(struct pprof_decoder *d, struct wire_reader wire)
{
	uint64_t index = read_scalars(d, wire).value[RAW_INDEX];
	uint32_t *slot = string_slot(d, index);
	const char *text = read_text(d, find_inner(d, wire, RAW_BYTES));

	if (slot && index)
		*slot = profile_add_string(d->profile, text);
}

/* A later release may have more states or buckets. Those are added to the last that we know. */
static void read_list(struct pprof_decoder *d, struct wire_reader list, int64_t *values,
		      size_t room, size_t *count)
{
	for (uint64_t item; next_packed(d, &list, &item); ++*count)
		values[min64(*count, room - 1)] =
			value_sum(values[min64(*count, room - 1)], (int64_t)item);
}

static void read_account(struct pprof_decoder *d, struct wire_reader wire)
{
	struct scalars s = read_scalars(d, wire);
	struct profile_account account = {
		.cpu_ns = s.value[ACCOUNT_CPU],
		.running_ns = s.value[ACCOUNT_RUNNING],
		.partial = s.value[ACCOUNT_PARTIAL],
		.executions = s.value[ACCOUNT_EXECUTIONS],
		.ended_cpu_ns = s.value[ACCOUNT_ENDED_CPU],
	};
	const char *path = read_text(d, find_inner(d, wire, ACCOUNT_PATH));
	size_t states = 0, buckets = 0;

	for (struct wire_field field; next_field(d, &wire, &field);) {
		if (field.number == ACCOUNT_OFF_CPU)
			read_list(d, field.inner, account.off_cpu_ns, GRUNNING_STATES, &states);
		if (field.number == ACCOUNT_HISTOGRAM)
			read_list(d, field.inner, account.cpu_histogram, GRUNNING_BUCKETS,
				  &buckets);
	}
	profile_add_account(d->profile, path, &account);
}

static void read_gap(struct pprof_decoder *d, struct wire_reader wire)
{
	struct scalars s = read_scalars(d, wire);
	struct profile_gap gap = {
		.program = string_at(d, s.value[GAP_PROGRAM]),
		.reason = string_at(d, s.value[GAP_REASON]),
		.pid = s.value[GAP_PID],
		.cpu_ns = s.value[GAP_CPU],
		.sampled_ns = s.value[GAP_SAMPLED],
	};

	profile_add_gap(d->profile, &gap);
}

static void read_each(struct pprof_decoder *d, struct wire_reader wire, unsigned number,
		      void (*read_one)(struct pprof_decoder *d, struct wire_reader wire))
{
	struct wire_reader inner;

	for (int count = 1; next_inner(d, &wire, number, &inner); count++) {
		read_one(d, inner);
		if (d->profile->error || d->strings.failed || d->text.failed)
			refuse(d, -ENOMEM, "out of memory");
		if (count > FIELDS_MAX)
			too_many(d, FIELDS_MAX, "entries");
		if (profile_memory(d->profile) > MEMORY_MAX)
			too_many(d, (int)(MEMORY_MAX >> 20), "MiB in memory");
	}
}

static void read_ours(struct pprof_decoder *d, struct wire_reader wire)
{
	struct profile *profile = d->profile;
	struct scalars s = read_scalars(d, wire);

	if (s.value[GR_VERSION] > PROFILE_VERSION)
		refuse(d, -ENOTSUP,
		       "written in format %" PRIu64 " by a later grunning; this one reads up to %d",
		       s.value[GR_VERSION], PROFILE_VERSION);
	read_each(d, wire, GR_RAW, read_raw_string);
	read_each(d, wire, GR_ACCOUNT, read_account);
	read_each(d, wire, GR_GAP, read_gap);
	profile->version = s.value[GR_VERSION];
	profile->kind = string_at(d, s.value[GR_KIND]);
	profile->sampler = string_at(d, s.value[GR_SAMPLER]);
	profile->event = string_at(d, s.value[GR_EVENT]);
	profile->command = string_at(d, s.value[GR_COMMAND]);
	profile->lost = s.value[GR_LOST];
}

static struct profile_type read_type(struct pprof_decoder *d, struct wire_reader wire)
{
	struct scalars s = read_scalars(d, wire);

	return (struct profile_type){ string_at(d, s.value[TYPE_NAME]),
				      string_at(d, s.value[TYPE_UNIT]) };
}

static void read_sample_type(struct pprof_decoder *d, struct wire_reader wire)
{
	struct profile *profile = d->profile;
	struct profile_type type = read_type(d, wire);

	if (profile->type_count == PROFILE_TYPES_MAX)
		too_many(d, PROFILE_TYPES_MAX, "value types");
	else
		profile_add_type(profile, profile_string(profile, type.name),
				 profile_string(profile, type.unit));
}

static void read_mapping(struct pprof_decoder *d, struct wire_reader wire)
{
	struct scalars s = read_scalars(d, wire);
	struct profile_mapping mapping = {
		.start = s.value[MAP_START],
		.limit = s.value[MAP_LIMIT],
		.offset = s.value[MAP_OFFSET],
		.file = string_at(d, s.value[MAP_PATH]),
		.build_id = string_at(d, s.value[MAP_BUILD_ID]),
	};

	for (unsigned bit = 0; bit < MAP_FLAGS; bit++)
		mapping.has |= (uint64_t)(s.value[MAP_FIRST_FLAG + bit] != 0) << bit;
	define(d, &d->mappings, "mapping", s.value[MAP_ID],
	       profile_add_mapping(d->profile, &mapping));
}

static void read_function(struct pprof_decoder *d, struct wire_reader wire)
{
	struct scalars s = read_scalars(d, wire);
	struct profile_function function = {
		.name = string_at(d, s.value[FUNCTION_NAME]),
		.system_name = string_at(d, s.value[FUNCTION_SYSTEM_NAME]),
		.file = string_at(d, s.value[FUNCTION_FILE]),
		.start_line = s.value[FUNCTION_START_LINE],
	};

	define(d, &d->functions, "function", s.value[FUNCTION_ID],
	       profile_add_function(d->profile, &function));
}

static void read_location(struct pprof_decoder *d, struct wire_reader wire)
{
	struct scalars s = read_scalars(d, wire);
	uint64_t mapping_id = s.value[LOCATION_MAPPING];
	uint32_t mapping = mapping_id ? look_up(d, &d->mappings, "mapping", mapping_id) : 0;
	struct profile_line lines[PROFILE_LINES_MAX];
	size_t count = 0;

	for (struct wire_reader inner; next_inner(d, &wire, LOCATION_LINE, &inner);) {
		struct scalars line = read_scalars(d, inner);
		uint64_t id = line.value[LINE_FUNCTION];

		if (count == PROFILE_LINES_MAX)
			too_many(d, PROFILE_LINES_MAX, "inlined functions at one address");
		else if (id)
			lines[count++] =
				(struct profile_line){ look_up(d, &d->functions, "function", id),
						       line.value[LINE_NUMBER] };
	}
	define(d, &d->locations, "location", s.value[LOCATION_ID],
	       profile_add_location(d->profile, mapping, s.value[LOCATION_ADDRESS], lines, count));
}

static size_t read_labels(struct pprof_decoder *d, struct wire_reader wire,
			  struct profile_label *labels)
{
	size_t count = 0;

	for (struct wire_reader inner; next_inner(d, &wire, SAMPLE_LABEL, &inner);) {
		struct scalars s = read_scalars(d, inner);

		if (count == PROFILE_LABELS_MAX)
			too_many(d, PROFILE_LABELS_MAX, "labels on a sample");
		else
			labels[count++] = (struct profile_label){
				.key = string_at(d, s.value[TAG_KEY]),
				.text = string_at(d, s.value[TAG_TEXT]),
				.number = s.value[TAG_NUMBER],
				.unit = string_at(d, s.value[TAG_UNIT]),
			};
	}
	return count;
}

static void read_sample(struct pprof_decoder *d, struct wire_reader wire)
{
	struct profile_label labels[PROFILE_LABELS_MAX];
	int64_t values[PROFILE_TYPES_MAX];
	struct profile_sample sample = { d->stack, 0, labels, read_labels(d, wire, labels),
					 values };
	size_t value_count = 0;
	uint64_t item;

	for (struct wire_field field; next_field(d, &wire, &field);) {
		while (field.number == SAMPLE_LOCATION && next_packed(d, &field.inner, &item)) {
			if (sample.depth == PROFILE_DEPTH_MAX)
				too_many(d, PROFILE_DEPTH_MAX, "frames in a stack");
			else
				d->stack[sample.depth++] =
					look_up(d, &d->locations, "location", item);
		}
		while (field.number == SAMPLE_VALUE && next_packed(d, &field.inner, &item))
			if (value_count++ < PROFILE_TYPES_MAX)
				values[value_count - 1] = item;
	}
	if (value_count != d->profile->type_count)
		damaged(d, "a sample has %zu values for %u types", value_count,
			d->profile->type_count);
	if (!d->error)
		profile_add_sample(d->profile, &sample);
}

/* Protocol buffers have no magic number, so say what a file is when its start gives it away. */
static const char *guess_format(struct wire_reader wire)
{
	size_t size = wire.end - wire.at, printable = 0;

	if (size >= 8 && !memcmp(wire.at, "PERFILE2", 8))
		return "perf's own format";
	if (size >= 4 && !memcmp(wire.at, "\177ELF", 4))
		return "a program";
	if (gzip_detect(wire.at, size))
		return "gzipped twice";
	size = min64(size, 256);
	for (size_t i = 0; i < size; i++)
		printable += wire.at[i] >= ' ' || (wire.at[i] >= '\t' && wire.at[i] <= '\r');
	return printable == size ? "text" : NULL;
}

/* One quick look at the outermost fields, so that the wrong file is refused before any work. */
static void survey(struct pprof_decoder *d)
{
	const char *format = guess_format(d->whole);
	struct wire_reader wire = d->whole;
	struct wire_field field;
	bool has_types = false, has_strings = false;

	if (wire.at == wire.end)
		refuse(d, -EBADMSG, "not a pprof profile: it is empty");
	if (format)
		refuse(d, -EBADMSG, "not a pprof profile: it is %s", format);
	for (int count = 1; next_field(d, &wire, &field); count++) {
		has_types |= field.number == TOP_SAMPLE_TYPE;
		has_strings |= field.number == TOP_STRING;
		if (count > FIELDS_MAX)
			too_many(d, FIELDS_MAX, "entries");
	}
	if (d->error == -EBADMSG && !has_types && !has_strings && !format && d->whole.at != wire.at)
		problem_set(d->why, "not a pprof profile");
	if (!has_types || !has_strings)
		refuse(d, -EBADMSG, "not a pprof profile, or cut short: it has no %s",
		       has_types ? "strings" : "value types");
}

static void read_profile(struct pprof_decoder *d)
{
	struct profile *profile = d->profile;

	survey(d);
	read_each(d, d->whole, TOP_STRING, read_string);
	read_each(d, d->whole, TOP_GRUNNING, read_ours);
	read_each(d, d->whole, TOP_SAMPLE_TYPE, read_sample_type);
	read_each(d, d->whole, TOP_MAPPING, read_mapping);
	read_each(d, d->whole, TOP_FUNCTION, read_function);
	read_each(d, d->whole, TOP_LOCATION, read_location);
	read_each(d, d->whole, TOP_SAMPLE, read_sample);

	struct scalars s = read_scalars(d, d->whole);

	profile->start_ns = s.value[TOP_TIME];
	profile->duration_ns = s.value[TOP_DURATION];
	profile->period = s.value[TOP_PERIOD];
	profile->period_type = read_type(d, find_inner(d, d->whole, TOP_PERIOD_TYPE));
	profile->default_type = string_at(d, s.value[TOP_DEFAULT_TYPE]);
}

int decode_plain(struct profile **out, const void *bytes, size_t size, struct problem *why)
{
	struct pprof_decoder *d = calloc(1, sizeof(*d));

	if (!d || profile_create(&d->profile, NULL)) {
		free(d);
		return fail(why, -ENOMEM, "out of memory");
	}
	d->whole = (struct wire_reader){ bytes, (const unsigned char *)bytes + size };
	d->why = why;
	d->mappings.value_size = d->functions.value_size = d->locations.value_size = 8;
	read_profile(d);

	int error = d->error;

	if (error)
		profile_destroy(d->profile);
	else
		*out = d->profile;
	buffer_free(&d->strings);
	buffer_free(&d->text);
	intern_clear(&d->mappings);
	intern_clear(&d->functions);
	intern_clear(&d->locations);
	free(d);
	return error;
}
