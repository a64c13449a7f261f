/* What `grunning report` says of kinds of query, of slow tenants, of callers, and of changes. */
#include "tests/tools/grunning/fixture.h"

#include <stdlib.h>

SUITE(questions);

#define TENANTS 400

enum incident {
	NONE,
	DEARER_KIND,
	BUSIER_TENANT,
	BUSY_NEIGHBOUR,
	THROTTLED_TENANT,
};

static const struct {
	const char *name;
	int64_t cost;
} kinds[] = { { "lookup", 100 * MICROSECOND },
	      { "search", 700 * MICROSECOND },
	      { "checkout", 300 * MICROSECOND } };

/* As the ledger would: the tenant and the root get the time, and the path the execution. */
static void execute(struct profile *profile, const char *tenant, const char *kind, int64_t cpu,
		    enum grunning_state state, int64_t off_cpu)
{
	struct profile_account account = { .cpu_ns = cpu, .running_ns = cpu };
	char path[64];

	account.off_cpu_ns[state] = off_cpu;
	profile_add_account(profile, "", &account);
	profile_add_account(profile, tenant, &account);
	account.executions = account.cpu_histogram[64 - __builtin_clzll(cpu)] = 1;
	account.ended_cpu_ns = cpu;
	snprintf(path, sizeof(path), "%s/%s", tenant, kind);
	profile_add_account(profile, path, &account);
}

/* Requests arrive at random, costs vary by half, and the whole machine drifts by `drift`. */
static void serve(int64_t start, enum incident incident, double drift, unsigned short *seed)
{
	struct profile *profile = empty_profile();

	for (int i = 0; i < 10000; i++) {
		int kind = (int)(nrand48(seed) % (long)ARRAY_SIZE(kinds)),
		    number = (int)(nrand48(seed) % TENANTS);
		double cost = (double)kinds[kind].cost * drift * (0.5 + erand48(seed)) *
			      (incident == DEARER_KIND && kind == 2 ? 1.3 : 1);
		bool is_throttled = incident == THROTTLED_TENANT && number == 217;
		char tenant[32];

		snprintf(tenant, sizeof(tenant), "tenant-%d", number);
		for (int times = incident == BUSIER_TENANT && number == 217 ? 3 : 1; times > 0;
		     times--)
			execute(profile, tenant, kinds[kind].name, (int64_t)cost,
				is_throttled ? GRUNNING_WAIT_THROTTLED : GRUNNING_RUNNING,
				(int64_t)(cost *
					  (is_throttled || incident == BUSY_NEIGHBOUR ? 1 : 0.01)));
	}
	add_samples(profile, NULL, "t", 1, "main", 370);
	save_window(profile, "f", start, 7);
}

/* The base is twice as long as the incident. */
static const char *first_line(enum incident incident)
{
	unsigned short seed[3] = { 1, 2, incident };

	for (int i = -4; i < 2; i++)
		serve(AT_14_05 + i * WINDOW, i < 0 ? NONE : incident, i < 0 ? 1 : 1.04, seed);
	return output(run("grunning report f --since 14:05 --diff f >out && head -n 1 out"));
}

Test(questions, a_kind_of_query_that_became_dearer_is_the_first_line)
{
	assert_has(first_line(DEARER_KIND),
		   "Change:   each run of checkout, over all tenants, costs 3");

	json_t *all = parsed(run("grunning report f --since 14:05 --diff f --json"));
	json_t *checkout = find(all, "names", "name", "checkout");
	int64_t new = number(json_object_get(json_object_get(checkout, "new"), "exact"), "cpu_ns");
	int64_t base =
		number(json_object_get(json_object_get(checkout, "base"), "exact"), "cpu_ns");

	cr_assert_leq(labs(number(checkout, "by_cost_ns") + number(checkout, "by_count_ns") -
			   (new - base / 2)),
		      2);
	cr_assert_gt(number(checkout, "by_cost_ns"), 10 * labs(number(checkout, "by_count_ns")));
	cr_assert_str_eq(string(json_array_get(json_object_get(all, "changes"), 0), "cause"),
			 "cost");
	cr_assert_eq(number(json_object_get(all, "base"), "files"), 4);
}

