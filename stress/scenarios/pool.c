/* Plain pthreads that come and go, and bill each request to an account of its own. */
#include "base/time.h"
#include "stress/harness/scenario.h"

#include <grunning/metrics.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TENANTS 3

/* Our clock is settled against the kernel's each millisecond, so two readings can be off by two. */
#define DRIFT (2 * MILLISECOND)

/* It has one thread at a time, which borrows the tenant's actor. */
static struct tenant {
	struct actor *actor;
	grunning_account *account;
	grunning_account *last; /* the request in which the thread exited */
	int64_t last_cpu;	/* what the thread saw itself spend there */
	int64_t requests;
	int64_t requests_cpu;
} tenants[TENANTS];

static int64_t off_cpu(const struct grunning_account_times *times)
{
	int64_t sum = 0;

	for (int state = 0; state < GRUNNING_STATES; state++)
		sum += times->off_cpu_ns[state];
	return sum;
}

/* Half of the names are used once, so that paths are dropped all the time. */
static grunning_account *begin_request(struct tenant *tenant)
{
	struct actor *self = tenant->actor;
	grunning_account *account;
	char name[32];

	snprintf(name, sizeof(name), "r%lld",
		 pick(self, 2) ? (long long)tenant->requests : -1LL - pick(self, 4));
	must(self, grunning_account_create(&account, tenant->account, name));
	return account;
}

static void end_request(struct tenant *tenant, grunning_account *account)
{
	tenant->requests++;
	tenant->requests_cpu += grunning_account_cpu_time(account);
	grunning_account_release(account);
	count_event(tenant->actor, ACCOUNTS, 1);
}

static void run_operator(struct actor *self, grunning_account *request)
{
	grunning_account *account;

	must(self, grunning_account_create(&account, request, "operator"));
	grunning_account_enter(account);
	work(self, 16);
	grunning_account_enter(request);
	grunning_account_release(account);
}

/* The account lies between readings just inside its ends and just outside, on both clocks. */
static void serve(struct tenant *tenant, unsigned blocks_one_in)
{
	struct actor *self = tenant->actor;
	struct grunning_account_times times = { .size = sizeof(times) };
	grunning_account *account = begin_request(tenant);
	int64_t wall_outside = read_clock(CLOCK_MONOTONIC_RAW), outside = grunning_cpu_time();

	grunning_account_enter(account);

	int64_t wall_inside = read_clock(CLOCK_MONOTONIC_RAW), inside = grunning_cpu_time();

	work(self, 1 << pick(self, 8));
	if (!pick(self, 4))
		run_operator(self, account);
	if (!pick(self, blocks_one_in)) {
		usleep(pick(self, 1 << pick(self, 13)));
		count_event(self, SLEEPS, 1);
	}
	inside = grunning_cpu_time() - inside;
	wall_inside = read_clock(CLOCK_MONOTONIC_RAW) - wall_inside;
	grunning_account_enter(NULL);
	outside = grunning_cpu_time() - outside;
	wall_outside = read_clock(CLOCK_MONOTONIC_RAW) - wall_outside;
	must(self, grunning_account_snapshot(account, &times));

	int64_t all = times.cpu_ns + off_cpu(&times);

	expect(self, times.cpu_ns >= inside - 1 && times.cpu_ns <= outside + 1,
	       "a request holds %lld ns of CPU time, not between %lld and %lld",
	       (long long)times.cpu_ns, (long long)inside, (long long)outside);
	expect(self, all >= wall_inside - DRIFT && all <= wall_outside + DRIFT,
	       "a request's times add up to %lld ns, not between %lld and %lld", (long long)all,
	       (long long)wall_inside, (long long)wall_outside);
	count_event(self, AUDITS, 1);
	end_request(tenant, account);
	step(self, "served a request");
}

/* Our reading lies between two of the kernel's, since both clocks count from the thread's start. */
static void compare_with_kernel(struct actor *self)
{
	int64_t before = read_clock(CLOCK_THREAD_CPUTIME_ID), ours = grunning_cpu_time();
	int64_t after = read_clock(CLOCK_THREAD_CPUTIME_ID);

	expect(self, ours >= before - DRIFT && ours <= after + DRIFT,
	       "its CPU time is %lld ns, and the kernel's %lld", (long long)ours, (long long)after);
}

static void *run_thread(void *arg)
{
	struct tenant *tenant = arg;
	struct actor *self = tenant->actor;
	unsigned blocks_one_in = 1 << pick(self, 12);

	for (unsigned left = pick(self, 1 << pick(self, 14)); left && keep_running(); left--) {
		serve(tenant, blocks_one_in);
		if (!pick(self, 64))
			compare_with_kernel(self);
	}
	compare_with_kernel(self);
	tenant->last = begin_request(tenant);
	grunning_account_enter(tenant->last);

	int64_t start = grunning_cpu_time();

	work(self, 64);
	tenant->last_cpu = self->cpu - start;
	return NULL;
}

