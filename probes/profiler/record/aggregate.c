/*
 * From places to named locations, and from samples to sums. A place is named when it is first seen,
 * so only generated code that has no name yet keeps its image alive.
 *
 * As the profile nears its memory limit, new samples give up detail, the least useful first. No
 * sample is dropped, so totals stay right.
 */
#include "probes/profiler/record/aggregate.h"

#include "base/compiler.h"
#include "probes/inspect/target.h"
#include "probes/stacks/symbolize/symbolize.h"

#include <grunning/grunning.h>

/* Each begins at this share of the limit, in percent. */
enum sample_detail {
	DETAIL_FULL = 0,
	DETAIL_NO_THREAD_IDS = 40,
	DETAIL_TENANTS_ONLY = 55, /* no thread names, and accounts cut to their first name */
	DETAIL_LEAVES_ONLY = 70,
	DETAIL_NO_STACKS = 85,
	DETAIL_NO_LABELS = 100,
};

struct unnamed_place {
	struct code_place place; /* counted among its image's users */
	uint32_t location;
};

static size_t fullness(const struct aggregate *aggregate)
{
	return (profile_memory(aggregate->profile) + aggregate->locations.bytes +
		aggregate->unnamed.room) *
	       100 / aggregate->memory_max;
}

static uint32_t add_mapping(struct profile *profile, const struct image *image)
{
	struct profile_mapping mapping = {
		.start = image->text_start,
		.limit = image->text_end,
		.offset = image->text_offset,
		.file = profile_add_string(profile, image->path),
		.build_id = profile_add_string(profile, image->build_id),
		/* Even if it has none: pprof would look in whatever file has that path by then. */
		.has = MAPPING_HAS_FUNCTIONS | MAPPING_HAS_FILENAMES | MAPPING_HAS_LINE_NUMBERS |
		       MAPPING_HAS_INLINE_FRAMES,
	};

	return profile_add_mapping(profile, &mapping);
}

void aggregate_name_program(struct aggregate *aggregate, const struct image *image)
{
	if (image && !aggregate->profile->program)
		aggregate->profile->program = add_mapping(aggregate->profile, image);
}

static uint32_t add_location(struct profile *profile, struct code_place place)
{
	struct source_frame frames[INLINE_DEPTH_MAX];
	struct profile_line lines[INLINE_DEPTH_MAX];
	unsigned count = symbolize(place, frames);

	if (count == 1 && !frames[0].function)
		count = 0;
	for (unsigned i = 0; i < count; i++) {
		char *name = symbolize_display_name(place, &frames[i]);
		struct profile_function function = {
			.name = profile_add_string(profile, name),
			.system_name = profile_add_string(profile, frames[i].function),
			.file = profile_add_string(profile, frames[i].file),
		};

		lines[i] = (struct profile_line){ profile_add_function(profile, &function),
						  frames[i].line };
		free(name);
	}
	return profile_add_location(profile, add_mapping(profile, place.image), place.address,
				    lines, count);
}

static void note_if_unnamed(struct aggregate *aggregate, struct code_place place, uint32_t location)
{
	if (!place.image->perf_map || profile_location(aggregate->profile, location)->line_count)
		return;
	buffer_add(&aggregate->unnamed, &(struct unnamed_place){ place, location },
		   sizeof(struct unnamed_place));
	place.image->users += !aggregate->unnamed.failed;
}

/* Some runtimes write their map through a buffer, and the JVM only as it exits. */
static void name_late(struct aggregate *aggregate)
{
	struct unnamed_place *all = (void *)aggregate->unnamed.bytes;
	struct profile *profile = aggregate->profile;
	uint32_t *renamed = calloc(profile->locations.count, sizeof(*renamed));

	for (size_t i = 0; i < aggregate->unnamed.size / sizeof(*all); i++) {
		if (renamed)
			renamed[all[i].location] = add_location(profile, all[i].place);
		all[i].place.image->users--;
	}
	for (uint32_t i = 0; renamed && i < profile->samples.count; i++) {
		struct profile_sample sample = profile_sample(profile, i);
		uint32_t *stack =
			(uint32_t *)sample.stack; /* It is a key, but no more are added. */

		for (size_t depth = 0; depth < sample.depth; depth++)
			stack[depth] = renamed[stack[depth]] ?: stack[depth];
	}
	free(renamed);
}

