/* The flame graph in real browsers. These are the pages for the scenes of browser.js. */
#include "tests/tools/grunning/fixture.h"

#define HERE TOP_SRCDIR "/tests/tools/grunning"

SUITE(flame);

static void make_page(struct profile *profile, const char *scene, const char *options)
{
	save(profile, "p");
	output(run("grunning report p %s --html %s.html", options, scene));
}

static struct profile *names_profile(void)
{
	struct profile *profile = empty_profile();
	char long_name[601] = "long_";

	memset(long_name + 5, 'x', sizeof(long_name) - 6);
	add_samples(profile, "reader", "t", 1, "start_thread;work", 89200);
	add_samples(profile, "b", "t", 1, "main;read", 500);
	add_samples(profile, "b", "t", 1, "main;OsRead", 300);
	add_samples(profile, "c", "t", 1, long_name, 10000);
	return profile;
}

static struct profile *tenants_profile(void)
{
	static const char *const kinds[] = { "login", "search", "report" };
	struct profile *profile = empty_profile();
	char account[64];

	for (int tenant = 1; tenant <= 400; tenant++) {
		for (int kind = 0; kind < 3; kind++) {
			snprintf(account, sizeof(account),
				 "customer-with-a-long-name-that-ends-in-%d/%s", tenant,
				 kinds[kind]);
			add_samples(profile, account, "t", 1, "main;exec",
				    kind < 2 ? kind + 1 : tenant);
		}
	}
	add_samples(profile, NULL, "t", 1, "idle", 800);
	return profile;
}

static struct profile *large_profile(void)
{
	struct profile *profile = empty_profile();
	char account[64], stack[128];

	for (int i = 0; i < 50000; i++) {
		snprintf(account, sizeof(account), "tenant-%d/q%d", i % 10, i % 5000);
		snprintf(stack, sizeof(stack), "main;f%d;g%d;a;b;c;d", i % 100, i / 100);
		add_samples(profile, account, "worker", i, stack, 1 + i % 2);
	}
	return profile;
}

static struct profile *base_of_shop(void)
{
	struct profile *profile = empty_profile();

	add_samples(profile, "a/q1", "scan", 1, "main;exec;step", 10);
	add_samples(profile, "a/q2", "join", 2, "main;exec;exec;sort", 20);
	add_samples(profile, "b", "scan", 3, PROFILE_TRUNCATED ";step", 50);
	add_samples(profile, "gone", "scan", 3, "main", 10);
	return profile;
}

static struct profile *profile_of(const char *kind, const char *count, const char *type,
				  const char *unit)
{
	struct profile *profile;

	cr_assert_eq(profile_create(&profile, kind), 0);
	profile_add_type(profile, count, "count");
	profile_add_type(profile, type, unit);
	profile->start_ns = 1700000000 * SECOND;
	profile->duration_ns = 2 * SECOND;
	return profile;
}

static struct profile *allocations_profile(void)
{
	struct profile *profile = profile_of("allocation", "alloc_objects", "alloc_space", "bytes");

	profile->period = 100;
	add_samples(profile, "a", "t", 1, "main;grow", 55085);
	return profile;
}

static void add_waits(struct profile *profile, const char *reason, const uint32_t *stack,
		      size_t depth, int64_t count)
{
	struct profile_label labels[] = {
		{ profile_add_string(profile, LABEL_ACCOUNT), profile_add_string(profile, "a"), 0,
		  0 },
		{ profile_add_string(profile, LABEL_REASON), profile_add_string(profile, reason), 0,
		  0 },
	};
	int64_t values[] = { count, count * 10 * MILLISECOND };

	profile_add_sample(profile, &(struct profile_sample){ stack, depth, labels, 2, values });
}

static struct profile *waits_profile(void)
{
	struct profile *profile = profile_of("wait", "waits", "delay", "nanoseconds");
	uint32_t unknown = profile_add_marker(profile, PROFILE_TRUNCATED);
	uint32_t known[] = { profile_add_marker(profile, "lock"),
			     profile_add_marker(profile, "main") };

	add_waits(profile, "runnable", &unknown, 1, 30);
	add_waits(profile, "wait:mutex", known, 2, 10);
	return profile;
}

/* One browser for all scenes, since starting it is most of the cost. */
static void browse(const char *program, const char *driver)
{
	need("node");
	need(program);
	save(base_of_shop(), "base");
	make_page(shop_profile(), "shop", "");
	make_page(shop_profile(), "links", "");
	make_page(shop_profile(), "diff", "--diff base");
	make_page(shop_profile(), "callers", "--callers exec");
	make_page(shop_profile(), "account", "--account a");
	make_page(names_profile(), "names", "");
	make_page(tenants_profile(), "tenants", "");
	make_page(large_profile(), "large", "");
	make_page(allocations_profile(), "allocations", "");
	make_page(waits_profile(), "waits", "");
	output(run("timeout %d node " HERE "/browser.js %s", TIMEOUT - 20, driver));
}

Test(flame, it_works_in_chromium)
{
	browse("chromium", "chromium");
}

Test(flame, it_works_in_firefox)
{
	browse("firefox-esr", "firefox");
}

Test(flame, its_scripts_are_well_typed)
{
	need("tsc");
	output(run("tsc --project " HERE));
}
