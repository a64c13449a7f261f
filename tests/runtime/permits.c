/* Read-write locks and semaphores. */
#include "tests/runtime/harness.h"

static grt_rwlock lock;
static grt_sem sem;
static char order[16];
static unsigned served;
static int64_t left, right;

static grt_thread *queue_up(void (*fn)(void *), void *arg)
{
	grt_thread *thread = spawn(fn, arg);

	await_state(thread, GRUNNING_WAIT_MUTEX);
	return thread;
}

/* The argument is "r" or "w". */
static void lock_once(void *kind)
{
	char letter = *(char *)kind;

	equal((letter == 'w' ? grt_rwlock_write : grt_rwlock_read)(&lock, GRT_FOREVER), 0);
	order[add_fetch(served, 1) - 1] = letter;
	equal(grt_rwlock_unlock(&lock), 0);
}

static void read_with_all_others(UNUSED void *unused)
{
	equal(grt_rwlock_read(&lock, GRT_NO_WAIT), 0);
	for (add_fetch(served, 1); load(served) < 20;)
		grt_yield();
	equal(grt_rwlock_unlock(&lock), 0);
}

GREEN_TEST(rwlock, readers_share_it, .workers = 2)
{
	run_many(20, read_with_all_others);
	equal(grt_rwlock_write(&lock, GRT_NO_WAIT), 0);
}

GREEN_TEST(rwlock, neither_readers_nor_writers_go_past_a_waiter, .workers = 1)
{
	char *kinds[] = { "w", "r", "r", "w", "r" };
	grt_thread *threads[ARRAY_SIZE(kinds)];

	equal(grt_rwlock_read(&lock, GRT_FOREVER), 0);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		threads[i] = queue_up(lock_once, kinds[i]);
	equal(grt_rwlock_unlock(&lock), 0);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		join(threads[i]);
	contains(order, "wrrwr");
}

static void write_until_cancelled(UNUSED void *unused)
{
	equal(grt_rwlock_write(&lock, GRT_FOREVER), -ECANCELED);
}

GREEN_TEST(rwlock, a_writer_that_gives_up_lets_the_readers_behind_it_in, .workers = 1)
{
	equal(grt_rwlock_read(&lock, GRT_FOREVER), 0);

	grt_thread *writer = queue_up(write_until_cancelled, NULL);
	grt_thread *reader = queue_up(lock_once, "r");

	equal(grt_rwlock_read(&lock, GRT_FOREVER), -EDEADLK);
	grt_cancel(writer);
	join(writer);
	join(reader);
}

static void fail_to_share(UNUSED void *unused)
{
	equal(grt_rwlock_unlock(&lock), -EPERM);
	equal(grt_rwlock_write(&lock, GRT_NO_WAIT), -ETIMEDOUT);
	equal(grt_rwlock_write(&lock, soon()), -ETIMEDOUT);
}

GREEN_TEST(rwlock, misuse_and_timeouts_are_errors, .workers = 1)
{
	equal(grt_rwlock_read(NULL, GRT_FOREVER), -EINVAL);
	equal(grt_rwlock_unlock(NULL), -EINVAL);
	for (int writing = 0; writing <= 1; writing++) {
		equal((writing ? grt_rwlock_write : grt_rwlock_read)(&lock, GRT_FOREVER), 0);
		equal(grt_rwlock_write(&lock, GRT_FOREVER), -EDEADLK);
		join(spawn(fail_to_share, NULL));
		equal(grt_rwlock_unlock(&lock), 0);
		equal(grt_rwlock_unlock(&lock), -EPERM);
	}
}

static void *read_and_write(UNUSED void *unused)
{
	for (int i = 0; i < 400; i++) {
		bool writing = i % 4 == 0;

		while ((writing ? grt_rwlock_write : grt_rwlock_read)(
			&lock, i % 3 ? GRT_FOREVER : grt_now() + 50 * MICROSECOND))
			continue;
		equal(left, right);
		if (writing)
			left++;
		grt_yield();
		if (writing)
			right++;
		equal(grt_rwlock_unlock(&lock), 0);
	}
	return NULL;
}

