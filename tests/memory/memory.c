/* Lack of memory or of threads gives an error that says so, or else the right result. */
#include "tests/memory/sweep.h"
#include "tests/scratch.h"
#include "tests/tools/grunning/fixture.h"

#define CALLER "tests/memory/caller"
#define SQL "tools/grunning-sql"

static const char trace[] = TOP_SRCDIR "/tests/probes/trace/samples/version-1.trace";
static const char prof[] = TOP_SRCDIR "/tests/probes/trace/samples/current.prof";

#define SWEEP(suite, name, ...)                       \
	Test(suite, name)                             \
	{                                             \
		sweep((struct sweep){ __VA_ARGS__ }); \
	}

SUITE(libraries);

SWEEP(libraries, accounts_and_stopwatches, .argv = { CALLER, "accounts" })
SWEEP(libraries, workers_and_tasks, .argv = { CALLER, "tasks" })
SWEEP(libraries, load, .argv = { CALLER, "load" })
SWEEP(libraries, metrics, .argv = { CALLER, "metrics" })
SWEEP(libraries, the_fair_queue, .argv = { CALLER, "queue" })
SWEEP(libraries, threads_channels_keys_and_dumps, .argv = { CALLER, "threads" })
SWEEP(libraries, io, .argv = { CALLER, "io" })
SWEEP(libraries, trace, .argv = { CALLER, "trace" })
SWEEP(libraries, profiler, .argv = { CALLER, "profiler" }, .depth = 3, .repeats = 1)
SWEEP(libraries, continuous_profiler, .argv = { CALLER, "continuous" }, .depth = 1, .repeats = 1)

static void set_up_inputs(void)
{
	set_up();
	save(shop_profile(), "shop.pb.gz");
	write_text("db.sql", "CREATE TABLE t(x); INSERT INTO t VALUES (1), (2), (3);");
	write_text("w.sql", "SELECT x FROM t;");
}

TestSuite(commands, .init = set_up_inputs, .fini = tear_down, .timeout = TIMEOUT);

SWEEP(commands, report, .argv = { "grunning", "report", "shop.pb.gz" })
SWEEP(commands, report_json, .argv = { "grunning", "report", "--json", "shop.pb.gz" }, .depth = 5)
SWEEP(commands, report_folded, .argv = { "grunning", "report", "--folded", "shop.pb.gz" },
      .depth = 5)
SWEEP(commands, report_html, .argv = { "grunning", "report", "--html", "f.html", "shop.pb.gz" },
      .file = "f.html", .depth = 5)
SWEEP(commands, trace_duration,
      .argv = { "grunning", "trace", "duration", "--state", "running", trace })
SWEEP(commands, trace_summary, .argv = { "grunning", "trace", "summary", trace, prof }, .depth = 5)
SWEEP(commands, trace_summary_json, .argv = { "grunning", "trace", "summary", "--json", trace },
      .depth = 5)
SWEEP(commands, trace_export, .argv = { "grunning", "trace", "export", "-o", "t.json", trace },
      .file = "t.json", .depth = 5)

#ifdef WITH_SQL
SWEEP(commands, sql_tables, .argv = { SQL, "db.sql", "w.sql" }, .depth = 3, .repeats = 1,
      .pattern = " 3 .*SELECT x FROM t")
SWEEP(commands, sql_json, .argv = { SQL, "--json", "--cpu-limit=60s", "db.sql", "w.sql" },
      .depth = 3,
      .pattern = "\\{\"tenant\": \"w\", \"account\": \"w/q1\", \"file\": \"w.sql\", \"line\": 1, "
		 "\"sql\": \"SELECT x FROM t;?\", \"rows\": 3, \"cpu_ns\": [0-9]+, "
		 "\"running_ns\": [0-9]+, \"runnable_ns\": [0-9]+, \"error\": null\\}")
#endif