static uint32_t locate(struct aggregate *aggregate, struct code_place place)
{
	if (!place.image)
		return profile_add_marker(aggregate->profile, "[unknown]");
	image_poll(place.image);

	uint64_t key[] = { place.image->id, place.address };

	aggregate->locations.value_size = sizeof(uint64_t);

	int index = intern_add(&aggregate->locations, key, sizeof(key));

	if (index < 0)
		return add_location(aggregate->profile, place);

	uint64_t *location = intern_value(&aggregate->locations, index);

	if (!*location) {
		*location = add_location(aggregate->profile, place);
		note_if_unnamed(aggregate, place, *location);
	}
	return *location;
}

static bool is_switching_stacks(const struct sample *sample, const struct backtrace *backtrace)
{
	/* Between accounting for a switch and making it, the label and the stack are two threads'.
	 */
	if (sample->flags & SAMPLE_OFF_STACK)
		return !backtrace->through_signal;
	if (!sample->stack_top || sample->reason || !backtrace->depth)
		return false;

	/* glibc's rules for these two are wrong once they have loaded the new stack pointer. */
	const char *leaf = symbolize_function(backtrace->places[0]);

	return leaf && (strcmp(leaf, "swapcontext") == 0 || strcmp(leaf, "setcontext") == 0);
}

static size_t build_stack(struct aggregate *aggregate, const struct sample *sample,
			  const struct backtrace *backtrace, size_t full, uint32_t *stack)
{
	bool is_switching = is_switching_stacks(sample, backtrace);
	unsigned first = sample->flags & SAMPLE_IN_HOOK ? 1 : 0;
	unsigned end = is_switching ? min64(backtrace->depth, 1) : backtrace->depth;
	size_t room = full >= DETAIL_NO_STACKS ? 0 : full >= DETAIL_LEAVES_ONLY ? 1 : SIZE_MAX;
	size_t depth = 0;

	for (unsigned i = 0; i < sample->kernel_depth && depth < room; i++)
		stack[depth++] =
			locate(aggregate, (struct code_place){ aggregate->kernel,
							       sample->kernel_stack[i] - !!i });
	for (unsigned i = first; i < end && depth < room; i++)
		stack[depth++] = locate(aggregate, backtrace->places[i]);

	bool is_cut = room != SIZE_MAX;

	if (is_cut || is_switching)
		stack[depth++] = profile_add_marker(aggregate->profile,
						    is_cut ? MARKER_OVERFLOW : MARKER_SWITCHING);
	if (!depth && sample->flags & SAMPLE_NOT_STARTED)
		stack[depth++] = profile_add_marker(aggregate->profile, MARKER_NOT_STARTED);
	else if (is_cut || is_switching || !backtrace->complete)
		stack[depth++] = profile_add_marker(aggregate->profile, PROFILE_TRUNCATED);
	return depth;
}

static const char *thread_name(const struct sample *sample, size_t full)
{
	if (sample->thread == THREAD_SCHEDULER)
		return THREAD_NAME_SCHEDULER;
	if (full >= DETAIL_TENANTS_ONLY)
		return MARKER_OVERFLOW;
	return sample->name[0] ? sample->name : THREAD_NAME_NONE;
}

static struct profile_label text_label(struct profile *profile, const char *key, const char *text)
{
	return (struct profile_label){ .key = profile_add_string(profile, key),
				       .text = profile_add_string(profile, text) };
}

static size_t build_labels(struct profile *profile, const struct sample *sample, size_t full,
			   struct profile_label *labels)
{
	const char *reason = sample->reason ? grunning_state_name(sample->reason) : NULL;
	const char *account = sample->account;
	char tenant[SAMPLE_ACCOUNT_SIZE];
	size_t count = 0;

	if (full >= DETAIL_NO_LABELS) {
		account = MARKER_OVERFLOW;
	} else if (full >= DETAIL_TENANTS_ONLY) {
		*(char *)mempcpy(tenant, account, strcspn(account, "/")) = '\0';
		account = tenant;
	}
	if (*account)
		labels[count++] = text_label(profile, LABEL_ACCOUNT, account);
	if (reason)
		labels[count++] = text_label(profile, LABEL_REASON, reason);
	labels[count++] = text_label(profile, LABEL_THREAD, thread_name(sample, full));
	if (full < DETAIL_NO_THREAD_IDS)
		labels[count++] = (struct profile_label){
			.key = profile_add_string(profile, LABEL_THREAD_ID),
			.number = (int64_t)sample->thread_id,
		};
	return count;
}