static void run_tenant(struct actor *self)
{
	static unsigned taken;
	struct tenant *tenant = &tenants[add_fetch(taken, 1) - 1];

	tenant->actor = self;
	while (keep_running()) {
		run_in_pthread(self, run_thread, tenant);
		expect(self, grunning_account_cpu_time(tenant->last) >= tenant->last_cpu - 1,
		       "it exited inside an account, which lost its time");
		end_request(tenant, tenant->last);
	}
}

/* Adds up the series whose label starts with `prefix` and has no further level. */
static double sum_series(const char *text, const char *metric, const char *prefix)
{
	char start[128];
	int length = snprintf(start, sizeof(start), "\n%s{account=\"%s", metric, prefix);
	double sum = 0;

	for (const char *at = text; (at = strstr(at, start));) {
		at += length;
		at += strcspn(at, "/\"");
		if (*at == '"')
			sum += strtod(strchr(at, ' '), NULL);
	}
	return sum;
}

static int64_t scraped_cpu(const char *text, const char *path, const char *suffix)
{
	char prefix[64];

	snprintf(prefix, sizeof(prefix), "%s%s", path, suffix);
	return (int64_t)(sum_series(text, "grunning_account_cpu_seconds_total", prefix) * SECOND);
}

/* Accounts end and paths are dropped during a scrape, which must count nothing twice. */
static void run_scraper(struct actor *self)
{
	struct account_view view = { 0 };
	grunning_metrics *metrics;
	char *text;

	must(self, grunning_metrics_create(&metrics, NULL));
	while (keep_running()) {
		const grunning_account *account = tenants[pick(self, TENANTS)].account;

		must(self, grunning_metrics_text(metrics, &text));

		int64_t scraped = scraped_cpu(text, grunning_account_path(account), "/");

		free(text);
		expect(self, scraped <= grunning_account_cpu_time(account) + DRIFT,
		       "a tenant's paths hold %lld ns, which is more than it has used",
		       (long long)scraped);
		for (int i = 0; i < 256; i++)
			check_account(self, plain_account, &view);
		usleep(pick(self, 5000));
	}
	grunning_metrics_destroy(metrics);
}

static void set_up_pool(struct actor *coordinator)
{
	for (int i = 0; i < TENANTS; i++)
		must(coordinator, grunning_account_create(&tenants[i].account, plain_account,
							  (char[]){ (char)('a' + i), '\0' }));
	add_actors(TENANTS, "tenant", run_tenant, PLAIN);
	add_actors(1, "scraper", run_scraper, PLAIN);
}

/* Each request and each series may round away a nanosecond. */
static void check_sum(const struct tenant *tenant, const char *what, int64_t cpu)
{
	expect_of(shm->actors, NULL,
		  grunning_difference(cpu, tenant->requests_cpu) <= 2 * tenant->requests + 2,
		  "%s %+lld ns from the sum of its requests", what,
		  (long long)(cpu - tenant->requests_cpu));
}

static void finish_pool(struct actor *coordinator)
{
	grunning_metrics *metrics;
	char *text, prefix[64];

	must(coordinator, grunning_metrics_create(&metrics, NULL));
	must(coordinator, grunning_metrics_text(metrics, &text));
	for (struct tenant *tenant = tenants; tenant < tenants + TENANTS; tenant++) {
		const char *path = grunning_account_path(tenant->account);

		check_sum(tenant, "a tenant holds", grunning_account_cpu_time(tenant->account));
		check_sum(tenant, "a tenant's paths hold", scraped_cpu(text, path, "/"));
		snprintf(prefix, sizeof(prefix), "%s/", path);

		int64_t counted =
			(int64_t)sum_series(text, "grunning_account_executions_total", prefix);

		expect_of(coordinator, NULL, counted == tenant->requests,
			  "a tenant's paths count %lld of its %lld requests", (long long)counted,
			  (long long)tenant->requests);
		grunning_account_release(tenant->account);
	}
	free(text);
	grunning_metrics_destroy(metrics);
}

const struct scenario pool_scenario = {
	.name = "pool",
	.about = "plain pthreads that read, block, enter short-lived accounts and exit",
	.paths = BIT(ACCOUNTS) | BIT(SLEEPS) | BIT(PTHREADS),
	.set_up = set_up_pool,
	.finish = finish_pool,
};
