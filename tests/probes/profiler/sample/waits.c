/* The wait profile agrees with the ledger, and says where and why. */
#include "tests/probes/profiler/sample/fixture.h"

SUITE(waits);

/* The sum of what the subject's threads printed from their own ledgers. */
static int64_t ledger(const char *state)
{
	int64_t sum = 0;

	for (const char *at = output(); (at = strstr(at, state)); at++)
		sum += strtoll(at + strlen(state), NULL, 10);
	cr_assert_gt(sum, 0, "%s", output());
	return sum;
}

Test(waits, long_waits_are_exact_and_short_ones_add_up)
{
	const struct profile *profile = record("grunning record --wait -- green waits 100");

	cr_assert_str_eq(profile_string(profile, profile->kind), "wait");
	cr_assert_eq(count(.reason = "wait:sleep", .thread = "holder"), 1);
	assert_between(weight(.reason = "wait:sleep", .function = "nap", .caller = "holder_main"),
		       ledger("wait:sleep") - 10, ledger("wait:sleep") + 10);
	assert_between(weight(.reason = "syscall", .function = "call_the_kernel"),
		       ledger("syscall") - 10, ledger("syscall") + 10);
	assert_between(weight(.reason = "wait:mutex", .account = "tenant/waiter",
			      .function = "waiter_main"),
		       ledger("wait:mutex") - 10, ledger("wait:mutex") + 10);
	assert_between(weight(.reason = "runnable", .thread = "yielder"), ledger("runnable") / 2,
		       ledger("runnable") * 2);
	assert_between(count(.reason = "runnable", .function = "yielder_main"), 300000, 1200000);
}

Test(waits, a_thread_parked_in_a_signal_handler_shows_its_own_stack)
{
	record("grunning record --wait -- green hogs 200");
	assert_between(weight(.reason = "preempted", .function = "hog_main"),
		       ledger("preempted") * 9 / 10, ledger("preempted") * 11 / 10);
}

Test(waits, a_library_with_no_saved_stack_pointer_gets_stacks_too)
{
	record("grunning record --wait -- embedded junk 100");
	cr_assert_gt(weight(.reason = "wait:channel"), 0);
	cr_assert_eq(weight(.reason = "wait:channel", .thread = "right", .function = "pass_to",
			    .caller = "right_main"),
		     weight(.reason = "wait:channel"));
}

Test(waits, a_program_without_green_threads_is_told_so)
{
	record("grunning record --wait -- plain burn 1");
	assert_says("no process used grunning");
}
