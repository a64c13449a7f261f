/* --cpu-limit and --weight. Bounds are on CPU time, and generous. */
#include "tests/tools/sql/fixture.h"

#include <stdlib.h>

#define ENDLESS "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) "
#define RUNAWAY ENDLESS "SELECT count(*) FROM c;\n"

SQL_SUITE(control);

static void expect_stopped(size_t entry, int64_t limit, int64_t by)
{
	int64_t cpu = number_at(entry, "cpu_ns");

	cr_assert(string_at(entry, "error"));
	expect_in(string_at(entry, "error"), "CPU limit");
	cr_assert(cpu > limit * 9 / 10 && cpu < by, "stopped after %ld ns", cpu);
}

Test(control, each_execution_of_a_runaway_is_stopped_and_the_rest_finish)
{
	write_text("w.sql", "SELECT * FROM t;" RUNAWAY "SELECT nothing_here;" COUNT_TO(1000));
	expect_status(RUN("--json", "--cpu-limit", "30ms", "--repeat", "2", "db.sql", "w.sql"), 1);
	expect_rows("3 E E 1 3 E E 1");
	expect_stopped(1, 30 * MILLISECOND, 60 * MILLISECOND);
	expect_stopped(5, 30 * MILLISECOND, 60 * MILLISECOND);
	expect_in(string_at(2, "error"), "no such column");
	cr_assert_str_eq(string_at(5, "account"), "w/q2");
	expect_in(last.err, "w.sql:1: CPU limit exceeded");
}

/* Its first thousand steps, and so the first call of the progress handler, take about a second. */
Test(control, a_query_of_slow_steps_is_stopped_on_one_processor)
{
	setenv("GRUNNING_WORKERS", "1", 1);
	write_text("w.sql", ENDLESS "SELECT sum(length(randomblob(4000000 + n))) FROM c");
	expect_status(RUN("--json", "--cpu-limit=10ms", "db.sql", "w.sql"), 1);
	expect_stopped(0, 10 * MILLISECOND, 200 * MILLISECOND);
}

Test(control, an_interrupt_does_not_reach_the_next_query_on_the_connection)
{
	setenv("GRUNNING_WORKERS", "2", 1);
	write_repeated("w.sql", RUNAWAY, "SELECT * FROM t;", 9, "");
	expect_status(RUN("--json", "--cpu-limit=10ms", "--repeat=20", "db.sql", "w.sql"), 1);
	cr_assert_eq(entries(), 200);
	for (size_t i = 0; i < entries(); i++)
		cr_assert_eq(number_at(i, "rows"), i % 10 ? 3 : 0);
}

/* With equal work, the heavy tenant waits for a ninth of it, and the light one for all of it. */
Test(control, the_heavier_tenant_waits_less)
{
	setenv("GRUNNING_WORKERS", "1", 1);
	write_text("light.sql", RUNAWAY);
	write_text("a=b.sql", RUNAWAY);
	RUN("--json", "--cpu-limit=200ms", "--weight", "a=b=9", "db.sql", "light.sql", "a=b.sql");
	expect_rows("E E");
	cr_assert_lt(2 * number_at(1, "runnable_ns"), number_at(0, "runnable_ns"));
}

Test(control, bad_limits_and_weights_are_wrong_usage)
{
	const char *limits[] = { "", "0", "-1s", "ms", "5 ms", "5parsecs", "1e9", "9000h" };
	const char *weights[] = { "w", "w=", "=1", "w=0", "w=-1", "w=1.5", "w=10001", "w= 1" };

	write_text("w.sql", "SELECT 1");
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		expect_status(RUN("--cpu-limit", limits[i], "db.sql", "w.sql"), 2);
		expect_in(last.err, "grunning-sql: --cpu-limit ");
	}
	for (size_t i = 0; i < ARRAY_SIZE(weights); i++) {
		expect_status(RUN("--weight", weights[i], "db.sql", "w.sql"), 2);
		expect_in(last.err, "--weight takes TENANT=N");
	}
	expect_status(RUN("--weight", "w.sql=2", "db.sql", "w.sql"), 2);
	expect_in(last.err, "no tenant 'w.sql'");
	cr_assert_str_empty(last.out);
}
