/* Building a profile. Every part is a key in a table of its kind, which is what merges equals. */
#include "probes/profiler/format/profile.h"

#include <errno.h>

/* A sample's key. Its stack follows the labels. */
struct sample_key {
	uint32_t depth;
	uint32_t label_count;
	struct profile_label labels[];
};

static void set_error(struct profile *profile, int error)
{
	if (!profile->error)
		profile->error = error;
}

static uint32_t add(struct profile *profile, struct intern *table, const void *key, size_t size)
{
	int index = intern_add(table, key, size);

	if (index >= 0)
		return index;
	set_error(profile, index);
	return 0;
}

int profile_create(struct profile **out, const char *kind)
{
	struct profile *profile = calloc(1, sizeof(*profile));

	if (!profile)
		return -ENOMEM;
	profile->accounts.value_size = sizeof(struct profile_account);
	profile_add_string(profile, "");
	profile_add_mapping(profile, &(struct profile_mapping){ 0 });
	profile_add_function(profile, &(struct profile_function){ 0 });
	profile_add_location(profile, 0, 0, NULL, 0);
	profile->version = kind ? PROFILE_VERSION : 0;
	profile->kind = profile_add_string(profile, kind);
	if (profile->error) {
		profile_destroy(profile);
		return -ENOMEM;
	}
	*out = profile;
	return 0;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	intern_clear(&profile->strings);
	intern_clear(&profile->mappings);
	intern_clear(&profile->functions);
	intern_clear(&profile->locations);
	intern_clear(&profile->samples);
	intern_clear(&profile->accounts);
	intern_clear(&profile->gaps);
	buffer_free(&profile->scratch);
	free(profile);
}

size_t profile_memory(const struct profile *profile)
{
	return profile->strings.bytes + profile->mappings.bytes + profile->functions.bytes +
	       profile->locations.bytes + profile->samples.bytes + profile->accounts.bytes +
	       profile->gaps.bytes;
}

void profile_add_type(struct profile *profile, const char *name, const char *unit)
{
	if (profile->samples.count || profile->type_count == PROFILE_TYPES_MAX) {
		set_error(profile, -EINVAL);
		return;
	}

	struct profile_type *type = &profile->types[profile->type_count++];

	type->name = profile_add_string(profile, name);
	type->unit = profile_add_string(profile, unit);
	profile->samples.value_size += sizeof(int64_t);
}

uint32_t profile_add_string(struct profile *profile, const char *string)
{
	return string ? add(profile, &profile->strings, string, strlen(string)) : 0;
}

uint32_t profile_add_mapping(struct profile *profile, const struct profile_mapping *mapping)
{
	return add(profile, &profile->mappings, mapping, sizeof(*mapping));
}

uint32_t profile_add_function(struct profile *profile, const struct profile_function *function)
{
	return add(profile, &profile->functions, function, sizeof(*function));
}

/* The number of the key that was put together in `scratch`, or an error. */
static int add_scratch(struct profile *profile, struct intern *table)
{
	struct buffer *key = &profile->scratch;
	int index = key->failed ? -ENOMEM : intern_add(table, key->bytes, key->size);

	key->size = 0;
	if (index < 0)
		set_error(profile, index);
	return index;
}

uint32_t profile_add_location(struct profile *profile, uint32_t mapping, uint64_t address,
			      const struct profile_line *lines, size_t line_count)
{
	if (line_count > PROFILE_LINES_MAX) {
		set_error(profile, -E2BIG);
		return 0;
	}

	struct profile_location head = { address, mapping, line_count };

	buffer_add(&profile->scratch, &head, sizeof(head));
	buffer_add(&profile->scratch, lines, line_count * sizeof(*lines));

	int index = add_scratch(profile, &profile->locations);

	return index < 0 ? 0 : index;
}

uint32_t profile_add_marker(struct profile *profile, const char *name)
{
	uint32_t string = profile_add_string(profile, name);
	struct profile_function function = { .name = string, .system_name = string };
	struct profile_line line = { .function = profile_add_function(profile, &function) };

	return profile_add_location(profile, 0, 0, &line, 1);
}

void profile_add_sample(struct profile *profile, const struct profile_sample *sample)
{
	if (sample->depth > PROFILE_DEPTH_MAX || sample->label_count > PROFILE_LABELS_MAX) {
		set_error(profile, -E2BIG);
		return;
	}

	struct sample_key head = { sample->depth, sample->label_count };
	struct buffer *key = &profile->scratch;

	buffer_add(key, &head, sizeof(head));
	buffer_add(key, sample->labels, sample->label_count * sizeof(*sample->labels));
	buffer_add(key, sample->stack, sample->depth * sizeof(*sample->stack));

	int index = add_scratch(profile, &profile->samples);

	if (index < 0)
		return;

	int64_t *values = intern_value(&profile->samples, index);

	for (unsigned type = 0; type < profile->type_count; type++)
		values[type] = value_sum(values[type], sample->values[type]);
}

void profile_add_account(struct profile *profile, const char *path,
			 const struct profile_account *times)
{
	int index = intern_add(&profile->accounts, path, strlen(path));

	if (index < 0) {
		set_error(profile, index);
		return;
	}

	struct profile_account *sum = intern_value(&profile->accounts, index);

	sum->cpu_ns = value_sum(sum->cpu_ns, times->cpu_ns);
	sum->running_ns = value_sum(sum->running_ns, times->running_ns);
	sum->partial = sum->partial || times->partial;
	sum->executions = value_sum(sum->executions, times->executions);
	sum->ended_cpu_ns = value_sum(sum->ended_cpu_ns, times->ended_cpu_ns);
	for (int state = 0; state < GRUNNING_STATES; state++)
		sum->off_cpu_ns[state] =
			value_sum(sum->off_cpu_ns[state], times->off_cpu_ns[state]);
	for (int bucket = 0; bucket < GRUNNING_BUCKETS; bucket++)
		sum->cpu_histogram[bucket] =
			value_sum(sum->cpu_histogram[bucket], times->cpu_histogram[bucket]);
}

void profile_add_gap(struct profile *profile, const struct profile_gap *gap)
{
	add(profile, &profile->gaps, gap, sizeof(*gap));
}

struct profile_sample profile_sample(const struct profile *profile, uint32_t index)
{
	const struct sample_key *key = intern_key(&profile->samples, index);

	return (struct profile_sample){
		.stack = (const uint32_t *)(key->labels + key->label_count),
		.depth = key->depth,
		.labels = key->labels,
		.label_count = key->label_count,
		.values = intern_value(&profile->samples, index),
	};
}

const struct profile_label *profile_label(const struct profile *profile,
					  const struct profile_sample *sample, const char *key)
{
	for (size_t i = 0; i < sample->label_count; i++)
		if (!strcmp(profile_string(profile, sample->labels[i].key), key))
			return &sample->labels[i];
	return NULL;
}
