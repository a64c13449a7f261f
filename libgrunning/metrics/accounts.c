/*
 * An update reads every live account, groups them by label, and adds to each series what its
 * accounts have gained since the last update. So one that ends takes nothing with it.
 */
#include "libgrunning/metrics/accounts.h"

#include "libgrunning/ledger/rcu.h"

#include <stdlib.h>
#include <string.h>
#include <urcu/rculist.h>

#define PATH_LENGTH_MAX 1024

/* A series outlives its accounts by as long as Prometheus looks back, in case the path returns. */
#define LINGER (300 * SECOND)

struct account_reading {
	uint64_t id;
	struct times times;
};

struct member {
	const char *label;
	unsigned depth;
	struct account_reading seen;
	struct times gained;
};

/* The live accounts, copied out of the read section. */
struct listing {
	struct member *members;
	size_t count;
	char *labels;
	size_t too_long;
};

/* Counts the accounts that may be shown, and the bytes that their labels take at the most. */
static size_t measure(unsigned max_depth, size_t *bytes)
{
	grunning_account *account;
	size_t count = 0;

	read_section_begin();
	cds_list_for_each_entry_rcu(account, &gr_accounts, link) {
		if (account->depth <= max_depth && account->path_length <= PATH_LENGTH_MAX) {
			*bytes += LABEL_GROWTH * account->path_length + 1;
			count++;
		}
	}
	read_section_end();
	return count;
}

/*
 * A read section must not allocate, so the room is measured first. The list is in the order of ids:
 * if accounts were made in between, it is those that do not fit, and they wait for the next update.
 */
static int list_accounts(struct listing *listing, unsigned max_depth)
{
	size_t bytes = 1, room = measure(max_depth, &bytes);
	char *label = listing->labels = malloc(bytes);
	grunning_account *account;

	listing->members = calloc(room + 1, sizeof(struct member));
	if (!listing->labels || !listing->members)
		return -ENOMEM;
	read_section_begin();
	cds_list_for_each_entry_rcu(account, &gr_accounts, link) {
		if (account->depth > max_depth)
			continue;
		if (account->path_length > PATH_LENGTH_MAX) {
			listing->too_long++;
			continue;
		}
		if (listing->count == room || LABEL_GROWTH * account->path_length >=
						      (size_t)(listing->labels + bytes - label))
			break;
		listing->members[listing->count++] = (struct member){
			.label = label,
			.depth = account->depth,
			.seen = { account->id,
				  { grunning_account_time(account),
				    grunning_account_cpu_time(account) } },
		};
		label = gr_label_escape(label, account->path) + 1;
	}
	read_section_end();
	return 0;
}

/* Both lists are in the order of ids. */
static void find_gains(const struct account_table *table, struct listing *listing,
		       struct account_reading *previous)
{
	size_t old = 0;

	for (size_t i = 0; i < listing->count; i++) {
		struct member *member = &listing->members[i];

		previous[i] = member->seen;
		member->gained = member->seen.times;
		while (old < table->previous_count && table->previous[old].id < member->seen.id)
			old++;
		if (old < table->previous_count && table->previous[old].id == member->seen.id) {
			member->gained.running -= table->previous[old].times.running;
			member->gained.cpu -= table->previous[old].times.cpu;
		}
	}
}

static int members_by_label(const void *a, const void *b)
{
	return strcmp(((const struct member *)a)->label, ((const struct member *)b)->label);
}

/*
 * Merges the table's series and the members, both by label, into `candidates`, and returns how
 * many. Those that are new have a rank above the table's last, and borrow their label from the
 * listing.
 */
static size_t merge(const struct account_table *table, const struct listing *listing,
		    struct series *candidates, int64_t now)
{
	const struct member *member = listing->members, *members_end = member + listing->count;
	size_t count = 0, old = 0;

	while (member < members_end || old < table->series_count) {
		struct series *series = &candidates[count++];
		bool known = old < table->series_count &&
			     (member == members_end ||
			      strcmp(table->series[old].label, member->label) <= 0);

		if (known)
			*series = table->series[old++];
		else
			*series = (struct series){ .label = (char *)member->label,
						   .depth = member->depth,
						   .rank = table->last_rank + member->seen.id };
		series->accounts = 0;
		series->kept = false;
		for (; member < members_end && !strcmp(member->label, series->label); member++) {
			const struct times *share = known ? &member->gained : &member->seen.times;

			series->total.running += share->running;
			series->total.cpu += share->cpu;
			series->accounts++;
			series->alive_at = now;
		}
	}
	return count;
}

/* Live before ended, tenants before queries, and no newcomer in the place of its equal. */
static int most_deserving_first(const void *left, const void *right)
{
	const struct series *a = *(struct series *const *)left, *b = *(struct series *const *)right;

	if (!a->accounts != !b->accounts)
		return a->accounts ? -1 : 1;
	if (a->depth != b->depth)
		return a->depth < b->depth ? -1 : 1;
	if (a->alive_at != b->alive_at)
		return a->alive_at > b->alive_at ? -1 : 1;
	return (a->rank > b->rank) - (a->rank < b->rank);
}

static int choose(struct series *candidates, size_t count, unsigned max, int64_t now)
{
	struct series **order = calloc(count + 1, sizeof(struct series *));
	size_t eligible = 0;

	if (!order)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		if (now - candidates[i].alive_at <= LINGER)
			order[eligible++] = &candidates[i];
	if (eligible > max)
		qsort(order, eligible, sizeof(struct series *), most_deserving_first);
	for (size_t i = 0; i < eligible && i < max; i++)
		order[i]->kept = true;
	free(order);
	return 0;
}

/* Takes over `candidates`. A new series whose label cannot be copied is omitted this time. */
static void commit(struct account_table *table, struct series *candidates, size_t count)
{
	uint64_t last_known = table->last_rank;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		struct series series = candidates[i];
		bool known = series.rank <= last_known;

		if (series.kept && (known || (series.label = strdup(series.label)))) {
			if (!known)
				series.rank = ++table->last_rank;
			candidates[kept++] = series;
			continue;
		}
		table->omitted += series.accounts;
		if (known)
			free(series.label);
	}
	free(table->series);

	struct series *trimmed = reallocarray(candidates, kept + 1, sizeof(*candidates));

	table->series = trimmed ? trimmed : candidates;
	table->series_count = kept;
}

static int apply(struct account_table *table, struct listing *listing)
{
	int64_t now = ticks_to_ns(max64(0, clock_now()));
	struct account_reading *previous = calloc(listing->count + 1, sizeof(*previous));
	struct series *candidates =
		calloc(listing->count + table->series_count + 1, sizeof(*candidates));
	size_t count = 0;

	if (previous && candidates) {
		find_gains(table, listing, previous);
		qsort(listing->members, listing->count, sizeof(struct member), members_by_label);
		count = merge(table, listing, candidates, now);
	}
	if (!previous || !candidates || choose(candidates, count, table->max_series, now)) {
		free(previous);
		free(candidates);
		return -ENOMEM;
	}
	free(table->previous);
	table->previous = previous;
	table->previous_count = listing->count;
	table->omitted = listing->too_long;
	commit(table, candidates, count);
	return 0;
}

int gr_account_table_update(struct account_table *table)
{
	struct listing listing = { 0 };
	int error = list_accounts(&listing, table->max_depth);

	if (!error)
		error = apply(table, &listing);
	free(listing.members);
	free(listing.labels);
	return error;
}

void gr_account_table_free(struct account_table *table)
{
	for (size_t i = 0; i < table->series_count; i++)
		free(table->series[i].label);
	free(table->series);
	free(table->previous);
}
