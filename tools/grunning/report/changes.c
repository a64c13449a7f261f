/*
 * A change is worth a sentence if it is large for its subject and unlikely to be chance. So one of
 * 400 tenants that triples stands out, though the whole server has drifted by more than that.
 * Those that pass are ranked by the time that they explain.
 */
#include "tools/grunning/report/changes.h"

#include "tools/grunning/cli/format.h"

#include <math.h>

#define RATIO_MIN 1.15
#define FALSE_ALARMS 0.01 /* in a report, at most */
#define SHARE_MIN 0.05	  /* of the time that threads wanted a CPU, for what was taken from them */
#define SPREAD_MIN 0.1 /* of the cost of one execution; the histogram is too coarse to see less */
#define TOTAL_SHARE_MIN 0.001 /* of all CPU time, where there are no runs to judge chance by */

/* A wider subject must explain clearly more than a narrower one to come before it. */
#define WEIGHT_OF_ALL 0.7
#define WEIGHT_OF_GROUP 0.9
#define WEIGHT_OF_DECREASE 0.5

struct subject {
	const char *scope, *name;
	double weight;
	const struct report_row *row;
	struct effects effects;
};

static uint32_t name_number(const struct view *view, const char *name)
{
	return intern_find(&view->names, name, strlen(name));
}

static double mean_of(const struct path_usage *usage)
{
	return usage->executions ? (double)usage->ended_cpu_ns / (double)usage->executions : 0;
}

/*
 * Effects are found for each path and then added up. A mean over tenants would also move when a
 * tenant with dear queries sends more of them.
 */
static void find_effects(struct changes *changes, const struct view *view,
			 const struct report_rows *names)
{
	const struct tree *tree = &view->accounts;
	double *usual = must_array(view->names.count, double);

	for (size_t i = 0; i < names->count; i++)
		usual[name_number(view, names->rows[i].name)] =
			mean_of(row_usage(&names->rows[i], BASE));
	for (uint32_t i = tree->nodes.count; i-- > 1;) {
		const struct exact_usage *exact = tree_node(tree, i)->exact;
		const struct node_key *key = tree_key(tree, i);
		struct effects *own = &changes->of_account[i];

		if (exact && !counts_descendants(view, i)) {
			const struct path_usage *new = &exact[NEW].usage,
						*base = &exact[BASE].usage;
			double expected = (double)new->executions * (mean_of(base) ?: usual[key->name] ?: mean_of(new));

			own->by_count = expected - view->scale * (double)base->ended_cpu_ns;
			own->by_cost = (double)new->ended_cpu_ns - expected;
		}

		struct effects *sums[] = { counts_descendants(view, key->parent)
						   ? &changes->of_account[key->parent]
						   : NULL,
					   is_kind(view, i) ? &changes->of_name[key->name] : NULL };

		for (size_t at = 0; at < ARRAY_SIZE(sums); at++)
			if (sums[at])
				*sums[at] = (struct effects){ sums[at]->by_count + own->by_count,
							      sums[at]->by_cost + own->by_cost };
	}
	free(usual);
}

struct effects changes_of_row(const struct changes *changes, const struct view *view,
			      enum grouping grouping, const struct report_row *row)
{
	return grouping == BY_NAME ? changes->of_name[name_number(view, row->name)]
				   : changes->of_account[row->id];
}

PRINTF(5)
static void offer(struct changes *changes, const struct subject *subject, enum cause cause,
		  double effect, const char *format, ...)
{
	struct change change = { cause,
				 subject->scope,
				 must(strdup(subject->name)),
				 effect,
				 fabs(effect) * subject->weight *
					 (effect < 0 ? WEIGHT_OF_DECREASE : 1),
				 NULL };
	size_t at = changes->count;
	va_list args;

	va_start(args, format);
	must_not_fail(vasprintf(&change.text, format, args) < 0);
	va_end(args);
	for (; at && changes->list[at - 1].rank < change.rank; at--)
		changes->list[at] = changes->list[at - 1];
	changes->list[at] = change;
	if (changes->count < CHANGES_MAX) {
		changes->count++;
		return;
	}
	free(changes->list[CHANGES_MAX].subject);
	free(changes->list[CHANGES_MAX].text);
}

