/* The totals of paths, as probes/inspect reads them. */
#include "tests/tools/grunning/fixture.h"

#include "base/atomic.h"
#include "base/time.h"
#include "probes/inspect/target.h"

#include <pthread.h>
#include <unistd.h>

SUITE(paths);

static grunning_account *account(grunning_account *parent, const char *name)
{
	grunning_account *made;

	cr_assert_eq(grunning_account_create(&made, parent, name), 0);
	return made;
}

/* Returns what the account has been charged. */
static int64_t burn(grunning_account *in, int64_t nanos)
{
	grunning_account_enter(in);
	for (int64_t end = grunning_cpu_time() + nanos; grunning_cpu_time() < end;)
		continue;
	grunning_account_enter(NULL);
	return grunning_account_cpu_time(in);
}

static int64_t request(grunning_account *tenant, const char *name, int64_t nanos)
{
	grunning_account *brief = account(tenant, name);
	int64_t used = burn(brief, nanos);

	grunning_account_release(brief);
	return used;
}

static struct target_ledger read_process(pid_t pid)
{
	struct target_ledger ledger;
	struct target *target;
	struct problem why;

	cr_assert_eq(target_open(&target, pid, &why), 0, "%s", why.text);
	cr_assert_eq(target_read_ledger(target, TARGET_PATHS, &ledger, &why), 0, "%s", why.text);
	target_close(target);
	return ledger;
}

static const struct path_usage *usage_of(const struct target_ledger *ledger, const char *path)
{
	cr_assert(target_find_path(ledger, path), "no path '%s'", path);
	return &target_find_path(ledger, path)->usage;
}

Test(paths, a_path_has_its_ended_and_its_live_accounts)
{
	grunning_account *tenant = account(NULL, "tenant"), *open = account(tenant, "a/b");
	int64_t ended = request(tenant, "a/b", MILLISECOND) + request(tenant, "a/b", MILLISECOND);
	int64_t live = burn(open, MILLISECOND), counted = 0;
	struct target_ledger ledger = read_process(getpid());
	const struct path_usage *usage = usage_of(&ledger, "tenant/a%2Fb");

	/* Each figure was rounded to a nanosecond by itself. */
	cr_assert_leq(labs(usage->cpu_ns - ended - live), 3);
	cr_assert_leq(labs(usage->ended_cpu_ns - ended), 2);
	cr_assert_leq(labs(usage_of(&ledger, "tenant")->cpu_ns - usage->cpu_ns), 2);
	cr_assert_eq(usage->executions, 2);
	for (int bucket = 20; bucket < GRUNNING_BUCKETS; bucket++)
		counted += usage->cpu_histogram[bucket];
	cr_assert_eq(counted, 2);
	cr_assert_eq(target_find_path(&ledger, "tenant/a%2Fb")->live, 1);
	target_ledger_free(&ledger);
}

Test(paths, dropped_children_are_in_the_other_row)
{
	grunning_account *tenant = account(NULL, "tenant");
	int64_t executions = 0;
	char name[32];

	for (int i = 0; i < 3000; i++) {
		snprintf(name, sizeof(name), "request-%d", i);
		request(tenant, name, 0);
	}

	struct target_ledger ledger = read_process(getpid());

	for (size_t i = 0; i < ledger.path_count; i++)
		executions += ledger.paths[i].usage.executions;
	cr_assert_eq(executions, 3000);
	cr_assert_gt(usage_of(&ledger, "tenant/" TARGET_OTHER)->executions, 0);
	target_ledger_free(&ledger);
}

Test(paths, time_that_moves_to_the_other_row_is_no_gain)
{
	grunning_account *tenant = account(NULL, "tenant");
	struct target_ledger before = { 0 };
	char name[32];

	for (int round = 0; round < 3; round++) {
		int64_t gained = 0;

		for (int i = 0; i < 1500; i++) {
			snprintf(name, sizeof(name), "request-%d-%d", round, i);
			request(tenant, name, 0);
		}

		struct target_ledger after = read_process(getpid());

		target_ledger_follow(&after, &before);
		for (size_t i = 0; i < after.path_count; i++)
			gained += target_path_gain(&after.paths[i], &before).executions;
		cr_assert_eq(gained, 1500);
		target_ledger_free(&before);
		before = after;
	}
	target_ledger_free(&before);
}

static int64_t begun;
static bool is_done;

static void *serve(void *tenant)
{
	char name[32];

	while (!load(is_done)) {
		snprintf(name, sizeof(name), "request-%ld", add_fetch(begun, 1));
		request(tenant, name, 0);
	}
	return NULL;
}

Test(paths, nothing_counts_twice_and_no_reading_chases_the_paths_that_come_and_go)
{
	grunning_account *tenant = account(NULL, "tenant");
	pthread_t server;

	request(tenant, "kind", 0);
	request(tenant, "kind", 0);
	cr_assert_eq(pthread_create(&server, NULL, serve, tenant), 0);
	for (int round = 0; round < 20 || load(begun) < 10000; round++) {
		struct target_ledger ledger = read_process(getpid());
		int64_t executions = 0;

		for (size_t i = 0; i < ledger.path_count; i++)
			executions += ledger.paths[i].usage.executions;
		cr_assert_leq(executions, load(begun) + 2);
		cr_assert_leq(ledger.path_count, 3 * 2048); /* The ledger keeps 2,048 such paths. */
		cr_assert_eq(usage_of(&ledger, "tenant/kind")->executions, 2);
		target_ledger_free(&ledger);
	}
	store(is_done, true);
	pthread_join(server, NULL);
}

Test(paths, the_waits_of_live_threads_count_for_their_path_and_its_ancestors)
{
	pid_t pid = start(SUBJECT " crowd");
	struct target_ledger before = read_process(pid);

	usleep(20000);

	struct target_ledger after = read_process(pid);

	target_ledger_follow(&after, &before);

	int64_t asleep = target_path_gain(target_find_path(&after, "tenant"), &before)
				 .off_cpu_ns[GRUNNING_WAIT_SLEEP];

	cr_assert_geq(asleep, 4999 * 20 * MILLISECOND);
	cr_assert_leq(asleep, 5000 * (read_clock(CLOCK_MONOTONIC) - before.taken_ns));
	cr_assert_geq(usage_of(&after, "")->off_cpu_ns[GRUNNING_WAIT_SLEEP], asleep);
	target_ledger_free(&before);
	target_ledger_free(&after);
}