Test(questions, one_tenant_of_400_that_sends_more_is_the_first_line)
{
	const char *line = first_line(BUSIER_TENANT);

	assert_has(line, "Change:   tenant-217 ran ");
	assert_has(line, " times as often");
}

Test(questions, a_busy_neighbour_is_the_first_line)
{
	assert_has(first_line(BUSY_NEIGHBOUR),
		   "Change:   the OS gave 50% of the running time to other processes, from 1%");
}

Test(questions, a_tenant_that_met_its_budget_is_the_first_line)
{
	assert_has(first_line(THROTTLED_TENANT), "Change:   tenant-217 was throttled for 50%");
}

Test(questions, chance_and_drift_are_no_change)
{
	cr_assert_str_eq(first_line(NONE), "Change:   none stands out\n");
}

static void save_two_tenants(void)
{
	struct profile *profile = empty_profile();

	for (int i = 0; i < 98; i++)
		execute(profile, i % 2 ? "a" : "b", "scan", MILLISECOND, GRUNNING_RUNNABLE,
			2 * MILLISECOND);
	execute(profile, "a", "scan", 51 * MILLISECOND, GRUNNING_RUNNING, 3 * MILLISECOND);
	execute(profile, "b", "scan", 51 * MILLISECOND, GRUNNING_WAIT_THROTTLED, SECOND);
	execute(profile, "a", "get", 10 * MILLISECOND, GRUNNING_WAIT_IO, 5 * SECOND);
	add_samples(profile, "a/scan", "t", 1, "main;scan", 10);
	add_samples(profile, "b/scan", "t", 1, "main;scan", 9);
	add_samples(profile, "a/get", "t", 1, "main;get", 1);
	save(profile, "p");
}

Test(questions, kinds_of_query_are_ranked_over_all_tenants)
{
	save_two_tenants();
	assert_has(output(run("grunning report p --by name | tr -s ' '")),
		   "\nSAMPLED SHARE EXACT CPU RUNS CPU/RUN P99 NAME\n"
		   " 190ms 95.0% 200ms 100 2.00ms <67.1ms scan\n"
		   " 10.0ms 5.0% 10.0ms 1 10.0ms <16.8ms get\n");

	json_t *exact = json_object_get(
		find(parsed(run("grunning report p --by name --json")), "names", "name", "scan"),
		"exact");

	cr_assert(number(exact, "executions") == 100 &&
		  number(exact, "mean_cpu_ns") == 2 * MILLISECOND);
	cr_assert_eq(number(exact, "p99_cpu_ns"), 1 << 26);
}

Test(questions, a_depth_gives_tenants_the_figures_of_their_queries)
{
	save_two_tenants();

	json_t *all = parsed(run("grunning report p --depth 1 --json"));
	json_t *a = find(all, "accounts", "path", "a");

	cr_assert_eq(json_array_size(json_object_get(all, "accounts")), 3);
	cr_assert_eq(number(a, "self"), 110 * MILLISECOND);
	cr_assert_eq(number(json_object_get(a, "exact"), "executions"), 51);
	find(all, "names", "name", "b");
	assert_has(output(run("grunning report p --depth 1 --folded --by account")),
		   "a;main;get 10000000\n");
	assert_fails(run("grunning report p --depth 1 --account a/scan"), 2, "below it");
}

Test(questions, a_tenants_time_is_split_by_where_it_went)
{
	save_two_tenants();
	assert_has(output(run("grunning report p --by state --depth 1 | tr -s ' '")),
		   "\n CPU OS QUEUED THROTTLED WAITING ACCOUNT\n"
		   "210ms 3.00ms 196ms 1.00s 5.00s (all)\n"
		   "100ms 0 98.0ms 1.00s 0 b\n"
		   "110ms 3.00ms 98.0ms 0 5.00s a\n");
	assert_has(output(run("grunning report p --account b/")), "THROTTLED");
	cr_assert_null(strstr(output(run("grunning report p --by state --account b")), "(all)"));
	save(shop_profile(), "old");
	assert_fails(run("grunning report old --by state"), 1, "no times by state");
}

