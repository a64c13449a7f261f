/* Runs the tests without Criterion, each in a process of its own. Arguments are name prefixes. */
#include "tests/runtime/harness.h"

#include <sys/wait.h>

#define TESTS_MAX 256
#define SKIPPED 77

static struct {
	const char *name;
	void (*fn)(void);
} tests[TESTS_MAX];
static int test_count;

void register_test(const char *name, void (*fn)(void))
{
	check(test_count < TESTS_MAX);
	tests[test_count].name = name;
	tests[test_count++].fn = fn;
}

void skip(const char *reason)
{
	dprintf(STDERR_FILENO, "%s", reason);
	_exit(SKIPPED);
}

static bool is_chosen(const char *name, char **prefixes)
{
	bool chosen = !*prefixes;

	for (; *prefixes; prefixes++)
		chosen |= !strncmp(name, *prefixes, strlen(*prefixes));
	return chosen;
}

int main(UNUSED int argc, char **argv)
{
	static char output[1 << 16];
	int passed = 0, failed = 0, skipped = 0;

	for (int i = 0; i < test_count; i++) {
		if (!is_chosen(tests[i].name, argv + 1))
			continue;

		int64_t start = grt_now();
		int status = run_child(tests[i].fn, output, sizeof(output));
		double seconds = (double)(grt_now() - start) / SECOND;

		/* A tool's complaint fails the test, even if it does not change the status. */
		if (status == 0 && !*output) {
			printf("ok - %s (%.2fs)\n", tests[i].name, seconds);
			passed++;
		} else if (WIFEXITED(status) && WEXITSTATUS(status) == SKIPPED) {
			printf("ok - %s # SKIP %s\n", tests[i].name, output);
			skipped++;
		} else {
			printf("not ok - %s (status %#x)\n%s\n", tests[i].name, status, output);
			failed++;
		}
		fflush(stdout);
	}
	printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
	return failed || !passed;
}