/* Standard deviations. The more accounts are tested, the further one of them will be out by chance.
 */
static double deviations_needed(const struct view *view)
{
	return sqrt(2 * log(view->accounts.nodes.count / FALSE_ALARMS));
}

static bool is_large(double new, double base)
{
	return new > base *RATIO_MIN || base > new *RATIO_MIN;
}

static struct words format_ratio(double ratio, const char *times)
{
	struct words words;

	if (ratio >= 1.995)
		snprintf(words.text, sizeof(words.text), "%.1f times as %s", ratio,
			 *times ? times : "much");
	else
		snprintf(words.text, sizeof(words.text), "%.0f%% %s%s%s", 100 * fabs(ratio - 1),
			 ratio < 1 ? "less" : "more", *times ? " " : "", times);
	return words;
}

static struct words format_effect(double nanos)
{
	return format_change((__int128)nanos, "nanoseconds");
}

/* The variance of the mean cost, over the square of that. */
static double relative_variance(const struct path_usage *usage)
{
	double count = 0, sum = 0, squares = 0;

	for (int bucket = 0; bucket < GRUNNING_BUCKETS; bucket++) {
		double cost = ldexp(1, bucket), weight = (double)usage->cpu_histogram[bucket];

		count += weight;
		sum += weight * cost;
		squares += weight * cost * cost;
	}
	return fmax(sum ? squares * count / sum / sum - 1 : 0, SPREAD_MIN * SPREAD_MIN) /
	       (double)usage->executions;
}

static void judge_cost(struct changes *changes, const struct view *view,
		       const struct subject *subject, const char *who)
{
	const struct path_usage *new = row_usage(subject->row, NEW),
				*base = row_usage(subject->row, BASE);
	double now = (double)new->ended_cpu_ns, expected = now - subject->effects.by_cost;

	if (!new->executions || !base->executions || !now || expected <= 0 ||
	    !is_large(now, expected) ||
	    fabs(log(now / expected)) < deviations_needed(view) * sqrt(relative_variance(new) +
								       relative_variance(base)))
		return;
	offer(changes, subject, CAUSE_COST, subject->effects.by_cost,
	      "each run of %s costs %s: %s, from %s (%s of CPU)", who,
	      format_ratio(now / expected, "").text, format_time(usage_mean(new)).text,
	      format_time((__int128)(expected / (double)new->executions)).text,
	      format_effect(subject->effects.by_cost).text);
}

/* Requests are taken to arrive independently, so a count varies by its square root. */
static void judge_count(struct changes *changes, const struct view *view,
			const struct subject *subject, const char *who)
{
	double new = (double)row_usage(subject->row, NEW)->executions;
	double base = view->scale * (double)row_usage(subject->row, BASE)->executions;

	if (!is_large(new, base) ||
	    fabs(new - base) <
		    deviations_needed(view) * sqrt((new + base / view->scale) * view->scale))
		return;
	offer(changes, subject, CAUSE_COUNT, subject->effects.by_count,
	      "%s %s%s: %.0f runs, from %.0f (%s of CPU)", who,
	      !base  ? "began to run"
	      : !new ? "no longer ran"
		     : "ran ",
	      base && new ? format_ratio(new / base, "often").text : "", new, base,
	      format_effect(subject->effects.by_count).text);
}

/* Of the time that the threads ran, or would have but for this part. */
static double share_of(const struct path_usage *usage, enum time_part part)
{
	double taken = (double)usage_part(usage, part);

	return taken ? taken / (taken + (double)usage->cpu_ns) : 0;
}

static void judge_part(struct changes *changes, const struct view *view,
		       const struct subject *subject, const char *who, enum time_part part)
{
	const struct path_usage *new = row_usage(subject->row, NEW),
				*base = row_usage(subject->row, BASE);
	double now = share_of(new, part), then = share_of(base, part);
	double effect =
		(double)usage_part(new, part) - view->scale * (double)usage_part(base, part);

	if (fabs(now - then) < SHARE_MIN || !is_large(now, then))
		return;
	if (part == PART_OS)
		offer(changes, subject, CAUSE_OS, effect,
		      "the OS gave %.0f%% of the running time to other processes, from %.0f%% (%s)",
		      100 * now, 100 * then, format_effect(effect).text);
	else
		offer(changes, subject, CAUSE_THROTTLED, effect,
		      "%s was throttled for %.0f%% of the time that it wanted a CPU, from %.0f%% "
		      "(%s)",
		      who, 100 * now, 100 * then, format_effect(effect).text);
}