Test(questions, callers_are_listed_with_their_shares)
{
	save(shop_profile(), "p");
	assert_has(output(run("grunning report p --callers step")),
		   "SAMPLED  SHARE  CALLER\n"
		   "  400ms  57.1%  exec\n"
		   "  300ms  42.9%  [truncated]\n");

	json_t *callers =
		json_object_get(parsed(run("grunning report p --callers exec --json")), "callers");

	cr_assert_eq(json_array_size(callers), 1, "recursion is no caller");
	cr_assert_eq(number(json_array_get(callers, 0), "total"), 600 * MILLISECOND);
	cr_assert_str_eq(output(run("grunning report p --callers sort --folded")),
			 "main;exec;exec;sort 200000000\n");
	assert_fails(run("grunning report p --callers Sor"), 1, "did you mean 'sort'?");
}

static void save_pair(const char *path, int64_t slower, int64_t faster)
{
	struct profile *profile = empty_profile();

	add_samples(profile, "a", "t", 1, "main;slower", slower);
	add_samples(profile, "b", "t", 1, "main;faster", faster);
	save(profile, path);
}

Test(questions, two_profiles_are_compared_by_function_and_account)
{
	save_pair("base", 10, 70);
	save_pair("new", 60, 40);

	const char *text = output(run("grunning report new --diff base | tr -s ' '"));
	json_t *all = parsed(run("grunning report new --diff base --json"));

	assert_has(text, "Change: the function slower has 600ms, from 100ms (+500ms)\n");
	assert_has(text, "\n100ms 600ms +500ms 50.0% +500ms slower\n700ms 400ms -300ms -30.0% "
			 "-300ms faster\n");
	assert_has(text, "\n700ms 400ms -300ms -30.0% b\n");
	cr_assert_eq(number(all, "total"), 200 * MILLISECOND);
	cr_assert_eq(number(find(all, "functions", "name", "faster"), "self"), -300 * MILLISECOND);
	cr_assert_eq(number(json_object_get(find(all, "accounts", "path", "a"), "base"), "total"),
		     100 * MILLISECOND);
	assert_has(output(run("grunning report new --diff base --folded")),
		   "main;faster 700000000 400000000\n");
	assert_has(output(run("grunning report new --diff new")), "Change:   none stands out\n");
	assert_fails(run("grunning report new --diff base --html base"), 1, "would overwrite");
}

Test(questions, negative_values_are_a_base_and_shares_stay_within_the_whole)
{
	save_pair("p", 128, -127);
	assert_has(output(run("grunning report p --by function | tr -s ' '")),
		   "\n 0 1.28s +1.28s 100.0% +1.28s slower\n1.27s 0 -1.27s -99.2% -1.27s faster\n");
	cr_assert_eq(number(parsed(run("grunning report p --json")), "total"), 10 * MILLISECOND);
	assert_has(output(run("grunning report p --folded")), "main;faster -1270000000\n");
	assert_has(output(run("grunning report p --html page && cat page")), "\"faster\"");
}

/* The blocks marked sh, as one script. */
Test(questions, the_commands_in_the_guide_give_what_it_says)
{
	if (run("test -x " TOP_BUILDDIR "/tools/grunning-sql").status)
		cr_skip_test("grunning-sql is not built");

	const char *text =
		output(run("cp " TOP_SRCDIR "/tools/sql/demo/*.sql . && chmod u+w *.sql && "
			   "sed -n '/^```sh$/,/^```$/{/^```/!p}' " TOP_SRCDIR
			   "/docs/finding-time.md >guide && "
			   "PATH=" TOP_BUILDDIR "/tools:$PATH bash -e guide"));
	static const char *const parts[] = { "\nWindows:  ",	 "\nTIME ",
					     "CPU/RUN",		 "THROTTLED",
					     "CALLER\n",	 "each run of search/q1 costs",
					     "\nProcessors: 1 ", " threads [",
					     "\nprocessors " };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		assert_has(text, parts[i]);
}
