/*
 * Elastic background work. The 99th percentile is under the target exactly when fewer than 1% of
 * waits are over it, so that fraction is what is controlled, by moving the rate in proportion to
 * its error. A percentile of each period's few waits would be biased; a fraction is not.
 */
#include "base/sized.h"
#include "libgrunning/control/budget.h"
#include "libgrunning/ledger/init.h"

#include <sched.h>

#define PERIOD (100 * MILLISECOND)
#define PERIODS_MAX 5  /* that one late update makes up for */
#define STEPS 200      /* the rate rises by at most this part of its ceiling in a period, */
#define FALL_MAX 20    /* ... and falls by at most this many of those */
#define LATE_AIM 0.008 /* a little under 1%, since the rate swings about its aim */

struct totals {
	int64_t at;
	int64_t cpu;  /* the account's */
	double waits; /* the foreground's, */
	double late;  /* ... and those of them that were over the target */
};

struct grunning_elastic {
	grunning_account *account; /* referenced */
	struct grunning_elastic_opts opts;
	spinlock updating; /* guards the rest; nobody waits for it */
	int64_t rate;
	struct totals last;
};

/* Waits are taken to be spread evenly over their bucket. */
static double part_above(int bucket, int64_t target)
{
	int64_t high = INT64_C(1) << bucket, low = high / 2;

	if (target >= high)
		return 0;
	return target <= low ? 1 : (double)(high - target) / (double)(high - low);
}

static struct totals read_totals(const grunning_elastic *elastic)
{
	struct grunning_stats stats = { .size = sizeof(stats) };
	struct totals totals = { .at = monotonic_now(),
				 .cpu = grunning_account_cpu_time(elastic->account) };

	grunning_stats_read(&stats);
	for (int bucket = 0; bucket < GRUNNING_BUCKETS; bucket++) {
		double count = (double)stats.latencies.count[bucket];

		totals.waits += count;
		totals.late += count * part_above(bucket, elastic->opts.target_ns);
	}
	return totals;
}

/* A rate that is not used has not been tried, so it sinks, or a later burst would hurt. */
static double steps_to_take(const grunning_elastic *elastic, const struct totals *now)
{
	const struct totals *last = &elastic->last;
	double allowed = (double)elastic->rate * (double)(now->at - last->at) / SECOND;
	bool wants_more = (double)(now->cpu - last->cpu) >= allowed * 3 / 4 ||
			  grunning_budget_check(elastic->account) > 0;
	double waits = now->waits - last->waits;
	double steps = waits > 0 ? 1 - (now->late - last->late) / waits / LATE_AIM : 1;

	if (!wants_more && steps > -1)
		return -1;
	return steps > -FALL_MAX ? steps : -FALL_MAX;
}

static void adjust(grunning_elastic *elastic)
{
	const struct grunning_elastic_opts *opts = &elastic->opts;
	struct totals now = read_totals(elastic);
	double periods = (double)min64(now.at - elastic->last.at, PERIODS_MAX * PERIOD) / PERIOD;
	double change = steps_to_take(elastic, &now) * periods * (double)opts->max_rate_ns / STEPS;
	int64_t rate =
		min64(max64(elastic->rate + (int64_t)change, opts->min_rate_ns), opts->max_rate_ns);

	if (!gr_account_set_rate(elastic->account, rate))
		store(elastic->rate, rate);
	elastic->last = now;
}

EXPORT int64_t grunning_elastic_update(grunning_elastic *elastic)
{
	if (!elastic)
		return -EINVAL;
	if (spin_trylock(&elastic->updating)) {
		if (monotonic_now() - elastic->last.at >= PERIOD)
			adjust(elastic);
		spin_unlock(&elastic->updating);
	}
	return load(elastic->rate);
}

static void count_controller(grunning_account *top, int change)
{
	busy_lock(&gr_accounts_lock);
	for (grunning_account *at = top; at; at = account_walk(top, at, true))
		store(at->controllers, at->controllers + change);
	busy_unlock(&gr_accounts_lock);
}

static int64_t count_processors(void)
{
	cpu_set_t allowed;

	if (load(gr_clock.processors))
		return load(gr_clock.processors);
	return sched_getaffinity(0, sizeof(allowed), &allowed) ? sysconf(_SC_NPROCESSORS_ONLN)
							       : CPU_COUNT(&allowed);
}

static bool resolve(struct grunning_elastic_opts *opts)
{
	if (!opts->target_ns)
		opts->target_ns = MILLISECOND;
	if (!opts->max_rate_ns)
		opts->max_rate_ns = count_processors() * SECOND;
	if (!opts->min_rate_ns)
		opts->min_rate_ns = max64(opts->max_rate_ns / 20, 1);
	return opts->target_ns > 0 && opts->min_rate_ns > 0 &&
	       opts->min_rate_ns <= opts->max_rate_ns && opts->max_rate_ns <= AMOUNT_MAX;
}

EXPORT int grunning_elastic_create(grunning_elastic **out, grunning_account *background,
				   const struct grunning_elastic_opts *opts)
{
	struct grunning_elastic_opts options;
	int error = sized_read(&options, sizeof(options), opts);

	if (error || (error = gr_init()))
		return error;
	if (!out || !background || !resolve(&options))
		return -EINVAL;

	grunning_elastic *elastic = malloc(sizeof(*elastic));

	if (!elastic || gr_account_set_rate(background, options.min_rate_ns)) {
		free(elastic);
		return -ENOMEM;
	}
	account_get(background);
	count_controller(background, 1);
	*elastic = (grunning_elastic){ background, options, .rate = options.min_rate_ns };
	elastic->last = read_totals(elastic);
	*out = elastic;
	return 0;
}

EXPORT void grunning_elastic_destroy(grunning_elastic *elastic)
{
	if (!elastic)
		return;
	count_controller(elastic->account, -1);
	gr_account_put(elastic->account);
	free(elastic);
}
