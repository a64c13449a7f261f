/* From readings of a ledger's paths to the accounts of a profile. */
#include "probes/profiler/record/path_times.h"

/* If readings stop, as when a process changes its user, nothing else would bound these. */
#define CLOSED_MAX 65536

struct closed_path {
	uint64_t id;
	struct profile_account times;
};

struct profile_account closed_account_times(const struct closed_account *closed)
{
	struct profile_account times = { .cpu_ns = closed->cpu_ns,
					 .running_ns = closed->running_ns,
					 .executions = 1,
					 .ended_cpu_ns = closed->cpu_ns };
	int bits = closed->cpu_ns > 0 ? 64 - __builtin_clzll(closed->cpu_ns) : 0;

	memcpy(times.off_cpu_ns, closed->off_cpu_ns, sizeof(times.off_cpu_ns));
	times.cpu_histogram[min64(bits, GRUNNING_BUCKETS - 1)] = 1;
	return times;
}

static struct profile_account times_of(const struct path_usage *usage)
{
	struct profile_account times = { .cpu_ns = usage->cpu_ns,
					 .running_ns = usage->running_ns,
					 .executions = usage->executions,
					 .ended_cpu_ns = usage->ended_cpu_ns };

	memcpy(times.off_cpu_ns, usage->off_cpu_ns, sizeof(times.off_cpu_ns));
	memcpy(times.cpu_histogram, usage->cpu_histogram, sizeof(times.cpu_histogram));
	return times;
}

/* The struct is all int64_t. These two treat it as an array; no figure goes below zero. */
static void add(struct profile_account *sum, const struct profile_account *part, int sign)
{
	int64_t *figures = (int64_t *)sum;

	for (size_t i = 0; i < sizeof(*sum) / sizeof(int64_t); i++)
		figures[i] = max64(
			value_sum(figures[i], sign * max64(((const int64_t *)part)[i], 0)), 0);
}

static bool is_nothing(const struct profile_account *times)
{
	static const struct profile_account nothing;

	return !memcmp(times, &nothing, sizeof(nothing));
}

static struct closed_path *entry_for(struct intern *table, const char *path)
{
	table->value_size = sizeof(struct closed_path);

	int index = table->count < CLOSED_MAX ? intern_add(table, path, strlen(path)) : -E2BIG;

	return index < 0 ? NULL : intern_value(table, index);
}

void path_times_note_closed(struct path_times *times, const struct closed_account *closed)
{
	struct closed_path *entry = entry_for(&times->closed, closed->path);
	struct profile_account part = closed_account_times(closed);

	if (!entry)
		return;
	if (entry->id != closed->id)
		*entry = (struct closed_path){ .id = closed->id };
	add(&entry->times, &part, 1);
}

/* Adds what a closed path used beyond the latest reading, and returns that. */
static struct profile_account add_closed(const struct path_times *times, uint32_t index,
					 struct aggregate *aggregate)
{
	const char *path = intern_key(&times->closed, index);
	const struct closed_path *entry = intern_value(&times->closed, index);
	const struct target_path *seen = target_find_path(&times->latest, path);
	struct profile_account rest = entry->times;

	if (seen && (!seen->id || seen->id == entry->id)) {
		struct profile_account added = times_of(&seen->usage);

		add(&rest, &added, -1);
	}
	if (!is_nothing(&rest))
		aggregate_add_account(aggregate, path, &rest);
	return rest;
}

/* Fills `rescued` with the time to take out of "(other)", by the path of that row's parent. */
static struct intern settle_closed(const struct path_times *times,
				   const struct target_ledger *reading, struct intern *rescued,
				   struct aggregate *aggregate)
{
	struct intern newer = { 0 };
	uint64_t last_id = 0;

