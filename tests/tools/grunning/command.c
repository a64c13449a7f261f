/* What every subcommand shares, and `grunning doctor`. */
#include "tests/tools/grunning/fixture.h"

SUITE(command);

Test(command, every_command_has_help_with_examples)
{
	char *names = strdup(output(
		run("grunning --help | sed -n '/^Commands/,/^$/s/^  \\([a-z]*\\).*/\\1/p'")));

	assert_has(names, "report\n");
	for (char *rest = names, *name; *(name = strsep(&rest, "\n"));) {
		const char *help = output(run("grunning %s --help", name));

		if (!strstr(help, "\nCommands:\n")) /* Then each of those has its own. */
			assert_has(help, "\nExamples:\n  grunning ");
		cr_assert_str_eq(help, output(run("grunning help %s", name)));
	}
	free(names);
	cr_assert_str_eq(output(run("grunning --version")), "grunning " PACKAGE_VERSION "\n");
}

Test(command, a_mistake_gets_status_2_and_a_way_on)
{
	static const char *const cases[][2] = {
		{ "", "Usage: grunning COMMAND" },
		{ "reprot", "did you mean 'report'?" },
		{ "frobnicate", "unknown command 'frobnicate'\nTry 'grunning --help'" },
		{ "report", "name a profile" },
		{ "report a --base-since 1m", "need --diff" },
		{ "report a --hmtl=x", "did you mean '--html'?" },
		{ "report a --json -xy", "unknown option '-x'" },
		{ "report a --json=1", "'--json' takes no value" },
		{ "report a --by", "'--by' needs a value" },
		{ "report a --by tenant",
		  "takes account, thread, function, reason, name, state or time, not 'tenant'" },
		{ "report a --json --folded", "choose one" },
		{ "top 42", "name a process with -p 42" },
		{ "top -p '1 2'", "one process id" },
		{ "top -p 1 -i soon", "such as 30s" },
		{ "top -p 1 -i 1e9", "such as 30s" },
		{ "top -p 1 -i 0", "more than zero" },
		{ "dump -p 0", "from 1 to" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails(run("grunning %s", cases[i][0]), 2, cases[i][1]);
}

Test(command, colour_is_for_terminals_that_want_it)
{
	need("script");
	save(shop_profile(), "p");
	assert_has(output(run("TERM=xterm script -qec 'grunning report p' /dev/null")), "\033[1m");
	cr_assert_null(strstr(
		output(run("NO_COLOR=1 TERM=xterm script -qec 'grunning report p' /dev/null")),
		"\033[1m"));
	cr_assert_null(
		strchr(output(run("TERM=dumb script -qec 'grunning report p' /dev/null")), '\033'));
	cr_assert_null(strchr(output(run("TERM=xterm grunning report p 2>&1")), '\033'));
}

static const char *finding(const json_t *doctor, const char *name, const char *key)
{
	return string(find(doctor, "checks", "name", name), key);
}

Test(command, the_doctor_names_the_sampler_that_record_takes)
{
	json_t *doctor = parsed(run("grunning doctor --json"));
	json_t *report = parsed(run("grunning record -o p -- true && grunning report p --json"));

	cr_assert_str_eq(finding(doctor, "sampler-auto", "value"), string(report, "sampler"));
	cr_assert_str_eq(finding(doctor, "sampler-signal", "status"), "ok");
}

Test(command, the_doctor_sees_what_the_environment_does_to_the_clocks)
{
	json_t *doctor = parsed(run("GRUNNING_CPU_CLOCK=threshold grunning doctor --json"));
	struct result broken = run("GRUNNING_CLOCK=sundial grunning doctor");

	cr_assert_str_eq(finding(doctor, "cpu-clock", "status"), "limited");
	assert_has(finding(doctor, "cpu-clock", "advice"), "GRUNNING_CPU_CLOCK chose this");
	cr_assert_eq(broken.status, 1);
	assert_has(broken.out, "GRUNNING_CLOCK must be tsc or monotonic");
}