static void read_and_write_green(UNUSED void *unused)
{
	read_and_write(NULL);
}

GREEN_TEST(rwlock, writers_are_alone_through_yields_and_timeouts, .workers = 3)
{
	pthread_t plain = start_pthread(read_and_write, NULL);

	run_many(9, read_and_write_green);
	pthread_join(plain, NULL);
	equal(right, 1000);
}

static void hold_until_throttled(void *kind)
{
	equal((*(char *)kind == 'w' ? grt_rwlock_write : grt_rwlock_read)(&lock, GRT_FOREVER), 0);
	burn(2 * MILLISECOND);
	grt_yield();
	equal(grt_rwlock_unlock(&lock), 0);
}

/* At its rate, the holder would need half an hour. */
GREEN_TEST(rwlock, a_throttled_holder_runs_for_its_waiter, .workers = 1)
{
	struct grunning_budget budget = { sizeof(budget), .rate_ns = MICROSECOND,
					  .burst_ns = MILLISECOND };

	for (char *kind = "rw"; *kind; kind++) {
		grunning_account *account;

		equal(grunning_account_create(&account, NULL, "slow"), 0);
		equal(grunning_account_set_budget(account, &budget), 0);

		grt_thread *holder = spawn_as("holder", account, hold_until_throttled, kind);

		await_state(holder, GRUNNING_WAIT_THROTTLED);
		equal(grt_rwlock_write(&lock, grt_now() + 30 * SECOND), 0);
		equal(grt_rwlock_unlock(&lock), 0);
		equal(grunning_account_set_budget(account, NULL), 0);
		join(holder);
		grunning_account_release(account);
	}
}

/* The argument is a digit. */
static void take_permits(void *digit)
{
	if (!grt_sem_acquire(&sem, *(char *)digit - '0', GRT_FOREVER))
		order[add_fetch(served, 1) - 1] = *(char *)digit;
}

GREEN_TEST(semaphore, a_small_request_does_not_go_past_a_large_one, .workers = 1)
{
	grt_thread *large = queue_up(take_permits, "3"), *small = queue_up(take_permits, "1");

	equal(grt_sem_release(&sem, 2), 0);
	equal(grt_sem_acquire(&sem, 1, soon()), -ETIMEDOUT);
	equal(grt_sem_release(&sem, 1), 0);
	join(large);
	equal(snapshot_of(small).state, GRUNNING_WAIT_MUTEX);
	equal(grt_sem_release(&sem, 1), 0);
	join(small);
	contains(order, "31");
}

GREEN_TEST(semaphore, a_cancelled_waiter_takes_nothing_and_holds_nobody_up, .workers = 1)
{
	equal(grt_sem_release(&sem, 2), 0);

	grt_thread *large = queue_up(take_permits, "3"), *small = queue_up(take_permits, "1");

	grt_cancel(large);
	join(large);
	join(small);

	/* The release comes after the cancel, and before the waiter has unlinked itself. */
	large = queue_up(take_permits, "3");
	grt_cancel(large);
	equal(grt_sem_release(&sem, 2), 0);
	join(large);
	equal(served, 1);
	equal(grt_sem_acquire(&sem, 3, GRT_NO_WAIT), 0);
	equal(grt_sem_acquire(&sem, 1, GRT_NO_WAIT), -ETIMEDOUT);
}

TEST(semaphore, works_with_no_runtime_and_refuses_bad_counts)
{
	equal(grt_sem_acquire(NULL, 1, GRT_FOREVER), -EINVAL);
	equal(grt_sem_acquire(&sem, -1, GRT_FOREVER), -EINVAL);
	equal(grt_sem_release(&sem, -1), -EINVAL);
	equal(grt_sem_acquire(&sem, 0, GRT_FOREVER), 0);
	equal(grt_sem_acquire(&sem, INT64_MAX, soon()), -ETIMEDOUT);
	equal(grt_sem_release(&sem, INT64_MAX), 0);
	equal(grt_sem_release(&sem, 1), -ERANGE);
	equal(grt_sem_acquire(&sem, INT64_MAX, GRT_NO_WAIT), 0);
}
