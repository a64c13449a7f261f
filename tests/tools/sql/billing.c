/* What the figures mean. These run in real time, so the bounds are generous. */
#include "tests/tools/sql/fixture.h"

#include <stdlib.h>
#include <sys/resource.h>

SQL_SUITE(billing);

static int64_t sum(const char *key, size_t first, size_t stride)
{
	int64_t result = 0;

	for (size_t i = first; i < entries(); i += stride)
		result += number_at(i, key);
	return result;
}

Test(billing, cpu_time_follows_the_work_and_adds_up_to_the_process)
{
	setenv("GRUNNING_WORKERS", "2", 1);
	write_text("w.sql", COUNT_TO(40000) COUNT_TO(400000));
	expect_status(RUN("--json", "--repeat", "6", "db.sql", "w.sql"), 0);

	int64_t small = sum("cpu_ns", 0, 2), large = sum("cpu_ns", 1, 2);
	int64_t accounted = total("accounted_cpu_ns"), process = total("process_cpu_ns");

	cr_assert(large > 4 * small && large < 25 * small, "%ld against %ld", large, small);
	cr_assert_leq(small + large, accounted);
	cr_assert_gt(small + large, accounted * 8 / 10);
	accounted += total("scheduler_cpu_ns");
	cr_assert(accounted > process * 8 / 10 && accounted < process * 11 / 10, "%ld of %ld",
		  accounted, process);
}

Test(billing, sharing_a_processor_is_queue_wait)
{
	setenv("GRUNNING_WORKERS", "1", 1);
	write_text("w.sql", COUNT_TO(600000));
	expect_status(RUN("--json", "--repeat", "4", "db.sql", "w.sql"), 0);

	/* Taking turns, each waits for the other three. */
	cr_assert_gt(sum("runnable_ns", 0, 1), sum("running_ns", 0, 1));
	cr_assert_gt(sum("running_ns", 0, 1), sum("cpu_ns", 0, 1) * 9 / 10);
}

Test(billing, a_tenant_that_starts_behind_another_has_queue_wait)
{
	setenv("GRUNNING_WORKERS", "1", 1);
	write_text("w.sql", COUNT_TO(5000));
	expect_status(RUN("--json", "db.sql", "w.sql", "w.sql", "w.sql", "w.sql", "w.sql"), 0);

	/* Each fits in a quantum, so it waits only before it starts: 0 + 1 + 2 + 3 + 4 queries. */
	cr_assert_gt(sum("runnable_ns", 0, 1), sum("cpu_ns", 0, 1) / 2);
}

Test(billing, a_long_query_does_not_hold_up_short_ones)
{
	setenv("GRUNNING_WORKERS", "1", 1);
	write_repeated("w.sql", "SELECT 1;" COUNT_TO(5000000), "SELECT 1;", 10, "");
	expect_status(RUN("--json", "db.sql", "w.sql"), 0);
	for (size_t i = 0; i < entries(); i++)
		cr_assert(i == 1 || number_at(i, "runnable_ns") < number_at(1, "running_ns") / 2);
}

Test(billing, parsing_the_schema_is_billed_to_the_tenant_not_to_a_query)
{
	FILE *script = fopen("db.sql", "we");

	cr_assert(script);
	for (int view = 0; view < 300; view++) {
		fprintf(script, "CREATE VIEW v%d AS SELECT 0 IN (0", view);
		for (int term = 0; term < 500; term++)
			fputs(", 1 + 1", script);
		fputs(");\n", script);
	}
	cr_assert_eq(fclose(script), 0);

	/* The PRAGMA retires its connection, so each run after the first must open one. */
	write_text("w.sql", "PRAGMA cache_size = 10; SELECT 1");
	expect_status(RUN("--json", "--repeat", "5", "db.sql", "w.sql"), 0);
	cr_assert_lt(sum("cpu_ns", 0, 1), total("accounted_cpu_ns") / 2);
}

Test(billing, taking_off_the_schema_leaves_no_more_cpu_time_than_running_time)
{
	write_text("w.sql", "PRAGMA cache_size = 10");
	expect_status(RUN("--json", "--repeat", "300", "db.sql", "w.sql"), 0);
	for (size_t i = 0; i < entries(); i++)
		cr_assert_leq(number_at(i, "cpu_ns"), number_at(i, "running_ns"));
}

Test(billing, many_repeats_need_few_descriptors)
{
	struct rlimit limit = { 128, 128 };

	setenv("GRUNNING_WORKERS", "2", 1);
	write_database("data.db");
	write_text("w.sql", "SELECT * FROM t");
	cr_assert_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
	expect_status(RUN("--json", "--repeat", "10000", "data.db", "w.sql"), 0);
	cr_assert_eq(entries(), 10000);
	cr_assert_eq(sum("rows", 0, 1), 30000);
}

Test(billing, the_hello_example_counts_work_and_not_sleep)
{
	const char *argv[] = { TOP_BUILDDIR "/examples/hello", NULL };

	expect_status(finish(start(argv)), 0);
	expect_in(last.out, "tenant-a used ");

	long milliseconds = strtol(last.out + strlen("tenant-a used "), NULL, 10);

	cr_assert(milliseconds >= 10 && milliseconds < 100, "%s", last.out);
}
