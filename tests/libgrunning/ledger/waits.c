/* Where an account's time went, to the nanosecond, on the fake clock. */
#include "tests/libgrunning/ledger/fixture.h"

TestSuite(waits, .init = attach_on_fake_clock, .timeout = TIMEOUT);

static struct grunning_account_times times_of(const grunning_account *account)
{
	struct grunning_account_times times = { .size = sizeof(times) };

	assert_equal(grunning_account_snapshot(account, &times), 0);
	return times;
}

static int64_t all_of(const grunning_account *account)
{
	struct grunning_account_times times = times_of(account);

	for (int state = 0; state < GRUNNING_STATES; state++)
		times.cpu_ns += times.off_cpu_ns[state];
	return times.cpu_ns;
}

static void wait_for(grunning_task *task, enum grunning_state why, int64_t nanos)
{
	grunning_switch(NULL, why);
	advance(nanos);
	grunning_switch(task, GRUNNING_RUNNABLE);
}

Test(waits, the_parts_add_up_to_the_threads_lifetime)
{
	grunning_account *tenant = new_account(NULL, "tenant"), *query = new_account(tenant, "q");
	grunning_task *task = running_task(query);

	advance(1000);
	steal(200);
	grunning_syscall_begin();
	advance(10);
	steal(300);
	grunning_syscall_end();
	for (enum grunning_state why = GRUNNING_RUNNABLE; grunning_state_name(why); why++)
		if (why != GRUNNING_DEAD)
			wait_for(task, why, why);

	for (int round = 0; round < 2; round++) { /* while it lives, and after */
		struct grunning_account_times times = times_of(round ? tenant : query);

		assert_equal(times.running_ns, 1200);
		assert_equal(times.cpu_ns, 1010);
		assert_equal(times.off_cpu_ns[GRUNNING_RUNNING], 200);
		assert_equal(times.off_cpu_ns[GRUNNING_SYSCALL], 300);
		for (enum grunning_state why = GRUNNING_RUNNABLE; grunning_state_name(why); why++)
			assert_equal(times.off_cpu_ns[why], why == GRUNNING_DEAD ? 0 : why);
		assert_equal(all_of(query), snapshot_of(task).lifetime_ns);
		grunning_task_exit(task);
	}
}

Test(waits, a_wait_belongs_to_the_account_that_the_thread_was_in)
{
	grunning_account *first = new_account(NULL, "first"), *second = new_account(NULL, "second");
	grunning_task *task = running_task(NULL);

	wait_for(task, GRUNNING_WAIT_IO, 1);
	grunning_account_enter(first);
	wait_for(task, GRUNNING_WAIT_IO, 20);
	grunning_account_enter(second);
	wait_for(task, GRUNNING_WAIT_IO, 300);
	grunning_account_enter(first);
	wait_for(task, GRUNNING_WAIT_IO, 4000);
	assert_equal(times_of(first).off_cpu_ns[GRUNNING_WAIT_IO], 4020);
	assert_equal(times_of(second).off_cpu_ns[GRUNNING_WAIT_IO], 300);
	assert_equal(times_of(NULL).off_cpu_ns[GRUNNING_WAIT_IO], 4321);
}

Test(waits, a_guest_that_is_still_waiting_is_seen_by_another_thread)
{
	grunning_account *account = new_account(NULL, "tenant");
	grunning_task *observer = new_task(NULL);

	running_task(NULL);
	grunning_account_enter(account);
	grunning_switch(observer, GRUNNING_WAIT_MUTEX);
	advance(SECOND);
	assert_equal(times_of(account).off_cpu_ns[GRUNNING_WAIT_MUTEX], SECOND);
	grunning_account_enter(account);
	advance(SECOND);
	assert_equal(times_of(account).off_cpu_ns[GRUNNING_WAIT_MUTEX], 2 * SECOND);
}

Test(waits, a_new_task_in_the_same_memory_inherits_nothing)
{
	grunning_account *account = new_account(NULL, "tenant");

	for (int round = 1; round <= 2; round++) {
		grunning_task *task = running_task(NULL);

		wait_for(task, GRUNNING_WAIT_SLEEP, 1000);
		grunning_account_enter(account);
		wait_for(task, GRUNNING_WAIT_SLEEP, 5);
		grunning_task_destroy(task);
		assert_equal(times_of(account).off_cpu_ns[GRUNNING_WAIT_SLEEP], 5 * round);
	}
}

static void *block_unattached(void *account)
{
	grunning_account_enter(account);
	advance(20);
	steal(300);
	grunning_account_enter(NULL);
	steal(4000);
	return NULL;
}

Test(waits, a_plain_pthread_that_blocks_is_waiting)
{
	grunning_account *account = new_account(NULL, "tenant");

	on_another_pthread(block_unattached, account);
	assert_equal(times_of(account).off_cpu_ns[GRUNNING_WAIT_OTHER], 300);
	assert_equal(all_of(account), 320);
}

Test(waits, names_with_a_slash_or_its_escape_have_paths_of_their_own)
{
	static const char *const cases[][2] = {
		{ "a/b", "a%2Fb" },
		{ "a%2Fb", "a%252Fb" },
		{ "a%25", "a%2525" },
		{ "100% '%x'", "100% '%x'" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		cr_assert_str_eq(grunning_account_path(new_account(NULL, cases[i][0])),
				 cases[i][1]);
}