/* For an account that lives on, and so has no executions to count. */
static void judge_total(struct changes *changes, const struct view *view,
			const struct subject *subject, const char *who)
{
	const struct path_usage *new = row_usage(subject->row, NEW),
				*base = row_usage(subject->row, BASE);
	double now = (double)new->cpu_ns, then = view->scale *(double)base->cpu_ns;

	if (!new->executions && !base->executions && is_large(now, then) &&
	    fabs(now - then) >= TOTAL_SHARE_MIN *(double)view->sides[NEW].total)
		offer(changes, subject, CAUSE_TOTAL, now - then, "%s used %s of CPU, from %s (%s)",
		      who, format_time((__int128)now).text, format_time((__int128)then).text,
		      format_effect(now - then).text);
}

static void judge(struct changes *changes, const struct view *view, const struct subject *subject)
{
	bool is_name = !strcmp(subject->scope, "name");
	char who[1024];

	snprintf(who, sizeof(who), "%.900s%s", *subject->name ? subject->name : "everything",
		 is_name ? ", over all tenants," : "");
	judge_cost(changes, view, subject, who);
	judge_count(changes, view, subject, who);
	judge_total(changes, view, subject, who);
	if (!is_name && *subject->name)
		judge_part(changes, view, subject, who, PART_THROTTLED);
	if (!is_name && !strcmp(subject->name, view->options.account))
		judge_part(changes, view, subject, who, PART_OS);
}

static void judge_ledger(struct changes *changes, const struct view *view)
{
	struct report_rows names = aggregate(view, BY_NAME, 0),
			   accounts = aggregate(view, BY_ACCOUNT, 0);
	uint32_t *uses = must_array(view->names.count, uint32_t);

	find_effects(changes, view, &names);
	for (const struct report_row *row = accounts.rows; row < accounts.rows + accounts.count;
	     row++) {
		const struct node *node = tree_node(&view->accounts, row->id);

		uses[tree_key(&view->accounts, row->id)->name] += is_kind(view, row->id);
		judge(changes, view,
		      &(struct subject){ row->id ? "account" : "all", view_path(view, row->id),
					 !row->id	  ? WEIGHT_OF_ALL
					 : node->children ? WEIGHT_OF_GROUP
							  : 1,
					 row, changes->of_account[row->id] });
	}
	for (const struct report_row *row = names.rows; row < names.rows + names.count; row++)
		if (uses[name_number(view, row->name)] > 1)
			judge(changes, view,
			      &(struct subject){ "name", row->name, WEIGHT_OF_GROUP, row,
						 changes_of_row(changes, view, BY_NAME, row) });
	rows_free(&names);
	rows_free(&accounts);
	free(uses);
}

/* With no ledger, or nothing in it, the samples still say where the most has changed. */
static void judge_samples(struct changes *changes, const struct view *view)
{
	struct report_rows functions = aggregate(view, BY_FUNCTION, 1);
	const struct report_row *row = functions.rows;
	int64_t new = row->of[NEW].self, base = view_scaled(view, row->of[BASE].self);

	if (functions.count && is_large((double)new, (double)base))
		offer(changes,
		      &(struct subject){ .scope = "function", .name = row->name, .weight = 1 },
		      CAUSE_TOTAL, (double)(new - base), "the function %s has %s, from %s (%s)",
		      row->name, format_value(new, view->unit).text,
		      format_value(base, view->unit).text,
		      format_change(new - base, view->unit).text);
	rows_free(&functions);
}

void changes_find(struct changes *changes, const struct view *view)
{
	changes->of_account = must_array(view->accounts.nodes.count, struct effects);
	changes->of_name = must_array(view->names.count, struct effects);
	if (view_is_exact(view))
		judge_ledger(changes, view);
	if (!changes->count)
		judge_samples(changes, view);
}
