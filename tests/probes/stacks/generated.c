/* Generated code, and the map files that name it. */
#include "probes/stacks/symbolize/perf_map.h"
#include "tests/probes/stacks/fixture.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define JIT(arguments) \
	"cc -O1 -o jit" SOURCE("jit.c") "&& $RECORD -- ./jit " arguments " >map && xargs rm <map"

SUITE(generated);

EACH_SAMPLER(generated, code_has_the_name_that_its_address_had_then)
{
	record(JIT(""));
	assert_about_ms(weight(.leaf = "JS:first a.js:1", .function = "main"), 125);
	assert_about_ms(weight(.leaf = "JS:second a.js:2", .function = "main"), 125);
}

Test(generated, a_map_may_be_written_at_exit)
{
	record(JIT("late"));
	assert_most(.leaf = "JS:second a.js:2", .function = "main");
}

static struct perf_map *map;
static char path[64];

static void begin(void)
{
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);
	map = perf_map_create(getpid());
}

static void end(void)
{
	perf_map_destroy(map);
	unlink(path);
}

TestSuite(map, .init = begin, .fini = end, .timeout = 120);

static void put(const char *mode, const char *text)
{
	FILE *file = fopen(path, mode);

	cr_assert(file && fputs(text, file) >= 0 && !fclose(file));
}

static const char *name_at(uint64_t address)
{
	perf_map_update(map);
	return perf_map_find(map, address) ?: "";
}

Test(map, lines_count_once_they_are_whole_and_junk_is_skipped)
{
	static char endless[200000];

	memset(endless, '1', sizeof(endless) - 1);
	put("w", "junk\n\n10 0 empty\nffffffffffffffff 9 wraps\n0x100 0x10 a b\r\n");
	put("a", endless);
	put("a", " 1 long\n200 10 ha");
	cr_assert_str_eq(name_at(0x10f), "a b");
	cr_assert_str_eq(name_at(0x110), "");
	cr_assert_str_eq(name_at(0x200), "");
	put("a", "lf\n");
	cr_assert_str_eq(name_at(0x200), "half");
}

Test(map, a_file_that_is_written_anew_is_read_anew)
{
	put("w", "100 10 old\n");
	cr_assert_str_eq(name_at(0x100), "old");
	put("w", "108 10 new\n300 10 more\n");
	cr_assert_str_eq(name_at(0x108), "new");
	cr_assert_str_eq(name_at(0x100), "");
}

Test(map, one_left_by_an_earlier_process_is_ignored)
{
	put("w", "100 10 stale\n");
	cr_assert(!utimensat(AT_FDCWD, path, (struct timespec[]){ { 1, 0 }, { 1, 0 } }, 0));
	cr_assert_str_eq(name_at(0x100), "");
}

Test(map, one_of_another_user_is_ignored)
{
	put("w", "100 10 forged\n");
	if (chown(path, geteuid() + 1, -1))
		cr_skip_test("cannot give a file away");
	cr_assert_str_eq(name_at(0x100), "");
	cr_assert(!chown(path, geteuid(), -1));
	cr_assert_str_eq(name_at(0x100), "forged");
}

Test(map, a_pipe_does_not_hold_us_up)
{
	cr_assert(!mkfifo(path, 0600));
	cr_assert_str_eq(name_at(0x100), "");
}
