/* The account tree: who is charged, for how long an account lives, and what is refused. */
#include "tests/libgrunning/ledger/fixture.h"

#include <malloc.h>
#include <string.h>

TestSuite(accounts, .init = attach_on_fake_clock, .timeout = TIMEOUT);

Test(accounts, ancestors_are_charged_and_siblings_are_not)
{
	grunning_account *tenant = new_account(NULL, "tenant");
	grunning_account *first = new_account(tenant, "q1"), *second = new_account(tenant, "q2");

	running_task(NULL);
	advance(1);
	cr_assert_null(grunning_account_enter(tenant));
	advance(20);
	cr_assert(grunning_account_enter(first) == tenant);
	advance(300);
	cr_assert(grunning_account_enter(second) == first);
	advance(4000); /* still in flight */

	cr_assert(grunning_account_current() == second);
	assert_equal(grunning_account_cpu_time(first), 300);
	assert_equal(grunning_account_cpu_time(second), 4000);
	assert_equal(grunning_account_cpu_time(tenant), 4320);
	assert_equal(grunning_account_time(tenant), 4320);
	assert_equal(grunning_account_cpu_time(NULL), 4321);
	assert_equal(snapshot_of(grunning_task_self()).longest_slice_ns, 4321);
	cr_assert_str_eq(grunning_account_path(second), "tenant/q2");
	cr_assert_str_eq(grunning_account_path(NULL), "");
}

Test(accounts, an_entered_account_follows_its_task_and_passes_to_new_ones)
{
	grunning_account *account = new_account(NULL, "tenant");
	grunning_task *other = new_task(NULL), *task = running_task(NULL);

	grunning_account_enter(account);

	grunning_task *child = new_task(NULL);

	grunning_switch(other, GRUNNING_RUNNABLE);
	advance(1);
	grunning_switch(task, GRUNNING_RUNNABLE);
	advance(20);
	grunning_switch(child, GRUNNING_RUNNABLE);
	advance(300);
	assert_equal(grunning_account_time(account), 320);
}

Test(accounts, a_parent_keeps_the_time_of_children_that_are_long_gone)
{
	grunning_account *tenant = new_account(NULL, "tenant");
	size_t heap = mallinfo2().uordblks;

	running_task(tenant);
	for (int i = 0; i < 100000; i++) {
		grunning_account *query;

		if (grunning_account_create(&query, tenant, "q"))
			break;
		grunning_account_enter(query);
		advance(10);
		grunning_account_enter(tenant);
		grunning_account_release(query);
	}
	assert_equal(grunning_account_cpu_time(tenant), 1000000);
	assert_equal(stats_now().accounts, 1);
	cr_assert(mallinfo2().uordblks < heap + 1000000, "released accounts were not freed");
}

Test(accounts, children_and_tasks_keep_a_released_account_alive)
{
	grunning_account *tenant = new_account(NULL, "tenant"), *query = new_account(tenant, "q");
	grunning_task *task = running_task(query);

	grunning_account_release(tenant);
	grunning_account_release(query);
	advance(5);
	assert_equal(stats_now().accounts, 2);
	assert_equal(grunning_account_time(tenant), 5);
	grunning_task_destroy(task);
	assert_equal(stats_now().accounts, 0);
	assert_equal(grunning_account_time(NULL), 5);
}

Test(accounts, a_task_that_has_exited_borrows_nothing)
{
	grunning_account *borrowed = new_account(NULL, "borrowed");
	grunning_task *task = running_task(new_account(NULL, "home"));

	grunning_account_enter(borrowed);
	grunning_task_exit(task);
	grunning_account_release(borrowed);
	assert_equal(strcmp(snapshot_of(task).account, "home"), 0);
}

Test(accounts, names_and_depth_are_limited)
{
	char name[GRUNNING_ACCOUNT_NAME_MAX + 2] = "";
	grunning_account *deepest = NULL, *refused;

	assert_equal(grunning_account_create(&refused, NULL, NULL), -EINVAL);
	assert_equal(grunning_account_create(&refused, NULL, ""), -EINVAL);
	assert_equal(grunning_account_create(NULL, NULL, "a"), -EINVAL);
	memset(name, 'x', sizeof(name) - 1);
	assert_equal(grunning_account_create(&refused, NULL, name), -ENAMETOOLONG);
	for (int depth = 0; depth < GRUNNING_ACCOUNT_DEPTH_MAX; depth++)
		deepest = new_account(deepest, name + 1);
	assert_equal(grunning_account_create(&refused, deepest, "a"), -E2BIG);
	assert_equal(strlen(grunning_account_path(deepest)), 64 * 256 - 1);
	assert_equal(strlen(snapshot_of(running_task(deepest)).account), 255);
	advance(5);
	assert_equal(grunning_account_time(NULL), 5);
}

static void *work_unattached(void *account)
{
	advance(1);
	grunning_account_enter(account);
	advance(20);
	steal(300);
	assert_equal(grunning_account_cpu_time(account) % 4020, 20);
	grunning_account_enter(NULL);
	advance(50000);
	grunning_account_enter(account);
	advance(4000);
	return NULL; /* It ends inside the account. */
}

Test(accounts, a_plain_pthread_is_charged_its_cpu_time)
{
	grunning_account *account = new_account(NULL, "tenant");

	on_another_pthread(work_unattached, account);
	on_another_pthread(work_unattached, account);
	advance(SECOND);
	assert_equal(grunning_account_cpu_time(account), 2 * 4020);
	assert_equal(grunning_account_time(account), 2 * 4020);
}

Test(accounts, without_memory_the_parent_is_charged_until_there_is_some)
{
	grunning_account *tenant = new_account(NULL, "tenant"), *query = new_account(tenant, "q");
	grunning_task *task = running_task(tenant);

	gr_seam.fault = FAULT_NO_POOL_MEMORY;
	grunning_account_enter(query);
	advance(20);
	grunning_switch(NULL, GRUNNING_RUNNABLE);
	gr_seam.fault = FAULT_NONE;
	grunning_switch(task, GRUNNING_RUNNABLE);
	advance(300);

	assert_equal(stats_now().misbilled, 1);
	assert_equal(grunning_account_time(query), 300);
	assert_equal(grunning_account_time(tenant), 320);
}

static void release_twice(void)
{
	grunning_account *account;

	grunning_account_create(&account, NULL, "a");
	grunning_account_release(account);
	grunning_account_release(account);
}

static void release_from_inside(void)
{
	grunning_account *account;

	grunning_account_create(&account, NULL, "a");
	grunning_account_enter(account);
	grunning_account_release(account);
}

static void enter_after_release(void)
{
	grunning_account *account;

	grunning_account_create(&account, NULL, "a");
	grunning_account_release(account);
	grunning_account_enter(account);
}

Test(accounts, misuse_is_named)
{
	assert_misuse(release_twice, "released twice");
	assert_misuse(release_from_inside, "still inside it");
	assert_misuse(enter_after_release, "an account that was released");
}
