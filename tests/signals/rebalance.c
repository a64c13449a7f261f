/* The rebalancing example, as a user runs it. */
#include "tests/ledger/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

TestSuite(rebalance, .timeout = 240);

struct outcome {
	long moves;
	long returns;
	double percent; /* from the mean, by the kernel's clocks */
};

static struct outcome outcome_of(const char *output, const char *scene)
{
	const char *start = strstr(output, scene), *line = start ? strstr(start, " moves, ") : NULL;
	struct outcome outcome;

	cr_assert(line, "no outcome of %s in:\n%s", scene, output);
	outcome.returns = strtol(line + strlen(" moves, "), NULL, 10);
	outcome.percent = strtod(strstr(line, "within ") + strlen("within "), NULL);
	while (*line != '\n')
		line--;
	outcome.moves = strtol(line, NULL, 10);
	return outcome;
}

Test(rebalance, it_converges_and_only_running_time_is_fooled_by_a_neighbour)
{
	static char output[65536];

	prctl(PR_SET_CHILD_SUBREAPER, 1);

	FILE *example =
		popen("exec '" TOP_BUILDDIR "/examples/rebalance/rebalance'", "re"); /* NOLINT */

	cr_assert(example && fread(output, 1, sizeof(output) - 1, example));
	cr_assert(pclose(example) == 0, "%s", output);
	cr_assert(waitpid(-1, NULL, WNOHANG) < 0, "it left a child behind");

	struct outcome skewed = outcome_of(output, "skewed load, by CPU time");
	struct outcome by_cpu = outcome_of(output, "noisy neighbour, by CPU time");
	struct outcome by_running = outcome_of(output, "noisy neighbour, by running time");

	cr_assert(skewed.moves > 0 && skewed.returns == 0 && skewed.percent <= 10, "%s", output);
	cr_assert(by_cpu.moves == 0, "%s", output);
	cr_assert(by_running.moves > 0, "%s", output);
}
