/* The real State Threads, on the fake clock. */
#include "tests/adapters/common.h"
#include "tests/adapters/st_leaks.h"

#include <grunning/st.h>

static void start_on_fake_clock(void)
{
	use_fake_clock();
	assert_equal(grunning_st_init(), 0);
}

TestSuite(st, .init = start_on_fake_clock, .timeout = TIMEOUT);
TestSuite(st_start, .init = use_fake_clock, .timeout = TIMEOUT);

/* The library has no yield. This lets every runnable thread run, and the idle thread too. */
static void pause_briefly(void)
{
	st_usleep(0);
}

/* Returns its own CPU time. */
static void *work_in_two_slices(void *nanos)
{
	advance((intptr_t)nanos);
	pause_briefly();
	advance((intptr_t)nanos);
	return (void *)(intptr_t)grunning_cpu_time();
}

static void *work_once(void *nanos)
{
	advance((intptr_t)nanos);
	return NULL;
}

static st_thread_t spawn_in(grunning_account *account, void *(*start)(void *), intptr_t arg,
			    bool joinable)
{
	grunning_account *previous = grunning_account_enter(account);
	st_thread_t thread = grunning_st_thread_create(start, (void *)arg, joinable, 0);

	cr_assert(thread);
	grunning_account_enter(previous);
	return thread;
}

static intptr_t join(st_thread_t thread)
{
	void *result;

	assert_equal(st_thread_join(thread, &result), 0);
	return (intptr_t)result;
}

Test(st, threads_inherit_their_account_and_are_billed_from_first_run_to_exit)
{
	grunning_account *heavy = new_account(NULL, "heavy"), *light = new_account(NULL, "light");
	st_thread_t first = spawn_in(heavy, work_in_two_slices, 300, true);
	st_thread_t second = spawn_in(light, work_in_two_slices, 100, true);

	advance(7);
	assert_equal(join(first), 600);
	assert_equal(join(second), 200);
	advance(7);
	assert_equal(grunning_account_cpu_time(heavy), 600);
	assert_equal(grunning_account_time(light), 200);
	assert_equal(grunning_time(), 14);
	cr_assert_str_eq(grunning_task_name(grunning_task_self()), "main");
}

static void *exit_early(void *nanos)
{
	advance((intptr_t)nanos);
	st_thread_exit(NULL);
	return NULL;
}

Test(st, no_way_of_ending_leaves_a_task_or_holds_an_account)
{
	void *(*const starts[])(void *) = { work_once, work_in_two_slices, exit_early };
	grunning_account *account = new_account(NULL, "a");

	for (int round = 0; round < 120; round++) {
		bool joinable = round & 1, plain = round & 2;
		void *(*start)(void *) = starts[round % 3];
		st_thread_t thread = plain ? st_thread_create(start, NULL, joinable, 0)
					   : spawn_in(account, start, 1, joinable);

		for (int turn = 0; turn < 3; turn++)
			pause_briefly();
		assert_equal(count_tasks(), 1);
		if (joinable)
			join(thread);
		pause_briefly();
		assert_equal(count_tasks(), 1);
	}
	assert_equal(grunning_account_cpu_time(account), 80);
	grunning_account_release(account);
	assert_equal(stats_now().accounts, 0);
}

static void *enter_and_work(void *account)
{
	grunning_account_enter(account);
	work_in_two_slices((void *)50);
	grunning_account_enter(NULL);
	return NULL;
}

Test(st, a_plain_thread_is_billed_from_its_first_wait_and_keeps_its_account_to_itself)
{
	grunning_account *account = new_account(NULL, "a");
	st_thread_t entering = st_thread_create(enter_and_work, account, 1, 0);
	st_thread_t other = st_thread_create(work_in_two_slices, (void *)3, 1, 0);

	join(entering);
	assert_equal(join(other), 3);
	assert_equal(grunning_account_cpu_time(account), 50);
	assert_equal(stats_now().scheduler_cpu_ns, 53);
}

static void wait_in_destructor(UNUSED void *value)
{
	pause_briefly();
}

static void *set_key(void *key)
{
	st_thread_setspecific(*(int *)key, key);
	return NULL;
}

Test(st, a_destructor_that_waits_does_not_revive_the_task)
{
	int key;

	assert_equal(st_key_create(&key, wait_in_destructor), 0);
	join(spawn_in(NULL, set_key, (intptr_t)&key, true));
	pause_briefly();
	assert_equal(count_tasks(), 1);
}

static void *measure_stack(UNUSED void *arg)
{
	return (void *)own_stack_size();
}

static int default_stack_size;

__typeof__(st_thread_create) __real_st_thread_create, __wrap_st_thread_create;

st_thread_t __wrap_st_thread_create(void *(*start)(void *), void *arg, int joinable, int size)
{
	return __real_st_thread_create(start, arg, joinable, size ? size : default_stack_size);
}

Test(st, a_fork_of_the_library_may_have_another_default_stack)
{
	default_stack_size = 131072;
	assert_equal(join(grunning_st_thread_create(measure_stack, NULL, 1, 0)), 131072);
}

Test(st, profilers_are_told_of_the_stack)
{
	assert_equal(join(grunning_st_thread_create(measure_stack, NULL, 1, 0)), 65536);
	assert_equal(join(grunning_st_thread_create(measure_stack, NULL, 1, 262144)), 262144);
}

/* The library reads this in its idle thread, just after it has waited for events. */
static st_utime_t time_in_idle_thread(void)
{
	static st_utime_t now;

	if (!grunning_task_self())
		steal(1000);
	return ++now;
}

Test(st_start, waiting_for_events_is_billed_to_nobody)
{
	assert_equal(st_set_utime_function(time_in_idle_thread), 0);
	assert_equal(grunning_st_init(), 0);
	pause_briefly();
	assert_equal(grunning_time(), 0);
	assert_equal(snapshot_of(grunning_task_self()).state_ns[GRUNNING_WAIT_OTHER], 1000);
	assert_equal(first_worker().running_ns, 0);
}

static int calls;

static void count_call(void)
{
	calls++;
}

Test(st_start, earlier_callbacks_and_the_callers_account_are_kept)
{
	grunning_account *account = new_account(NULL, "a");

	assert_equal(st_init(), 0);
	st_set_switch_in_cb(count_call);
	st_set_switch_out_cb(count_call);
	grunning_account_enter(account);
	assert_equal(grunning_st_init(), 0);
	work_in_two_slices((void *)5);
	assert_equal(calls, 2);
	assert_equal(grunning_account_cpu_time(account), 10);
	grunning_account_enter(NULL);
	grunning_account_release(account);
	assert_equal(stats_now().accounts, 0);
}

Test(st_start, misuse_is_refused)
{
	cr_assert(!grunning_st_thread_create(work_once, NULL, 0, 0) && errno == EINVAL);
	assert_equal(grunning_st_init(), 0);
	assert_equal(grunning_st_init(), -EEXIST);
	cr_assert(!grunning_st_thread_create(work_once, NULL, 0, -1) && errno == EINVAL);
	assert_equal(count_tasks(), 1);
}

Test(st_start, a_lack_of_keys_is_reported)
{
	for (int key; st_key_create(&key, NULL) == 0;)
		continue;
	assert_equal(grunning_st_init(), -EAGAIN);
	assert_equal(grunning_worker_detach(), -EINVAL);
}