	for (size_t i = 0; i < reading->path_count; i++)
		last_id = reading->paths[i].id > last_id ? reading->paths[i].id : last_id;
	for (uint32_t i = 0; i < times->closed.count; i++) {
		const char *path = intern_key(&times->closed, i), *slash = strrchr(path, '/');
		const struct closed_path *entry = intern_value(&times->closed, i);
		const struct target_path *now = target_find_path(reading, path);
		bool is_listed = now && (!now->id || now->id == entry->id);
		char parent[SAMPLE_ACCOUNT_SIZE];
		struct closed_path *kept;

		if (is_listed && now->usage.executions)
			continue;
		if (is_listed || entry->id > last_id) { /* It closed after the reading saw it. */
			if ((kept = entry_for(&newer, path)))
				*kept = *entry;
			continue;
		}

		struct profile_account rest = add_closed(times, i, aggregate);

		snprintf(parent, sizeof(parent), "%.*s", slash ? (int)(slash - path) : 0, path);
		if ((kept = entry_for(rescued, parent)))
			add(&kept->times, &rest, 1);
	}
	return newer;
}

/*
 * Those that may have gained since the latest reading, and whose end neither `reading` nor a record
 * shows. With no reading at all, that includes the idle ones under a live parent.
 */
static void mark_lower_bounds(const struct path_times *times, const struct target_ledger *reading,
			      struct aggregate *aggregate)
{
	for (size_t i = 0; i < times->latest.path_count; i++) {
		const struct target_path *path = &times->latest.paths[i];
		bool may_be_reused = !reading->path_count &&
				     (!path->parent || times->latest.paths[path->parent].live) &&
				     intern_find(&aggregate->profile->accounts, path->path,
						 strlen(path->path)) >= 0;

		if ((path->live || !i || may_be_reused) && !target_find_path(reading, path->path) &&
		    intern_find(&times->closed, path->path, strlen(path->path)) < 0)
			aggregate_add_account(aggregate, path->path,
					      &(struct profile_account){ .partial = true });
	}
}

/* Empties `rescued`, and returns those of its entries that are not yet paid. */
static struct intern still_owed(struct intern *rescued)
{
	struct intern owed = { 0 };

	for (uint32_t i = 0; i < rescued->count; i++) {
		const struct closed_path *entry = intern_value(rescued, i);
		struct closed_path *kept;

		if (!is_nothing(&entry->times) && (kept = entry_for(&owed, intern_key(rescued, i))))
			*kept = *entry;
	}
	intern_clear(rescued);
	return owed;
}

void path_times_add_reading(struct path_times *times, struct target_ledger *reading,
			    struct aggregate *aggregate)
{
	struct intern rescued = times->rescued;

	target_ledger_follow(reading, &times->latest);
	mark_lower_bounds(times, reading, aggregate);

	struct intern newer = settle_closed(times, reading, &rescued, aggregate);

	for (size_t i = 0; i < reading->path_count; i++) {
		const struct target_path *path = &reading->paths[i];
		const char *parent = reading->paths[path->parent].path;
		struct path_usage usage = target_path_gain(path, &times->latest);
		struct profile_account gain = times_of(&usage);
		int index = strcmp(basename(path->path), TARGET_OTHER)
				    ? -ENOENT
				    : intern_find(&rescued, parent, strlen(parent));

		if (index >= 0) { /* What the row has yet to gain comes out of a later reading. */
			struct closed_path *owed = intern_value(&rescued, index);
			struct profile_account whole = gain;

			add(&gain, &owed->times, -1);
			add(&owed->times, &whole, -1);
		}
		if (i && is_nothing(&gain))
			continue;
		gain.partial = aggregate_may_have_merged(aggregate, path->path) &&
			       target_find_path(&times->latest, path->path);
		aggregate_add_account(aggregate, path->path, &gain);
	}
	intern_clear(&times->closed);
	target_ledger_free(&times->latest);
	*times = (struct path_times){ *reading, newer, still_owed(&rescued) };
	*reading = (struct target_ledger){ 0 };
}

void path_times_close(struct path_times *times, bool is_final, struct aggregate *aggregate)
{
	if (!is_final) {
		mark_lower_bounds(times, &(struct target_ledger){ 0 }, aggregate);
		for (uint32_t i = 0; i < times->closed.count; i++)
			add_closed(times, i, aggregate);
	}
	intern_clear(&times->closed);
	intern_clear(&times->rescued);
	target_ledger_free(&times->latest);
}
