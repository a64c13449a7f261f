/* Each gain goes into an aggregate once: when its account closes, or its window or process ends. */
#include "probes/profiler/record/account_times.h"

/* In place of the CPU time, in `latest`, of an account that is already in the aggregate. */
#define ALREADY_ADDED INT64_MIN

static void add_gain(const struct account_times *times, const struct target_account *now,
		     bool is_partial, struct aggregate *aggregate)
{
	const struct target_account *before = target_find_account(&times->baseline, now->id);

	if (now->cpu_ns == ALREADY_ADDED)
		return;

	struct profile_account gain = {
		.cpu_ns = grunning_elapsed(before ? before->cpu_ns : 0, now->cpu_ns),
		.running_ns = grunning_elapsed(before ? before->running_ns : 0, now->running_ns),
		.partial = is_partial,
	};

	if (gain.cpu_ns || gain.running_ns || !now->id)
		aggregate_add_account(aggregate, now->path, &gain);
}

static bool read_accounts(const struct account_times *times, struct target_ledger *out)
{
	struct target_ledger reading = { 0 };

	if (!times->target || target_read_ledger(times->target, TARGET_ACCOUNTS, &reading, NULL)) {
		target_ledger_free(&reading);
		return false;
	}
	target_ledger_free(out);
	*out = reading;
	return true;
}

void account_times_take_baseline(struct account_times *times)
{
	read_accounts(times, &times->baseline);
}

static void mark_added(struct account_times *times, uint64_t id)
{
	const struct target_account *open = id ? target_find_account(&times->latest, id) : NULL;

	if (open)
		times->latest.accounts[open - times->latest.accounts].cpu_ns = ALREADY_ADDED;
}

bool account_times_read(struct account_times *times, bool closings_are_reported,
			struct aggregate *aggregate)
{
	struct target_ledger now = { 0 };

	if (!read_accounts(times, &now))
		return false;
	for (size_t i = 0; !closings_are_reported && i < times->latest.account_count; i++)
		if (!target_find_account(&now, times->latest.accounts[i].id))
			add_gain(times, &times->latest.accounts[i], true, aggregate);
	target_ledger_free(&times->latest);
	times->latest = now;
	for (size_t i = 0; i < ARRAY_SIZE(times->last_closed); i++)
		mark_added(times, times->last_closed[i]);
	return true;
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

	add_gain(times, &account, false, aggregate);
	mark_added(times, closed->id);
	times->last_closed[times->closings++ % ARRAY_SIZE(times->last_closed)] = closed->id;
}

void account_times_flush(struct account_times *times, struct aggregate *aggregate)
{
	for (size_t i = 0; i < times->latest.account_count; i++)
		add_gain(times, &times->latest.accounts[i], false, aggregate);
	target_ledger_free(&times->baseline);
	times->baseline = times->latest;
	times->latest = (struct target_ledger){ 0 };
}

void account_times_close(struct account_times *times, struct aggregate *aggregate)
{
	for (size_t i = 0; i < times->latest.account_count; i++)
		add_gain(times, &times->latest.accounts[i], !times->is_final, aggregate);
	target_ledger_free(&times->baseline);
	target_ledger_free(&times->latest);
	if (times->target)
		target_close(times->target);
	*times = (struct account_times){ 0 };
}