void aggregate_add(struct aggregate *aggregate, const struct sample *sample,
		   const struct backtrace *backtrace)
{
	uint32_t stack[SAMPLE_KERNEL_DEPTH + STACK_DEPTH_MAX + 2];
	struct profile_label labels[4];
	size_t full = fullness(aggregate);
	struct profile_sample sum = {
		.stack = stack,
		.depth = build_stack(aggregate, sample, backtrace, full, stack),
		.labels = labels,
		.label_count = build_labels(aggregate->profile, sample, full, labels),
		.values = (int64_t[]){ (int64_t)sample->count, (int64_t)sample->weight },
	};

	profile_add_sample(aggregate->profile, &sum);
	aggregate->samples++;
	aggregate->weight += sample->weight;
	aggregate->coarsened += full >= DETAIL_NO_THREAD_IDS;
}

static int64_t cpu_of(const struct intern *accounts, uint32_t index)
{
	return ((const struct profile_account *)intern_value(accounts, index))->cpu_ns;
}

static int heaviest_first(const void *a, const void *b, void *accounts)
{
	int64_t one = cpu_of(accounts, *(const uint32_t *)a);
	int64_t other = cpu_of(accounts, *(const uint32_t *)b);

	return (one < other) - (one > other);
}

/*
 * Keeps the heaviest quarter of the accounts, and some tenants besides. Each of the rest goes
 * to its parent's "(other)" row; if the parent goes too, its time is part of that one's.
 */
static void merge_light_accounts(struct aggregate *aggregate)
{
	struct profile *profile = aggregate->profile;
	struct intern old = profile->accounts;
	uint32_t *order = calloc(old.count, sizeof(*order)), merged = 0, tenants = 0;

	if (!order) {
		profile->error = -ENOMEM;
		return;
	}
	for (uint32_t i = 0; i < old.count; i++)
		order[i] = i;
	qsort_r(order, old.count, sizeof(*order), heaviest_first, &old);
	profile->accounts = (struct intern){ .value_size = old.value_size };
	for (uint32_t i = 0; i < old.count; i++) {
		const char *path = intern_key(&old, order[i]);

		if (i < old.count / 4 || !*path ||
		    (!strchr(path, '/') && tenants++ < old.count / 8))
			profile_add_account(profile, path, intern_value(&old, order[i]));
		else
			order[merged++] = order[i];
	}
	for (uint32_t i = 0; i < merged; i++) {
		const char *path = intern_key(&old, order[i]);
		int prefix = (int)(basename(path) - path);
		char other[SAMPLE_ACCOUNT_SIZE + sizeof(TARGET_OTHER)];

		snprintf(other, sizeof(other), "%.*s" TARGET_OTHER, prefix, path);
		if (!prefix || (prefix < SAMPLE_ACCOUNT_SIZE &&
				intern_find(&profile->accounts, path, prefix - 1) >= 0))
			profile_add_account(profile, other, intern_value(&old, order[i]));
	}
	aggregate->merged_accounts += merged;
	intern_clear(&old);
	free(order);
}

void aggregate_add_account(struct aggregate *aggregate, const char *path,
			   const struct profile_account *times)
{
	profile_add_account(aggregate->profile, path, times);

	/* Short queries that no sample ever hit must not crowd the samples out. */
	if (aggregate->profile->accounts.bytes > aggregate->memory_max / 5 &&
	    !aggregate->profile->error)
		merge_light_accounts(aggregate);
}

bool aggregate_may_have_merged(const struct aggregate *aggregate, const char *path)
{
	return aggregate->merged_accounts &&
	       intern_find(&aggregate->profile->accounts, path, strlen(path)) < 0;
}

struct profile *aggregate_finish(struct aggregate *aggregate)
{
	struct profile *profile = aggregate->profile;

	if (aggregate->unnamed.size)
		name_late(aggregate);
	buffer_free(&aggregate->unnamed);
	intern_clear(&aggregate->locations);
	aggregate->profile = NULL;
	return profile;
}
