/* `grunning report`, on profiles whose every figure is known. */
#include "tests/tools/grunning/fixture.h"

SUITE(reports);

static struct result report(const char *options)
{
	save(shop_profile(), "p");
	return run("grunning report p %s", options);
}

Test(reports, accounts_show_the_ledger_beside_the_samples)
{
	const char *text = output(report("--by account"));

	assert_has(text, "Total:    1.00s of cpu in 2.00s\n"
			 "Samples:  100 by the perf sampler; 3 lost, 30 with a truncated stack\n"
			 "\n"
			 "SAMPLED   SHARE    SELF  EXACT CPU    SEEN  ACCOUNT\n"
			 "  1.00s  100.0%  40.0ms      1.00s       -  (all)\n"
			 "  600ms   60.0%       0      640ms   93.8%  a\n"
			 "  400ms   40.0%   400ms      440ms   90.9%  a/q1\n"
			 "  200ms   20.0%   200ms    >=150ms       -  a/q2\n"
			 "  300ms   30.0%   300ms      300ms  100.0%  b\n");
}

Test(reports, an_account_that_was_never_sampled_is_still_listed)
{
	struct profile *profile = empty_profile();

	profile_add_account(profile, "quick", &(struct profile_account){ .cpu_ns = 700 });
	save(profile, "p");
	assert_has(output(run("grunning report p")), "700ns  0.0%  quick\n");
}

Test(reports, recursion_counts_once_in_a_total)
{
	json_t *all = parsed(report("--json"));
	json_t *exec = find(all, "functions", "name", "exec");

	cr_assert(number(exec, "total") == 600 * MILLISECOND && number(exec, "self") == 0);
	cr_assert_eq(number(find(all, "functions", "name", "step"), "self"), 700 * MILLISECOND);
}

Test(reports, threads_of_one_name_stay_apart)
{
	assert_has(output(report("--by thread")), "  400ms  40.0%   1  scan\n"
						  "  300ms  30.0%   3  scan\n");
}

Test(reports, a_filter_takes_whole_names_and_their_descendants)
{
	cr_assert_eq(number(parsed(report("--account a --json")), "total"), 600 * MILLISECOND);
	cr_assert_eq(number(parsed(report("--account a/q2 --json")), "total"), 200 * MILLISECOND);
	assert_fails(report("--account a/q"), 1, "no account 'a/q'");
}

Test(reports, a_limit_keeps_the_heaviest_accounts_and_says_so)
{
	const char *text = output(report("--by account -n 4"));

	assert_has(text, "  a/q1\n  300ms");
	assert_has(text, "  b\nand 3 more");
}

Test(reports, another_value_can_be_chosen)
{
	cr_assert_eq(number(parsed(report("--value samples --json")), "total"), 100);
	assert_fails(report("--value space"), 1, "it has samples, cpu");
}

Test(reports, folded_stacks_are_one_line_each)
{
	cr_assert_str_eq(output(report("--folded")),
			 "main;exec;step 400000000\n"
			 "main;exec;exec;sort 200000000\n"
			 "[truncated];step 300000000\n"
			 "main;</script><b>\"\\\\x1b[31m\\x3b\\x0a\\xff 60000000\n"
			 "idle 40000000\n");
	assert_has(output(report("--folded --by account")), "a;q2;main;exec;exec;sort 200000000\n");
	assert_has(output(report("--folded --by thread")), "\nsched;idle 40000000\n");
}

Test(reports, inlined_and_unnamed_code_have_frames_of_their_own)
{
	struct profile *p = empty_profile();
	struct profile_mapping library = { .file = profile_add_string(p, "/lib/libdb.so") };
	struct profile_line lines[] = {
		profile_location(p, profile_add_marker(p, "inner"))->lines[0],
		profile_location(p, profile_add_marker(p, "outer"))->lines[0]
	};
	uint32_t stack[] = { profile_add_location(p, profile_add_mapping(p, &library), 1, NULL, 0),
			     profile_add_location(p, 0, 2, lines, 2) };

	profile_add_sample(p, &(struct profile_sample){ stack, 2, NULL, 0, (int64_t[]){ 1, 7 } });
	profile_add_sample(p, &(struct profile_sample){ stack, 0, NULL, 0, (int64_t[]){ 1, 2 } });
	save(p, "p");
	cr_assert_str_eq(output(run("grunning report - --folded <p")),
			 "outer;inner;[libdb.so] 7\n[unknown] 2\n");
}

Test(reports, waits_are_listed_by_reason)
{
	struct profile *p;

	cr_assert_eq(profile_create(&p, "wait"), 0);
	profile_add_type(p, "delay", "nanoseconds");

	struct profile_label reason = { profile_add_string(p, LABEL_REASON),
					profile_add_string(p, "wait:mutex"), 0, 0 };

	profile_add_sample(p,
			   &(struct profile_sample){ NULL, 0, &reason, 1, (int64_t[]){ SECOND } });
	save(p, "p");
	assert_has(output(run("grunning report p")), "1.00s  100.0%  wait:mutex\n");
}

Test(reports, names_stay_text)
{
	const char *tables = output(report("; grunning report p --by thread"));
	json_t *all = parsed(report("--json"));

	assert_has(tables, "  " HOSTILE_ON_A_TERMINAL "\n");
	cr_assert_null(strpbrk(tables, "\033\xff"));
	find(all, "accounts", "path", HOSTILE_IN_JSON);
	find(all, "threads", "name", HOSTILE_IN_JSON);
	find(all, "functions", "name", HOSTILE_IN_JSON);
	assert_fails(run("grunning report \"$(printf 'a\\033b')\""), 1, "a\\x1bb: No such file");
}

Test(reports, the_profile_is_never_overwritten_by_its_graph)
{
	assert_fails(report("--html ./p"), 1, "would overwrite");
	output(run("grunning report p"));
}

Test(reports, a_full_disk_is_an_error)
{
	assert_fails(report(">/dev/full"), 1, "cannot write to standard output");
}
