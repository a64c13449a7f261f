/* Each gain goes into an aggregate once: when its account closes, or its window or process ends. */
#include "probes/profiler/record/account_times.h"

/* In place of the CPU time, in `latest`, of an account that is already in the aggregate. */
#define ALREADY_ADDED INT64_MIN

static void add_gain(const struct account_times *times, const struct target_account *now,
		     struct profile_account gain, struct aggregate *aggregate)
{
	const struct target_account *before = target_find_account(&times->baseline, now->id);

	if (now->cpu_ns == ALREADY_ADDED)
		return;
	gain.cpu_ns = grunning_elapsed(before ? before->cpu_ns : 0, now->cpu_ns);
	gain.running_ns = grunning_elapsed(before ? before->running_ns : 0, now->running_ns);
	if (gain.cpu_ns || gain.running_ns || !now->id)
		aggregate_add_account(aggregate, now->path, &gain);
}

static struct profile_account bound(bool is_lower)
{
	return (struct profile_account){ .partial = is_lower };
}

bool account_times_read(const struct account_times *times, struct target_ledger *out)
{
	if (!times->target)
		return false;
	if (!target_read_ledger(times->target, times->has_paths ? TARGET_PATHS : TARGET_ACCOUNTS,
				out, NULL))
		return true;
	target_ledger_free(out);
	return false;
}

void account_times_set_baseline(struct account_times *times, struct target_ledger *reading)
{
	*(times->has_paths ? &times->paths.latest : &times->baseline) = *reading;
	*reading = (struct target_ledger){ 0 };
	times->lacks_baseline = false;
}

static void mark_added(struct account_times *times, uint64_t id)
{
	const struct target_account *open = id ? target_find_account(&times->latest, id) : NULL;

	if (open)
		times->latest.accounts[open - times->latest.accounts].cpu_ns = ALREADY_ADDED;
}

void account_times_add_reading(struct account_times *times, struct target_ledger *reading,
			       bool closings_are_reported, struct aggregate *aggregate)
{
	const struct target_ledger *last = times->has_paths ? &times->paths.latest : &times->latest;

	if (times->lacks_baseline) {
		account_times_set_baseline(times, reading);
		aggregate_add_account(aggregate, "", &(struct profile_account){ .partial = true });
	} else if (reading->taken_ns < last->taken_ns) { /* Two threads take readings. */
		target_ledger_free(reading);
	} else if (times->has_paths) {
		path_times_add_reading(&times->paths, reading, aggregate);
	} else {
		for (size_t i = 0; !closings_are_reported && i < last->account_count; i++)
			if (!target_find_account(reading, last->accounts[i].id))
				add_gain(times, &last->accounts[i], bound(true), aggregate);
		target_ledger_free(&times->latest);
		times->latest = *reading;
		*reading = (struct target_ledger){ 0 };
		for (size_t i = 0; i < ARRAY_SIZE(times->last_closed); i++)
			mark_added(times, times->last_closed[i]);
	}
}

void account_times_note_closed(struct account_times *times, const struct closed_account *closed,
			       struct aggregate *aggregate)
{
	struct target_account account = {
		.id = closed->id,
		.path = closed->path,
		.cpu_ns = closed->cpu_ns,
		.running_ns = closed->running_ns,
	};

	if (times->has_paths) {
		path_times_note_closed(&times->paths, closed);
		return;
	}
	add_gain(times, &account, closed_account_times(closed), aggregate);
	mark_added(times, closed->id);
	times->last_closed[times->closings++ % ARRAY_SIZE(times->last_closed)] = closed->id;
}

void account_times_flush(struct account_times *times, struct aggregate *aggregate)
{
	for (size_t i = 0; i < times->latest.account_count; i++)
		add_gain(times, &times->latest.accounts[i], bound(false), aggregate);
	target_ledger_free(&times->baseline);
	times->baseline = times->latest;
	times->latest = (struct target_ledger){ 0 };
}

void account_times_drop_ledger(struct account_times *times)
{
	target_ledger_free(&times->paths.latest);
	target_ledger_free(&times->baseline);
	target_ledger_free(&times->latest);
	target_close(times->target);
	times->target = NULL;
}

void account_times_close(struct account_times *times, struct aggregate *aggregate)
{
	for (size_t i = 0; i < times->latest.account_count; i++)
		add_gain(times, &times->latest.accounts[i], bound(!times->is_final), aggregate);
	if (times->target && !times->is_final)
		aggregate_add_account(aggregate, "", &(struct profile_account){ .partial = true });
	path_times_close(&times->paths, times->is_final, aggregate);
	account_times_drop_ledger(times);
	*times = (struct account_times){ 0 };
}
