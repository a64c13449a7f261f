/* Both ways with the real Go: its pprof reads our files, and we read its runtime's. */
#include "tests/tools/grunning/fixture.h"

#include <inttypes.h>
#include <unistd.h>

#define GO "GOTOOLCHAIN=local \"$GO\" "

SUITE(go);

static void need_go(void)
{
	struct result found = run(TOP_SRCDIR "/scripts/deps --go");
	char path[4096];

	if (found.status)
		cr_skip_test(
			"Go is not installed, or is too old; put it on PATH or name it in $GO");
	snprintf(path, sizeof(path), "%.*s", (int)strcspn(found.out, "\n"), found.out);
	setenv("GO", path, 1);

	/* For a user who has no home to keep Go's cache in. */
	if (run("mkdir -p \"$(" GO "env GOCACHE | grep ^/)\" && test -w \"$HOME\"").status) {
		cr_assert(getcwd(path, sizeof(path)));
		setenv("GOCACHE", path, 1);
	}
}

/* With single spaces, whatever the widths of the columns. */
static const char *pprof(const char *arguments)
{
	return output(run(GO "tool pprof -symbolize=none %s >out && tr -s ' ' <out", arguments));
}

Test(go, pprof_and_grunning_read_each_other)
{
	need_go();
	save(shop_profile(), "p");

	const char *top = pprof("-top p"), *tags = pprof("-tags p");

	assert_has(top, "grunning: perf sampler, 3 samples lost\n");
	assert_has(top, "Duration: 2s, Total samples = 1000ms");
	assert_has(top, "700ms 70.00% step\n");
	assert_has(tags, "account: Total 960ms");
	assert_has(tags, "(40.00%): a/q1\n");
	assert_has(tags, "(70.00%): scan\n");
	assert_has(pprof("-top -tagfocus=account=^a/ p"), "600ms, 60.00% of 1000ms total");
	assert_has(pprof("-top -tagfocus=thread_id=3 p"), "300ms, 30.00% of 1000ms total");

	/* A merge drops the ledger, which would no longer be true. */
	pprof("-proto -output merged p p");

	json_t *account =
		find(parsed(run("grunning report merged --json")), "accounts", "path", "a");

	cr_assert_eq(number(account, "total"), 1200 * MILLISECOND);
	cr_assert(json_is_null(json_object_get(account, "exact")));

	/* Both add up the same windows to the same figures, and we read pprof's own difference. */
	for (int i = 0; i < 3; i++) {
		struct profile *window = shop_profile();

		add_samples(window, "c", "scan", 5, "main;step", 7 + i);
		save_window(window, "f", AT_14_05 + i * WINDOW, 7);
	}

	json_t *windows = parsed(run("grunning report f --json"));

	top = pprof("-top -unit=ms f/*");
	assert_has(top, "100% of 3240ms total");
	assert_has(top, "\n 2340ms 72.22% 72.22% 2340ms 72.22% step\n");
	cr_assert_eq(number(windows, "total"), 3240 * MILLISECOND);
	cr_assert_eq(number(find(windows, "functions", "name", "step"), "self"),
		     2340 * MILLISECOND);
	pprof("-proto -output less -diff_base merged p");
	assert_has(output(run("grunning report less --by function | tr -s ' '")),
		   "\n 1.40s 700ms -700ms -35.0% -700ms step\n");

	output(run(GO "run " TOP_SRCDIR "/tests/tools/grunning/profiled.go"));

	json_t *cpu = parsed(run("grunning report cpu.pb.gz --json"));
	int64_t burnt = number(find(cpu, "functions", "name", "main.burn"), "total");
	char expected[128];

	snprintf(expected, sizeof(expected), "for %" PRId64 "ns, ", burnt);
	assert_has(pprof("-top -unit=ns -focus=main.burn -nodefraction=0 cpu.pb.gz"), expected);
	cr_assert_geq(number(find(cpu, "accounts", "path", "tenant/q\\x00"), "total"), burnt);
	assert_has(output(run("grunning report heap.pb.gz --value inuse_space -n 1")), "8.00MiB");
	assert_has(output(run("grunning report heap.pb.gz --folded")), "main.main;main.hoard ");
}
