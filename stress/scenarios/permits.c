/* A read-write lock and a semaphore. A lost permit leaves a waiter there for ever. */
#include "stress/harness/scenario.h"

#define PERMITS 4
#define WRITER 65536

static grt_rwlock lock;
static grt_sem sem;
static int holders, permits_out;
static uint64_t writes; /* plain, so that TSan checks the lock's ordering */

static void use_lock(struct actor *self)
{
	bool writing = !pick(self, 4);
	int64_t deadline = pick_deadline(self);

	if (timed_out(self, (writing ? grt_rwlock_write : grt_rwlock_read)(&lock, deadline),
		      deadline))
		return;

	int inside = add_fetch(holders, writing ? WRITER : 1);
	uint64_t seen = writing ? ++writes : writes;

	expect(self, writing ? inside == WRITER : inside < WRITER, "a writer is not alone");
	count_event(self, LOCKS, 1);
	step(self, writing ? "locked to write" : "locked to read");
	if (!pick(self, 4))
		yield(self);
	expect(self, writes == seen, "another thread wrote under our lock");
	add_fetch(holders, writing ? -WRITER : -1);
	must(self, grt_rwlock_unlock(&lock));
}

static void use_semaphore(struct actor *self)
{
	int count = (int)pick(self, PERMITS) + 1;
	int64_t deadline = pick_deadline(self);

	if (timed_out(self, grt_sem_acquire(&sem, count, deadline), deadline))
		return;
	expect(self, add_fetch(permits_out, count) <= PERMITS, "too many permits are out");
	step(self, "took permits");
	work(self, 32);
	yield(self);
	add_fetch(permits_out, -count);
	must(self, grt_sem_release(&sem, count));
}

static void run_contender(struct actor *self)
{
	while (keep_running()) {
		if (pick(self, 2))
			use_lock(self);
		else
			use_semaphore(self);
	}
}

static void set_up_permits(struct actor *coordinator)
{
	must(coordinator, grt_sem_release(&sem, PERMITS));
	add_actors(8 * shm->workers, "contender", run_contender, WATCHED);
	add_actors(1, "plain contender", run_contender, PLAIN);
	add_actors(1, "collector", run_collector, 0);
}

static void count_permits(struct actor *coordinator)
{
	must(coordinator, grt_rwlock_write(&lock, GRT_NO_WAIT));
	must(coordinator, grt_sem_acquire(&sem, PERMITS, GRT_NO_WAIT));
	expect_of(coordinator, NULL, grt_sem_acquire(&sem, 1, GRT_NO_WAIT) == -ETIMEDOUT,
		  "the semaphore has gained a permit");
}

const struct scenario permits_scenario = {
	.name = "permits",
	.about =
		"a read-write lock and a semaphore with deadlines, between green and plain threads",
	.paths = BIT(LOCKS) | BIT(TIMEOUTS),
	.quantum_ns = 200 * MICROSECOND,
	.set_up = set_up_permits,
	.finish = count_permits,
};
